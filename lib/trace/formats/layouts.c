/* SPDX-License-Identifier: BSD-3-Clause */

/* Each table format's columns and units, as its own description gives them. */

#include "trace/table/table.h"

#include "cachessd/units.h"

#include <string.h>
#include <strings.h>

#define FILETIME_2000 125911584000000000ULL /* hundreds of nanoseconds since 1601 */
#define UNIX_2001 1000000000ULL
#define PAGE_SECTORS 8 /* in 4 KiB */
#define FEW_ROWS 8     /* too few to show a pattern */

const char *const g_role_names[ROLE_COUNT] = {"time",	"op",	"offset", "length",
					      "device", "host", "stream"};

/* What the rows in the buffer show. */
struct survey {
	unsigned rows;
	unsigned fractions;
	unsigned repeated_times;
	unsigned whole_sectors;	  /* lengths that are a multiple of 512 */
	unsigned whole_pages;	  /* lengths that are a multiple of a page's sectors */
	unsigned page_starts;	  /* and such offsets */
	unsigned follow_on;	  /* rows that start where the one before ends */
	unsigned follow_on_pages; /* or would, if its length were in pages */
	bool any_length;
};

static struct survey
survey_rows(const struct reader *reader)
{
	const struct table *table = &reader->pass.table;
	struct field fields[MAX_FIELDS];
	struct survey survey = {0};
	char *cursor = reader->pass.at;
	uint64_t previous = UINT64_MAX, previous_offset = 0, previous_length = 0, value;
	unsigned count;

	while ((count = table_sample(reader, &cursor, table->delimiter, fields)) > 0) {
		const struct field *offset = &fields[table->column[ROLE_OFFSET]];

		if (count < table->min_fields ||
		    field_number(&fields[table->column[ROLE_LENGTH]], 1, false, &value) != NULL) {
			continue;
		}
		survey.rows++;
		survey.any_length |= value > 0;
		survey.whole_sectors += value % SECTOR_BYTES == 0;
		survey.whole_pages += value % PAGE_SECTORS == 0;
		if (offset->whole && previous_length > 0) {
			uint64_t step = offset->value - previous_offset;

			survey.page_starts += offset->value % PAGE_SECTORS == 0;
			survey.follow_on += step == previous_length;
			survey.follow_on_pages += step == previous_length * PAGE_SECTORS;
		}
		previous_offset = offset->value;
		previous_length = value;
		if (table->column[ROLE_TIME] != NO_COLUMN) {
			const struct field *time = &fields[table->column[ROLE_TIME]];

			if (field_number(time, 1, true, &value) == NULL) {
				survey.fractions += !time->whole;
				survey.repeated_times += value == previous;
				previous = value;
			}
		}
	}
	return survey;
}

/* Requests that start on pages, or a page's multiple after each other, seldom end inside one. */
static bool
lengths_look_like_pages(const struct survey *survey)
{
	return survey->whole_pages < survey->rows / 2 &&
	       survey->follow_on_pages >= 2 * survey->follow_on &&
	       (survey->follow_on_pages > FEW_ROWS ||
		(survey->page_starts > FEW_ROWS && survey->page_starts > survey->rows * 3 / 4));
}

static void
doubt_length_unit(struct reader *reader, const struct survey *survey)
{
	const struct table *table = &reader->pass.table;

	if (reader->options->length_unit_bytes != 0 || !survey->any_length ||
	    table->hex >> ROLE_LENGTH & 1 || columns_unit(table, ROLE_LENGTH) != 0) {
		return;
	}
	if (reader->offset_unit == SECTOR_BYTES && lengths_look_like_pages(survey)) {
		reader_tell(
			reader,
			"the sizes look like 4 KiB pages (few fill one, though the offsets step "
			"by them) but are read as %s; --length-unit 4k changes that",
			reader->length_unit == 1 ? "bytes" : "sectors");
	} else if (reader->length_unit > 1 && survey->whole_sectors == survey->rows) {
		reader_tell(
			reader,
			"the sizes look like bytes (all are multiples of 512) but are read as sectors; "
			"--length-unit bytes changes that, and --offset-unit bytes the offsets too");
	} else if (reader->length_unit == 1 && survey->whole_sectors < survey->rows / 2) {
		reader_tell(
			reader,
			"the sizes look like sectors (few are multiples of 512) but are read as bytes; "
			"--length-unit sectors changes that, and --offset-unit sectors the offsets too");
	}
}

static void
assume_time_unit(struct reader *reader, uint64_t unit, const char *why)
{
	if (reader->options->time_unit_ns == 0 &&
	    columns_unit(&reader->pass.table, ROLE_TIME) == 0) {
		reader->time_unit = unit;
		reader->pass.table.fractions = unit > 1;
		reader_tell(reader, "times are taken as %s, since %s; --time-unit changes that",
			    cachessd_units_format(CACHESSD_UNITS_TIME, unit).text + 1, why);
	}
}

static void
guess_native(struct reader *reader)
{
	const struct cachessd_trace_options *options = reader->options;

	if (!reader->pass.table.has_header && !reader->recording && options->format == NULL &&
	    (options->time_unit_ns == 0 || options->offset_unit_bytes == 0)) {
		reader_tell(
			reader,
			"without the native header, it is read as time,op,offset,length in units of "
			"%s and %u B; --time-unit, --offset-unit and --columns change that",
			cachessd_units_format(CACHESSD_UNITS_TIME, reader->time_unit).text,
			(unsigned)reader->offset_unit);
	}
}

