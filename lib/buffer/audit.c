/* SPDX-License-Identifier: BSD-3-Clause */

/* Checking the buffer's tables against each other. */

#include "buffer/tables/check.h"

static const char *
audit_slots(const struct buffer *buffer)
{
	uint32_t used = 0, dirty = 0, prefetched = 0, partition = 0, waiting = 0;

	for (uint32_t i = 0; i < buffer->slot_count; i++) {
		const struct slot *slot = &buffer->slots[i];

		if (slot->unit == CACHESSD_NONE) {
			continue;
		}
		if (!pinned_hash_holds(&buffer->slot_of, slot->cell, slot->unit) ||
		    find_slot(buffer, slot->unit) != i) {
			return "a slot cannot be found by its unit";
		}
		if ((slot->dirty & ~slot->valid) != 0 ||
		    (slot->valid == 0 && slot->fetch == NULL)) {
			return "a slot's sector masks disagree";
		}
		if (slot->destage != NULL && slot->destage->slot != i) {
			return "a slot and its destage disagree";
		}
		used++;
		waiting += !!(slot->flags & SLOT_WAITS);
		dirty += slot->dirty != 0;
		prefetched += !!(slot->flags & SLOT_PREFETCHED);
		partition += in_partition(buffer, i);
	}
	if (used != buffer->used || used != buffer->slot_of.cells.count ||
	    dirty != buffer->dirty.count || used + buffer->free.count != buffer->slot_count ||
	    used > buffer->usable || prefetched != buffer->prefetched ||
	    partition != buffer->partition.count) {
		return "the buffer has lost track of a slot";
	}
	/* Metadata that has grown may find its memory still held. */
	if (waiting != buffer->memory.waiting ||
	    used - waiting + buffer->memory.held > buffer->slot_count ||
	    (waiting > 0 && used - waiting + buffer->memory.held < buffer->usable)) {
		return "the buffer has miscounted its memory";
	}
	return NULL;
}

const char *
buffer_audit(const struct buffer *buffer)
{
	const struct destage *destage;
	uint32_t count = 0, held = 0;

	TAILQ_FOREACH (destage, &buffer->in_flight, link) {
		if (!destage->io.superseded && destage->newer == NULL &&
		    (!pinned_hash_holds(&buffer->destage_of, destage->cell, destage->io.unit) ||
		     find_destage(buffer, destage->io.unit) != destage)) {
			return "a destage cannot be found by its unit";
		}
		count++;
		held += destage->hold != DESTAGE_HOLDS_NOTHING;
	}
	if (count != buffer->destages.used || held != buffer->memory.held) {
		return "the buffer has lost track of a destage";
	}
	return buffer->check != NULL && !check_all_units(buffer) ? "a unit has lost a write"
								 : audit_slots(buffer);
}
