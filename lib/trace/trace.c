/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/trace.h"

#include "trace/reader/damage.h"
#include "trace/source/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void
trace_tell(const struct cachessd_trace *trace, const char *format, ...)
{
	struct cachessd_error notice;
	char text[sizeof(notice.message)];
	va_list args;

	if (trace->options.notice != NULL) {
		va_start(args, format);
		vsnprintf(text, sizeof(text), format, args);
		va_end(args);
		cachessd_error_set(&notice, "%s", text);
		trace->options.notice(trace->options.arg, notice.message);
	}
}

/* No more of a file is wanted. Tell what was left out, or return an error if that was most. */
static int
account(struct reader *reader, struct cachessd_error *error)
{
	int rc = damage_check_skipped(reader);

	if (rc != 0) {
		*error = reader->error;
		return rc;
	}
	reader_tell_counts(reader);
	return 0;
}

/* A file has nothing left. Returns 0 if that is as it should be. */
static int
check_end(struct reader *reader, struct cachessd_error *error)
{
	int rc = reader->pass.status;

	if (rc < 0) {
		*error = reader->error;
		return rc;
	}
	rc = account(reader, error);
	if (rc == 0 && reader->pass.requests == 0) {
		return CACHESSD_FAIL(error, -EINVAL, "%s: the trace is empty: it has no requests",
				     reader->name);
	}
	return rc;
}

/* What was settled when the trace was opened must hold for a later member too. */
static int
check_member(struct cachessd_trace *trace, const struct reader *reader,
	     struct cachessd_error *error)
{
	const char *fault = NULL;

	if (trace->count + ++trace->pass.members > MAX_FILES) {
		return trace_refuse_count(error);
	}
	if (trace->options.combine != CACHESSD_COMBINE_CONCAT) {
		fault = "an archive in a pipe can give its members only in turn; name it as a file";
	} else if (trace->count == 1 && trace->info.header_count + trace->info.exact > 0) {
		fault = "the archive starts with a recording; extract it, and name the files";
	} else if (trace->info.timed && !reader->timed) {
		fault = "unlike the first member it has no times; extract the archive, and name the files";
	}
	if (strcmp(reader->format_name, trace->info.format) != 0) {
		trace->info.format = "mixed";
	}
	return fault == NULL ? 0 : CACHESSD_FAIL(error, -EINVAL, "%s: %s", reader->name, fault);
}

/* A file has given its last record: end it, or go on to its next member. Returns 0 or an error. */
static NOINLINE int
move_on(struct cachessd_trace *trace, struct trace_file *file, struct cachessd_error *error)
{
	int rc = check_end(&file->reader, error);

	if (rc == 0 && file->goes_on && (rc = reader_next_member(&file->reader)) < 0) {
		*error = file->reader.error;
	}
	file->begun = false;
	file->ended = rc == 0;
	if (rc > 0) {
		rc = check_member(trace, &file->reader, error);
	}
	return rc;
}

/* Merged files take turns where times are missing, or do not tell them apart. */
static inline bool
goes_before(const struct cachessd_trace *trace, const struct trace_file *file,
	    const struct trace_file *other)
{
	uint64_t time_ns = file->reader.ring[file->reader.pass.head].time_ns + file->shift_ns;
	uint64_t other_ns = other->reader.ring[other->reader.pass.head].time_ns + other->shift_ns;

	if (trace->options.combine == CACHESSD_COMBINE_MERGE &&
	    (time_ns == other_ns || !trace->info.timed)) {
		return file->turn < other->turn;
	}
	return time_ns < other_ns;
}

/* Find the file whose record comes next; NULL at the end. Returns 0 or an error. */
static inline int
next_file(struct cachessd_trace *trace, struct trace_file **next, struct cachessd_error *error)
{
	enum cachessd_combine combine = trace->options.combine;

	*next = NULL;
	for (size_t i = trace->pass.current; i < trace->count; i++) {
		struct trace_file *file = &trace->files[i];
		const struct cachessd_record *record;

		while (unlikely((record = reader_peek(&file->reader)) == NULL) && !file->ended) {
			int rc = move_on(trace, file, error);

			if (rc != 0) {
				return rc;
			}
		}
		if (unlikely(record == NULL)) {
			trace->pass.current += trace->pass.current == i;
			continue;
		}
		if (unlikely(!file->begun)) {
			bool own_clock = combine == CACHESSD_COMBINE_PARTS || trace->info.exact;

			file->begun = true;
			file->shift_ns = own_clock ? 0 : trace->pass.latest_ns - record->time_ns;
		}
		if (*next == NULL || goes_before(trace, file, *next)) {
			*next = file;
		}
		if (combine == CACHESSD_COMBINE_CONCAT) {
			break;
		}
	}
	return 0;
}

