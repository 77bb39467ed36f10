/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The block layer's tracepoints, as ftrace, trace-cmd report and perf script print them:
 * "TASK-PID [CPU] FLAGS SECONDS: EVENT: MAJOR,MINOR RWBS BYTES (COMMAND) SECTOR + COUNT [NAME]".
 * TASK may hold spaces, and what lies between RWBS and SECTOR depends on the event.
 */

#include "trace/formats/blk.h"
#include "trace/formats/formats.h"

/* Places from the time. */
enum {
	TIME,
	EVENT,
	DEVICE,
	RWBS,
	FIRST_PLUS = RWBS + 2
};

/* The place of "SECONDS:", which every event has; `count` if the line has none. */
static unsigned
find_time(const struct field *fields, unsigned count)
{
	for (unsigned i = 1; i + EVENT < count; i++) {
		const struct field *field = &fields[i];

		if (field->length > 1 && field->text[field->length - 1] == ':' &&
		    field_is_numeric(&(struct field){field->text, field->length - 1})) {
			return i;
		}
	}
	return count;
}

/* blkparse's letter for the event, or 0 for one that cannot stand for a request. */
static char
action_of(const struct field *fields, unsigned count, unsigned time)
{
	static const struct {
		const char *names;
		char action;
	} events[] = {
		{"block_rq_issue|block:block_rq_issue", 'D'},
		{"block_rq_complete|block:block_rq_complete", 'C'},
		{"block_bio_queue|block:block_bio_queue", 'Q'},
		{"block_rq_insert|block:block_rq_insert", 'I'},
	};

	for (size_t i = 0; i < COUNT_OF(events) && time < count; i++) {
		if (field_is_named(&fields[time + EVENT], events[i].names)) {
			return events[i].action;
		}
	}
	return '\0';
}

static bool
is_event(const struct field *fields, unsigned count)
{
	unsigned time = find_time(fields, count);
	const struct field *event = &fields[time + EVENT];

	return time < count && event->length > 1 && event->text[event->length - 1] == ':';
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
		unsigned count = split_fields(&line, ' ', fields);

		blk_see_action(reader, action_of(fields, count, find_time(fields, count)));
	}
	blk_choose_action(reader);
	return 1;
}

/* The number that ends the task, which stands before "[CPU]" and any "(TGID)". */
static uint32_t
find_pid(const struct field *fields, unsigned time)
{
	const char *start = fields[0].text, *end = fields[time].text, *at;

	end = memrchr(start, '[', end - start) ?: end;
	end = start + field_of(start, end - start).length;
	if (end > start && end[-1] == ')') {
		end = memrchr(start, '(', end - start) ?: end;
		end = start + field_of(start, end - start).length;
	}
	for (at = end; at > start && is_digit(at[-1]);) {
		at--;
	}
	return (uint32_t)field_of(at, end - at).value;
}

static int
parse_time(struct reader *reader, const struct field *field, uint64_t *time_ns)
{
	struct field time = field_of(field->text, field->length - 1);

	if (time.whole && reader->options->time_unit_ns == 0) {
		return reader_bad_field(
			reader, "time", &time,
			"is in a trace clock's own ticks; --time-unit gives their length");
	}
	return reader_number(reader, "time", &time, reader->time_unit, true, time_ns);
}

/* The fields from the time on. */
static int
parse_event(struct reader *reader, const struct field *fields, unsigned count, uint32_t pid)
{
	struct cachessd_record record = {.stream = pid};
	unsigned plus = FIRST_PLUS;
	bool flush, data;
	const char *fault;

	while (plus < count && !field_is(&fields[plus], "+")) {
		plus++;
	}
	if (plus + 2 >= count) {
		return reader_fail(reader, READER_BAD, "the event lacks SECTOR + COUNT [NAME]");
	}
	if ((fault = field_device(&fields[DEVICE], &record.device))) {
		return reader_bad_field(reader, "device", &fields[DEVICE], fault);
	}
	if ((fault = blk_parse_rwbs(&fields[RWBS], &record, &flush, &data))) {
		return reader_bad_field(reader, "RWBS", &fields[RWBS], fault);
	}
	/* A command without data may have the sector 2^64 - 1. */
	if (parse_time(reader, &fields[TIME], &record.time_ns) != 0 ||
	    (data && reader_number(reader, "length", &fields[plus + 1], reader->length_unit, false,
				   &record.length) != 0) ||
	    (record.length > 0 && reader_number(reader, "sector", &fields[plus - 1],
						reader->offset_unit, false, &record.offset) != 0)) {
		return READER_BAD;
	}
	return blk_add(reader, &record, flush);
}

static int
parse_line(struct reader *reader, struct line *line)
{
	struct field fields[MAX_FIELDS];
	unsigned count = split_fields(line, ' ', fields), time = find_time(fields, count);

	if (time < count && *line->text != '#') {
		reader->pass.started = true;
		return action_of(fields, count, time) == reader->pass.blk.action
			       ? parse_event(reader, fields + time, count - time,
					     find_pid(fields, time))
			       : 0;
	}
	/* "CPU:1 [LOST 12 EVENTS]" */
	if (count == 4 && field_is(&fields[1], "[LOST") && fields[2].whole) {
		reader_add_lost(reader, fields[2].value);
		return 0;
	}
	/* A frame of a stack trace. */
	if (count > 0 && field_is(&fields[0], "=>")) {
		return 0;
	}
	return reader_other_line(reader, line, "TASK-PID [CPU] SECONDS: EVENT: ...");
}

const struct format g_ftrace_format = {
	"ftrace", NS_PER_S, SECTOR_BYTES, SECTOR_BYTES, start, .parse_line = parse_line,
};
