/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The tables in a state file; see docs/state-format.md. Only what nothing else implies is kept,
 * so a file has few ways to contradict itself, and loading looks for each of them.
 */

#include "ftl/common/blocks.h"

#include <assert.h>

#define GROUP_UNITS 64
#define MAX_CLOCK (1ULL << 63)
#define MAX_ERASES (1U << 31)

/* The map's entry for `unit` if it was written in sequence after the unit one stripe before. */
static inline uint32_t
guess(const uint32_t *map, uint32_t unit, uint32_t stripe, uint32_t units_per_page)
{
	return unit < stripe || map[unit - stripe] == 0 ? 0 : map[unit - stripe] + units_per_page;
}

static void
save_plane(const struct ftl *ftl, const struct ftl_plane *plane, struct stream *stream)
{
	const struct ftl_frontier *frontiers[] = {&plane->host, &plane->moved};
	uint32_t first = plane_index(plane) * ftl->blocks_per_plane;

	assert(plane->gc.victim == CACHESSD_NONE);
	for (size_t i = 0; i < COUNT_OF(frontiers); i++) {
		bool open = frontiers[i]->block != CACHESSD_NONE;

		stream_put(stream, open ? frontiers[i]->block - first : 0, 4);
		stream_put(stream, open ? frontiers[i]->page : 0, 4);
	}
	stream_put(stream, plane->wear_cursor, 4);
	stream_put(stream, plane->by_age.count, 4);
	CACHESSD_LIST_FOREACH (block, &plane->by_age, ftl->age_links) {
		stream_put(stream, block - first, 4);
	}
	for (uint32_t block = first; block < first + ftl->blocks_per_plane; block++) {
		stream_put(stream, ftl->blocks[block].erases, 4);
		stream_put(stream, ftl->blocks[block].stamp, 8);
	}
}

static void
save_map(const struct ftl *ftl, struct stream *stream)
{
	uint32_t units = ftl->config->units, stripe = ftl->plane_count * ftl->units_per_page;

	for (uint32_t first = 0; first < units; first += GROUP_UNITS) {
		uint32_t count = MIN(units - first, GROUP_UNITS);
		uint64_t listed = 0;

		for (uint32_t i = 0; i < count; i++) {
			listed |=
				(uint64_t)(ftl->map[first + i] !=
					   guess(ftl->map, first + i, stripe, ftl->units_per_page))
				<< i;
		}
		stream_put(stream, listed, 8);
		for (; listed != 0; listed &= listed - 1) {
			stream_put(stream, ftl->map[first + __builtin_ctzll(listed)], 4);
		}
	}
}

void
ftl_save(const struct ftl *ftl, struct stream *stream)
{
	stream_put(stream, ftl->clock, 8);
	stream_put(stream, ftl->next_plane, 4);
	for (uint32_t i = 0; i < ftl->plane_count; i++) {
		save_plane(ftl, &ftl->planes[i], stream);
	}
	save_map(ftl, stream);
}

/* Give the plane's free block `index` another state. Returns its number, or CACHESSD_NONE. */
static uint32_t
take_block(struct ftl_plane *plane, uint32_t index, enum ftl_block_state state)
{
	struct ftl *ftl = plane->ftl;
	uint32_t block = plane_index(plane) * ftl->blocks_per_plane + index;

	if (index >= ftl->blocks_per_plane || ftl->blocks[block].state != FTL_BLOCK_FREE) {
		return CACHESSD_NONE;
	}
	ftl->blocks[block].state = state;
	plane->free_count--;
	return block;
}

static bool
load_frontier(struct ftl_plane *plane, struct ftl_frontier *frontier, struct stream *stream)
{
	uint32_t index = (uint32_t)stream_get(stream, 4);

	frontier->page = (uint32_t)stream_get(stream, 4);
	if (frontier->page == 0) {
		return index == 0;
	}
	frontier->block = take_block(plane, index, FTL_BLOCK_OPEN);
	return frontier->block != CACHESSD_NONE && frontier->page < plane->ftl->pages_per_block;
}

