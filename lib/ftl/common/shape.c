/* SPDX-License-Identifier: BSD-3-Clause */

#include "ftl/common/shape.h"

#include <math.h>

static uint32_t
limited(double pages)
{
	return (uint32_t)MIN(MAX(pages, 0), UINT32_MAX / 2);
}

/* The reserve block is free, but is not room. */
static uint32_t
room_at(double free_share, uint32_t blocks, uint32_t pages)
{
	return limited(ceil(free_share * blocks * pages) - pages);
}

/*
 * Less than a block of room is too late. Paced GC counts what is left of its own open block, which
 * the host cannot use, and so needs one more.
 */
static uint32_t
least_blocks(const struct ftl_config *config)
{
	return config->gc_mode == FTL_GC_PACED && config->gc_frontier == FTL_FRONTIER_OWN ? 2 : 1;
}

struct ftl_shape
shape_of(const struct ftl_config *config, const struct nand_config *nand)
{
	uint32_t width = ftl_gc_width(config, nand_plane_count(nand));
	struct ftl_shape shape = {.planes = nand_plane_count(nand) / width,
				  .pages = nand->pages * width};

	shape.gc_room = MAX(room_at(config->gc_threshold, nand->blocks, shape.pages),
			    least_blocks(config) * shape.pages);
	shape.early_room = room_at(config->gc_early, nand->blocks, shape.pages);
	shape.idle_room = room_at(config->gc_idle, nand->blocks, shape.pages);
	if (config->slc_bytes == 0) {
		return shape;
	}
	shape.slc_pages = limited(ceil(ratio(config->slc_bytes, nand->page_bytes * shape.planes)));
	shape.slc_block_pages = MAX(nand->pages / config->slc_bits, 1U) * width;
	shape.slc_blocks = DIV_ROUND_UP(shape.slc_pages, shape.slc_block_pages);
	shape.slc_room = limited(shape.gc_room + (double)shape.slc_blocks * shape.pages);
	if (config->slc_mode == FTL_SLC_STATIC) {
		shape.gc_room = shape.slc_room;
	}
	return shape;
}
