/* SPDX-License-Identifier: BSD-3-Clause */

/* Data on its way from flash, for a host read or a prefetch. */

#include "buffer/buffer_internal.h"
#include "buffer/check.h"

static void
on_fetched(struct ftl_read *read)
{
	struct fetch *fetch = CONTAINER_OF(read, struct fetch, read);
	struct buffer *buffer = fetch->buffer;

	/* A slot's sectors only ever become valid, so those that it lacks cannot have changed. */
	if (fetch->slot != CACHESSD_NONE) {
		buffer->slots[fetch->slot].valid = buffer->full_mask;
		buffer->slots[fetch->slot].fetch = NULL;
	}
	if (fetch->command != NULL) {
		command_release(buffer, fetch->command);
	}
	waiters_release(buffer, fetch->waiters);
	pool_put(&buffer->fetches, fetch);
}

static inline struct fetch *
fetch_create(struct buffer *buffer, uint32_t slot, struct command *command)
{
	struct fetch *fetch = pool_get(&buffer->fetches);

	fetch->read.done = on_fetched;
	fetch->buffer = buffer;
	fetch->command = command;
	fetch->waiters = NULL;
	fetch->slot = slot;
	fetch->issued = false;
	if (slot != CACHESSD_NONE) {
		buffer->slots[slot].fetch = fetch;
	}
	return fetch;
}

static inline void
issue(struct fetch *fetch, uint32_t unit, enum nand_priority priority)
{
	struct buffer *buffer = fetch->buffer;

	if (unlikely(buffer->check != NULL) && fetch->slot != CACHESSD_NONE) {
		check_copy(buffer, check_slot_tags(buffer, fetch->slot),
			   check_flash_tags(buffer, unit), ~buffer->slots[fetch->slot].valid);
	}
	fetch->issued = true;
	ftl_read(buffer->ftl, &fetch->read, unit, priority);
}

void
fetch_for_host(struct buffer *buffer, uint32_t unit, uint32_t slot, struct command *command)
{
	command->pending++;
	issue(fetch_create(buffer, slot, command), unit, NAND_HOST_READ);
}

void
fetch_unblock(struct fetch *fetch)
{
	if (!fetch->issued) {
		issue(fetch, fetch->buffer->slots[fetch->slot].unit, NAND_BACKGROUND);
	}
}

void
fetch_wait(struct fetch *fetch, struct command *command)
{
	command_wait(fetch->buffer, command, &fetch->waiters);
	fetch_unblock(fetch);
	ftl_promote_read(&fetch->read, NAND_HOST_READ);
}

void
fetch_detach(struct fetch *fetch)
{
	fetch->buffer->slots[fetch->slot].fetch = NULL;
	fetch->slot = CACHESSD_NONE;
	if (!fetch->issued) {
		pool_put(&fetch->buffer->fetches, fetch);
	}
}

int
fetch_early(struct buffer *buffer, uint32_t unit, uint32_t tag)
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
	if (!ftl_on_flash(buffer->ftl, unit)) {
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
		issue(fetch, unit, NAND_BACKGROUND);
	}
	slot_insert(buffer, slot, &access);
	return 0;
}
