/* SPDX-License-Identifier: BSD-3-Clause */

/* Static wear levelling, and how worn the flash is. The dynamic half is blocks.c's free heap. */

#include "ftl/common/wear.h"

/* Blocks that are looked at after each collection. */
#define WEAR_LOOKS 4

uint32_t
wear_find_lagging(struct ftl_plane *plane)
{
	const struct ftl_tables *tables = plane->tables;

	for (int look = 0; tables->config->wear_leveling && look < WEAR_LOOKS; look++) {
		uint32_t index = plane->view.first_block + plane->wear_cursor;
		const struct ftl_block *block = &tables->blocks[index];

		plane->wear_cursor = (plane->wear_cursor + 1) % tables->blocks_per_plane;
		if (block->state == FTL_BLOCK_CLOSED &&
		    plane->most_erases - block->erases > tables->config->wear_spread) {
			return index;
		}
	}
	return CACHESSD_NONE;
}

struct ftl_wear
wear_summary(const struct ftl_tables *tables)
{
	uint32_t blocks = tables->plane_count * tables->blocks_per_plane;
	struct ftl_wear wear = {.min = UINT32_MAX, .blocks = blocks};
	uint64_t sum = 0;

	for (uint32_t i = 0; i < blocks; i++) {
		wear.min = MIN(wear.min, tables->blocks[i].erases);
		wear.max = MAX(wear.max, tables->blocks[i].erases);
		wear.worn_out += tables->blocks[i].erases >= tables->nand->config->endurance;
		wear.erased += tables->blocks[i].state == FTL_BLOCK_FREE;
		sum += tables->blocks[i].erases;
	}
	wear.mean = ratio(sum, blocks);
	return wear;
}
