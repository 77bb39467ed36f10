/* SPDX-License-Identifier: BSD-3-Clause */

#include "ftl/common/start.h"

void
start_imply_fill(struct ftl_tables *tables)
{
	uint64_t row_units = (uint64_t)tables->plane_count * tables->units_per_block;

	tables->filled_rows = (uint32_t)(tables->config->units / row_units);
	tables->filled_units = (uint32_t)(tables->filled_rows * row_units);
}

/* List `count` consecutive blocks. Only the links of the two ends are not implied. */
static void
list_run(struct cachessd_list *list, struct cachessd_link *links, uint32_t first, uint32_t count)
{
	uint32_t last = first + count - 1;

	*list = (struct cachessd_list){first, last, count};
	links[first].next = first + 1;
	links[last].prev = last - 1;
	links[first].prev = CACHESSD_NONE;
	links[last].next = CACHESSD_NONE;
}

void
start_fill(struct ftl_tables *tables)
{
	start_imply_fill(tables);
	for (uint32_t i = 0; i < tables->plane_count && tables->filled_rows > 0; i++) {
		struct ftl_plane *plane = &tables->planes[i];

		list_run(&plane->by_age, tables->age_links, plane->fresh, tables->filled_rows);
		list_run(&plane->by_valid[tables->units_per_block], tables->valid_links,
			 plane->fresh, tables->filled_rows);
		plane->fresh += tables->filled_rows;
		plane->room -= tables->filled_rows * tables->pages_per_block;
		tables->clock += tables->filled_rows;
	}
}

void
start_write_block(struct ftl_tables *tables, uint32_t index)
{
	struct ftl_block block = tables_block(tables, index);
	uint32_t at = index * tables->units_per_block, end = at + block.valid;

	tables->blocks[index] = block;
	for (uint32_t bits; at < end; at += bits) {
		bits = MIN(64 - at % 64, end - at);
		tables->valid[at / 64] |= UINT64_MAX >> (64 - bits) << at % 64;
	}
}

/* Taking a block from a list reads its own links, and changes half of each neighbour's. */
static void
write_links(struct cachessd_link *links, uint32_t block)
{
	struct cachessd_link link = tables_link(links, block);

	links[block] = link;
	if (link.prev != CACHESSD_NONE) {
		links[link.prev] = tables_link(links, link.prev);
	}
	if (link.next != CACHESSD_NONE) {
		links[link.next] = tables_link(links, link.next);
	}
}

NOINLINE void
start_wake(struct ftl_tables *tables, uint32_t index)
{
	start_write_block(tables, index);
	write_links(tables->valid_links, index);
}

void
start_wake_victim(struct ftl_tables *tables, uint32_t index)
{
	uint32_t first = index * tables->units_per_block;

	if (tables->blocks[index].state == FTL_BLOCK_UNTOUCHED) {
		start_wake(tables, index);
	}
	if (tables->blocks[index].as_filled) {
		for (uint32_t i = 0; i < tables->units_per_block; i += tables->units_per_page) {
			uint32_t unit = tables_filled_unit(tables, first + i);

			for (uint32_t j = 0; j < tables->units_per_page; j++) {
				tables->owner[first + i + j] = unit + j;
			}
		}
		tables->blocks[index].as_filled = false;
	}
	write_links(tables->age_links, index);
}

void
start_list(struct cachessd_list *list, struct cachessd_link *links, const uint32_t *blocks,
	   uint32_t count)
{
	if (count > 0) {
		*list = (struct cachessd_list){blocks[0], blocks[count - 1], count};
	}
	for (uint32_t i = 0; i < count; i++) {
		struct cachessd_link link = {i > 0 ? blocks[i - 1] : CACHESSD_NONE,
					     i + 1 < count ? blocks[i + 1] : CACHESSD_NONE};

		if (link.prev != blocks[i] - 1 || link.next != blocks[i] + 1) {
			links[blocks[i]] = link;
		}
	}
}
