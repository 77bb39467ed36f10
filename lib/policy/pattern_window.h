/* SPDX-License-Identifier: BSD-3-Clause */

/* The time window that the Pattern prefetcher and its two partitions all go by. */

#ifndef POLICY_PATTERN_WINDOW_H
#define POLICY_PATTERN_WINDOW_H

#include "cachessd/policy.h"

#define WINDOW_OPTION(offset)                                                                      \
	{                                                                                          \
		"pattern.window", CACHESSD_OPTION_COUNT, offset, "1024", "1..65536",               \
			"reads and writes in a time window"                                        \
	}

/* Flushes, trims and Write Zeroes carry no data, and belong to no window. */
static inline bool
window_counts(const struct cachessd_request *request)
{
	return request->units > 0 &&
	       (request->op == CACHESSD_OP_READ || request->op == CACHESSD_OP_WRITE);
}

#endif