static const char *
load_plane(struct ftl *ftl, struct ftl_plane *plane, struct stream *stream)
{
	uint32_t first = plane_index(plane) * ftl->blocks_per_plane;

	if (!load_frontier(plane, &plane->host, stream) ||
	    !load_frontier(plane, &plane->moved, stream)) {
		return "a write frontier is impossible";
	}
	plane->wear_cursor = (uint32_t)stream_get(stream, 4);
	if (plane->wear_cursor >= ftl->blocks_per_plane) {
		return "a wear cursor is outside its plane";
	}
	for (uint64_t closed = stream_get(stream, 4); closed > 0; closed--) {
		uint32_t block =
			take_block(plane, (uint32_t)stream_get(stream, 4), FTL_BLOCK_CLOSED);

		if (block == CACHESSD_NONE) {
			return "a block is outside its plane or listed twice";
		}
		cachessd_list_append(&plane->by_age, ftl->age_links, block);
	}
	for (uint32_t block = first; block < first + ftl->blocks_per_plane; block++) {
		ftl->blocks[block].erases = (uint32_t)stream_get(stream, 4);
		ftl->blocks[block].stamp = stream_get(stream, 8);
		if (ftl->blocks[block].erases >= MAX_ERASES ||
		    ftl->blocks[block].stamp >= ftl->clock) {
			return "a block's wear or age is impossible";
		}
	}
	return plane->free_count == 0 ? "a plane has no free block" : NULL;
}

static const char *
load_map(struct ftl *ftl, struct stream *stream)
{
	uint32_t units = ftl->config->units, stripe = ftl->plane_count * ftl->units_per_page;
	uint32_t addresses = ftl->plane_count * ftl->blocks_per_plane * ftl->units_per_block;

	for (uint32_t first = 0; first < units && !stream->ended; first += GROUP_UNITS) {
		uint32_t end = first + MIN(units - first, GROUP_UNITS);
		uint64_t listed = stream_get(stream, 8);

		/* Two passes, so that the cache misses of a whole group overlap. */
		for (uint32_t unit = first; unit < end; unit++, listed >>= 1) {
			uint32_t entry =
				listed & 1 ? (uint32_t)stream_get(stream, 4)
					   : guess(ftl->map, unit, stripe, ftl->units_per_page);

			if (entry > addresses) {
				return "a unit is mapped outside the flash";
			}
			/* Writing a zero would make memory resident for nothing. */
			if (entry != 0) {
				ftl->map[unit] = entry;
				__builtin_prefetch(&ftl->owner[entry - 1], 1);
				__builtin_prefetch(&ftl->valid[(entry - 1) / 64], 1);
			}
		}
		if (listed != 0) {
			return "the map is longer than the drive";
		}
		for (uint32_t unit = first; unit < end; unit++) {
			uint32_t address = ftl_address(ftl, unit);

			if (address == CACHESSD_NONE) {
				continue;
			}
			if (bit_test(ftl->valid, address)) {
				return "two units share an address";
			}
			bit_set(ftl->valid, address);
			ftl->owner[address] = unit;
		}
	}
	return NULL;
}

static uint32_t
count_valid(const struct ftl *ftl, uint32_t from, uint32_t end)
{
	uint32_t count = 0;

	while (from < end) {
		uint32_t bits = MIN(64 - from % 64, end - from);

		count += __builtin_popcountll(ftl->valid[from / 64] >> from % 64 << (64 - bits));
		from += bits;
	}
	return count;
}

/* Count each block's valid units. Returns false if one is in a page that is still erased. */
static bool
count_plane(struct ftl *ftl, const struct ftl_plane *plane)
{
	uint32_t first = plane_index(plane) * ftl->blocks_per_plane;

	for (uint32_t index = first; index < first + ftl->blocks_per_plane; index++) {
		struct ftl_block *block = &ftl->blocks[index];
		uint32_t pages = block->state == FTL_BLOCK_CLOSED ? ftl->pages_per_block
				 : index == plane->host.block	  ? plane->host.page
				 : index == plane->moved.block	  ? plane->moved.page
								  : 0;
		uint32_t start = index * ftl->units_per_block;
		uint32_t erased = start + pages * ftl->units_per_page;

		if (count_valid(ftl, erased, start + ftl->units_per_block) != 0) {
			return false;
		}
		block->valid = count_valid(ftl, start, erased);
	}
	return true;
}

const char *
ftl_load(struct ftl *ftl, struct stream *stream)
{
	const char *fault = NULL;

	ftl->clock = stream_get(stream, 8);
	ftl->next_plane = (uint32_t)stream_get(stream, 4);
	if (ftl->clock >= MAX_CLOCK || ftl->next_plane >= ftl->plane_count) {
		return "the block clock or the next plane is impossible";
	}
	for (uint32_t i = 0; i < ftl->plane_count && fault == NULL; i++) {
		fault = load_plane(ftl, &ftl->planes[i], stream);
	}
	if (fault != NULL || (fault = load_map(ftl, stream)) != NULL) {
		return fault;
	}
	ftl->planes_with_room = 0;
	for (uint32_t i = 0; i < ftl->plane_count; i++) {
		if (!count_plane(ftl, &ftl->planes[i])) {
			return "a unit is mapped to an erased page";
		}
		blocks_rebuild(&ftl->planes[i]);
		ftl->planes_with_room += ftl->planes[i].room > 0;
	}
	return NULL;
}
