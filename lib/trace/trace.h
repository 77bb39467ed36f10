/* SPDX-License-Identifier: BSD-3-Clause */

/* A trace: its files combined, cut, and fitted to a drive. */

#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "trace/reader/reader.h"

#define MAX_FILES ((1U << (64 - DEVICE_FILE_SHIFT)) - 1)

/* How many records the passes over a whole trace take at a time. */
#define TRACE_BATCH 256

/* Bytes of a traced device that stay together, and where they go. */
struct extent {
	uint64_t device;
	uint64_t start;
	uint64_t end;
	uint64_t target;
};

struct fit {
	enum cachessd_fit how; /* AUTO while there is none */
	uint64_t capacity_bytes;
	bool has_device;
	uint64_t device;	/* the only one, under KEEP */
	struct extent *extents; /* in order, under PACK */
	size_t count;
	size_t room;
	size_t sorted;
};

struct trace_file {
	struct reader reader;
	bool goes_on; /* to any later members of its archive */
	bool begun;
	bool ended;
	uint64_t turn;	   /* when it last gave a record */
	uint64_t shift_ns; /* added to its times, modulo 2^64 */
};

/* What starts afresh on each pass. */
struct trace_pass {
	size_t current; /* no file before this one has anything left */
	size_t members; /* that files have gone on to */
	uint64_t turns;
	bool begun;
	bool finished;
	uint64_t origin_ns;
	uint64_t latest_ns;
	uint64_t first_kept_ns;
	uint64_t skipped;
	uint64_t kept;
	uint64_t controls_left_out;
};

struct cachessd_trace {
	struct cachessd_trace_options options;
	struct cachessd_trace_info info;
	struct index names;
	struct fit fit;
	bool cut;
	bool told;
	struct trace_pass pass;
	size_t count;
	struct trace_file files[];
};

void trace_tell(const struct cachessd_trace *trace, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Say how many files there may be. Returns the error. */
int trace_refuse_count(struct cachessd_error *error);

/* Give each record that is left to `visit`, which returns 0 or an error that it has described. */
int trace_each(struct cachessd_trace *trace,
	       int (*visit)(void *arg, const struct cachessd_record *record,
			    struct cachessd_error *error),
	       void *arg, struct cachessd_error *error);

/* Move a request's address as trace->fit says. Returns 0 or an error. */
int fit_request(struct cachessd_trace *trace, struct cachessd_record *record,
		struct cachessd_error *error);

#endif
