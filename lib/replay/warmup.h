/* SPDX-License-Identifier: BSD-3-Clause */

/* What a replay plays before it starts to count. */

#ifndef REPLAY_WARMUP_H
#define REPLAY_WARMUP_H

#include "cachessd/replay.h"

/* How many of a trace's `total` requests the share comes to. */
uint64_t warmup_share_of(const struct cachessd_warmup *warmup, uint64_t total);

/* The same, where the total is not known. It reads the whole trace, and rewinds it. */
int warmup_count(const struct cachessd_warmup *warmup, struct cachessd_trace *trace,
		 uint64_t *requests, struct cachessd_error *error);

/* Fail, since the trace has ended before the warm-up's time. */
int warmup_refuse_time(const struct cachessd_warmup *warmup, const struct cachessd_trace *trace,
		       struct cachessd_error *error);

/* Whether it is the start of the trace, which is then not measured. */
static inline bool
warmup_is_prefix(const struct cachessd_warmup *warmup)
{
	return warmup->share != 0 || warmup->time_ns != 0;
}

static inline bool
warmup_is_wanted(const struct cachessd_warmup *warmup)
{
	return warmup->passes != 0 || warmup_is_prefix(warmup);
}

#endif
