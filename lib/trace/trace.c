/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/trace.h"

#include "trace/source.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILES ((1U << (64 - DEVICE_FILE_SHIFT)) - 1)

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

static int
check_options(const char *const *paths, size_t count, const struct cachessd_trace_options *options,
	      struct cachessd_error *error)
{
	size_t pipes = 0;

	if (count == 0 || count > MAX_FILES) {
		return CACHESSD_FAIL(error, -EINVAL, "a trace takes from 1 to %u files", MAX_FILES);
	}
	for (size_t i = 0; i < count; i++) {
		pipes += strcmp(paths[i], "-") == 0;
	}
	if (pipes > 1) {
		return CACHESSD_FAIL(error, -EINVAL, "standard input can be given only once");
	}
	if (options->time_unit_ns > NS_PER_S) {
		return CACHESSD_FAIL(error, -EINVAL, "--time-unit is a second at most");
	}
	if (options->until_ns != 0 && options->until_ns <= options->from_ns) {
		return CACHESSD_FAIL(error, -EINVAL, "--until must be later than --from");
	}
	return 0;
}

static void
describe(struct cachessd_trace *trace)
{
	const struct cachessd_trace_options *options = &trace->options;
	const struct reader *first = &trace->files[0].reader;
	struct cachessd_trace_info *info = &trace->info;

	trace->cut = (options->from_ns | options->until_ns | options->skip | options->limit) != 0;
	*info = (struct cachessd_trace_info){first->name, first->format_name, .timed = true};
	for (size_t i = 0; i < trace->count; i++) {
		info->timed &= trace->files[i].reader.timed;
		if (strcmp(trace->files[i].reader.format_name, first->format_name) != 0) {
			info->format = "mixed";
		}
	}
	if (trace->count == 1 && first->recording) {
		info->exact = options->exact && !trace->cut;
		info->header = first->header;
		info->header_count = first->header_count;
	}
}

int
cachessd_trace_open(const char *const *paths, size_t count,
		    const struct cachessd_trace_options *options, struct cachessd_trace **out,
		    struct cachessd_error *error)
{
	struct cachessd_trace *trace;
	int rc = check_options(paths, count, options, error);

	if (rc != 0) {
		return rc;
	}
	trace = calloc(1, sizeof(*trace) + count * sizeof(trace->files[0]));
	if (trace == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	trace->options = *options;
	while (trace->count < count) {
		struct reader *reader = &trace->files[trace->count].reader;

		rc = reader_open(reader, paths[trace->count++], &trace->options, &trace->names);
		if (rc != 0) {
			*error = reader->error;
			cachessd_trace_close(trace);
			return rc;
		}
	}
	describe(trace);
	*out = trace;
	return 0;
}

void
cachessd_trace_close(struct cachessd_trace *trace)
{
	if (trace == NULL) {
		return;
	}
	for (size_t i = 0; i < trace->count; i++) {
		reader_close(&trace->files[i].reader);
	}
	index_fini(&trace->names);
	free(trace->fit.extents);
	free(trace);
}

const struct cachessd_trace_info *
cachessd_trace_info(const struct cachessd_trace *trace)
{
	return &trace->info;
}

/* A file has nothing left. Returns 0 if that is as it should be. */
static int
check_end(struct reader *reader, struct cachessd_error *error)
{
	if (reader->pass.status < 0) {
		*error = reader->error;
		return reader->pass.status;
	}
	reader_tell_counts(reader);
	if (reader->pass.requests == 0) {
		return CACHESSD_FAIL(error, -EINVAL, "%s: the trace is empty: it has no requests",
				     reader->name);
	}
	return 0;
}

/* Find the file whose record comes next; NULL at the end. Returns 0 or an error. */
static inline int
next_file(struct cachessd_trace *trace, struct trace_file **next, struct cachessd_error *error)
{
	enum cachessd_combine combine = trace->options.combine;
	uint64_t earliest_ns = 0;

	*next = NULL;
	for (size_t i = trace->pass.current; i < trace->count; i++) {
		struct trace_file *file = &trace->files[i];
		const struct cachessd_record *record = reader_peek(&file->reader);

		if (unlikely(record == NULL)) {
			int rc = check_end(&file->reader, error);

			if (rc != 0) {
				return rc;
			}
			trace->pass.current += trace->pass.current == i;
			continue;
		}
		if (unlikely(!file->begun)) {
			bool own_clock = combine == CACHESSD_COMBINE_PARTS || trace->info.exact;

			file->begun = true;
			file->shift_ns = own_clock ? 0 : trace->pass.latest_ns - record->time_ns;
		}
		if (*next == NULL || record->time_ns + file->shift_ns < earliest_ns) {
			*next = file;
			earliest_ns = record->time_ns + file->shift_ns;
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
	if (trace->count > 1 && trace->options.combine != CACHESSD_COMBINE_PARTS) {
		uint64_t number = file - trace->files;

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
		reader_tell_counts(&trace->files[i].reader);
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

		if (trace->count == 1 && trace->pass.kept > 0) {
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
		trace->files[i].begun = false;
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