/* MQSim and SSDsim write whole nanoseconds, and DiskSim milliseconds with a fraction. */
static void
guess_five_column(struct reader *reader)
{
	struct survey survey = survey_rows(reader);

	assume_time_unit(reader, survey.fractions > 0 ? NS_PER_MS : 1,
			 survey.fractions > 0 ? "they have fractions" : "they are whole numbers");
	doubt_length_unit(reader, &survey);
}

static void
guess_tencent(struct reader *reader)
{
	struct survey survey = survey_rows(reader);

	doubt_length_unit(reader, &survey);
}

/* It circulates in microseconds, and rounded to seconds. */
static void
guess_cloudphysics(struct reader *reader)
{
	struct survey survey = survey_rows(reader);
	bool coarse = survey.repeated_times > survey.rows / 2;

	assume_time_unit(reader, coarse ? NS_PER_S : NS_PER_US,
			 coarse ? "most of them repeat" : "few of them repeat");
}

static void
guess_csv(struct reader *reader)
{
	struct survey survey = survey_rows(reader);

	if (reader->timed) {
		assume_time_unit(reader, survey.fractions > 0 ? NS_PER_S : 1,
				 survey.fractions > 0 ? "they have fractions"
						      : "they are whole numbers");
	}
	if (reader->options->offset_unit_bytes == 0 &&
	    columns_unit(&reader->pass.table, ROLE_OFFSET) == 0) {
		reader_tell(reader, "offsets are taken as bytes; --offset-unit changes that");
	}
	doubt_length_unit(reader, &survey);
}

#define LAYOUT(...) (&(const struct layout){__VA_ARGS__})

/* Of those that fit a file equally well, the first wins. */
const struct layout *const g_layouts[] = {
	/* Narayanan et al. 2008, and the cuts to six and four columns that copies have. */
	LAYOUT("msr", "time,host,device,op,offset,length,-",
	       "Timestamp,Hostname,DiskNumber,Type,Offset,Size,ResponseTime", 100, 1, 1, ','),
	LAYOUT("msr", "time,host,device,op,offset,length", NULL, 100, 1, 1, ','),
	LAYOUT("msr", "time,op,offset,length", NULL, 100, 1, 1, .earliest = FILETIME_2000),
	LAYOUT("native", "time,op,offset,length,stream", "time_ns,op,offset,length,stream", 1, 1, 1,
	       ',', LAYOUT_CONTROLS, .guess = guess_native),
	/* Li et al. 2020. */
	LAYOUT("alibaba", "device,op,offset,length,time",
	       "device_id,opcode,offset,length,timestamp", NS_PER_US, 1, 1, ','),
	/* The Storage Performance Council's format 1.0.1, which the UMass traces use. */
	LAYOUT("spc", "device,offset,length,op,time", "ASU,LBA,Size,Opcode,Timestamp", NS_PER_S,
	       SECTOR_BYTES, 1, ',', LAYOUT_OPEN),
	/* Lee et al. 2017. A blank op marks a command that got no response. */
	LAYOUT("systor", "time,-,op,device,offset,length",
	       "Timestamp,Response,IOType,LUN,Offset,Size", NS_PER_S, 1, 1, ',', LAYOUT_BLANK_OP),
	LAYOUT("five-column", "time,device,offset,length,op", NULL, 1, SECTOR_BYTES, SECTOR_BYTES,
	       ' ', .ops = "1,0", .guess = guess_five_column),
	/* Zhang et al. 2020. */
	LAYOUT("tencent", "time,offset,length,op,device", "Timestamp,Offset,Size,IOType,VolumeID",
	       NS_PER_S, SECTOR_BYTES, SECTOR_BYTES, ',', .ops = "0,1", .earliest = UNIX_2001,
	       .guess = guess_tencent),
	/* Waldspurger et al. 2015. */
	LAYOUT("cloudphysics", "-,time,op,length,offset", "version,time,op,size,lbn", NS_PER_US,
	       SECTOR_BYTES, 1, ',', LAYOUT_SCSI, .guess = guess_cloudphysics),
	&g_wpa_layout,
	&g_diskmon_layout,
	&g_biotracer_layout,
	&g_arc_layout,
	LAYOUT("csv", NULL, NULL, 1, 1, 1, ',', LAYOUT_OPEN | LAYOUT_NAMED_STREAMS,
	       .guess = guess_csv),
	NULL,
};

void
layout_choose_units(struct reader *reader)
{
	struct table *table = &reader->pass.table;
	const struct layout *layout = table->layout;
	const struct cachessd_trace_options *options = reader->options;

	/* A flag beats a header, and that beats the layout. */
	reader_set_units(reader, columns_unit(table, ROLE_TIME) ?: layout->time_unit,
			 layout->offset_unit, layout->length_unit);
	if (options->offset_unit_bytes == 0) {
		reader->offset_unit = columns_unit(table, ROLE_OFFSET) ?: reader->offset_unit;
	}
	if (options->length_unit_bytes == 0) {
		reader->length_unit = columns_unit(table, ROLE_LENGTH) ?: reader->length_unit;
	}
	table->fractions = reader->time_unit > 1 || options->time_unit_ns != 0;
	if (layout->guess != NULL) {
		layout->guess(reader);
	}
}

bool
layout_exists(const char *name)
{
	size_t i = 0;

	while (g_layouts[i] != NULL && strcasecmp(g_layouts[i]->name, name) != 0) {
		i++;
	}
	return g_layouts[i] != NULL;
}

void
layout_list(struct cachessd_error *error)
{
	cachessd_error_append(error, "%s", g_layouts[0]->name);
	for (size_t i = 1; g_layouts[i] != NULL; i++) {
		if (strcmp(g_layouts[i]->name, g_layouts[i - 1]->name) != 0) {
			cachessd_error_append(error, ", %s", g_layouts[i]->name);
		}
	}
}
