/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FTL_FTL_INTERNAL_H
#define FTL_FTL_INTERNAL_H

#include "ftl/common/tables.h"

/* What check=on finds in an erased sector. */
#define FTL_TAG_ERASED UINT32_MAX

static inline uint32_t
plane_index(const struct ftl_plane *plane)
{
	return (uint32_t)(plane - plane->ftl->planes);
}

/* Make `address` the home of `unit`. The caller sees to its old one. */
static inline void
ftl_place(struct ftl *ftl, uint32_t unit, uint32_t address)
{
	ftl->map[unit] = address + 1;
	ftl->owner[address] = unit;
	bit_set(ftl->valid, address);
	ftl->blocks[address / ftl->units_per_block].valid++;
}

/* Move `unit` out of a victim. Unlike ftl_map(), it does not have to read the map. */
static inline void
ftl_move(struct ftl *ftl, uint32_t unit, uint32_t victim, uint32_t from, uint32_t to)
{
	bit_clear(ftl->valid, from);
	ftl->blocks[victim].valid--;
	ftl_place(ftl, unit, to);
}

/* blocks.c: the life of a block. None of it takes time. */

uint32_t ftl_gc_room(const struct ftl_config *config, const struct nand_config *nand);

/* Claim a page of room for a host write, in the next plane that has any. NULL if none has. */
struct ftl_plane *blocks_claim(struct ftl *ftl);

/* The same, in a plane whose number is `first` modulo `stride`, and on an idle die if it can. */
struct ftl_plane *blocks_claim_near(struct ftl *ftl, uint32_t first, uint32_t stride);

/* The first address of the frontier's next page. */
uint32_t blocks_next_page(struct ftl_plane *plane, struct ftl_frontier *frontier);

/* The page at `address` is programmed and mapped. Returns true if that closed its block. */
bool blocks_page_done(struct ftl *ftl, uint32_t address);

/* Close the frontier's block, if it has one, and leave the rest of its pages unused. */
void blocks_abandon(struct ftl_plane *plane, struct ftl_frontier *frontier);

void blocks_invalidate(struct ftl *ftl, uint32_t address);

/* Warm the CPU's caches for that. `address` may be CACHESSD_NONE. */
void blocks_expect_invalidate(const struct ftl *ftl, uint32_t address);

/* Make `block` the plane's victim. */
void blocks_condemn(struct ftl_plane *plane, uint32_t block);

/* Return the plane's victim, which holds nothing now, to the free blocks. */
void blocks_reclaim(struct ftl_plane *plane);

/* Work out a loaded plane's room, wear, free heap and lists by valid units from its blocks. */
void blocks_rebuild(struct ftl_plane *plane);

/* victim.c: each returns a closed block, or CACHESSD_NONE. */

uint32_t victim_for_room(struct ftl_plane *plane);
uint32_t victim_for_wear(struct ftl_plane *plane);

/* gc.c */

/* Start or hurry the plane's GC if it is short of room. */
void gc_consider(struct ftl_plane *plane);

/* The last read of the plane's victim has ended. */
void gc_drained(struct ftl_plane *plane);

/* io.c */

void ftl_resume_stalled(struct ftl *ftl);

#endif
