/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * blkparse's default text: "MAJOR,MINOR CPU SEQUENCE SECONDS PID ACTION RWBS SECTOR + COUNT
 * [NAME]", and after the events a summary.
 */

#include "trace/formats/blk.h"
#include "trace/formats/formats.h"

#include <string.h>
#include <strings.h>

enum {
	DEVICE,
	CPU,
	SEQUENCE,
	TIME,
	PID,
	ACTION,
	RWBS,
	SECTOR,
	PLUS,
	COUNT
};

static bool
is_event(const struct field *fields, unsigned count)
{
	uint64_t device;

	return count > RWBS && field_device(&fields[DEVICE], &device) == NULL &&
	       fields[CPU].whole && fields[SEQUENCE].whole && fields[ACTION].length - 1 < 2 &&
	       !is_digit(*fields[ACTION].text);
}

static char
action_of(const struct field *fields)
{
	return fields[ACTION].length == 1 ? (char)(*fields[ACTION].text & ~0x20) : '\0';
}

static bool
is_summary(const struct field *first)
{
	static const char *const starts[] = {
		"CPU",	  "Total",	"Read",	 "Write", "IO",	   "PC",
		"Events", "Throughput", "Skips", "Input", "Trace",
	};

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		if (first->length >= strlen(starts[i]) &&
		    strncasecmp(first->text, starts[i], strlen(starts[i])) == 0) {
			return true;
		}
	}
	return false;
}

static int
start(struct reader *reader, bool forced)
{
	struct field fields[MAX_FIELDS];
	char *cursor = reader->pass.at;
	struct line line;

	if (!forced && !input_starts_with(reader, is_event)) {
		return 0;
	}
	while (input_sample(reader, &cursor, &line)) {
		if (is_event(fields, split_fields(&line, ' ', fields))) {
			blk_see_action(reader, action_of(fields));
		}
	}
	blk_choose_action(reader);
	return 1;
}

static int
parse_event(struct reader *reader, const struct field *fields, unsigned count)
{
	struct cachessd_record record = {.stream = (uint32_t)fields[PID].value};
	bool flush, data;
	const char *fault;

	field_device(&fields[DEVICE], &record.device);
	if ((fault = field_number(&fields[TIME], reader->time_unit, true, &record.time_ns))) {
		return reader_bad_field(reader, "time", &fields[TIME], fault);
	}
	if ((fault = blk_parse_rwbs(&fields[RWBS], &record, &flush, &data))) {
		return reader_bad_field(reader, "RWBS", &fields[RWBS], fault);
	}
	if (data && count > COUNT && field_is(&fields[PLUS], "+")) {
		if ((fault = field_number(&fields[SECTOR], reader->offset_unit, false,
					  &record.offset))) {
			return reader_bad_field(reader, "sector", &fields[SECTOR], fault);
		}
		if ((fault = field_number(&fields[COUNT], reader->length_unit, false,
					  &record.length))) {
			return reader_bad_field(reader, "length", &fields[COUNT], fault);
		}
		if (reader->pass.unfinished && count == COUNT + 1 &&
		    damage_check_cut(reader, &record, ROLE_LENGTH) != 0) {
			return READER_BAD;
		}
	} else if (data && !flush) {
		/* A command without sectors goes on to its bytes in brackets, or to the process. */
		const struct field *next = &fields[MIN(
			count > SECTOR && fields[SECTOR].whole ? PLUS : SECTOR, count - 1)];

		if (next->length == 0 || (*next->text != '(' && *next->text != '[')) {
			return reader_fail(reader, READER_BAD, "the event lacks SECTOR + COUNT");
		}
	}
	return blk_add(reader, &record, flush);
}

static int
parse_line(struct reader *reader, struct line *line)
{
	struct field fields[MAX_FIELDS];
	unsigned count = split_fields(line, ' ', fields);

	if (is_event(fields, count)) {
		reader->pass.started = true;
		return action_of(fields) == reader->pass.blk.action
			       ? parse_event(reader, fields, count)
			       : 0;
	}
	if (count == 0 || is_summary(&fields[0])) {
		return 0;
	}
	return reader_other_line(reader, line, "an event in blkparse's default form");
}

const struct format g_blkparse_format = {
	"blkparse", NS_PER_S, SECTOR_BYTES, SECTOR_BYTES, start, .parse_line = parse_line,
};
