/* SPDX-License-Identifier: BSD-3-Clause */

/* A GC policy: greedy, except that it will copy a little more to spare a worn block. */

#include <cachessd/policy.h>

struct least_worn {
	uint32_t slack;	 /* an option */
	uint64_t spared; /* a counter */
};

static uint32_t
least_worn_victim(void *self, const struct cachessd_plane *plane)
{
	struct least_worn *policy = self;
	uint32_t emptiest = cachessd_block_with_valid(plane, plane->fewest_valid), best = emptiest;
	uint32_t last = plane->fewest_valid + policy->slack;

	for (uint32_t valid = plane->fewest_valid; valid <= last && valid <= plane->most_valid;
	     valid++) {
		uint32_t block = cachessd_block_with_valid(plane, valid);

		if (block != CACHESSD_NONE &&
		    cachessd_block_erases(plane, block) < cachessd_block_erases(plane, best)) {
			best = block;
		}
	}
	policy->spared += best != emptiest;
	return best;
}

static const struct cachessd_option g_options[] = {
	{"least-worn.slack", CACHESSD_OPTION_COUNT, offsetof(struct least_worn, slack), "4",
	 "0..65536", "valid units that a victim may have beyond the emptiest block's"},
	{NULL}};
static const struct cachessd_counter g_counters[] = {
	{"spared", "times that the emptiest block was passed over",
	 offsetof(struct least_worn, spared)},
	{NULL}};

static const struct cachessd_policy g_least_worn = {
	.kind = CACHESSD_POLICY_GC,
	.name = "least-worn",
	.summary = "collects the least worn of the emptier blocks",
	.state_size = sizeof(struct least_worn),
	.options = g_options,
	.counters = g_counters,
	.gc = {.victim = least_worn_victim},
};

CACHESSD_POLICY_REGISTER(g_least_worn);
