/* SPDX-License-Identifier: BSD-3-Clause */

/* Choosing a block to collect. No choice costs more for a plane with more blocks. */

#include "ftl/common/victim.h"

/*
 * Kawaguchi et al. 1995: the highest age x (1 - u) / 2u, where u is the valid share and age
 * counts from the block's last change. Each list is in order of age, so only its head can win.
 */
static uint32_t
best_cost_benefit(const struct ftl_plane *plane, uint32_t most_valid)
{
	const struct ftl_tables *tables = plane->tables;
	uint32_t best = plane->by_valid[plane->fewest_valid].head;
	double best_score = 0;

	if (plane->fewest_valid == 0) {
		return best;
	}
	for (uint32_t valid = plane->fewest_valid; valid <= most_valid; valid++) {
		uint32_t block = plane->by_valid[valid].head;

		if (block != CACHESSD_NONE) {
			double score = (double)(tables->clock - tables->blocks[block].stamp) *
				       (tables->units_per_block - valid) / valid;

			if (score > best_score) {
				best = block;
				best_score = score;
			}
		}
	}
	return best;
}

uint32_t
victim_choose(struct ftl_plane *plane)
{
	const struct ftl_tables *tables = plane->tables;
	uint32_t most_valid = tables->units_per_block - tables->units_per_page; /* to gain a page */

	while (plane->fewest_valid <= most_valid &&
	       plane->by_valid[plane->fewest_valid].count == 0) {
		plane->fewest_valid++;
	}
	if (plane->fewest_valid > most_valid) {
		return CACHESSD_NONE;
	}
	switch (tables->config->gc) {
	case FTL_GC_FIFO:
		return plane->by_age.head;
	case FTL_GC_COST_BENEFIT:
		return best_cost_benefit(plane, most_valid);
	default:
		return plane->by_valid[plane->fewest_valid].head;
	}
}
