/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/pinned_hash.h"

#include <errno.h>
#include <string.h>

#define LEAST_CAPACITY 32U /* whose cells fill one word of bits */

static size_t
word_count(const struct roster *roster)
{
	return roster->cells.mask / 64 + 1;
}

int
roster_init(struct roster *roster, uint32_t capacity)
{
	*roster = (struct roster){0};
	if (hash_init(&roster->cells, MAX(capacity, LEAST_CAPACITY)) != 0) {
		return -ENOMEM;
	}
	roster->taken = table_alloc(word_count(roster), sizeof(uint64_t));
	return roster->taken == NULL ? -ENOMEM : 0;
}

void
roster_fini(struct roster *roster)
{
	hash_fini(&roster->cells);
	table_free(roster->taken);
}

void
roster_reset(struct roster *roster, uint32_t capacity)
{
	hash_reset(&roster->cells, MAX(capacity, LEAST_CAPACITY));
	memset(roster->taken, 0, word_count(roster) * sizeof(uint64_t));
}
