/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/shelf.h"

#include <float.h>

#define PICKS_AN_APPRAISAL 32

/* The newest of a kind goes before its oldest only if it is clearly worth less. */
#define NEWEST_MARGIN 1.5F

void
shelf_init(struct shelf *shelf, struct arena *arena, struct cachessd_link *links, uint32_t kinds,
	   float prior_hits)
{
	*shelf = (struct shelf){.links = links};
	reuse_init(&shelf->reuse, arena, kinds, prior_hits);
	ARENA_TABLE(arena, shelf->stamps, arena->view->slots);
	ARENA_TABLE(arena, shelf->kinds, arena->view->slots);
	for (uint32_t kind = 0; kind < SHELF_KINDS; kind++) {
		cachessd_list_init(&shelf->lists[kind]);
	}
}

/* Find which end of a list is worth less now, and how much. */
static inline void
appraise(struct shelf *shelf, uint32_t kind)
{
	const struct cachessd_list *list = &shelf->lists[kind];
	float oldest = reuse_worth(&shelf->reuse, kind, shelf->stamps[list->head]);
	float newest = reuse_worth(&shelf->reuse, kind, shelf->stamps[list->tail]) * NEWEST_MARGIN;

	shelf->worths[kind] = MIN(oldest, newest);
	shelf->newest_first[kind] = newest < oldest;
}

static NOINLINE void
appraise_all(struct shelf *shelf)
{
	shelf->picks_left = PICKS_AN_APPRAISAL;
	shelf->runner_up = -1;
	for (uint32_t left = shelf->filled; left != 0; left &= left - 1) {
		appraise(shelf, (uint32_t)__builtin_ctz(left));
	}
}

/* The best list, by what each was last seen to be worth. */
static inline void
search(struct shelf *shelf)
{
	float least = FLT_MAX, runner_up = FLT_MAX;
	uint32_t best = 0;

	for (uint32_t left = shelf->filled; left != 0; left &= left - 1) {
		uint32_t kind = (uint32_t)__builtin_ctz(left);
		float worth = shelf->worths[kind];

		runner_up = MIN(runner_up, MAX(least, worth));
		best = worth < least ? kind : best;
		least = MIN(least, worth);
	}
	shelf->best = best;
	shelf->runner_up = runner_up;
}

uint32_t
shelf_least(struct shelf *shelf)
{
	if (shelf->count == 0) {
		return CACHESSD_NONE;
	}
	if (shelf->picks_left-- == 0) {
		appraise_all(shelf);
	}
	for (;; search(shelf)) {
		const struct cachessd_list *list = &shelf->lists[shelf->best];

		if (list->count > 0) {
			appraise(shelf, shelf->best);
			if (shelf->worths[shelf->best] <= shelf->runner_up) {
				return shelf->newest_first[shelf->best] ? list->tail : list->head;
			}
		}
	}
}
