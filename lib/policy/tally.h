/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A counter for each of a bounded number of keys, numbered in order of first sight. Unlike
 * base/hash.h it empties in constant time, which suits a policy that starts afresh each window:
 * a bucket counts only while the entry that it names points back at it (Briggs and Torczon 1993).
 */

#ifndef POLICY_TALLY_H
#define POLICY_TALLY_H

#include "base/hash.h"
#include "policy/arena.h"

struct tally_entry {
	uint32_t key;
	uint32_t count;
	uint32_t bucket;
};

struct tally {
	struct tally_entry *entries;
	uint32_t size;
	uint32_t capacity;
	uint32_t *buckets;
	struct hash shape; /* the buckets' mask and shift */
};

static inline void
tally_init(struct tally *tally, struct arena *arena, uint32_t capacity)
{
	uint32_t bits = 64 - __builtin_clzll(2ULL * capacity - 1);

	tally->capacity = capacity;
	tally->shape = (struct hash){.mask = (1U << bits) - 1, .shift = 64 - bits};
	ARENA_TABLE(arena, tally->entries, capacity);
	ARENA_TABLE(arena, tally->buckets, 1ULL << bits);
}

static inline void
tally_clear(struct tally *tally)
{
	tally->size = 0;
}

/* Warm the CPU's caches for a use of `key`. */
static inline void
tally_warm(const struct tally *tally, uint32_t key)
{
	cache_warm(&tally->buckets[hash_home(&tally->shape, key)]);
}

/* The number of `key`, or CACHESSD_NONE and the bucket where it would go. */
static inline uint32_t
tally_probe(const struct tally *tally, uint32_t key, uint32_t *bucket)
{
	for (uint32_t at = hash_home(&tally->shape, key);; at = (at + 1) & tally->shape.mask) {
		uint32_t number = tally->buckets[at];

		/* Whether a stale bucket is in range is a coin toss, so do not branch on that. */
		if (!((number < tally->size) & (tally->entries[number].bucket == at))) {
			*bucket = at;
			return CACHESSD_NONE;
		}
		if (tally->entries[number].key == key) {
			return number;
		}
	}
}

/* The number of `key`, or CACHESSD_NONE. */
static inline uint32_t
tally_find(const struct tally *tally, uint32_t key)
{
	uint32_t bucket;

	return tally_probe(tally, key, &bucket);
}

/* The number of `key`, which starts with a count of 0 if it is new. CACHESSD_NONE if full. */
static inline uint32_t
tally_enter(struct tally *tally, uint32_t key)
{
	uint32_t bucket = 0, number = tally_probe(tally, key, &bucket);

	if (number == CACHESSD_NONE && tally->size < tally->capacity) {
		number = tally->size++;
		tally->buckets[bucket] = number;
		tally->entries[number] = (struct tally_entry){.key = key, .bucket = bucket};
	}
	return number;
}

#endif
