/* SPDX-License-Identifier: BSD-3-Clause */

/* Numbers pairs of 64-bit keys in order of first appearance. It grows; all zeros is empty. */

#ifndef TRACE_COMMON_INDEX_H
#define TRACE_COMMON_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct index {
	struct index_entry *entries;
	size_t size;
	size_t count;
};

/* The pair's number, or -1 if it has none. */
int64_t index_find(const struct index *index, uint64_t a, uint64_t b);

/* The pair's number, which is the next one if it had none; -1 if out of memory. */
int64_t index_add(struct index *index, uint64_t a, uint64_t b);

void index_fini(struct index *index);

/* Make room in `*array` for an element at `count`. Returns 0 or -ENOMEM. */
int array_grow(void *array, size_t *room, size_t count, size_t element_size);

#endif
