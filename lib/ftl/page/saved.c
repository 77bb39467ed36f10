/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The tables in a state file; see docs/state-format.md. Only what nothing else implies is kept,
 * so a file has few ways to contradict itself, and loading looks for each of them.
 */

#include "base/stream.h"
#include "ftl/common/blocks.h"
#include "ftl/page/page.h"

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

/* A plane's frontiers in the file's order: the host's, and then GC's. NULL after the last. */
static struct ftl_frontier *
frontier_at(struct ftl_plane *plane, uint32_t index)
{
	uint32_t hosts = plane->tables->host_frontiers;

	return index < hosts ? &plane->host[index] : index == hosts ? &plane->moved : NULL;
}

static void
save_plane(const struct ftl_tables *tables, struct ftl_plane *plane, struct stream *stream)
{
	uint32_t first = plane->view.first_block;
	const struct ftl_frontier *frontier;

	assert(plane->gc.victim == CACHESSD_NONE);
	for (uint32_t i = 0; (frontier = frontier_at(plane, i)) != NULL; i++) {
		bool open = frontier->block != CACHESSD_NONE;

		stream_put(stream, open ? frontier->block - first : 0, 4);
		stream_put(stream, open ? frontier->page : 0, 4);
	}
	stream_put(stream, plane->wear_cursor, 4);
	stream_put(stream, plane->by_age.count, 4);
	CACHESSD_LIST_FOREACH (block, &plane->by_age, tables->age_links) {
		stream_put(stream, block - first, 4);
	}
	for (uint32_t block = first; block < first + tables->blocks_per_plane; block++) {
		stream_put(stream, tables->blocks[block].erases, 4);
		stream_put(stream, tables->blocks[block].stamp, 8);
	}
}

static void
save_map(const struct ftl_tables *tables, struct stream *stream)
{
	uint32_t units = tables->config->units,
		 stripe = tables->plane_count * tables->units_per_page;

	for (uint32_t first = 0; first < units; first += GROUP_UNITS) {
		uint32_t count = MIN(units - first, GROUP_UNITS);
		uint64_t listed = 0;

		for (uint32_t i = 0; i < count; i++) {
			listed |= (uint64_t)(tables->map[first + i] !=
					     guess(tables->map, first + i, stripe,
						   tables->units_per_page))
				  << i;
		}
		stream_put(stream, listed, 8);
		for (; listed != 0; listed &= listed - 1) {
			stream_put(stream, tables->map[first + __builtin_ctzll(listed)], 4);
		}
	}
}

void
page_save(const struct ftl *ftl, struct stream *stream)
{
	const struct ftl_tables *tables = page_tables(ftl);

	stream_put(stream, tables->clock, 8);
	for (uint32_t i = 0; i < tables->host_frontiers; i++) {
		stream_put(stream, tables->next_plane[i], 4);
	}
	for (uint32_t i = 0; i < tables->plane_count; i++) {
		save_plane(tables, &tables->planes[i], stream);
	}
	save_map(tables, stream);
}

/* Give the plane's free block `index` another state. Returns its number, or CACHESSD_NONE. */
static uint32_t
take_block(struct ftl_plane *plane, uint32_t index, enum ftl_block_state state)
{
	struct ftl_tables *tables = plane->tables;
	uint32_t block = plane->view.first_block + index;

	if (index >= tables->blocks_per_plane || tables->blocks[block].state != FTL_BLOCK_FREE) {
		return CACHESSD_NONE;
	}
	tables->blocks[block].state = state;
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
	return frontier->block != CACHESSD_NONE && frontier->page < plane->tables->pages_per_block;
}

static const char *
load_plane(struct ftl_tables *tables, struct ftl_plane *plane, struct stream *stream)
{
	uint32_t first = plane->view.first_block;
	struct ftl_frontier *frontier;
	uint64_t unwritten = 0; /* pages of the host's frontiers */

	for (uint32_t i = 0; (frontier = frontier_at(plane, i)) != NULL; i++) {
		if (!load_frontier(plane, frontier, stream)) {
			return "a write frontier is impossible";
		}
		if (frontier != &plane->moved && frontier->block != CACHESSD_NONE) {
			unwritten += tables->pages_per_block - frontier->page;
		}
	}
	plane->wear_cursor = (uint32_t)stream_get(stream, 4);
	if (plane->wear_cursor >= tables->blocks_per_plane) {
		return "a wear cursor is outside its plane";
	}
	for (uint64_t closed = stream_get(stream, 4); closed > 0; closed--) {
		uint32_t block =
			take_block(plane, (uint32_t)stream_get(stream, 4), FTL_BLOCK_CLOSED);

		if (block == CACHESSD_NONE) {
			return "a block is outside its plane or listed twice";
		}
		cachessd_list_append(&plane->by_age, tables->age_links, block);
	}
	for (uint32_t block = first; block < first + tables->blocks_per_plane; block++) {
		tables->blocks[block].erases = (uint32_t)stream_get(stream, 4);
		tables->blocks[block].stamp = stream_get(stream, 8);
		if (tables->blocks[block].erases >= MAX_ERASES ||
		    tables->blocks[block].stamp >= tables->clock) {
			return "a block's wear or age is impossible";
		}
	}
	return plane->free_count + unwritten / tables->pages_per_block < tables->host_frontiers
		       ? "a plane has no free block"
		       : NULL;
}