/* Whether a request lies in the cut. */
static bool
is_kept(struct cachessd_trace *trace, uint64_t time_ns)
{
	const struct cachessd_trace_options *options = &trace->options;

	if (options->until_ns != 0 && time_ns >= options->until_ns) {
		trace->pass.finished = true;
		return false;
	}
	if (time_ns < options->from_ns || trace->pass.skipped++ < options->skip) {
		return false;
	}
	trace->pass.finished = trace->pass.kept + 1 == options->limit;
	return true;
}

/* Take the file's next record. Returns 1, 0 if it is left out, or an error. */
static inline int
take_record(struct cachessd_trace *trace, struct trace_file *file, struct cachessd_record *record,
	    struct cachessd_error *error)
{
	struct reader *reader = &file->reader;
	int rc;

	*record = reader->ring[reader->pass.head];
	reader_pop(reader, 1);
	record->time_ns += file->shift_ns;
	file->turn = ++trace->pass.turns;
	if (unlikely(!trace->info.timed) && trace->options.combine == CACHESSD_COMBINE_MERGE) {
		record->time_ns = MAX(record->time_ns, trace->pass.latest_ns);
	}
	if (unlikely(!trace->pass.begun)) {
		trace->pass.begun = true;
		trace->pass.origin_ns = trace->info.exact ? 0 : record->time_ns;
	}
	if (unlikely(record->time_ns < trace->pass.latest_ns ||
		     record->time_ns - trace->pass.origin_ns > CACHESSD_TRACE_MAX_TIME)) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: the times span over the limit of 146 years; check --time-unit",
			reader->name);
	}
	trace->pass.latest_ns = record->time_ns;

	if (unlikely(record->kind != CACHESSD_RECORD_REQUEST)) {
		trace->pass.controls_left_out += !trace->info.exact &&
						 record->kind != CACHESSD_RECORD_LOST &&
						 record->kind != CACHESSD_RECORD_END;
		return trace->info.exact;
	}
	if (unlikely(trace->cut) && !is_kept(trace, record->time_ns - trace->pass.origin_ns)) {
		return 0;
	}
	if (unlikely(trace->pass.kept++ == 0)) {
		trace->pass.first_kept_ns = trace->info.exact ? 0 : record->time_ns;
	}
	record->time_ns -= trace->pass.first_kept_ns;
	if (trace->count + trace->pass.members > 1 &&
	    trace->options.combine != CACHESSD_COMBINE_PARTS) {
		uint64_t number = file - trace->files + trace->pass.members;

		record->device |= (number + 1) << DEVICE_FILE_SHIFT;
		record->stream += (uint32_t)(number << STREAM_FILE_SHIFT);
	}
	rc = fit_request(trace, record, error);
	return rc != 0 ? rc : 1;
}

/*
 * The same for up to `room` requests at once, from the midst of a trace that is one file.
 * Returns how many, which may be none, or an error.
 */
static int
take_run(struct cachessd_trace *trace, struct cachessd_record *records, uint32_t room,
	 struct cachessd_error *error)
{
	struct trace_file *file = &trace->files[0];
	const struct cachessd_record *run = reader_peek(&file->reader);
	uint32_t count = MIN(reader_settled(&file->reader), room);
	uint64_t shift_ns = file->shift_ns - trace->pass.first_kept_ns, last_ns;

