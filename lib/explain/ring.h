/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Records of the recent past, numbered from 0 in the order that they ended. Each begins with a
 * uint64_t, the time of its end. A full ring forgets what is over, and grows only if nothing is.
 */

#ifndef EXPLAIN_RING_H
#define EXPLAIN_RING_H

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

#define RING_FIRST_ROOM 8U

/* All zeros is an empty ring. */
struct ring {
	char *records;
	uint64_t room; /* a power of two */
	uint64_t first;
	uint64_t end;
};

static inline void *
ring_at(const struct ring *ring, size_t size, uint64_t number)
{
	return ring->records + (number & (ring->room - 1)) * size;
}

static inline bool
ring_grow(struct ring *ring, size_t size)
{
	struct ring old = *ring;

	ring->room = MAX(2 * old.room, RING_FIRST_ROOM);
	ring->records = calloc(ring->room, size);
	if (ring->records == NULL) {
		*ring = old;
		return false;
	}
	for (uint64_t number = old.first; old.records != NULL && number < old.end; number++) {
		memcpy(ring_at(ring, size, number), ring_at(&old, size, number), size);
	}
	free(old.records);
	return true;
}

/* Room for one more, or NULL for lack of memory. What ended by `horizon_ns` is over. */
static inline void *
ring_add(struct ring *ring, size_t size, uint64_t horizon_ns)
{
	if (ring->end - ring->first == ring->room) {
		if (ring->room > 0 && *(uint64_t *)ring_at(ring, size, ring->first) <= horizon_ns) {
			ring->first++;
		} else if (!ring_grow(ring, size)) {
			return NULL;
		}
	}
	return ring_at(ring, size, ring->end++);
}

#endif
