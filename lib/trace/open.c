/* SPDX-License-Identifier: BSD-3-Clause */

/* Opens the files of a trace, and closes them. */

#include "trace/source/source.h"
#include "trace/trace.h"

#include <stdlib.h>

int
trace_refuse_count(struct cachessd_error *error)
{
	return CACHESSD_FAIL(error, -EINVAL, "a trace takes from 1 to %u files", MAX_FILES);
}

static int
check_options(const char *const *paths, size_t count, const struct cachessd_trace_options *options,
	      struct cachessd_error *error)
{
	size_t pipes = 0;

	if (count == 0 || count > MAX_FILES) {
		return trace_refuse_count(error);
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
	*info = (struct cachessd_trace_info){first->file_name, first->format_name, .timed = true};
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

/* Members that play together each need a reader. Those that play in turn share one. */
static size_t
count_readers(const char *const *paths, size_t count, enum cachessd_combine combine,
	      uint16_t *readers)
{
	size_t total = 0;

	for (size_t i = 0; i < count && total <= MAX_FILES; i++) {
		readers[i] = combine == CACHESSD_COMBINE_CONCAT
				     ? 1
				     : source_count(paths[i], MAX_FILES + 1);
		total += readers[i];
	}
	return total;
}

static int
open_readers(struct cachessd_trace *trace, const char *path, size_t count,
	     struct cachessd_error *error)
{
	for (size_t i = 0; i < count; i++) {
		struct trace_file *file = &trace->files[trace->count++];
		int rc;

		file->goes_on = i == count - 1;
		file->reader.first_member = i;
		rc = reader_open(&file->reader, path, &trace->options, &trace->names);
		if (rc != 0) {
			*error = file->reader.error;
			return rc;
		}
	}
	return 0;
}

int
cachessd_trace_open(const char *const *paths, size_t count,
		    const struct cachessd_trace_options *options, struct cachessd_trace **out,
		    struct cachessd_error *error)
{
	struct cachessd_trace *trace;
	uint16_t readers[MAX_FILES];
	size_t total;
	int rc = check_options(paths, count, options, error);

	if (rc != 0) {
		return rc;
	}
	total = count_readers(paths, count, options->combine, readers);
	if (total > MAX_FILES) {
		return trace_refuse_count(error);
	}
	trace = calloc(1, sizeof(*trace) + total * sizeof(trace->files[0]));
	if (trace == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	trace->options = *options;
	for (size_t i = 0; i < count && rc == 0; i++) {
		rc = open_readers(trace, paths[i], readers[i], error);
	}
	if (rc != 0) {
		cachessd_trace_close(trace);
		return rc;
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
