/* SPDX-License-Identifier: BSD-3-Clause */

/* LRU buffers of many sizes at once. Units are numbered densely from 0. */

#ifndef TRACE_PASSES_LRU_STACK_H
#define TRACE_PASSES_LRU_STACK_H

#include "cachessd/trace.h"

struct lru_buffer {
	uint64_t free_slots;
	size_t hand;	  /* no entry of the log before this one is in the buffer */
	uint64_t hits[2]; /* reads and writes for which it was the smallest to hit */
};

/* Zero it, and fill in the first three. A buffer's rank is its place, from the smallest. */
struct lru_stack {
	bool reads_enter;
	unsigned count;
	struct lru_buffer buffers[CACHESSD_MRC_MAX_SIZES];

	uint32_t *places; /* by unit: its entry plus one, or 0 if no buffer has it */
	size_t place_room;

	/* The log has an entry for each use, oldest first. */
	uint32_t *units;
	uint8_t *
		ranks; /* of the smallest buffer with the unit; `count` once the entry has lapsed */
	size_t length;
	size_t room;
};

/* Returns 0 or -ENOMEM. */
int lru_stack_use(struct lru_stack *stack, uint32_t unit, bool write);

/* Take the unit out of any buffer that has it. */
void lru_stack_drop(struct lru_stack *stack, uint32_t unit);

void lru_stack_fini(struct lru_stack *stack);

#endif
