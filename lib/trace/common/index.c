/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/common/index.h"

#include "base/random.h"
#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct index_entry {
	uint64_t a;
	uint64_t b;
	int64_t tag; /* the number plus one; 0 if empty */
};

static struct index_entry *
probe(const struct index *index, uint64_t a, uint64_t b)
{
	uint64_t seed = a * 0xd6e8feb86659fd93ULL + b;
	size_t i = random_next(&seed) & (index->size - 1);

	while (index->entries[i].tag != 0 &&
	       (index->entries[i].a != a || index->entries[i].b != b)) {
		i = (i + 1) & (index->size - 1);
	}
	return &index->entries[i];
}

static bool
enlarge(struct index *index)
{
	struct index larger = {.size = MAX(index->size * 2, 16U), .count = index->count};

	larger.entries = table_alloc(larger.size, sizeof(struct index_entry));
	if (larger.entries == NULL) {
		return false;
	}
	for (size_t i = 0; i < index->size; i++) {
		if (index->entries[i].tag != 0) {
			*probe(&larger, index->entries[i].a, index->entries[i].b) =
				index->entries[i];
		}
	}
	table_free(index->entries);
	*index = larger;
	return true;
}

int64_t
index_find(const struct index *index, uint64_t a, uint64_t b)
{
	return index->size == 0 ? -1 : probe(index, a, b)->tag - 1;
}

int64_t
index_add(struct index *index, uint64_t a, uint64_t b)
{
	struct index_entry *entry;

	if (index->count >= index->size / 4 * 3 && !enlarge(index)) {
		return -1;
	}
	entry = probe(index, a, b);
	if (entry->tag == 0) {
		*entry = (struct index_entry){a, b, (int64_t)++index->count};
	}
	return entry->tag - 1;
}

void
index_fini(struct index *index)
{
	table_free(index->entries);
	*index = (struct index){0};
}

int
array_grow(void *array, size_t *room, size_t count, size_t element_size)
{
	size_t more = MAX(count * 2, 64U);
	void *elements;

	if (count < *room) {
		return 0;
	}
	memcpy(&elements, array, sizeof(elements));
	elements = reallocarray(elements, more, element_size);
	if (elements == NULL) {
		return -ENOMEM;
	}
	memcpy(array, &elements, sizeof(elements));
	*room = more;
	return 0;
}
