/* SPDX-License-Identifier: BSD-3-Clause */

/* The buffer's tables: making them and checking them. */

#include "buffer/buffer_internal.h"
#include "buffer/check.h"

#include <stdarg.h>
#include <stdio.h>

int
buffer_init(struct buffer *buffer, const struct buffer_config *config, struct ftl *ftl,
	    uint64_t seed, void (*done)(struct command *command, uint64_t delay_ns),
	    struct cachessd_error *failure)
{
	uint64_t unit_bytes = ftl->config->unit_bytes;
	uint32_t slots = (uint32_t)(config->size_bytes / unit_bytes);
	/* A write may start below the limit, and then every dirty slot may be destaged at once. */
	uint32_t destages = BUFFER_MAX_IN_FLIGHT + slots + 1;

	*buffer = (struct buffer){
		.config = config,
		.ftl = ftl,
		.events = ftl->nand->events,
		.done = done,
		.unit_shift = __builtin_ctzll(unit_bytes),
		.full_mask = UINT64_MAX >> (64 - unit_bytes / SECTOR_BYTES),
		.slot_count = slots,
		.usable = slots,
		.slots = table_alloc(slots, sizeof(struct slot)),
		.bits = table_alloc(ftl->config->units / 64 + 3, sizeof(struct unit_bits)),
		.links = table_alloc(slots, sizeof(struct cachessd_link)),
		.seed = seed,
		.failure = failure,
	};
	cachessd_list_init(&buffer->free);
	cachessd_list_init(&buffer->draining);
	cachessd_list_init(&buffer->partition);
	cachessd_list_init(&buffer->dirty);
	TAILQ_INIT(&buffer->in_flight);
	STAILQ_INIT(&buffer->stalled_reads);
	STAILQ_INIT(&buffer->stalled_writes);
	STAILQ_INIT(&buffer->flushes);

	if (buffer->slots == NULL || buffer->bits == NULL || buffer->links == NULL ||
	    roster_init(&buffer->slot_of, slots) != 0 ||
	    roster_init(&buffer->destage_of, destages) != 0 ||
	    pool_init(&buffer->destages, destages, sizeof(struct destage)) != 0 ||
	    pool_init(&buffer->fetches, BUFFER_MAX_IN_FLIGHT, sizeof(struct fetch)) != 0 ||
	    pool_init(&buffer->waiters, BUFFER_MAX_IN_FLIGHT, sizeof(struct waiter)) != 0) {
		return -ENOMEM;
	}
	for (uint32_t slot = 0; slot < slots; slot++) {
		buffer->slots[slot].unit = CACHESSD_NONE;
		cachessd_list_append(&buffer->free, buffer->links, slot);
	}
	return ftl->tags == NULL ? 0 : check_create(buffer);
}

void
buffer_fini(struct buffer *buffer)
{
	for (int kind = 0; kind < CACHESSD_POLICY_KINDS; kind++) {
		/* The event queue may point at abandoned requests, so no timer is withdrawn. */
		if (buffer->policies[kind] != NULL) {
			buffer->policies[kind]->active = false;
		}
		buffer_free_policy(buffer->policies[kind]);
	}
	check_destroy(buffer->check);
	pool_fini(&buffer->waiters);
	pool_fini(&buffer->fetches);
	pool_fini(&buffer->destages);
	roster_fini(&buffer->destage_of);
	roster_fini(&buffer->slot_of);
	table_free(buffer->links);
	table_free(buffer->bits);
	table_free(buffer->slots);
}

void
buffer_fail(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	if (buffer->failure->message[0] == '\0') {
		va_start(args, format);
		vsnprintf(buffer->failure->message, sizeof(buffer->failure->message), format, args);
		va_end(args);
	}
}

void
buffer_expect(const struct buffer *buffer, uint32_t unit)
{
	cache_warm(bits_of(buffer, unit));
	ftl_expect_address(buffer->ftl, unit);
	hash_expect(&buffer->slot_of.cells, unit);
}

static const char *
audit_slots(const struct buffer *buffer)
{
	uint32_t used = 0, dirty = 0, prefetched = 0, partition = 0;

	for (uint32_t i = 0; i < buffer->slot_count; i++) {
		const struct slot *slot = &buffer->slots[i];

		if (slot->unit == CACHESSD_NONE) {
			continue;
		}
		if (!roster_holds(&buffer->slot_of, slot->cell, slot->unit) ||
		    find_slot(buffer, slot->unit) != i) {
			return "a slot cannot be found by its unit";
		}
		if ((slot->dirty & ~slot->valid) != 0 ||
		    (slot->valid == 0 && slot->fetch == NULL)) {
			return "a slot's sector masks disagree";
		}
		used++;
		dirty += slot->dirty != 0;
		prefetched += !!(slot->flags & SLOT_PREFETCHED);
		partition += in_partition(buffer, i);
	}
	if (used != buffer->used || used != buffer->slot_of.cells.count ||
	    dirty != buffer->dirty.count ||
	    used + buffer->free.count + buffer->draining.count != buffer->slot_count ||
	    prefetched != buffer->prefetched || partition != buffer->partition.count) {
		return "the buffer has lost track of a slot";
	}
	return NULL;
}

const char *
buffer_audit(const struct buffer *buffer)
{
	const struct destage *destage;
	uint32_t count = 0;

	TAILQ_FOREACH (destage, &buffer->in_flight, link) {
		if (!destage->superseded && destage->newer == NULL &&
		    (!roster_holds(&buffer->destage_of, destage->cell, destage->unit) ||
		     find_destage(buffer, destage->unit) != destage)) {
			return "a destage cannot be found by its unit";
		}
		count++;
	}
	if (count != buffer->destages.used) {
		return "the buffer has lost track of a destage";
	}
	return buffer->check != NULL && !check_all_units(buffer) ? "a unit has lost a write"
								 : audit_slots(buffer);
}
