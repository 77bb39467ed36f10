/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the partitions of Pattern and Pattern+ have in common: a quota that is set once a window,
 * under a cap. It is the first member of each one's state.
 *
 * Algorithm 1 of Li et al. 2022 moves its target away from the old size, so its flag never flips.
 * The buffer compares what prefetched data really holds with the quota instead.
 */

#ifndef POLICY_PARTITION_PATTERN_SPLIT_H
#define POLICY_PARTITION_PATTERN_SPLIT_H

#include "policy/pattern_window.h"

struct split {
	uint32_t window;
	double max_share;
	double initial_share;

	const struct cachessd_view *view;
	uint32_t cap; /* slots */
	uint32_t quota;
	uint32_t limit;
	uint32_t reads; /* requests, in this window */
	uint32_t writes;

	uint64_t windows;
	uint64_t quota_sum;
};

#define SPLIT_AT(name) offsetof(struct split, name)

/* clang-format off */
#define SPLIT_OPTIONS                                                                              \
	WINDOW_OPTION(SPLIT_AT(window)),                                                           \
	{"pattern.max_share", CACHESSD_OPTION_SHARE, SPLIT_AT(max_share), "16%", NULL,             \
	 "largest share of the buffer that prefetched data may hold"},                             \
	{"pattern.initial_share", CACHESSD_OPTION_SHARE, SPLIT_AT(initial_share), "8%", NULL,      \
	 "its quota in the first window"}

#define SPLIT_COUNTERS                                                                             \
	{"windows", "windows ended", SPLIT_AT(windows)},                                           \
	{"quota_sum", "their quotas added up, in slots", SPLIT_AT(quota_sum)},                     \
	{"share", "this window's quota, as a share of the buffer", 0, split_share},                \
	{"mean_share", "the same, on average over the windows ended", 0, split_mean_share}
/* clang-format on */

void split_init(struct split *split, const struct cachessd_view *view);

/* A share of the buffer in slots: at least one unless it is 0, and at most the cap. */
uint32_t split_slots(const struct split *split, double share);

/* A window ends only when the next request comes, so that all of its own have taken effect. */
static inline bool
split_window_over(const struct split *split)
{
	return split->reads + split->writes == split->window;
}

static inline void
split_count(struct split *split, const struct cachessd_request *request)
{
	split->reads += request->op == CACHESSD_OP_READ;
	split->writes += request->op == CACHESSD_OP_WRITE;
}

void split_next_window(struct split *split, uint32_t quota);

/* Hooks and counters. */
uint32_t split_quota(const void *self);
uint32_t split_limit(const void *self);
double split_share(const void *self);
double split_mean_share(const void *self);

#endif
