/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The traces of Florida International University (Koller and Rangaswami 2010):
 * "NANOSECONDS PID PROCESS SECTOR COUNT R|W MAJOR MINOR DIGEST". A process's name may hold spaces.
 */

#include "trace/formats/formats.h"

enum {
	TIME,
	PID,
	FIRST_OP = 5 /* where the op is after a name of one word */
};

/* Places from the op. */
enum {
	SECTOR = -2,
	COUNT,
	OP,
	MAJOR,
	MINOR
};

static const struct field *
find_op(const struct field *fields, unsigned count)
{
	for (unsigned i = FIRST_OP; i + MINOR < count; i++) {
		const struct field *op = &fields[i];

		if ((field_is(op, "R") || field_is(op, "W")) && op[MAJOR].whole &&
		    op[MINOR].whole) {
			return op;
		}
	}
	return NULL;
}

static bool
is_request(const struct field *fields, unsigned count)
{
	const struct field *op = find_op(fields, count);

	return op != NULL && fields[TIME].whole && fields[PID].whole && op[SECTOR].whole &&
	       op[COUNT].whole;
}

static int
start(struct reader *reader, bool forced)
{
	return forced || input_starts_with(reader, is_request);
}

static int
parse_line(struct reader *reader, struct line *line)
{
	struct field fields[MAX_FIELDS];
	const struct field *op = find_op(fields, split_fields(line, ' ', fields));
	struct cachessd_record record = {0};
	uint64_t pid;

	if (op == NULL || *line->text == '#') {
		return reader_other_line(reader, line,
					 "TIME PID PROCESS SECTOR COUNT R|W MAJOR MINOR DIGEST");
	}
	reader->pass.started = true;
	if (reader_number(reader, "time", &fields[TIME], reader->time_unit, false,
			  &record.time_ns) != 0 ||
	    reader_number(reader, "PID", &fields[PID], 1, false, &pid) != 0 ||
	    reader_number(reader, "sector", &op[SECTOR], reader->offset_unit, false,
			  &record.offset) != 0 ||
	    reader_number(reader, "length", &op[COUNT], reader->length_unit, false,
			  &record.length) != 0) {
		return READER_BAD;
	}
	if (field_major_minor(&op[MAJOR], &op[MINOR], &record.device) != NULL) {
		return reader_fail(reader, READER_BAD, "the device's numbers are too large");
	}
	record.op = field_is(op, "R") ? CACHESSD_OP_READ : CACHESSD_OP_WRITE;
	record.stream = (uint32_t)pid;
	return reader_add(reader, &record);
}

const struct format g_fiu_format = {
	"fiu", 1, SECTOR_BYTES, SECTOR_BYTES, start, .parse_line = parse_line,
};
