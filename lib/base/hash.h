/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A hash table from 32-bit keys to 32-bit values, neither of which may be CACHESSD_NONE.
 * Its capacity is fixed, so it never allocates in use. It probes linearly and closes the
 * gap on removal, so it does not degrade with churn.
 */

#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/util.h"
#include "cachessd/list.h"

#include <stddef.h>

struct hash_entry {
	uint32_t tag; /* the key plus one; 0 if empty */
	uint32_t value;
};

struct hash {
	struct hash_entry *entries;
	uint32_t mask;
	uint32_t shift;
	uint32_t count;
};

/* Make room for up to `capacity` keys. Returns 0 or -ENOMEM. */
int hash_init(struct hash *hash, uint32_t capacity);
void hash_fini(struct hash *hash);
void hash_clear(struct hash *hash);

/* Empty it, and use only the room that `capacity` keys need: at most what hash_init() made. */
void hash_reset(struct hash *hash, uint32_t capacity);

static inline uint32_t
hash_home(const struct hash *hash, uint32_t tag)
{
	uint64_t mixed = tag * 0x9e3779b97f4a7c15ULL;

	/* The second round breaks up the strides that block addresses come in. */
	return (uint32_t)((mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9ULL >> hash->shift);
}

/* Warm the CPU's caches for a use of `key`. */
static inline void
hash_warm(const struct hash *hash, uint32_t key)
{
	cache_warm(&hash->entries[hash_home(hash, key + 1)]);
}

/* The entry that holds `key`, or the empty one where it would go. */
static inline struct hash_entry *
hash_probe(const struct hash *hash, uint32_t key)
{
	uint32_t i = hash_home(hash, key + 1);

	while (hash->entries[i].tag != key + 1 && hash->entries[i].tag != 0) {
		i = (i + 1) & hash->mask;
	}
	return &hash->entries[i];
}

/* The value of `key`, or CACHESSD_NONE. */
static inline uint32_t
hash_get(const struct hash *hash, uint32_t key)
{
	const struct hash_entry *entry = hash_probe(hash, key);

	return entry->tag == 0 ? CACHESSD_NONE : entry->value;
}

/* Add `key` or replace its value. The caller keeps the count within the capacity. */
static inline void
hash_put(struct hash *hash, uint32_t key, uint32_t value)
{
	struct hash_entry *entry = hash_probe(hash, key);

	hash->count += entry->tag == 0;
	entry->tag = key + 1;
	entry->value = value;
}

/* Remove `key`, if it is there. */
void hash_remove(struct hash *hash, uint32_t key);

#endif
