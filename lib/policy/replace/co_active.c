/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Co-Active (Sun et al. 2021): write cold data back while dies are idle, so that a later miss
 * finds a clean victim and need not wait for a program.
 *
 * Dirty units are hot or cold. Each idle die takes the oldest cold ones, which stay in the buffer,
 * until a share of the buffer is clean. Victims are clean if possible, then cold, then hot.
 *
 * This is an approximation. A unit is hot if it is written again while it is in the buffer or
 * among the ghosts of recent victims; the oldest hot units cool once they exceed a share of the
 * buffer. The limit on write-back is fixed, where the paper's follows the workload's bursts. The
 * paper's chip is a die here. A partly written unit is first read from whichever die has the rest.
 */

#include "base/util.h"
#include "policy/replace/common/ghosts.h"

#include <errno.h>
#include <math.h>

/* In the order that they give victims. Each is an LRU list. */
enum state {
	CLEAN,
	COLD,
	HOT,
	STATES,
};

struct entry {
	uint8_t state : 2;
	bool written : 1; /* so another write makes it hot */
};

struct co_active {
	double clean_share;
	double hot_share;
	double ghost_share;
	uint32_t pages_per_die;

	const struct cachessd_view *view;
	uint32_t clean_slots;
	uint32_t hot_slots;
	struct cachessd_link *links;
	struct entry *entries;
	struct cachessd_list lists[STATES];
	struct ghosts ghosts;
	bool ghost_hit; /* by the unit that is entering */
	bool timer_set;

	/* Every idle die that has not been given a page, and some that have found work since. */
	struct cachessd_list dies;
	struct cachessd_link *die_links;
	bool *die_listed;

	uint64_t write_backs;
	uint64_t victims[STATES];
};

static void
list_die(struct co_active *co, uint32_t die)
{
	if (!co->die_listed[die]) {
		co->die_listed[die] = true;
		cachessd_list_append(&co->dies, co->die_links, die);
	}
}

static int
co_active_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct co_active *co = self;

	co->view = view;
	co->clean_slots = lround(co->clean_share * view->slots);
	co->hot_slots = lround(co->hot_share * view->slots);
	co->links = cachessd_alloc(view, view->slots, sizeof(*co->links));
	co->entries = cachessd_alloc(view, view->slots, sizeof(*co->entries));
	co->die_links = cachessd_alloc(view, view->dies, sizeof(*co->die_links));
	co->die_listed = cachessd_alloc(view, view->dies, sizeof(*co->die_listed));
	if (co->links == NULL || co->entries == NULL || co->die_links == NULL ||
	    co->die_listed == NULL) {
		return -ENOMEM;
	}
	for (int i = 0; i < STATES; i++) {
		cachessd_list_init(&co->lists[i]);
	}
	cachessd_list_init(&co->dies);
	for (uint32_t die = 0; die < view->dies; die++) {
		list_die(co, die);
	}
	return ghosts_init(&co->ghosts, view, lround(co->ghost_share * view->slots));
}

static void
co_active_fini(void *self)
{
	ghosts_fini(&((struct co_active *)self)->ghosts);
}

static uint64_t
co_active_metadata_bytes(const void *self)
{
	const struct co_active *co = self;

	return co->view->slots * (sizeof(*co->links) + sizeof(*co->entries)) +
	       ghosts_bytes(&co->ghosts);
}

/* Only whole pages are written back, since a part of one would wait for the rest. */
static bool
wants_write_back(const struct co_active *co)
{
	return co->lists[CLEAN].count < co->clean_slots &&
	       co->lists[COLD].count >= co->view->units_per_page;
}

static void
write_back_to(struct co_active *co, uint32_t die)
{
	for (uint32_t page = 0; page < co->pages_per_die && wants_write_back(co); page++) {
		for (uint32_t i = 0; i < co->view->units_per_page; i++) {
			cachessd_clean(co->view, co->lists[COLD].head, die);
			co->write_backs++;
		}
	}
}

static void
write_back(struct co_active *co)
{
	while (co->dies.count > 0 && wants_write_back(co)) {
		uint32_t die = co->dies.head;

		cachessd_list_remove(&co->dies, co->die_links, die);
		co->die_listed[die] = false;
		if (cachessd_die_idle(co->view, die)) {
			write_back_to(co, die);
		}
	}
}

static void
co_active_die_idle(void *self, uint32_t die)
{
	list_die(self, die);
	write_back(self);
}

static void
co_active_timer(void *self)
{
	((struct co_active *)self)->timer_set = false;
	write_back(self);
}

/* Dies that are idle already get their pages once the request at hand has taken what it needs. */
static void
wake(struct co_active *co)
{
	if (!co->timer_set && co->dies.count > 0 && wants_write_back(co)) {
		co->timer_set = true;
		cachessd_set_timer(co->view, 1);
	}
}

