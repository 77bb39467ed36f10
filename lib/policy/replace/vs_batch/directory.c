/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/vs_batch/directory.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>

int
vs_directory_init(struct vs_directory *directory, uint32_t limit, uint32_t capacity)
{
	uint64_t words = limit;

	*directory = (struct vs_directory){0};
	for (int level = 0; level < VS_DIRECTORY_LEVELS; level++) {
		words = DIV_ROUND_UP(words, 64);
		directory->bits[level] = table_alloc(words, sizeof(uint64_t));
		if (directory->bits[level] == NULL) {
			return -ENOMEM;
		}
	}
	return hash_init(&directory->values, capacity);
}

void
vs_directory_fini(struct vs_directory *directory)
{
	for (int level = 0; level < VS_DIRECTORY_LEVELS; level++) {
		table_free(directory->bits[level]);
	}
	hash_fini(&directory->values);
}

void
vs_directory_put(struct vs_directory *directory, uint32_t key, uint32_t value)
{
	hash_put(&directory->values, key, value);
	for (int level = 0; level < VS_DIRECTORY_LEVELS; level++, key /= 64) {
		bit_set(directory->bits[level], key);
	}
}

void
vs_directory_remove(struct vs_directory *directory, uint32_t key)
{
	hash_remove(&directory->values, key);
	for (int level = 0; level < VS_DIRECTORY_LEVELS; level++, key /= 64) {
		bit_clear(directory->bits[level], key);
		if (directory->bits[level][key / 64] != 0) {
			break;
		}
	}
}

static inline uint32_t
highest_bit(uint64_t word)
{
	return 63 - __builtin_clzll(word);
}

uint32_t
vs_directory_floor(const struct vs_directory *directory, uint32_t key)
{
	uint64_t below = directory->bits[0][key / 64] & UINT64_MAX >> (63 - key % 64);
	uint32_t at = key;
	int level = 0;

	while (below == 0) {
		at /= 64;
		below = directory->bits[++level][at / 64] & ((1ULL << at % 64) - 1);
	}
	at = at / 64 * 64 + highest_bit(below);
	while (level > 0) {
		at = at * 64 + highest_bit(directory->bits[--level][at]);
	}
	return hash_get(&directory->values, at);
}
