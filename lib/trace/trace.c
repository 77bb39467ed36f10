/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/trace.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH 256 /* records that trace_each() takes at a time */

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
	trace = calloc(1, sizeof(*trace));
	if (trace == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	trace->options = *options;
	cut_begin(&trace->cut, options);
	rc = combine_open(&trace->combiner, paths, count, &trace->options,
			  options->exact && !cut_is_asked_for(options), error);
	if (rc != 0) {
		cachessd_trace_close(trace);
		return rc;
	}
	*out = trace;
	return 0;
}

void
cachessd_trace_close(struct cachessd_trace *trace)
{
	if (trace == NULL) {
		return;
	}
	combine_close(&trace->combiner);
	free(trace->fit.extents.items);
	free(trace);
}

const struct cachessd_trace_info *
cachessd_trace_info(const struct cachessd_trace *trace)
{
	return &trace->combiner.info;
}

const char *
cachessd_trace_stream_file(const struct cachessd_trace *trace, uint32_t stream)
{
	return combine_stream_file(&trace->combiner, stream);
}

/* Take the next record. Returns 1, 0 if it is left out or there is none, or an error. */
static int
take_record(struct cachessd_trace *trace, struct cachessd_record *record,
	    struct cachessd_error *error)
{
	const bool exact = trace->combiner.info.exact;
	int rc = combine_next(&trace->combiner, record, error);

	if (unlikely(rc <= 0)) {
		trace->cut.finished = rc == 0;
		return rc;
	}
	if (unlikely(record->kind != CACHESSD_RECORD_REQUEST)) {
		trace->controls_left_out += !exact && record->kind != CACHESSD_RECORD_LOST &&
					    record->kind != CACHESSD_RECORD_END;
		return exact;
	}
	if (!cut_keeps(&trace->cut, record->time_ns)) {
		return 0;
	}
	if (unlikely(trace->cut.kept == 1)) {
		trace->first_kept_ns = exact ? 0 : record->time_ns;
	}
	record->time_ns -= trace->first_kept_ns;
	return fit_request(&trace->fit, record, error) ?: 1;
}

/* The same for up to `room` requests at once. Returns how many, which may be none, or an error. */
static int
take_run(struct cachessd_trace *trace, struct cachessd_record *records, uint32_t room,
	 struct cachessd_error *error)
{
	const struct combined_run run = combine_run(
		&trace->combiner, (uint32_t)MIN(room, cut_room(&trace->cut)), trace->cut.last_ns);
	const uint64_t shift_ns = run.shift_ns - trace->first_kept_ns;
	const struct cachessd_record *from = run.records;

	for (struct cachessd_record *to = records; to < records + run.count; to++, from++) {
		int rc;

		*to = *from;
		to->time_ns = from->time_ns + shift_ns;
		rc = fit_request(&trace->fit, to, error);
		if (unlikely(rc != 0)) {
			return rc;
		}
	}
	trace->cut.kept += run.count;
	return (int)run.count;
}

/* Tell the user what was left out. Returns 0, or an error if that was everything. */
static int
finish(struct cachessd_trace *trace, struct cachessd_error *error)
{
	const char *name = trace->combiner.info.name;
	int rc = combine_account(&trace->combiner, error);

	if (rc != 0) {
		return rc;
	}
	if (trace->controls_left_out > 0 && !trace->told) {
		const char *s = plural(trace->controls_left_out);

		trace_tell(trace,
			   "%s: left out %" PRIu64 " option change%s, reset%s or power cut%s, "
			   "which only the whole recording at its own pace can keep",
			   name, trace->controls_left_out, s, s, s);
	}
	trace->told = true;
	if (trace->cut.kept > 0) {
		return 0;
	}
	if (trace->combiner.pass.turns == 0 && trace->options.device != NULL) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: no request is for device %s; leave out --device for all of them", name,
			trace->options.device);
	}
	return CACHESSD_FAIL(error, -EINVAL, "%s: the trace is empty in the range asked for", name);
}

int
cachessd_trace_read(struct cachessd_trace *trace, struct cachessd_record *records, int count,
		    struct cachessd_error *error)
{
	int done = 0;

	while (done < count && !trace->cut.finished) {
		int rc = take_run(trace, &records[done], count - done, error);

		if (rc == 0) {
			rc = take_record(trace, &records[done], error);
		}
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
	struct cachessd_record records[BATCH];
	int count;

	while ((count = cachessd_trace_read(trace, records, BATCH, error)) > 0) {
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
	cut_begin(&trace->cut, &trace->options);
	trace->controls_left_out = trace->fit.requests = 0;
	return combine_rewind(&trace->combiner, error);
}

double
cachessd_trace_progress(const struct cachessd_trace *trace)
{
	double share = combine_progress(&trace->combiner);

	return share < 0 ? share : MAX(share, ratio(trace->cut.kept, trace->options.limit));
}
