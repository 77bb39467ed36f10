/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * CFLRU (Park et al. 2006): LRU that would rather lose clean data, which costs no program.
 *
 * The oldest part of the LRU list is the clean-first window, and the rest is the working region.
 * The victim is the window's oldest clean unit, or its oldest unit if all are dirty. The window's
 * clean units have a list of their own, so it is never searched.
 *
 * Departures: the window has a fixed size, as in the paper's static variant. A unit that eager
 * destaging, Flush or FUA cleans inside the window goes after those that were clean there already.
 */

#include "base/util.h"
#include "cachessd/policy.h"

#include <errno.h>
#include <math.h>

enum place {
	WORKING,
	WINDOW_DIRTY,
	WINDOW_CLEAN,
};

struct cflru {
	double window_share;

	const struct cachessd_view *view;
	uint32_t window_slots;
	uint8_t *places;
	struct cachessd_link *links;
	struct cachessd_list working;
	struct cachessd_list window;
	struct cachessd_link *clean_links;
	struct cachessd_list clean;

	uint64_t clean_victims;
};

static int
cflru_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct cflru *cflru = self;

	cflru->view = view;
	/* A window of one slot is plain LRU already. */
	cflru->window_slots = MAX(lround(cflru->window_share * view->slots), 1);
	cflru->places = cachessd_alloc(view, view->slots, sizeof(*cflru->places));
	cflru->links = cachessd_alloc(view, view->slots, sizeof(*cflru->links));
	cflru->clean_links = cachessd_alloc(view, view->slots, sizeof(*cflru->clean_links));
	cachessd_list_init(&cflru->working);
	cachessd_list_init(&cflru->window);
	cachessd_list_init(&cflru->clean);
	if (cflru->places == NULL || cflru->links == NULL || cflru->clean_links == NULL) {
		return -ENOMEM;
	}
	return 0;
}

static uint64_t
cflru_metadata_bytes(const void *self)
{
	const struct cflru *cflru = self;

	return cflru->view->slots * (sizeof(*cflru->links) + sizeof(*cflru->places)) +
	       cflru->window_slots * sizeof(*cflru->clean_links);
}

static void
cflru_cleaned(void *self, uint32_t slot)
{
	struct cflru *cflru = self;

	if (cflru->places[slot] == WINDOW_DIRTY) {
		cflru->places[slot] = WINDOW_CLEAN;
		cachessd_list_append(&cflru->clean, cflru->clean_links, slot);
	}
}

/* The window gains or loses one slot at a time, so one step keeps it full. */
static void
fill_window(struct cflru *cflru)
{
	uint32_t slot = cflru->working.head;

	if (cflru->window.count == cflru->window_slots || slot == CACHESSD_NONE) {
		return;
	}
	cachessd_list_remove(&cflru->working, cflru->links, slot);
	cachessd_list_append(&cflru->window, cflru->links, slot);
	cflru->places[slot] = WINDOW_DIRTY;
	if (!cachessd_slot_dirty(cflru->view, slot)) {
		cflru_cleaned(cflru, slot);
	}
}

static void
unlist(struct cflru *cflru, uint32_t slot)
{
	if (cflru->places[slot] == WINDOW_CLEAN) {
		cachessd_list_remove(&cflru->clean, cflru->clean_links, slot);
	}
	cachessd_list_remove(cflru->places[slot] == WORKING ? &cflru->working : &cflru->window,
			     cflru->links, slot);
}

static void
cflru_evict(void *self, const struct cachessd_access *access)
{
	struct cflru *cflru = self;
	bool clean = cflru->clean.count > 0;

	cflru->clean_victims += clean;
	cachessd_evict(cflru->view, clean ? cflru->clean.head : cflru->window.head, CACHESSD_NONE);
}

static uint32_t
cflru_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct cflru *cflru = self;
	uint32_t named = cachessd_list_copy(&cflru->clean, cflru->clean_links, slots, 0, count);

	for (uint32_t slot = cflru->window.head; slot != CACHESSD_NONE && named < count;
	     slot = cflru->links[slot].next) {
		if (cflru->places[slot] == WINDOW_DIRTY) {
			slots[named++] = slot;
		}
	}
	return cachessd_list_copy(&cflru->working, cflru->links, slots, named, count);
}

static void
cflru_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct cflru *cflru = self;

	cflru->places[slot] = WORKING;
	cachessd_list_append(&cflru->working, cflru->links, slot);
	fill_window(cflru);
}

static void
cflru_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	unlist(self, slot);
	cflru_insert(self, slot, access);
}

static void
cflru_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	unlist(self, slot);
	fill_window(self);
}

static const struct cachessd_option g_options[] = {
	{"cflru.window", CACHESSD_OPTION_SHARE, offsetof(struct cflru, window_share), "50%", NULL,
	 "share of the buffer, at its old end, in which clean units go first"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"clean_victims", "victims that were clean", offsetof(struct cflru, clean_victims)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"cflru", "clean-first LRU, with read misses buffered too",
	 "buffer.replace=cflru buffer.read_allocate=on"},
	{NULL},
};

static const struct cachessd_policy g_cflru = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "cflru",
	.summary = "LRU that evicts old clean units before older dirty ones",
	.citation = "Park et al. 2006",
	.state_size = sizeof(struct cflru),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = cflru_init,
	.metadata_bytes = cflru_metadata_bytes,
	.replace.evict = cflru_evict,
	.replace.insert = cflru_insert,
	.replace.hit = cflru_hit,
	.replace.remove = cflru_remove,
	.replace.victims = cflru_victims,
	.replace.cleaned = cflru_cleaned,
};

CACHESSD_POLICY_REGISTER(g_cflru);
