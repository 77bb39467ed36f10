/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * LFU: evict the unit with the fewest reads and writes since it came in.
 *
 * Units of one count share a bucket, in order of last use, and the buckets form a list in order
 * of count, so nothing is searched for. Ties go to the least recently used, and an evicted
 * unit's count is forgotten, unless the options say otherwise.
 */

#include "base/util.h"
#include "policy/replace/common/ghosts.h"

#include <errno.h>
#include <math.h>

/* A newcomer starts below this count, so that one word can say which of those have a bucket. */
#define LOW_COUNTS 64

enum lfu_ties {
	LFU_OLDEST,
	LFU_NEWEST,
};

struct bucket {
	struct cachessd_list members;
	uint64_t count;
};

struct lfu {
	enum lfu_ties ties;
	double ghost_share;

	const struct cachessd_view *view;
	struct cachessd_link *member_links;
	uint32_t *bucket_of;
	struct bucket *buckets;
	struct cachessd_link *links;
	struct cachessd_list order; /* of buckets, lowest count first */
	struct cachessd_list spare;
	uint64_t low_counts;
	uint32_t low_buckets[LOW_COUNTS];
	struct ghosts ghosts;
	uint32_t remembered; /* the count of the unit that is entering */
};

static int
lfu_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct lfu *lfu = self;

	lfu->view = view;
	lfu->member_links = cachessd_alloc(view, view->slots, sizeof(*lfu->member_links));
	lfu->bucket_of = cachessd_alloc(view, view->slots, sizeof(*lfu->bucket_of));
	lfu->buckets = cachessd_alloc(view, view->slots, sizeof(*lfu->buckets));
	lfu->links = cachessd_alloc(view, view->slots, sizeof(*lfu->links));
	cachessd_list_init(&lfu->order);
	cachessd_list_init(&lfu->spare);
	if (lfu->member_links == NULL || lfu->bucket_of == NULL || lfu->buckets == NULL ||
	    lfu->links == NULL) {
		return -ENOMEM;
	}
	return ghosts_init(&lfu->ghosts, view, lround(lfu->ghost_share * view->slots));
}

static void
lfu_fini(void *self)
{
	ghosts_fini(&((struct lfu *)self)->ghosts);
}

static uint64_t
lfu_metadata_bytes(const void *self)
{
	const struct lfu *lfu = self;

	return lfu->view->slots * (sizeof(*lfu->member_links) + sizeof(*lfu->bucket_of)) +
	       lfu->order.count * (sizeof(*lfu->buckets) + sizeof(*lfu->links)) +
	       ghosts_bytes(&lfu->ghosts) + ghosts_count(&lfu->ghosts);
}

static uint32_t
open_bucket(struct lfu *lfu, uint64_t count, uint32_t below, uint32_t above)
{
	uint32_t bucket = lfu->order.count; /* the first unused one, if none is spare */

	if (lfu->spare.count > 0) {
		bucket = lfu->spare.tail;
		cachessd_list_remove(&lfu->spare, lfu->links, bucket);
	}
	lfu->buckets[bucket].count = count;
	cachessd_list_init(&lfu->buckets[bucket].members);
	cachessd_list_link(&lfu->order, lfu->links, bucket, below, above);
	if (count < LOW_COUNTS) {
		bit_set(&lfu->low_counts, count);
		lfu->low_buckets[count] = bucket;
	}
	return bucket;
}

/* `below` is the bucket of the highest count under `count`, or CACHESSD_NONE. */
static void
join(struct lfu *lfu, uint32_t slot, uint64_t count, uint32_t below)
{
	uint32_t bucket = below == CACHESSD_NONE ? lfu->order.head : lfu->links[below].next;

	if (bucket == CACHESSD_NONE || lfu->buckets[bucket].count != count) {
		bucket = open_bucket(lfu, count, below, bucket);
	}
	cachessd_list_append(&lfu->buckets[bucket].members, lfu->member_links, slot);
	lfu->bucket_of[slot] = bucket;
}

