/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * S3-FIFO (Yang et al. 2023): a small queue that filters out units used once, a main queue, and
 * a queue of ghosts.
 *
 * A newcomer enters the small queue, or the main one if it has a ghost. At the end of the small
 * queue a unit moves to the main one if it was hit often enough, and otherwise becomes a ghost.
 * At the end of the main queue it spends one of up to three hits to go round again.
 *
 * Details follow the authors' simulator, libCacheSim; s3fifo.fill_main gives its later way of
 * filling an empty buffer. The small queue's share is of the slots that the policy holds, which
 * are fewer beside a prefetch partition.
 */

#include "base/util.h"
#include "policy/replace/common/ghosts.h"

#include <errno.h>
#include <math.h>

#define MAX_HITS 3

enum queue {
	SMALL,
	MAIN,
};

struct entry {
	uint8_t queue : 1;
	uint8_t hits : 2;
};

struct s3fifo {
	double small_share;
	double ghost_share;
	uint32_t promote_hits;
	bool fill_main;

	const struct cachessd_view *view;
	struct cachessd_link *links;
	struct entry *entries;
	struct cachessd_list queues[2];
	struct ghosts ghosts;
	enum queue destination; /* of the unit that is entering */
	bool has_evicted;

	uint64_t promotions;
	uint64_t reinsertions;
	uint64_t ghost_hits;
};

static int
s3fifo_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct s3fifo *s3 = self;

	s3->view = view;
	s3->links = cachessd_alloc(view, view->slots, sizeof(*s3->links));
	s3->entries = cachessd_alloc(view, view->slots, sizeof(*s3->entries));
	cachessd_list_init(&s3->queues[SMALL]);
	cachessd_list_init(&s3->queues[MAIN]);
	if (s3->links == NULL || s3->entries == NULL) {
		return -ENOMEM;
	}
	return ghosts_init(&s3->ghosts, view, lround(s3->ghost_share * view->slots));
}

static void
s3fifo_fini(void *self)
{
	ghosts_fini(&((struct s3fifo *)self)->ghosts);
}

static uint64_t
s3fifo_metadata_bytes(const void *self)
{
	const struct s3fifo *s3 = self;

	return s3->view->slots * (sizeof(*s3->links) + sizeof(*s3->entries)) +
	       ghosts_bytes(&s3->ghosts);
}

static void
enqueue(struct s3fifo *s3, uint32_t slot, enum queue queue)
{
	s3->entries[slot] = (struct entry){.queue = queue};
	cachessd_list_append(&s3->queues[queue], s3->links, slot);
}

/* Returns CACHESSD_NONE if every unit there has earned its promotion. */
static uint32_t
small_victim(struct s3fifo *s3)
{
	uint32_t slot;

	while ((slot = s3->queues[SMALL].head) != CACHESSD_NONE &&
	       s3->entries[slot].hits >= s3->promote_hits) {
		cachessd_list_remove(&s3->queues[SMALL], s3->links, slot);
		enqueue(s3, slot, MAIN);
		s3->promotions++;
	}
	return slot;
}

static uint32_t
main_victim(struct s3fifo *s3)
{
	struct cachessd_list *queue = &s3->queues[MAIN];

	while (s3->entries[queue->head].hits > 0) {
		s3->entries[queue->head].hits--;
		cachessd_list_refresh(queue, s3->links, queue->head);
		s3->reinsertions++;
	}
	return queue->head;
}

static uint32_t
small_target(const struct s3fifo *s3)
{
	return (uint32_t)(s3->small_share * (s3->queues[SMALL].count + s3->queues[MAIN].count));
}

static bool
s3fifo_miss(void *self, const struct cachessd_access *access)
{
	struct s3fifo *s3 = self;
	bool ghost = ghosts_take(&s3->ghosts, access->unit) != CACHESSD_NONE;

	s3->destination = ghost ? MAIN : SMALL;
	s3->ghost_hits += ghost;
	return true;
}