static void
join(struct co_active *co, uint32_t slot, enum state state)
{
	co->entries[slot].state = state;
	cachessd_list_append(&co->lists[state], co->links, slot);
}

static void
leave(struct co_active *co, uint32_t slot)
{
	cachessd_list_remove(&co->lists[co->entries[slot].state], co->links, slot);
}

static void
move(struct co_active *co, uint32_t slot, enum state state)
{
	leave(co, slot);
	join(co, slot, state);
}

/* Hot/cold separation. */
static void
note_write(struct co_active *co, uint32_t slot)
{
	join(co, slot, co->entries[slot].written ? HOT : COLD);
	co->entries[slot].written = true;
	if (co->lists[HOT].count > co->hot_slots) {
		move(co, co->lists[HOT].head, COLD);
	}
	wake(co);
}

static bool
co_active_miss(void *self, const struct cachessd_access *access)
{
	struct co_active *co = self;

	co->ghost_hit = ghosts_take(&co->ghosts, access->unit) != CACHESSD_NONE;
	return true;
}

static void
co_active_evict(void *self, const struct cachessd_access *access)
{
	struct co_active *co = self;
	enum state state = co->lists[CLEAN].count > 0  ? CLEAN
			   : co->lists[COLD].count > 0 ? COLD
						       : HOT;

	co->victims[state]++;
	cachessd_evict(co->view, co->lists[state].head, CACHESSD_NONE);
}

/* A newcomer is cold, so it goes before any hot unit. */
static uint32_t
co_active_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct co_active *co = self;
	uint32_t named = cachessd_list_copy(&co->lists[CLEAN], co->links, slots, 0, count);

	return cachessd_list_copy(&co->lists[COLD], co->links, slots, named, count);
}

static void
co_active_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct co_active *co = self;

	co->entries[slot].written = co->ghost_hit;
	if (cachessd_slot_dirty(co->view, slot)) {
		note_write(co, slot);
	} else {
		join(co, slot, CLEAN);
	}
}

static void
co_active_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct co_active *co = self;

	if (access->cause == CACHESSD_CAUSE_WRITE) {
		leave(co, slot);
		note_write(co, slot);
	} else {
		move(co, slot, co->entries[slot].state);
	}
}

static void
co_active_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct co_active *co = self;

	leave(co, slot);
	if (reason == CACHESSD_REASON_EVICTED && co->entries[slot].written) {
		ghosts_add(&co->ghosts, cachessd_slot_unit(co->view, slot), 0);
	}
	wake(co);
}

static void
co_active_cleaned(void *self, uint32_t slot)
{
	move(self, slot, CLEAN);
}

#define FIELD(name) offsetof(struct co_active, name)

static const struct cachessd_option g_options[] = {
	{"co-active.clean_share", CACHESSD_OPTION_SHARE, FIELD(clean_share), "10%", NULL,
	 "clean share of the buffer at which write-back stops"},
	{"co-active.hot_share", CACHESSD_OPTION_SHARE, FIELD(hot_share), "90%", NULL,
	 "share of the buffer that may be hot; beyond it the oldest hot units turn cold"},
	{"co-active.ghost_share", CACHESSD_OPTION_SHARE, FIELD(ghost_share), "100%", NULL,
	 "victims that turn hot if they are written again, as a share of the buffer"},
	{"co-active.pages_per_die", CACHESSD_OPTION_COUNT, FIELD(pages_per_die), "1", "1..64",
	 "pages that an idle die is given at a time"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"write_backs", "cold units cleaned on idle dies", FIELD(write_backs)},
	{"clean_victims", "victims that were clean", FIELD(victims[CLEAN])},
	{"cold_victims", "victims that were dirty and cold", FIELD(victims[COLD])},
	{"hot_victims", "victims that were dirty and hot", FIELD(victims[HOT])},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"co-active", "a write buffer that cleans cold data on idle dies",
	 "buffer.replace=co-active"},
	{NULL},
};

static const struct cachessd_policy g_co_active = {
	.kind = CACHESSD_POLICY_REPLACE,
	.flags = CACHESSD_POLICY_PLACES,
	.name = "co-active",
	.summary = "cleans cold units on idle dies, and evicts clean, then cold, then hot ones",
	.citation = "Sun et al. 2021",
	.state_size = sizeof(struct co_active),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = co_active_init,
	.fini = co_active_fini,
	.metadata_bytes = co_active_metadata_bytes,
	.timer = co_active_timer,
	.die_idle = co_active_die_idle,
	.replace.miss = co_active_miss,
	.replace.evict = co_active_evict,
	.replace.insert = co_active_insert,
	.replace.hit = co_active_hit,
	.replace.remove = co_active_remove,
	.replace.victims = co_active_victims,
	.replace.cleaned = co_active_cleaned,
};

CACHESSD_POLICY_REGISTER(g_co_active);
