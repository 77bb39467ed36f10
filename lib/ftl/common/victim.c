/* SPDX-License-Identifier: BSD-3-Clause */

/* Choosing a block to collect. No choice costs more for a plane with more blocks. */

#include "ftl/common/blocks.h"

/* Blocks that static wear levelling looks at after each collection. */
#define WEAR_LOOKS 4

/*
 * Kawaguchi et al. 1995: the highest age x (1 - u) / 2u, where u is the valid share and age
 * counts from the block's last change. Each list is in order of age, so only its head can win.
 */
static uint32_t
best_cost_benefit(const struct ftl_plane *plane, uint32_t most_valid)
{
	const struct ftl *ftl = plane->ftl;
	uint32_t best = plane->by_valid[plane->fewest_valid].head;
	double best_score = 0;

	if (plane->fewest_valid == 0) {
		return best;
	}
	for (uint32_t valid = plane->fewest_valid; valid <= most_valid; valid++) {
		uint32_t block = plane->by_valid[valid].head;

		if (block != CACHESSD_NONE) {
			double score = (double)(ftl->clock - ftl->blocks[block].stamp) *
				       (ftl->units_per_block - valid) / valid;

			if (score > best_score) {
				best = block;
				best_score = score;
			}
		}
	}
	return best;
}

uint32_t
victim_for_room(struct ftl_plane *plane)
{
	const struct ftl *ftl = plane->ftl;
	uint32_t most_valid = ftl->units_per_block - ftl->units_per_page; /* to gain a page */

	while (plane->fewest_valid <= most_valid &&
	       plane->by_valid[plane->fewest_valid].count == 0) {
		plane->fewest_valid++;
	}
	if (plane->fewest_valid > most_valid) {
		return CACHESSD_NONE;
	}
	switch (ftl->config->gc) {
	case FTL_GC_FIFO:
		return plane->by_age.head;
	case FTL_GC_COST_BENEFIT:
		return best_cost_benefit(plane, most_valid);
	default:
		return plane->by_valid[plane->fewest_valid].head;
	}
}

uint32_t
victim_for_wear(struct ftl_plane *plane)
{
	const struct ftl *ftl = plane->ftl;

	for (int look = 0; ftl->config->wear_leveling && look < WEAR_LOOKS; look++) {
		uint32_t index = plane_index(plane) * ftl->blocks_per_plane + plane->wear_cursor;
		const struct ftl_block *block = &ftl->blocks[index];

		plane->wear_cursor = (plane->wear_cursor + 1) % ftl->blocks_per_plane;
		if (block->state == FTL_BLOCK_CLOSED &&
		    plane->most_erases - block->erases > ftl->config->wear_spread) {
			return index;
		}
	}
	return CACHESSD_NONE;
}
