/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * fio's iolog: "[TIME] FILE ACTION [OFFSET LENGTH]" in bytes, under a line that gives the version.
 * Version 3 has times, in microseconds. Version 2 has none, but may wait between requests. fio's
 * manual calls a wait microseconds since the last; read_iolog_get() waits until that many
 * milliseconds after the start.
 */

#include "trace/formats/formats.h"

#define HEADER_LINES 20

/* The version that a line announces, or 0. */
static uint64_t
announced_version(const struct field *fields, unsigned count)
{
	bool header = count == 4 && field_is(&fields[0], "fio") &&
		      field_is(&fields[1], "version") && fields[2].whole &&
		      field_is(&fields[3], "iolog");

	return header ? fields[2].value : 0;
}

static bool
is_wait(const struct field *fields, unsigned count)
{
	return count >= 3 && field_is(&fields[1], "wait");
}

static void
explain_waits(struct reader *reader, char *cursor)
{
	struct field fields[MAX_FIELDS];
	struct line line;

	while (!reader->timed && reader->options->time_unit_ns == 0 &&
	       input_sample(reader, &cursor, &line)) {
		if (is_wait(fields, split_fields(&line, ' ', fields))) {
			reader_tell(reader,
				    "a wait lasts until that many ms after the start, as fio "
				    "plays it, though fio's manual says us after the last");
			return;
		}
	}
}

static int
start(struct reader *reader, bool forced)
{
	struct field fields[MAX_FIELDS];
	char *cursor = reader->pass.at;
	struct line line;

	for (int lines = 0; lines < HEADER_LINES && input_sample(reader, &cursor, &line);) {
		uint64_t version = announced_version(fields, split_fields(&line, ' ', fields));

		if (version != 0) {
			reader->timed = version != 2;
			explain_waits(reader, cursor);
			return 1;
		}
		lines += line.text < line.end && *line.text != '#';
	}
	return forced ? reader_fail(reader, -EINVAL, "it lacks the line 'fio version N iolog'") : 0;
}

static bool
find_op(const struct field *action, enum cachessd_op *op)
{
	static const struct {
		const char *action;
		enum cachessd_op op;
	} actions[] = {
		{"read", CACHESSD_OP_READ},	 {"write", CACHESSD_OP_WRITE},
		{"trim", CACHESSD_OP_TRIM},	 {"sync", CACHESSD_OP_FLUSH},
		{"datasync", CACHESSD_OP_FLUSH}, {"sync_file_range", CACHESSD_OP_FLUSH},
	};

	for (size_t i = 0; i < COUNT_OF(actions); i++) {
		if (field_is(action, actions[i].action)) {
			*op = actions[i].op;
			return true;
		}
	}
	return false;
}

/* Set the clock to `field` after the start of the run. */
static int
set_clock(struct reader *reader, const struct field *field, uint64_t unit)
{
	uint64_t ns;
	const char *fault = field_number(field, unit, false, &ns);

	if (fault != NULL || __builtin_add_overflow(reader->pass.fio.base_ns, ns, &ns)) {
		return reader_bad_field(reader, "time", field,
					fault != NULL ? fault : "is too large");
	}
	reader->pass.fio.clock_ns = ns;
	return 0;
}

/* The fields from the file's name on. */
static int
parse_action(struct reader *reader, const struct field *fields, unsigned count)
{
	const struct field *action = &fields[1];
	struct cachessd_record record = {.time_ns = reader->pass.fio.clock_ns};
	const char *fault;
	int rc;

	if (count == 2 &&
	    (field_is(action, "add") || field_is(action, "open") || field_is(action, "close"))) {
		return reader_name(reader, &fields[0], &record.device);
	}
	if (is_wait(fields, count) && reader->pass.fio.version == 2) {
		rc = set_clock(reader, &fields[2], reader->options->time_unit_ns ?: NS_PER_MS);
		reader->pass.fio.clock_ns = MAX(reader->pass.fio.clock_ns, record.time_ns);
		return rc;
	}
	if (count >= 2 && !find_op(action, &record.op)) {
		return reader_bad_field(reader, "action", action, "is not one of this version's");
	}
	if (count != 4 && (count != 2 || record.op != CACHESSD_OP_FLUSH)) {
		return reader_fail(reader, READER_BAD, "the line is not FILE ACTION OFFSET LENGTH");
	}
	if (record.op != CACHESSD_OP_FLUSH) {
		if ((fault = field_number(&fields[2], reader->offset_unit, false,
					  &record.offset))) {
			return reader_bad_field(reader, "offset", &fields[2], fault);
		}
		if ((fault = field_number(&fields[3], reader->length_unit, false,
					  &record.length))) {
			return reader_bad_field(reader, "length", &fields[3], fault);
		}
	}
	rc = reader_name(reader, &fields[0], &record.device);
	record.stream = (uint32_t)record.device;
	if (reader->pass.unfinished && rc == 0) {
		rc = damage_check_cut(reader, &record, ROLE_LENGTH);
	}
	return rc != 0 ? rc : reader_add(reader, &record);
}

static int
parse_line(struct reader *reader, struct line *line)
{
	struct reader_pass *pass = &reader->pass;
	struct field fields[MAX_FIELDS];
	unsigned count = split_fields(line, ' ', fields);
	uint64_t version = announced_version(fields, count);
	int rc;

	if (count == 0 || *line->text == '#') {
		return 0;
	}
	/* fio appends to a log, so another run may follow, with its own header and clock. */
	if (version != 0) {
		pass->fio.version = (unsigned)version;
		pass->fio.base_ns = pass->fio.clock_ns;
		return version == 2 || version == 3
			       ? 0
			       : reader_fail(reader, -EINVAL,
					     "only iolog versions 2 and 3 can be read");
	}
	if (pass->fio.version == 0) {
		pass->titles++;
		return 0;
	}
	if (pass->fio.version == 2) {
		return parse_action(reader, fields, count);
	}
	rc = set_clock(reader, &fields[0], reader->time_unit);
	return rc != 0 ? rc : parse_action(reader, fields + 1, count - 1);
}

const struct format g_fio_format = {"fio", NS_PER_US, 1, 1, start, .parse_line = parse_line};
