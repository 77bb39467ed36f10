/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * LRU: evict the unit that has gone longest without a read or a write.
 * FIFO is the same list with no hit hook, so it evicts the unit that came in first.
 */

#include "cachessd/policy.h"

#include <errno.h>

struct lru {
	const struct cachessd_view *view;
	struct cachessd_link *links;
	struct cachessd_list order;
};

static int
lru_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct lru *lru = self;

	lru->view = view;
	lru->links = cachessd_alloc(view, view->slots, sizeof(*lru->links));
	cachessd_list_init(&lru->order);
	return lru->links == NULL ? -ENOMEM : 0;
}

static uint64_t
lru_metadata_bytes(const void *self)
{
	const struct lru *lru = self;

	return lru->view->slots * sizeof(*lru->links);
}

static void
lru_evict(void *self, const struct cachessd_access *access)
{
	struct lru *lru = self;

	cachessd_evict(lru->view, lru->order.head, CACHESSD_NONE);
	if (lru->order.count >= 2) {
		/* The next eviction will write there. */
		__builtin_prefetch(&lru->links[lru->links[lru->order.head].next]);
	}
}

static void
lru_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct lru *lru = self;

	cachessd_list_append(&lru->order, lru->links, slot);
}

static void
lru_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct lru *lru = self;

	cachessd_list_refresh(&lru->order, lru->links, slot);
}

static void
lru_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct lru *lru = self;

	cachessd_list_remove(&lru->order, lru->links, slot);
}

static uint32_t
lru_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct lru *lru = self;

	return cachessd_list_copy(&lru->order, lru->links, slots, 0, count);
}

static const struct cachessd_profile g_schemes[] = {
	{"baseline", "an LRU write buffer with no prefetching", "buffer.replace=lru"},
	{"baseline-rb", "the baseline, with read misses buffered too", "buffer.read_allocate=on"},
	{"lru", "the same as baseline", "buffer.replace=lru"},
	{NULL},
};

static const struct cachessd_policy g_lru = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "lru",
	.summary = "evicts the least recently used unit",
	.state_size = sizeof(struct lru),
	.schemes = g_schemes,
	.init = lru_init,
	.metadata_bytes = lru_metadata_bytes,
	.replace.evict = lru_evict,
	.replace.insert = lru_insert,
	.replace.hit = lru_hit,
	.replace.remove = lru_remove,
	.replace.victims = lru_victims,
};

CACHESSD_POLICY_REGISTER(g_lru);

static const struct cachessd_profile g_fifo_schemes[] = {
	{"fifo", "a first-in, first-out write buffer", "buffer.replace=fifo"},
	{NULL},
};

static const struct cachessd_policy g_fifo = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "fifo",
	.summary = "evicts the unit that came in first",
	.state_size = sizeof(struct lru),
	.schemes = g_fifo_schemes,
	.init = lru_init,
	.metadata_bytes = lru_metadata_bytes,
	.replace.evict = lru_evict,
	.replace.insert = lru_insert,
	.replace.remove = lru_remove,
	.replace.victims = lru_victims,
};

CACHESSD_POLICY_REGISTER(g_fifo);
