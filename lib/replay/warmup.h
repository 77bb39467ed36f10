/* SPDX-License-Identifier: BSD-3-Clause */

/* What a replay plays before it starts to count. */

#ifndef REPLAY_WARMUP_H
#define REPLAY_WARMUP_H

#include "cachessd/trace.h"

/* At most one is not 0. */
struct warmup {
	uint64_t passes;  /* over the whole trace */
	uint64_t share;	  /* of its requests, in billionths */
	uint64_t time_ns; /* by its own clock */
};

/* Parse the value of --warmup. */
int warmup_parse(const char *text, struct warmup *warmup, struct cachessd_error *error);

/* How many requests the share comes to. It reads the whole trace, and rewinds it. */
int warmup_count(const struct warmup *warmup, struct cachessd_trace *trace, uint64_t *requests,
		 struct cachessd_error *error);

/* Whether it is the start of the trace, which is then not measured. */
static inline bool
warmup_is_prefix(const struct warmup *warmup)
{
	return warmup->share != 0 || warmup->time_ns != 0;
}

#endif
