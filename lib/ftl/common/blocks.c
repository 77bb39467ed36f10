/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of a block: free, open at a frontier, closed, a victim, and free again. */

#include "ftl/common/blocks.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

uint32_t
ftl_gc_room(const struct ftl_config *config, const struct nand_config *nand)
{
	double free_pages = ceil(config->gc_threshold * nand->blocks * nand->pages);

	/* The reserve block is free but is not room; and less than a block of room is too late. */
	return (uint32_t)MIN(MAX(free_pages - nand->pages, nand->pages), UINT32_MAX / 2);
}

/* Dynamic wear levelling: the least worn block is used first. Otherwise, the longest free. */
static bool
used_before(const struct ftl *ftl, uint32_t a, uint32_t b)
{
	const struct ftl_block *x = &ftl->blocks[a], *y = &ftl->blocks[b];

	if (ftl->config->wear_leveling && x->erases != y->erases) {
		return x->erases < y->erases;
	}
	return x->stamp < y->stamp;
}

/* Fill the hole at `at` in the heap of free blocks with `block`. */
static void
free_heap_place(struct ftl_plane *plane, uint32_t at, uint32_t block)
{
	uint32_t *heap = plane->free;

	for (; at > 0 && used_before(plane->ftl, block, heap[(at - 1) / 2]); at = (at - 1) / 2) {
		heap[at] = heap[(at - 1) / 2];
	}
	for (uint32_t child = 2 * at + 1; child < plane->free_count; child = 2 * at + 1) {
		child += child + 1 < plane->free_count &&
			 used_before(plane->ftl, heap[child + 1], heap[child]);
		if (!used_before(plane->ftl, heap[child], block)) {
			break;
		}
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = block;
}

static uint32_t
take_free_block(struct ftl_plane *plane, bool most_worn)
{
	uint32_t at = 0, block;

	assert(plane->free_count > 0);
	for (uint32_t leaf = plane->free_count / 2; most_worn && leaf < plane->free_count; leaf++) {
		if (used_before(plane->ftl, plane->free[at], plane->free[leaf])) {
			at = leaf;
		}
	}
	block = plane->free[at];
	if (at != --plane->free_count) {
		free_heap_place(plane, at, plane->free[plane->free_count]);
	}
	plane->ftl->blocks[block].state = FTL_BLOCK_OPEN;
	return block;
}

static struct ftl_plane *
claim(struct ftl_plane *plane)
{
	plane->ftl->planes_with_room -= --plane->room == 0;
	return plane;
}

struct ftl_plane *
blocks_claim(struct ftl *ftl)
{
	while (ftl->planes_with_room > 0) {
		struct ftl_plane *plane = &ftl->planes[ftl->next_plane];

		if (++ftl->next_plane == ftl->plane_count) {
			ftl->next_plane = 0;
		}
		if (plane->room > 0) {
			return claim(plane);
		}
	}
	return NULL;
}

struct ftl_plane *
blocks_claim_near(struct ftl *ftl, uint32_t first, uint32_t stride)
{
	uint32_t count = ftl->plane_count / stride, turn = ftl->planes[first].hint_cursor++;
	struct ftl_plane *busy = NULL;

	for (uint32_t i = 0; i < count; i++) {
		struct ftl_plane *plane = &ftl->planes[first + (turn + i) % count * stride];

		if (plane->room == 0) {
			continue;
		}
		if (ftl->nand->dies[plane->die].state == NAND_DIE_IDLE) {
			return claim(plane);
		}
		if (busy == NULL) {
			busy = plane;
		}
	}
	return busy != NULL ? claim(busy) : blocks_claim(ftl);
}

uint32_t
blocks_next_page(struct ftl_plane *plane, struct ftl_frontier *frontier)
{
	const struct ftl *ftl = plane->ftl;
	uint32_t address;

	if (frontier->block == CACHESSD_NONE) {
		/* Data that never changes gives the most worn block a rest. */
		frontier->block = take_free_block(plane, frontier == &plane->rested);
		frontier->page = 0;
		plane->gc.opened |= frontier != &plane->host;
	}
	address = frontier->block * ftl->units_per_block + frontier->page * ftl->units_per_page;
	if (++frontier->page == ftl->pages_per_block) {
		frontier->block = CACHESSD_NONE;
	}
	return address;
}

static inline void
list_by_valid(struct ftl *ftl, struct ftl_plane *plane, uint32_t index)
{
	struct ftl_block *block = &ftl->blocks[index];

	block->stamp = ftl->clock++;
	cachessd_list_append(&plane->by_valid[block->valid], ftl->valid_links, index);
	plane->fewest_valid = MIN(plane->fewest_valid, block->valid);
}

static void
close_block(struct ftl *ftl, uint32_t index)
{
	struct ftl_plane *plane = &ftl->planes[ftl->blocks[index].plane];

	ftl->blocks[index].state = FTL_BLOCK_CLOSED;
	list_by_valid(ftl, plane, index);
	cachessd_list_append(&plane->by_age, ftl->age_links, index);
}

bool
blocks_page_done(struct ftl *ftl, uint32_t address)
{
	uint32_t index = address / ftl->units_per_block;

	/* A die runs one thing at a time, so a block's pages end in order. */
	if (address + ftl->units_per_page != (index + 1) * ftl->units_per_block) {
		return false;
	}
	close_block(ftl, index);
	return true;
}

void
blocks_abandon(struct ftl_plane *plane, struct ftl_frontier *frontier)
{
	if (frontier->block != CACHESSD_NONE) {
		close_block(plane->ftl, frontier->block);
		frontier->block = CACHESSD_NONE;
	}
}

void
blocks_invalidate(struct ftl *ftl, uint32_t address)
{
	uint32_t index = address / ftl->units_per_block;
	struct ftl_block *block = &ftl->blocks[index];
	struct ftl_plane *plane = &ftl->planes[block->plane];

	bit_clear(ftl->valid, address);
	block->valid--;
	if (block->state == FTL_BLOCK_CLOSED) {
		cachessd_list_remove(&plane->by_valid[block->valid + 1], ftl->valid_links, index);
		list_by_valid(ftl, plane, index);
		if (unlikely(plane->gc.paused)) {
			gc_consider(plane);
		}
	}
}

void
blocks_expect_invalidate(const struct ftl *ftl, uint32_t address)
{
	if (address != CACHESSD_NONE) {
		cache_warm(&ftl->valid[address / 64]);
		cache_warm(&ftl->blocks[address / ftl->units_per_block]);
		cache_warm(&ftl->valid_links[address / ftl->units_per_block]);
	}
}

void
blocks_condemn(struct ftl_plane *plane, uint32_t block)
{
	struct ftl *ftl = plane->ftl;

	cachessd_list_remove(&plane->by_valid[ftl->blocks[block].valid], ftl->valid_links, block);
	cachessd_list_remove(&plane->by_age, ftl->age_links, block);
	ftl->blocks[block].state = FTL_BLOCK_VICTIM;
	plane->gc.victim = block;
	plane->gc.page = 0;
	plane->gc.opened = false;
}

void
blocks_reclaim(struct ftl_plane *plane)
{
	struct ftl *ftl = plane->ftl;
	struct ftl_block *block = &ftl->blocks[plane->gc.victim];

	assert(block->valid == 0);
	block->state = FTL_BLOCK_FREE;
	block->stamp = ftl->clock++;
	free_heap_place(plane, plane->free_count++, plane->gc.victim);
	plane->gc.victim = CACHESSD_NONE;
	if (!plane->gc.opened) {
		ftl->planes_with_room += plane->room == 0;
		plane->room += ftl->pages_per_block;
	}
}

static int
compare_stamps(const void *a, const void *b, void *blocks)
{
	uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
	uint64_t x = ((const struct ftl_block *)blocks)[i].stamp;
	uint64_t y = ((const struct ftl_block *)blocks)[j].stamp;

	return x != y ? (x > y) - (x < y) : (i > j) - (i < j);
}

void
blocks_rebuild(struct ftl_plane *plane)
{
	struct ftl *ftl = plane->ftl;
	uint32_t *order = plane->free; /* the heap grows over entries that have been looked at */

	qsort_r(order, ftl->blocks_per_plane, sizeof(*order), compare_stamps, ftl->blocks);
	plane->free_count = 0;
	for (uint32_t i = 0; i < ftl->blocks_per_plane; i++) {
		uint32_t index = order[i];
		const struct ftl_block *block = &ftl->blocks[index];

		plane->most_erases = MAX(plane->most_erases, block->erases);
		if (block->state == FTL_BLOCK_FREE) {
			free_heap_place(plane, plane->free_count++, index);
		} else if (block->state == FTL_BLOCK_CLOSED) {
			cachessd_list_append(&plane->by_valid[block->valid], ftl->valid_links,
					     index);
		}
	}
	plane->room = (plane->free_count - 1) * ftl->pages_per_block;
	if (plane->host.block != CACHESSD_NONE) {
		plane->room += ftl->pages_per_block - plane->host.page;
	}
}
