/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Where zones lie on flash. The dies form groups of zns.zone_dies, which take the zones in turn. A
 * zone has the same few blocks of every plane in its group, and its pages stripe over those: dies
 * first, or with one-shot programs a shot to each die.
 */

#ifndef FTL_ZONED_LAYOUT_H
#define FTL_ZONED_LAYOUT_H

#include "ftl/ops.h"
#include "nand/nand.h"

struct zone_layout {
	const struct nand_config *nand;
	uint32_t die_count;  /* in the drive */
	uint32_t dies;	     /* of a zone */
	uint32_t groups;     /* of that many dies */
	uint32_t shot_pages; /* that go to one die before the next */
	uint32_t pages;	     /* of a zone */
	uint32_t rows;	     /* blocks that a zone has of each of its planes */
};

/* Where a zone begins. */
struct zone_home {
	uint32_t die;
	uint32_t row;
};

struct zone_layout layout_of(const struct ftl_config *config, const struct nand_config *nand);

static inline struct zone_home
layout_home(const struct zone_layout *layout, uint32_t zone)
{
	return (struct zone_home){zone % layout->groups * layout->dies,
				  zone / layout->groups * layout->rows};
}

/* Give `op` the plane, block and page of the zone's page numbered `page`. */
static inline void
layout_aim(const struct zone_layout *layout, struct zone_home home, uint32_t page,
	   struct nand_op *op)
{
	const struct nand_config *nand = layout->nand;
	uint32_t shot = page / layout->shot_pages;
	uint32_t in_die = shot / layout->dies * layout->shot_pages + page % layout->shot_pages;
	uint32_t in_plane = in_die / nand->planes;

	op->plane = in_die % nand->planes * layout->die_count + home.die + shot % layout->dies;
	op->block = op->plane * nand->blocks + home.row + in_plane / nand->pages;
	op->page = in_plane % nand->pages;
}

/* Where a zone's last program went. */
struct zone_cursor {
	uint32_t page;
	uint32_t dies_left; /* that take the pages after it, at the same place in each */
	uint32_t plane;
	uint32_t block;
	uint32_t page_in_block;
};

/* The same for a zone's programs. They mostly go on to the next die, which takes no division. */
static inline void
layout_aim_on(const struct zone_layout *layout, struct zone_home home, struct zone_cursor *cursor,
	      uint32_t page, struct nand_op *op)
{
	if (likely(cursor->dies_left > 0 && page == cursor->page + 1)) {
		cursor->page++;
		cursor->dies_left--;
		op->plane = ++cursor->plane;
		op->block = cursor->block += layout->nand->blocks;
		op->page = cursor->page_in_block;
		return;
	}
	layout_aim(layout, home, page, op);
	*cursor = (struct zone_cursor){
		page, layout->shot_pages == 1 ? layout->dies - 1 - page % layout->dies : 0,
		op->plane, op->block, op->page};
}

static inline uint32_t
layout_blocks(const struct zone_layout *layout)
{
	return layout->rows * layout->dies * layout->nand->planes;
}

/* The first page of a zone's block numbered `block`. It may lie past the zone's end. */
uint64_t layout_first_page(const struct zone_layout *layout, uint32_t block);

/* The blocks that each plane needs for that capacity, and the capacity that so many give. */
uint64_t layout_blocks_for(const struct ftl_config *config, const struct nand_config *nand,
			   uint64_t capacity_bytes);
uint64_t layout_capacity_of(const struct ftl_config *config, const struct nand_config *nand,
			    uint32_t blocks);

#endif
