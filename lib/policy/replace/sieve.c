/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * SIEVE (Zhang et al. 2024): one queue in order of arrival, a visited bit for each unit, and a
 * hand.
 *
 * A hit sets the bit. The hand moves from old to new, clearing bits, and evicts the first unit
 * that has none. Survivors stay where they are, so newcomers are judged sooner than under CLOCK.
 * One sweep can be long, but each of its steps undoes a hit.
 */

#include "base/util.h"
#include "cachessd/policy.h"

#include <errno.h>

struct sieve {
	const struct cachessd_view *view;
	struct cachessd_link *links;
	struct cachessd_list queue;
	uint64_t *visited;
	uint32_t hand; /* CACHESSD_NONE: start from the oldest */

	uint64_t spared;
};

static int
sieve_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct sieve *sieve = self;

	sieve->view = view;
	sieve->links = cachessd_alloc(view, view->slots, sizeof(*sieve->links));
	sieve->visited = cachessd_alloc(view, DIV_ROUND_UP(view->slots, 64), sizeof(uint64_t));
	sieve->hand = CACHESSD_NONE;
	cachessd_list_init(&sieve->queue);
	return sieve->links == NULL || sieve->visited == NULL ? -ENOMEM : 0;
}

static uint64_t
sieve_metadata_bytes(const void *self)
{
	const struct sieve *sieve = self;

	return sieve->view->slots * sizeof(*sieve->links) + DIV_ROUND_UP(sieve->view->slots, 8);
}

static void
sieve_evict(void *self, const struct cachessd_access *access)
{
	struct sieve *sieve = self;

	for (;; sieve->hand = sieve->links[sieve->hand].next) {
		if (sieve->hand == CACHESSD_NONE) {
			sieve->hand = sieve->queue.head;
		}
		if (!bit_test(sieve->visited, sieve->hand)) {
			break;
		}
		bit_clear(sieve->visited, sieve->hand);
		sieve->spared++;
	}
	cachessd_evict(sieve->view, sieve->hand, CACHESSD_NONE);
}

static uint32_t
name_unvisited(const struct sieve *sieve, uint32_t from, uint32_t *slots, uint32_t count)
{
	uint32_t named = 0;

	for (; from != CACHESSD_NONE && named < count; from = sieve->links[from].next) {
		if (!bit_test(sieve->visited, from)) {
			slots[named++] = from;
		}
	}
	return named;
}

/* While newcomers keep coming, the hand goes round only if no victim is ahead of it. */
static uint32_t
sieve_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct sieve *sieve = self;
	uint32_t named = name_unvisited(sieve, sieve->hand, slots, count);

	if (named == 0) {
		named = name_unvisited(sieve, sieve->queue.head, slots, count);
	}
	return named > 0 ? named : cachessd_list_copy(&sieve->queue, sieve->links, slots, 0, count);
}

static void
sieve_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct sieve *sieve = self;

	bit_clear(sieve->visited, slot);
	cachessd_list_append(&sieve->queue, sieve->links, slot);
}

static void
sieve_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	bit_set(((struct sieve *)self)->visited, slot);
}

static void
sieve_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct sieve *sieve = self;

	if (sieve->hand == slot) {
		sieve->hand = sieve->links[slot].next;
	}
	cachessd_list_remove(&sieve->queue, sieve->links, slot);
}

static const struct cachessd_counter g_counters[] = {
	{"spared", "visited units that the hand passed over", offsetof(struct sieve, spared)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"sieve", "a write buffer that sifts out units used only once", "buffer.replace=sieve"},
	{NULL},
};

static const struct cachessd_policy g_sieve = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "sieve",
	.summary = "a hand sweeps a FIFO queue and evicts units not used since it last passed",
	.citation = "Zhang et al. 2024",
	.state_size = sizeof(struct sieve),
	.counters = g_counters,
	.schemes = g_schemes,
	.init = sieve_init,
	.metadata_bytes = sieve_metadata_bytes,
	.replace.evict = sieve_evict,
	.replace.insert = sieve_insert,
	.replace.hit = sieve_hit,
	.replace.remove = sieve_remove,
	.replace.victims = sieve_victims,
};

CACHESSD_POLICY_REGISTER(g_sieve);
