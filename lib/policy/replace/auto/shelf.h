/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Slots, ranked by their worth. Each kind has a list in order of age, and the slot of least worth
 * is looked for at both ends of each: a unit in a loop is worth least just after it was used.
 */

#ifndef POLICY_AUTO_SHELF_H
#define POLICY_AUTO_SHELF_H

#include "policy/replace/auto/reuse.h"

#define SHELF_KINDS 32

struct shelf {
	struct reuse reuse;
	struct cachessd_link *links; /* the caller's, since a slot is on one shelf at a time */
	uint32_t *stamps;	     /* by slot, of its last use */
	uint8_t *kinds;		     /* likewise */
	struct cachessd_list lists[SHELF_KINDS];
	uint32_t filled; /* a bit for each list that has slots */
	uint32_t count;

	/* What each list's cheaper end was last seen to be worth. Only the best is looked at
	 * afresh. */
	float worths[SHELF_KINDS];
	bool newest_first[SHELF_KINDS];
	uint32_t best;
	float runner_up;
	uint32_t picks_left;
};

void shelf_init(struct shelf *shelf, struct arena *arena, struct cachessd_link *links,
		uint32_t kinds, float prior_hits);

/* The slot of least worth, or CACHESSD_NONE. It stays on the shelf. */
uint32_t shelf_least(struct shelf *shelf);

static inline float
shelf_worth(const struct shelf *shelf, uint32_t slot)
{
	return reuse_worth(&shelf->reuse, shelf->kinds[slot], shelf->stamps[slot]);
}

/* Note a use of a slot that is not on the shelf now. */
static inline void
shelf_label(struct shelf *shelf, uint32_t slot, uint32_t kind)
{
	shelf->kinds[slot] = (uint8_t)kind;
	shelf->stamps[slot] = shelf->reuse.now;
}

static inline void
shelf_add(struct shelf *shelf, uint32_t slot)
{
	cachessd_list_append(&shelf->lists[shelf->kinds[slot]], shelf->links, slot);
	shelf->filled |= 1U << shelf->kinds[slot];
	shelf->count++;
}

static inline void
shelf_remove(struct shelf *shelf, uint32_t slot)
{
	struct cachessd_list *list = &shelf->lists[shelf->kinds[slot]];

	cachessd_list_remove(list, shelf->links, slot);
	shelf->filled ^= (uint32_t)(list->count == 0) << shelf->kinds[slot];
	shelf->count--;
}

#endif
