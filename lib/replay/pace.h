/* SPDX-License-Identifier: BSD-3-Clause */

/* Turning a trace's times into the device's. */

#ifndef REPLAY_PACE_H
#define REPLAY_PACE_H

#include "base/util.h"
#include "cachessd/replay.h"

#include <errno.h>

/* When a wait of the trace's ends under --speed. A time beyond the limit may be cut short. */
static inline uint64_t
pace_after(const struct cachessd_replay_options *options, uint64_t base_ns, uint64_t trace_ns)
{
	unsigned __int128 wait_ns = trace_ns;

	if (options->speed != CACHESSD_UNITS_ONE) {
		wait_ns = wait_ns * CACHESSD_UNITS_ONE / options->speed;
	}
	return (uint64_t)MIN(base_ns + wait_ns, CACHESSD_TRACE_MAX_TIME + 1);
}

static inline int
pace_check(uint64_t arrival_ns, struct cachessd_error *error)
{
	if (likely(arrival_ns <= CACHESSD_TRACE_MAX_TIME)) {
		return 0;
	}
	return CACHESSD_FAIL(error, -EINVAL,
			     "the replay would last over 146 years; check --speed and --time-unit");
}

#endif
