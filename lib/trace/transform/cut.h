/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps the requests that --from, --until, --skip and --limit ask for. */

#ifndef TRACE_TRANSFORM_CUT_H
#define TRACE_TRANSFORM_CUT_H

#include "cachessd/trace.h"

struct cut {
	uint64_t from_ns;
	uint64_t last_ns; /* the latest time that is kept */
	uint64_t skip;	  /* requests that are yet to be skipped */
	uint64_t limit;

	uint64_t kept;
	bool finished; /* no later request will be kept */
};

/* Whether the options leave anything out. */
bool cut_is_asked_for(const struct cachessd_trace_options *options);

/* Start a pass. */
void cut_begin(struct cut *cut, const struct cachessd_trace_options *options);

/* Whether the next request, which comes at `time_ns`, is kept. */
bool cut_keeps(struct cut *cut, uint64_t time_ns);

/* How many requests that come by `last_ns` may be added to `kept` without asking cut_keeps(). */
static inline uint64_t
cut_room(const struct cut *cut)
{
	return cut->kept == 0 ? 0 : cut->limit - cut->kept - 1;
}

#endif