/* Returns the slot's bucket, or the one below if that has gone. */
static uint32_t
leave(struct lfu *lfu, uint32_t slot)
{
	uint32_t index = lfu->bucket_of[slot], below = lfu->links[index].prev;
	struct bucket *bucket = &lfu->buckets[index];

	cachessd_list_remove(&bucket->members, lfu->member_links, slot);
	if (bucket->members.count > 0) {
		return index;
	}
	if (bucket->count < LOW_COUNTS) {
		bit_clear(&lfu->low_counts, bucket->count);
	}
	cachessd_list_remove(&lfu->order, lfu->links, index);
	cachessd_list_append(&lfu->spare, lfu->links, index);
	return below;
}

static bool
lfu_miss(void *self, const struct cachessd_access *access)
{
	struct lfu *lfu = self;
	uint32_t count = ghosts_take(&lfu->ghosts, access->unit);

	lfu->remembered = count == CACHESSD_NONE ? 0 : count;
	return true;
}

static void
lfu_evict(void *self, const struct cachessd_access *access)
{
	struct lfu *lfu = self;
	const struct cachessd_list *rarest = &lfu->buckets[lfu->order.head].members;

	cachessd_evict(lfu->view, lfu->ties == LFU_OLDEST ? rarest->head : rarest->tail,
		       CACHESSD_NONE);
}

/* A newcomer joins the units used once. If there are none, it follows the next victim. */
static uint32_t
lfu_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct lfu *lfu = self;
	const struct bucket *rarest = &lfu->buckets[lfu->order.head];

	if (lfu->ties == LFU_NEWEST) {
		slots[0] = rarest->members.tail;
		return 1;
	}
	return cachessd_list_copy(&rarest->members, lfu->member_links, slots, 0,
				  rarest->count == 1 ? count : 1);
}

static void
lfu_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct lfu *lfu = self;
	uint32_t count = lfu->remembered + 1;
	uint64_t lower = lfu->low_counts & ((1ULL << count) - 1);

	join(lfu, slot, count,
	     lower == 0 ? CACHESSD_NONE : lfu->low_buckets[63 - __builtin_clzll(lower)]);
}

static void
lfu_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct lfu *lfu = self;
	uint64_t count = lfu->buckets[lfu->bucket_of[slot]].count;

	join(lfu, slot, count + 1, leave(lfu, slot));
}

static void
lfu_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct lfu *lfu = self;

	if (reason == CACHESSD_REASON_EVICTED) {
		ghosts_add(&lfu->ghosts, cachessd_slot_unit(lfu->view, slot),
			   MIN(lfu->buckets[lfu->bucket_of[slot]].count, LOW_COUNTS - 2U));
	}
	leave(lfu, slot);
}

static const struct cachessd_option g_options[] = {
	{"lfu.ties", CACHESSD_OPTION_CHOICE, offsetof(struct lfu, ties), "oldest", "oldest|newest",
	 "which of the units with the lowest count goes, by last use"},
	{"lfu.ghost_share", CACHESSD_OPTION_SHARE, offsetof(struct lfu, ghost_share), "0%", NULL,
	 "evicted units whose counts (up to 62) are remembered, as a share of the buffer"},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"lfu", "a write buffer that keeps the most often used units", "buffer.replace=lfu"},
	{NULL},
};

static const struct cachessd_policy g_lfu = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "lfu",
	.summary = "evicts the least frequently used unit",
	.state_size = sizeof(struct lfu),
	.options = g_options,
	.schemes = g_schemes,
	.init = lfu_init,
	.fini = lfu_fini,
	.metadata_bytes = lfu_metadata_bytes,
	.replace.miss = lfu_miss,
	.replace.evict = lfu_evict,
	.replace.insert = lfu_insert,
	.replace.hit = lfu_hit,
	.replace.remove = lfu_remove,
	.replace.victims = lfu_victims,
};

CACHESSD_POLICY_REGISTER(g_lfu);
