/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/table/survey.h"

#include "cachessd/units.h"
#include "trace/table/columns.h"
#include "trace/table/sample.h"

#define PAGE_SECTORS 8 /* in 4 KiB */
#define FEW_ROWS 8     /* too few to show a pattern */

struct table_survey
table_survey(const struct reader *reader)
{
	const struct table *table = &reader->pass.table;
	struct field fields[MAX_FIELDS];
	struct table_survey survey = {0};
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
lengths_look_like_pages(const struct table_survey *survey)
{
	return survey->whole_pages < survey->rows / 2 &&
	       survey->follow_on_pages >= 2 * survey->follow_on &&
	       (survey->follow_on_pages > FEW_ROWS ||
		(survey->page_starts > FEW_ROWS && survey->page_starts > survey->rows * 3 / 4));
}

void
table_doubt_length_unit(struct reader *reader, const struct table_survey *survey)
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

void
table_assume_time_unit(struct reader *reader, uint64_t unit, const char *why)
{
	if (reader->options->time_unit_ns == 0 &&
	    columns_unit(&reader->pass.table, ROLE_TIME) == 0) {
		reader->time_unit = unit;
		reader->pass.table.fractions = unit > 1;
		reader_tell(reader, "times are taken as %s, since %s; --time-unit changes that",
			    cachessd_units_format(CACHESSD_UNITS_TIME, unit).text + 1, why);
	}
}
