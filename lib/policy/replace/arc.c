/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ARC (Megiddo and Modha 2003): two LRU lists whose split follows the workload.
 *
 * T1 holds units used once and T2 units used again. B1 and B2 hold the ghosts of their victims.
 * A miss on a ghost shows which list was too short, and moves p, the target size of T1, that way.
 *
 * The paper's cache never loses a page but by its own choice. Here a unit that is trimmed or
 * bypassed leaves no ghost, nothing is evicted while a slot is free, and T1 gives the victim
 * whenever T2 is empty.
 */

#include "base/util.h"
#include "policy/replace/common/ghosts.h"

#include <errno.h>

/* Each has a resident part, T1 or T2, and a ghost part, B1 or B2. */
enum side {
	ONCE,
	AGAIN,
	NEITHER,
};

struct arc {
	const struct cachessd_view *view;
	struct cachessd_link *links;
	uint8_t *sides;
	struct cachessd_list t[2];
	struct ghosts b[2];
	double p;
	enum side ghost_side; /* of the unit that is entering */

	uint64_t ghost_hits[2];
};

static int
arc_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct arc *arc = self;

	arc->view = view;
	arc->links = cachessd_alloc(view, view->slots, sizeof(*arc->links));
	arc->sides = cachessd_alloc(view, view->slots, sizeof(*arc->sides));
	arc->ghost_side = NEITHER;
	cachessd_list_init(&arc->t[ONCE]);
	cachessd_list_init(&arc->t[AGAIN]);
	if (arc->links == NULL || arc->sides == NULL ||
	    ghosts_init(&arc->b[ONCE], view, view->slots) != 0) {
		return -ENOMEM;
	}
	return ghosts_init(&arc->b[AGAIN], view, 2 * view->slots);
}

static void
arc_fini(void *self)
{
	struct arc *arc = self;

	ghosts_fini(&arc->b[ONCE]);
	ghosts_fini(&arc->b[AGAIN]);
}

static uint64_t
arc_metadata_bytes(const void *self)
{
	const struct arc *arc = self;

	return arc->view->slots * (sizeof(*arc->links) + sizeof(*arc->sides)) +
	       ghosts_bytes(&arc->b[ONCE]) + ghosts_bytes(&arc->b[AGAIN]);
}

/* The adaptation of cases II and III. */
static bool
arc_miss(void *self, const struct cachessd_access *access)
{
	struct arc *arc = self;
	uint32_t b1 = ghosts_count(&arc->b[ONCE]), b2 = ghosts_count(&arc->b[AGAIN]);

	if (ghosts_take(&arc->b[ONCE], access->unit) != CACHESSD_NONE) {
		arc->p = MIN(arc->p + MAX(ratio(b2, b1), 1), arc->view->slots);
		arc->ghost_side = ONCE;
		arc->ghost_hits[ONCE]++;
	} else if (ghosts_take(&arc->b[AGAIN], access->unit) != CACHESSD_NONE) {
		arc->p = MAX(arc->p - MAX(ratio(b1, b2), 1), 0);
		arc->ghost_side = AGAIN;
		arc->ghost_hits[AGAIN]++;
	}
	return true;
}

/* REPLACE. */
static void
arc_evict(void *self, const struct cachessd_access *access)
{
	struct arc *arc = self;
	uint32_t t1 = arc->t[ONCE].count;
	bool over_target = t1 > arc->p || (t1 == arc->p && arc->ghost_side == AGAIN);
	enum side side = (t1 > 0 && over_target) || arc->t[AGAIN].count == 0 ? ONCE : AGAIN;

	cachessd_evict(arc->view, arc->t[side].head, CACHESSD_NONE);
}

/* Newcomers take from T2 until T1 is over its target, and from then on push T1 out. */
static uint32_t
arc_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct arc *arc = self;
	uint32_t grown = (uint32_t)arc->p + 1, lacking = grown - MIN(arc->t[ONCE].count, grown);
	uint32_t named =
		cachessd_list_copy(&arc->t[AGAIN], arc->links, slots, 0, MIN(lacking, count));

	return cachessd_list_copy(&arc->t[ONCE], arc->links, slots, named, count);
}

static uint32_t
side_size(const struct arc *arc, enum side side)
{
	return arc->t[side].count + ghosts_count(&arc->b[side]);
}

static void
arc_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct arc *arc = self;

	arc->sides[slot] = arc->ghost_side == NEITHER ? ONCE : AGAIN;
	arc->ghost_side = NEITHER;
	cachessd_list_append(&arc->t[arc->sides[slot]], arc->links, slot);

	/* Case IV drops the same ghost, but before REPLACE. */
	if (side_size(arc, ONCE) > arc->view->slots) {
		ghosts_drop_oldest(&arc->b[ONCE]);
	} else if (side_size(arc, ONCE) + side_size(arc, AGAIN) > 2 * arc->view->slots) {
		ghosts_drop_oldest(&arc->b[AGAIN]);
	}
}

/* Case I. */
static void
arc_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct arc *arc = self;

	cachessd_list_remove(&arc->t[arc->sides[slot]], arc->links, slot);
	cachessd_list_append(&arc->t[AGAIN], arc->links, slot);
	arc->sides[slot] = AGAIN;
}

static void
arc_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct arc *arc = self;

	cachessd_list_remove(&arc->t[arc->sides[slot]], arc->links, slot);
	if (reason == CACHESSD_REASON_EVICTED) {
		ghosts_add(&arc->b[arc->sides[slot]], cachessd_slot_unit(arc->view, slot), 0);
	}
}

static double
t1_target(const void *self)
{
	return ((const struct arc *)self)->p;
}

static const struct cachessd_counter g_counters[] = {
	{"b1_hits", "misses on a ghost of a unit used once",
	 offsetof(struct arc, ghost_hits[ONCE])},
	{"b2_hits", "misses on a ghost of a unit used again",
	 offsetof(struct arc, ghost_hits[AGAIN])},
	{"t1_target", "p, the slots now meant for units used once", .derive = t1_target},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"arc", "a write buffer that balances recency and frequency", "buffer.replace=arc"},
	{NULL},
};

static const struct cachessd_policy g_arc = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "arc",
	.summary = "adapts the split between units used once and units used again",
	.citation = "Megiddo and Modha 2003",
	.state_size = sizeof(struct arc),
	.counters = g_counters,
	.schemes = g_schemes,
	.init = arc_init,
	.fini = arc_fini,
	.metadata_bytes = arc_metadata_bytes,
	.replace.miss = arc_miss,
	.replace.evict = arc_evict,
	.replace.insert = arc_insert,
	.replace.hit = arc_hit,
	.replace.remove = arc_remove,
	.replace.victims = arc_victims,
};

CACHESSD_POLICY_REGISTER(g_arc);
