/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/pinned_hash.h"

#include <errno.h>
#include <string.h>

#define LEAST_CAPACITY 32U /* whose cells fill one word of bits */

static size_t
word_count(const struct pinned_hash *table)
{
	return table->cells.mask / 64 + 1;
}

int
pinned_hash_init(struct pinned_hash *table, uint32_t capacity)
{
	*table = (struct pinned_hash){0};
	if (hash_init(&table->cells, MAX(capacity, LEAST_CAPACITY)) != 0) {
		return -ENOMEM;
	}
	table->taken = table_alloc(word_count(table), sizeof(uint64_t));
	return table->taken == NULL ? -ENOMEM : 0;
}

void
pinned_hash_fini(struct pinned_hash *table)
{
	hash_fini(&table->cells);
	table_free(table->taken);
}

void
pinned_hash_reset(struct pinned_hash *table, uint32_t capacity)
{
	hash_reset(&table->cells, MAX(capacity, LEAST_CAPACITY));
	memset(table->taken, 0, word_count(table) * sizeof(uint64_t));
}
