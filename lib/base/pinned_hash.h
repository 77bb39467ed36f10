/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A hash table for a user who knows which keys are in it, and remembers the cell of each. A
 * look-up therefore never has to stop at a gap, so a removal moves nothing: it clears one bit.
 * Neither adding nor removing reads the cells, which are mostly out of the CPU's caches.
 */

#ifndef BASE_PINNED_HASH_H
#define BASE_PINNED_HASH_H

#include "base/hash.h"

struct roster {
	struct hash cells; /* one that is not taken keeps its last contents */
	uint64_t *taken;
};

/* Make room for up to `capacity` keys. Returns 0 or -ENOMEM; call roster_fini() either way. */
int roster_init(struct roster *roster, uint32_t capacity);
void roster_fini(struct roster *roster);

/* Empty it, and use only the room that `capacity` keys need: at most what roster_init() made. */
void roster_reset(struct roster *roster, uint32_t capacity);

/* Add a key that is not there, and return its cell. The caller keeps within the capacity. */
static inline uint32_t
roster_add(struct roster *roster, uint32_t key, uint32_t value)
{
	uint32_t cell = hash_home(&roster->cells, key + 1);
	uint64_t vacant = ~roster->taken[cell / 64] >> cell % 64;

	while (unlikely(vacant == 0)) {
		cell = ((cell | 63) + 1) & roster->cells.mask;
		vacant = ~roster->taken[cell / 64];
	}
	cell += __builtin_ctzll(vacant);
	bit_set(roster->taken, cell);
	roster->cells.entries[cell] = (struct hash_entry){key + 1, value};
	roster->cells.count++;
	return cell;
}

/* The value of a key that is there. */
static inline uint32_t
roster_get(const struct roster *roster, uint32_t key)
{
	uint32_t cell = hash_home(&roster->cells, key + 1);

	while (roster->cells.entries[cell].tag != key + 1 || !bit_test(roster->taken, cell)) {
		cell = (cell + 1) & roster->cells.mask;
	}
	return roster->cells.entries[cell].value;
}

static inline void
roster_set(struct roster *roster, uint32_t cell, uint32_t value)
{
	roster->cells.entries[cell].value = value;
}

static inline void
roster_remove(struct roster *roster, uint32_t cell)
{
	bit_clear(roster->taken, cell);
	roster->cells.count--;
}

/* Whether `cell` holds `key`. Unlike a look-up, it is safe in a table that has gone wrong. */
static inline bool
roster_holds(const struct roster *roster, uint32_t cell, uint32_t key)
{
	return cell <= roster->cells.mask && bit_test(roster->taken, cell) &&
	       roster->cells.entries[cell].tag == key + 1;
}

#endif