	/* The request that ends a cut is left to take_record(). */
	if (trace->options.limit != 0) {
		count = MIN(count, trace->options.limit - trace->pass.kept - 1);
	}
	/* Only a recording has other records than requests, and it hands those over one by one. */
	if (count < 2) {
		return 0;
	}
	last_ns = run[count - 1].time_ns + file->shift_ns;
	if (last_ns - trace->pass.origin_ns > CACHESSD_TRACE_MAX_TIME ||
	    (trace->options.until_ns != 0 &&
	     last_ns - trace->pass.origin_ns >= trace->options.until_ns)) {
		return 0;
	}
	for (uint32_t i = 0; i < count; i++) {
		int rc;

		records[i] = run[i];
		records[i].time_ns = run[i].time_ns + shift_ns;
		trace->pass.kept++;
		rc = fit_request(trace, &records[i], error);
		if (unlikely(rc != 0)) {
			return rc;
		}
	}
	trace->pass.latest_ns = last_ns;
	reader_pop(&file->reader, count);
	return (int)count;
}

static int
finish(struct cachessd_trace *trace, struct cachessd_error *error)
{
	for (size_t i = 0; i < trace->count; i++) {
		int rc = account(&trace->files[i].reader, error);

		if (rc != 0) {
			return rc;
		}
	}
	if (trace->pass.controls_left_out > 0 && !trace->told) {
		const char *s = plural(trace->pass.controls_left_out);

		trace_tell(trace,
			   "%s: left out %" PRIu64 " option change%s, reset%s or power cut%s, "
			   "which only the whole recording at its own pace can keep",
			   trace->info.name, trace->pass.controls_left_out, s, s, s);
	}
	trace->told = true;
	if (trace->pass.kept > 0) {
		return 0;
	}
	if (!trace->pass.begun && trace->options.device != NULL) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: no request is for device %s; leave out --device for all of them",
			trace->info.name, trace->options.device);
	}
	return CACHESSD_FAIL(error, -EINVAL, "%s: the trace is empty in the range asked for",
			     trace->info.name);
}

int
cachessd_trace_read(struct cachessd_trace *trace, struct cachessd_record *records, int count,
		    struct cachessd_error *error)
{
	int done = 0;

	while (done < count && !trace->pass.finished) {
		struct trace_file *file;
		int rc = 0;

		if (trace->count + trace->pass.members == 1 && trace->pass.kept > 0) {
			rc = take_run(trace, &records[done], count - done, error);
		}
		if (rc > 0) {
			done += rc;
			continue;
		}
		if (rc == 0) {
			rc = next_file(trace, &file, error);
		}
		if (unlikely(rc != 0)) {
			return rc;
		}
		if (unlikely(file == NULL)) {
			trace->pass.finished = true;
			break;
		}
		rc = take_record(trace, file, &records[done], error);
		if (unlikely(rc < 0)) {
			return rc;
		}
		done += rc;
		if (unlikely(rc > 0 && records[done - 1].kind != CACHESSD_RECORD_REQUEST)) {
			break;
		}
	}
	return done > 0 ? done : finish(trace, error);
}

int
trace_each(struct cachessd_trace *trace,
	   int (*visit)(void *arg, const struct cachessd_record *record,
			struct cachessd_error *error),
	   void *arg, struct cachessd_error *error)
{
	struct cachessd_record records[TRACE_BATCH];
	int count;

	while ((count = cachessd_trace_read(trace, records, TRACE_BATCH, error)) > 0) {
		for (int i = 0; i < count; i++) {
			int rc = visit(arg, &records[i], error);

			if (rc != 0) {
				return rc;
			}
		}
	}
	return count;
}

int
cachessd_trace_rewind(struct cachessd_trace *trace, struct cachessd_error *error)
{
	for (size_t i = 0; i < trace->count; i++) {
		int rc = reader_rewind(&trace->files[i].reader);

		if (rc != 0) {
			*error = trace->files[i].reader.error;
			return rc;
		}
		trace->files[i].begun = trace->files[i].ended = false;
		trace->files[i].turn = 0;
	}
	trace->pass = (struct trace_pass){0};
	return 0;
}

double
cachessd_trace_progress(const struct cachessd_trace *trace)
{
	uint64_t done = 0, total = 0;

	for (size_t i = 0; i < trace->count; i++) {
		if (!source_progress(trace->files[i].reader.source, &done, &total)) {
			return -1;
		}
	}
	return MAX(MIN(ratio(done, total), 1.0), ratio(trace->pass.kept, trace->options.limit));
}
