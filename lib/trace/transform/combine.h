/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes one sequence of records out of several files, as --combine says. */

#ifndef TRACE_TRANSFORM_COMBINE_H
#define TRACE_TRANSFORM_COMBINE_H

#include "trace/reader/reader.h"

#define COMBINE_MAX_FILES ((1U << (64 - DEVICE_FILE_SHIFT)) - 1)

struct combined_file {
	struct reader reader;
	bool goes_on; /* to any later members of its archive */
	bool begun;
	bool ended;
	uint64_t turn;	   /* when it last gave a record */
	uint64_t shift_ns; /* added to its times, modulo 2^64 */
};

/* What starts afresh on each pass. */
struct combine_pass {
	size_t current; /* no file before this one has anything left */
	size_t members; /* of archives, that files have gone on to */
	uint64_t turns; /* records given */
	uint64_t origin_ns;
	uint64_t latest_ns;
};

struct combiner {
	const struct cachessd_trace_options *options;
	struct cachessd_trace_info info;
	struct index names;
	struct combine_pass pass;
	size_t count;
	struct combined_file *files;
};

/* Requests that lie side by side in a reader. They last until the combiner's next call. */
struct combined_run {
	const struct cachessd_record *records;
	uint32_t count;
	uint64_t shift_ns; /* to be added to their times, modulo 2^64 */
};

/*
 * `combiner` is all zeros, and must be closed even on failure. With `exact`, a lone recording
 * keeps its own times.
 */
int combine_open(struct combiner *combiner, const char *const *paths, size_t count,
		 const struct cachessd_trace_options *options, bool exact,
		 struct cachessd_error *error);
void combine_close(struct combiner *combiner);

int combine_rewind(struct combiner *combiner, struct cachessd_error *error);

/* Take the next record, with its time since the first. Returns 1, 0 at the end, or an error. */
int combine_next(struct combiner *combiner, struct cachessd_record *record,
		 struct cachessd_error *error);

/*
 * The quick way through the midst of a lone file: take up to `most` requests, if all come by
 * `last_ns`. It may take none.
 */
struct combined_run combine_run(struct combiner *combiner, uint32_t most, uint64_t last_ns);

/* As cachessd_trace_stream_file(). */
const char *combine_stream_file(const struct combiner *combiner, uint32_t stream);

/* No more is wanted: as reader_account(), for every file. */
int combine_account(struct combiner *combiner, struct cachessd_error *error);

/* The share of the files' bytes that has been read, or a negative number if one is a pipe. */
double combine_progress(const struct combiner *combiner);

#endif
