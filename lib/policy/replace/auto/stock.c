/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/stock.h"

#include "policy/replace/auto/kinds.h"

/* It hopes for more of a dirty unit, which would be programmed before it had shown its worth. */
#define PRIOR_READS 0.2F
#define PRIOR_WRITES 0.5F

_Static_assert(KINDS_OF_READ <= SHELF_KINDS, "a shelf needs a list for each kind");

void
stock_init(struct stock *stock, struct arena *arena)
{
	stock->view = arena->view;
	ARENA_TABLE(arena, stock->links, arena->view->slots);
	ARENA_TABLE(arena, stock->places, arena->view->slots);
	shelf_init(&stock->clean, arena, stock->links, KINDS_OF_READ, PRIOR_READS);
	shelf_init(&stock->kept, arena, stock->links, KINDS_OF_USE, PRIOR_WRITES);
	cachessd_list_init(&stock->due);
	cachessd_list_init(&stock->landing);
}

/* No more can be landing than are being programmed, so the search ends soon. */
void
stock_land(struct stock *stock)
{
	uint32_t slot = stock->landing.head, programming = cachessd_programming_units(stock->view);

	while (slot != CACHESSD_NONE && stock->landing.count > programming) {
		uint32_t next = stock->links[slot].next;

		if (!cachessd_slot_programming(stock->view, slot)) {
			stock_move(stock, slot, PLACE_CLEAN);
		}
		slot = next;
	}
}
