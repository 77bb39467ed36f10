/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What bcc's biosnoop prints: "SECONDS COMM PID DISK T SECTOR BYTES ... LAT(ms)". COMM may hold
 * spaces, and it or DISK may be blank. T is R or W, or in the libbpf tool the letters of blkparse.
 */

#include "trace/formats/blk.h"
#include "trace/formats/formats.h"

/* Places from T. */
enum {
	PID = -2,
	DISK,
	TYPE,
	SECTOR,
	BYTES,
	LATENCY /* at the earliest */
};

/* From the right, since COMM may look like anything. */
static const struct field *
find_type(const struct field *fields, unsigned count)
{
	for (int i = (int)count - 1 - LATENCY; i >= 2; i--) {
		const struct field *type = &fields[i];

		if (type->length > 0 && !field_is_numeric(type) &&
		    field_is_numeric(&type[SECTOR]) && type[BYTES].whole &&
		    (type[PID].whole || type[DISK].whole)) {
			return type;
		}
	}
	return NULL;
}

static bool
is_header(const struct field *fields, unsigned count)
{
	return count > 6 && field_is(&fields[0], "TIME(s)") && field_is(&fields[1], "COMM") &&
	       field_is(&fields[5], "SECTOR");
}

static bool
is_fraction(const struct field *field)
{
	return !field->whole && field_is_numeric(field);
}

static bool
is_own_line(const struct field *fields, unsigned count)
{
	const struct field *type = find_type(fields, count);

	return is_header(fields, count) ||
	       (type != NULL && type - fields > 3 && !field_is_numeric(&type[DISK]) &&
		is_fraction(&fields[0]) && is_fraction(&fields[count - 1]));
}

static int
start(struct reader *reader, bool forced)
{
	return forced || input_starts_with(reader, is_own_line);
}

static int
parse_request(struct reader *reader, const struct field *time, const struct field *type)
{
	bool has_disk = !type[DISK].whole, flush, data;
	struct cachessd_record record = {.stream = (uint32_t)type[has_disk ? PID : DISK].value};
	const char *fault = blk_parse_rwbs(type, &record, &flush, &data);
	int rc;

	if (fault != NULL) {
		return reader_bad_field(reader, "type", type, fault);
	}
	if (reader_number(reader, "time", time, reader->time_unit, true, &record.time_ns) != 0) {
		return READER_BAD;
	}
	/* A command without data has the sector -1. */
	if (data && type[BYTES].value > 0 &&
	    (reader_number(reader, "sector", &type[SECTOR], reader->offset_unit, false,
			   &record.offset) != 0 ||
	     reader_number(reader, "length", &type[BYTES], reader->length_unit, false,
			   &record.length) != 0)) {
		return READER_BAD;
	}
	rc = reader_name(reader, has_disk ? &type[DISK] : &(struct field){"?", 1}, &record.device);
	return rc != 0 ? rc : blk_add(reader, &record, flush);
}

static int
parse_line(struct reader *reader, struct line *line)
{
	struct field fields[MAX_FIELDS];
	unsigned count = split_fields(line, ' ', fields);
	const struct field *type = find_type(fields, count);

	if (is_header(fields, count) || (count == 1 && field_is(&fields[0], "^C"))) {
		return 0;
	}
	/* "Possibly lost 12 samples" */
	if (count == 4 && field_is(&fields[1], "lost") && fields[2].whole) {
		reader_add_lost(reader, fields[2].value);
		return 0;
	}
	if (type == NULL || *line->text == '#') {
		return reader_other_line(reader, line, "TIME COMM PID DISK T SECTOR BYTES LAT");
	}
	reader->pass.started = true;
	return parse_request(reader, &fields[0], type);
}

const struct format g_biosnoop_format = {
	"biosnoop", NS_PER_S, SECTOR_BYTES, 1, start, .parse_line = parse_line,
};
