/* SPDX-License-Identifier: BSD-3-Clause */

/* Static wear levelling, and how worn the flash is. The dynamic half is blocks.c's free heap. */

#include "ftl/common/wear.h"

#include "ftl/common/wear_sum.h"

/* Blocks that are looked at after each collection. */
#define WEAR_LOOKS 4

uint32_t
wear_find_lagging(struct ftl_plane *plane)
{
	const struct ftl_tables *tables = plane->tables;

	/* Moving data outdates the map, so the two must not take turns. */
	if (plane->gc.of_map) {
		return CACHESSD_NONE;
	}
	for (int look = 0; tables->config->wear_leveling && look < WEAR_LOOKS; look++) {
		uint32_t index = plane->view.first_block + plane->wear_cursor;
		struct ftl_block block = tables_block(tables, index);

		plane->wear_cursor = (plane->wear_cursor + 1) % tables->blocks_per_plane;
		if (block.state == FTL_BLOCK_CLOSED &&
		    plane->most_erases - block.erases > tables->config->wear_spread) {
			return index;
		}
	}
	return CACHESSD_NONE;
}

struct ftl_wear
wear_summary(const struct ftl_tables *tables)
{
	struct wear_sum sum = wear_sum_begin(tables->nand->config);
	uint32_t erased = 0;

	for (uint32_t i = 0; i < tables->plane_count; i++) {
		const struct ftl_plane *plane = &tables->planes[i];
		uint32_t first = plane->view.first_block;
		/* No block from here on has been erased or retired. */
		uint32_t end =
			plane->most_erases == 0 && plane->retired == 0 ? first : plane->fresh;

		for (uint32_t block = first; block < end; block++) {
			if (tables->blocks[block].state != FTL_BLOCK_RETIRED) {
				wear_sum_add(&sum, tables->blocks[block].erases, 1);
			}
		}
		wear_sum_add(&sum, 0, first + tables->blocks_per_plane - end);
		erased += tables_free_blocks(plane);
		sum.max = MAX(sum.max, plane->most_erases); /* a retired block's too */
	}
	return wear_sum_end(&sum, tables->plane_count * tables->blocks_per_plane, erased);
}
