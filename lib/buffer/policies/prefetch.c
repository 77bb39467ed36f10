/* SPDX-License-Identifier: BSD-3-Clause */

/* Fetching a unit that a policy asks for, into a slot of its own. */

#include "buffer/policies/policies.h"

int
prefetch_start(struct buffer *buffer, uint32_t unit, uint32_t tag)
{
	const struct unit_bits *bits = bits_of(buffer, unit);
	const struct cachessd_access access = {
		.unit = unit,
		.cause = CACHESSD_CAUSE_PREFETCH,
		.label = {CACHESSD_NEVER, CACHESSD_NEVER},
	};
	struct fetch *fetch;
	uint32_t slot;

	if ((bits->resident | bits->destaging) & unit_bit(unit)) {
		return -EEXIST;
	}
	if (known_unmapped(buffer, unit)) {
		return -ENOENT;
	}
	/* Half of the fetches are kept for the host. */
	if (buffer->slot_count == 0 || buffer->fetches.used >= BUFFER_MAX_IN_FLIGHT / 2 ||
	    (!has_partition(buffer) && !slot_wanted(buffer, &access))) {
		return -ENOSPC;
	}
	slot = slot_take(buffer, &access);
	if (slot == CACHESSD_NONE) {
		return -ENOSPC;
	}

	buffer->slots[slot].flags |= SLOT_PREFETCHED | SLOT_UNJUDGED;
	buffer->slots[slot].tag = tag;
	buffer->prefetched++;
	buffer->prefetches_issued++;
	buffer->stats.prefetches++;
	fetch = fetch_create(buffer, slot, NULL);
	if (!(buffer->slots[slot].flags & SLOT_WAITS)) {
		fetch_unblock(fetch);
	}
	slot_insert(buffer, slot, &access);
	return 0;
}
