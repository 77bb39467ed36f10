/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The flash as the tables see it, and how much of it GC and an SLC cache hold back.
 *
 * Under ftl.gc_unit=superblock the tables have one plane. Each of its blocks stands for that block
 * of every plane of the flash, so whatever keeps, chooses or saves blocks needs to know no more.
 */

#ifndef FTL_COMMON_SHAPE_H
#define FTL_COMMON_SHAPE_H

#include "ftl/config.h"
#include "nand/nand.h"

struct ftl_shape {
	uint32_t planes;
	uint32_t pages; /* of a block */

	/* The rest is for each plane. With less room than these, GC takes: */
	uint32_t gc_room;    /* any block that gives a page; a static cache is counted as empty */
	uint32_t early_room; /* cheap victims */
	uint32_t idle_room;  /* cheap victims, while the drive is idle */

	uint32_t slc_pages;	  /* that the cache holds */
	uint32_t slc_block_pages; /* that one block does */
	uint32_t slc_blocks;
	uint32_t slc_room; /* from which the cache can have all of those, while it is empty */
};

struct ftl_shape shape_of(const struct ftl_config *config, const struct nand_config *nand);

#endif