static void
s3fifo_evict(void *self, const struct cachessd_access *access)
{
	struct s3fifo *s3 = self;
	uint32_t slot =
		s3->queues[SMALL].count >= small_target(s3) ? small_victim(s3) : CACHESSD_NONE;

	s3->has_evicted = true;
	cachessd_evict(s3->view, slot != CACHESSD_NONE ? slot : main_victim(s3), CACHESSD_NONE);
}

/* Newcomers push the small queue out. The main one pays for each place that the small one lacks. */
static uint32_t
s3fifo_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct s3fifo *s3 = self;
	uint32_t small = s3->queues[SMALL].head, in_main = s3->queues[MAIN].head, named = 0;
	int64_t lacking = (int64_t)small_target(s3) - s3->queues[SMALL].count;

	while (named < count &&
	       (small != CACHESSD_NONE || (lacking > 0 && in_main != CACHESSD_NONE))) {
		if (lacking > 0 && in_main != CACHESSD_NONE) {
			if (s3->entries[in_main].hits == 0) {
				slots[named++] = in_main;
				lacking--;
			}
			in_main = s3->links[in_main].next;
			continue;
		}
		if (s3->entries[small].hits < s3->promote_hits) {
			slots[named++] = small;
		} else {
			lacking++;
		}
		small = s3->links[small].next;
	}
	return named;
}

static void
s3fifo_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct s3fifo *s3 = self;
	bool overflows = s3->fill_main && !s3->has_evicted &&
			 s3->queues[SMALL].count >= (uint32_t)(s3->small_share * s3->view->slots);

	enqueue(s3, slot, overflows ? MAIN : s3->destination);
}

static void
s3fifo_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct entry *entry = &((struct s3fifo *)self)->entries[slot];

	entry->hits += entry->hits < MAX_HITS;
}

static void
s3fifo_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct s3fifo *s3 = self;

	cachessd_list_remove(&s3->queues[s3->entries[slot].queue], s3->links, slot);
	if (reason == CACHESSD_REASON_EVICTED && s3->entries[slot].queue == SMALL) {
		ghosts_add(&s3->ghosts, cachessd_slot_unit(s3->view, slot), 0);
	}
}

static const struct cachessd_option g_options[] = {
	{"s3fifo.small_share", CACHESSD_OPTION_SHARE, offsetof(struct s3fifo, small_share), "10%",
	 NULL, "share of the buffer for the small queue"},
	{"s3fifo.ghost_share", CACHESSD_OPTION_SHARE, offsetof(struct s3fifo, ghost_share), "90%",
	 NULL, "victims of the small queue that are remembered, as a share of the buffer"},
	{"s3fifo.promote_hits", CACHESSD_OPTION_COUNT, offsetof(struct s3fifo, promote_hits), "2",
	 "1..3", "hits in the small queue that earn a place in the main one"},
	{"s3fifo.fill_main", CACHESSD_OPTION_SWITCH, offsetof(struct s3fifo, fill_main), "off",
	 NULL,
	 "until the first eviction, what the small queue has no room for enters the main one"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"promotions", "moves from the small queue to the main one",
	 offsetof(struct s3fifo, promotions)},
	{"reinsertions", "further rounds of the main queue", offsetof(struct s3fifo, reinsertions)},
	{"ghost_hits", "misses on a ghost", offsetof(struct s3fifo, ghost_hits)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"s3fifo", "a write buffer of three FIFO queues", "buffer.replace=s3fifo"},
	{NULL},
};

static const struct cachessd_policy g_s3fifo = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "s3fifo",
	.summary = "a small FIFO queue keeps units that are used once out of the main one",
	.citation = "Yang et al. 2023",
	.state_size = sizeof(struct s3fifo),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = s3fifo_init,
	.fini = s3fifo_fini,
	.metadata_bytes = s3fifo_metadata_bytes,
	.replace.miss = s3fifo_miss,
	.replace.evict = s3fifo_evict,
	.replace.insert = s3fifo_insert,
	.replace.hit = s3fifo_hit,
	.replace.remove = s3fifo_remove,
	.replace.victims = s3fifo_victims,
};

CACHESSD_POLICY_REGISTER(g_s3fifo);