static const char *
load_map(struct ftl_tables *tables, struct stream *stream)
{
	uint32_t units = tables->config->units,
		 stripe = tables->plane_count * tables->units_per_page;
	uint32_t addresses =
		tables->plane_count * tables->blocks_per_plane * tables->units_per_block;

	for (uint32_t first = 0; first < units && !stream->ended; first += GROUP_UNITS) {
		uint32_t end = first + MIN(units - first, GROUP_UNITS);
		uint64_t listed = stream_get(stream, 8);

		/* Two passes, so that the cache misses of a whole group overlap. */
		for (uint32_t unit = first; unit < end; unit++, listed >>= 1) {
			uint32_t entry = listed & 1 ? (uint32_t)stream_get(stream, 4)
						    : guess(tables->map, unit, stripe,
							    tables->units_per_page);

			if (entry > addresses) {
				return "a unit is mapped outside the flash";
			}
			/* Writing a zero would make memory resident for nothing. */
			if (entry != 0) {
				tables->map[unit] = entry;
				__builtin_prefetch(&tables->owner[entry - 1], 1);
				__builtin_prefetch(&tables->valid[(entry - 1) / 64], 1);
			}
		}
		if (listed != 0) {
			return "the map is longer than the drive";
		}
		for (uint32_t unit = first; unit < end; unit++) {
			uint32_t address = tables_address(tables, unit);

			if (address == CACHESSD_NONE) {
				continue;
			}
			if (bit_test(tables->valid, address)) {
				return "two units share an address";
			}
			bit_set(tables->valid, address);
			tables->owner[address] = unit;
		}
	}
	return NULL;
}

static uint32_t
count_valid(const struct ftl_tables *tables, uint32_t from, uint32_t end)
{
	uint32_t count = 0;

	while (from < end) {
		uint32_t bits = MIN(64 - from % 64, end - from);

		count += __builtin_popcountll(tables->valid[from / 64] >> from % 64 << (64 - bits));
		from += bits;
	}
	return count;
}

/* How many of the block's pages have been programmed. */
static uint32_t
pages_written(struct ftl_plane *plane, uint32_t block)
{
	const struct ftl_frontier *frontier;

	for (uint32_t i = 0; (frontier = frontier_at(plane, i)) != NULL; i++) {
		if (frontier->block == block) {
			return frontier->page;
		}
	}
	return plane->tables->blocks[block].state == FTL_BLOCK_CLOSED
		       ? plane->tables->pages_per_block
		       : 0;
}

/* Count each block's valid units. Returns false if one is in a page that is still erased. */
static bool
count_plane(struct ftl_tables *tables, struct ftl_plane *plane)
{
	uint32_t first = plane->view.first_block;

	for (uint32_t index = first; index < first + tables->blocks_per_plane; index++) {
		struct ftl_block *block = &tables->blocks[index];
		uint32_t pages = pages_written(plane, index);
		uint32_t start = index * tables->units_per_block;
		uint32_t erased = start + pages * tables->units_per_page;

		if (count_valid(tables, erased, start + tables->units_per_block) != 0) {
			return false;
		}
		block->valid = count_valid(tables, start, erased);
	}
	return true;
}

const char *
page_load(struct ftl *ftl, struct stream *stream)
{
	struct ftl_tables *tables = page_tables(ftl);
	const char *fault = NULL;

	tables->clock = stream_get(stream, 8);
	for (uint32_t i = 0; i < tables->host_frontiers; i++) {
		tables->next_plane[i] = (uint32_t)stream_get(stream, 4);
		if (tables->clock >= MAX_CLOCK || tables->next_plane[i] >= tables->plane_count) {
			return "the block clock or the next plane is impossible";
		}
	}
	for (uint32_t i = 0; i < tables->plane_count && fault == NULL; i++) {
		fault = load_plane(tables, &tables->planes[i], stream);
	}
	if (fault != NULL || (fault = load_map(tables, stream)) != NULL) {
		return fault;
	}
	tables->planes_with_room = 0;
	for (uint32_t i = 0; i < tables->plane_count; i++) {
		if (!count_plane(tables, &tables->planes[i])) {
			return "a unit is mapped to an erased page";
		}
		blocks_rebuild(&tables->planes[i]);
		tables->planes_with_room += tables->planes[i].room > 0;
	}
	return NULL;
}
