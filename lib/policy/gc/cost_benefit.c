/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Cost-benefit GC (Kawaguchi et al. 1995): collect the block with the highest age x (1 - u) / 2u,
 * where u is its valid share. A block that still loses data is left to lose more, and one that has
 * gone cold is collected even though it is fuller.
 *
 * Departure: age counts changes to the drive's blocks, not time.
 */

#include "cachessd/policy.h"

struct cost_benefit {
	uint32_t units_per_block;
	uint64_t fuller_victims;
};

static int
cost_benefit_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	((struct cost_benefit *)self)->units_per_block = view->units_per_block;
	return 0;
}

/* Of the blocks with the same count of valid units, only the oldest can win. */
static uint32_t
cost_benefit_victim(void *self, const struct cachessd_plane *plane)
{
	struct cost_benefit *policy = self;
	uint32_t emptiest = cachessd_block_with_valid(plane, plane->fewest_valid), best = emptiest;
	double best_score = 0;

	if (plane->fewest_valid == 0) {
		return emptiest;
	}
	for (uint32_t valid = plane->fewest_valid; valid <= plane->most_valid; valid++) {
		uint32_t block = cachessd_block_with_valid(plane, valid);

		if (block != CACHESSD_NONE) {
			double score = (double)cachessd_block_age(plane, block) *
				       (policy->units_per_block - valid) / valid;

			if (score > best_score) {
				best = block;
				best_score = score;
			}
		}
	}
	policy->fuller_victims += best != emptiest;
	return best;
}

static const struct cachessd_counter g_counters[] = {
	{"fuller_victims", "victims that had more valid units than greedy's choice",
	 offsetof(struct cost_benefit, fuller_victims)},
	{NULL},
};

static const struct cachessd_policy g_cost_benefit = {
	.kind = CACHESSD_POLICY_GC,
	.name = "cost-benefit",
	.summary = "weighs the room that a block gives, and its age, against the copying",
	.citation = "Kawaguchi et al. 1995",
	.state_size = sizeof(struct cost_benefit),
	.counters = g_counters,
	.init = cost_benefit_init,
	.gc = {.victim = cost_benefit_victim},
};

CACHESSD_POLICY_REGISTER(g_cost_benefit);
