/* SPDX-License-Identifier: BSD-3-Clause */

/* Each region of a device is a tree. A cell is split only when a request covers part of it. */

#include "trace/passes/pages.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>

#define HOT 3
#define FANOUT 8
#define LEVELS 6
#define REGION_PAGES (1ULL << 3 * LEVELS) /* FANOUT to the power of LEVELS */
#define FIRST_WINDOW 2			  /* so that 0 is not even the one before */

struct cell {
	uint64_t value : 58; /* if split, where its parts are; or the last window, 0 for none */
	uint64_t split : 1;
	uint64_t reads : 2; /* up to HOT */
	uint64_t writes : 2;
	uint64_t has_neighbour : 1; /* in that window */
};

struct touch {
	uint64_t first;
	uint64_t after;
	uint64_t window;
	bool write;
	bool has_neighbour;
};

/* The cell that holds a page, or NULL if nothing near it has been touched. */
static struct cell *
find(const struct pages *pages, uint64_t device, uint64_t page)
{
	int64_t region = index_find(&pages->regions, device, page / REGION_PAGES);
	struct cell *cell = region < 0 ? NULL : &pages->roots[region];

	for (unsigned shift = 3 * LEVELS; cell != NULL && cell->split;) {
		shift -= 3;
		cell = &pages->cells[cell->value + (page >> shift) % FANOUT];
	}
	return cell;
}

/* Whether a page was requested in the window. If so it has a neighbour now. */
static bool
meet(struct pages *pages, uint64_t device, uint64_t page, uint64_t window)
{
	struct cell *cell = find(pages, device, page);

	if (cell == NULL || cell->value != window) {
		return false;
	}
	/* Only a cell of one page can have been without. */
	pages->neighboured += !cell->has_neighbour;
	cell->has_neighbour = true;
	return true;
}

static void
touch_whole(struct pages *pages, const struct touch *touch, struct cell *cell, uint64_t size)
{
	cell->reads += !touch->write && cell->reads < HOT;
	cell->writes += touch->write && cell->writes < HOT;
	if (cell->value != touch->window) {
		pages->visits += size;
		pages->revisits += cell->value == touch->window - 1 ? size : 0;
		cell->value = touch->window;
		cell->has_neighbour = false;
	}
	if (touch->has_neighbour && !cell->has_neighbour) {
		pages->neighboured += size;
		cell->has_neighbour = true;
	}
}

/* For a cell of `size` pages from `start`, of which the request covers some. */
static void
touch_cell(struct pages *pages, const struct touch *touch, struct cell *cell, uint64_t start,
	   uint64_t size)
{
	uint64_t from = MAX(touch->first, start) - start, to = MIN(touch->after - start, size);
	uint64_t part = size / FANOUT;

	if (size == 1 || (!cell->split && to - from == size)) {
		touch_whole(pages, touch, cell, size);
		return;
	}
	if (!cell->split) {
		for (unsigned i = 0; i < FANOUT; i++) {
			pages->cells[pages->cell_count + i] = *cell;
		}
		*cell = (struct cell){.value = pages->cell_count, .split = true};
		pages->cell_count += FANOUT;
	}
	for (uint64_t i = from >> __builtin_ctzll(part); i * part < to; i++) {
		touch_cell(pages, touch, &pages->cells[cell->value + i], start + i * part, part);
	}
}

/* With room for the cells that a request's two ends split, so that none moves meanwhile. */
static struct cell *
add_region(struct pages *pages, uint64_t device, uint64_t region)
{
	size_t known = pages->regions.count;
	int64_t number;

	if (array_grow(&pages->roots, &pages->root_room, known, sizeof(struct cell)) != 0 ||
	    array_grow(&pages->cells, &pages->cell_room, pages->cell_count + 2 * LEVELS * FANOUT,
		       sizeof(struct cell)) != 0 ||
	    (number = index_add(&pages->regions, device, region)) < 0) {
		return NULL;
	}
	if ((size_t)number == known) {
		pages->roots[number] = (struct cell){0};
	}
	return &pages->roots[number];
}

int
pages_touch(struct pages *pages, uint64_t device, uint64_t first, uint64_t after, bool write,
	    uint64_t window)
{
	struct touch touch = {first, after, window + FIRST_WINDOW, write, after - first > 1};

	touch.has_neighbour |= meet(pages, device, first - 1, touch.window);
	touch.has_neighbour |= meet(pages, device, after, touch.window);
	for (uint64_t region = first / REGION_PAGES; region * REGION_PAGES < after; region++) {
		struct cell *root = add_region(pages, device, region);

		if (root == NULL) {
			return -ENOMEM;
		}
		touch_cell(pages, &touch, root, region * REGION_PAGES, REGION_PAGES);
	}
	return 0;
}

static void
count_cell(const struct pages *pages, const struct cell *cell, uint64_t size,
	   struct page_counts *counts)
{
	bool hot = cell->reads + cell->writes >= HOT;

	if (cell->split) {
		for (unsigned i = 0; i < FANOUT; i++) {
			count_cell(pages, &pages->cells[cell->value + i], size / FANOUT, counts);
		}
		return;
	}
	counts->all += size * (cell->value != 0);
	counts->read += size * (cell->reads > 0);
	counts->written += size * (cell->writes > 0);
	counts->hot += size * hot;
	counts->hot_read += size * (cell->reads == HOT);
	counts->hot_written += size * (hot && cell->writes > 0);
}

struct page_counts
pages_count(const struct pages *pages)
{
	struct page_counts counts = {0};

	for (size_t i = 0; i < pages->regions.count; i++) {
		count_cell(pages, &pages->roots[i], REGION_PAGES, &counts);
	}
	return counts;
}

void
pages_fini(struct pages *pages)
{
	index_fini(&pages->regions);
	free(pages->roots);
	free(pages->cells);
}
