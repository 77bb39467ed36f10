/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/shelf.h"

#include <float.h>

#define PICKS_A_SEARCH 16

/* The newest of a kind goes before its oldest only if it is clearly worth less. */
#define NEWEST_MARGIN 1.5F

void
shelf_init(struct shelf *shelf, struct arena *arena, struct cachessd_link *links, uint32_t kinds)
{
	*shelf = (struct shelf){.links = links};
	reuse_init(&shelf->reuse, arena, kinds);
	ARENA_TABLE(arena, shelf->stamps, arena->view->slots);
	ARENA_TABLE(arena, shelf->kinds, arena->view->slots);
	for (uint32_t kind = 0; kind < SHELF_KINDS; kind++) {
		cachessd_list_init(&shelf->lists[kind]);
	}
}

static NOINLINE void
search(struct shelf *shelf)
{
	float least = FLT_MAX;

	shelf->runner_up = FLT_MAX;
	shelf->picks_left = PICKS_A_SEARCH;
	for (uint32_t left = shelf->filled; left != 0; left &= left - 1) {
		const struct cachessd_list *list = &shelf->lists[__builtin_ctz(left)];
		float oldest = shelf_worth(shelf, list->head);
		float newest = shelf_worth(shelf, list->tail) * NEWEST_MARGIN;
		float worth = MIN(oldest, newest);

		shelf->runner_up = MIN(shelf->runner_up, MAX(least, worth));
		if (worth < least) {
			least = worth;
			shelf->best_end = newest < oldest ? &list->tail : &list->head;
		}
	}
}

uint32_t
shelf_least(struct shelf *shelf)
{
	if (shelf->count == 0) {
		return CACHESSD_NONE;
	}
	if (shelf->picks_left == 0 || *shelf->best_end == CACHESSD_NONE ||
	    shelf_worth(shelf, *shelf->best_end) > shelf->runner_up) {
		search(shelf);
	}
	shelf->picks_left--;
	return *shelf->best_end;
}
