/* SPDX-License-Identifier: BSD-3-Clause */

/* Greedy GC: collect the block with the fewest valid units, which costs the least copying now. */

#include "cachessd/policy.h"

static uint32_t
greedy_victim(void *self, const struct cachessd_plane *plane)
{
	return cachessd_block_with_valid(plane, plane->fewest_valid);
}

static const struct cachessd_policy g_greedy = {
	.kind = CACHESSD_POLICY_GC,
	.name = "greedy",
	.summary = "collects the block with the fewest valid units",
	.gc = {.victim = greedy_victim},
};

CACHESSD_POLICY_REGISTER(g_greedy);
