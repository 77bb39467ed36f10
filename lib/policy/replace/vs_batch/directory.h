/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A map from numbers to values that also finds the nearest key at or below any number, in a time
 * that does not grow with the number of keys: a hash table beside a 64-way tree of bitmaps.
 */

#ifndef VS_BATCH_DIRECTORY_H
#define VS_BATCH_DIRECTORY_H

#include "base/hash.h"

#define VS_DIRECTORY_LEVELS 5 /* for keys below 64^5 */

struct vs_directory {
	struct hash values;
	uint64_t *bits[VS_DIRECTORY_LEVELS]; /* a bit a key, then a bit a non-zero word, ... */
};

/* Room for `capacity` keys below `limit`. Returns 0 or -ENOMEM; call `fini` either way. */
int vs_directory_init(struct vs_directory *directory, uint32_t limit, uint32_t capacity);
void vs_directory_fini(struct vs_directory *directory);

void vs_directory_put(struct vs_directory *directory, uint32_t key, uint32_t value);
void vs_directory_remove(struct vs_directory *directory, uint32_t key);

/* The value of the greatest key that is at most `key`. There must be one. */
uint32_t vs_directory_floor(const struct vs_directory *directory, uint32_t key);

#endif
