/* SPDX-License-Identifier: BSD-3-Clause */

/* Where each slot is. Written data goes from KEPT through DUE and LANDING to CLEAN. */

#ifndef POLICY_AUTO_STOCK_H
#define POLICY_AUTO_STOCK_H

#include "policy/replace/auto/shelf.h"

enum place {
	PLACE_CLEAN,   /* ranked by the reads that it may get */
	PLACE_KEPT,    /* dirty, and ranked by the writes that it may get */
	PLACE_DUE,     /* dirty, and to be programmed when the time is right */
	PLACE_LANDING, /* being programmed */
};

struct stock {
	const struct cachessd_view *view;
	struct cachessd_link *links;
	uint8_t *places;
	struct shelf clean;
	struct shelf kept;
	struct cachessd_list due;
	struct cachessd_list landing;
};

void stock_init(struct stock *stock, struct arena *arena);

/* Move the slots whose programs have ended from LANDING to CLEAN. */
void stock_land(struct stock *stock);

static inline void
stock_put(struct stock *stock, uint32_t slot, enum place place)
{
	stock->places[slot] = (uint8_t)place;
	if (place <= PLACE_KEPT) {
		shelf_add(place == PLACE_CLEAN ? &stock->clean : &stock->kept, slot);
	} else {
		cachessd_list_append(place == PLACE_DUE ? &stock->due : &stock->landing,
				     stock->links, slot);
	}
}

static inline void
stock_take(struct stock *stock, uint32_t slot)
{
	enum place place = stock->places[slot];

	if (place <= PLACE_KEPT) {
		shelf_remove(place == PLACE_CLEAN ? &stock->clean : &stock->kept, slot);
	} else {
		cachessd_list_remove(place == PLACE_DUE ? &stock->due : &stock->landing,
				     stock->links, slot);
	}
}

static inline void
stock_move(struct stock *stock, uint32_t slot, enum place place)
{
	stock_take(stock, slot);
	stock_put(stock, slot, place);
}

static inline uint32_t
stock_dirty(const struct stock *stock)
{
	return stock->kept.count + stock->due.count;
}

/* The slots that it has or could have: not those of metadata, or of a prefetch partition. */
static inline uint32_t
stock_room(const struct stock *stock)
{
	return stock->clean.count + stock_dirty(stock) + stock->landing.count +
	       cachessd_free_slots(stock->view);
}

#endif
