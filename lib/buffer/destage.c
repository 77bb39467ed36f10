/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Data on its way to flash.
 *
 * Several destages of one unit may be in flight, on different dies. Each starts with all the
 * sectors of the one before, so whichever ends makes the older ones worthless, and a sector
 * that none of them has is current on flash.
 */

#include "buffer/buffer_internal.h"
#include "buffer/check.h"

#define FIRST_INDEX_ROOM 256U

/* The index is kept sparse, but no larger than that, so that it stays in the CPU's caches. */
static NOINLINE void
grow_index(struct buffer *buffer)
{
	struct destage *destage;

	buffer->destage_room = MAX(2 * buffer->destage_room, FIRST_INDEX_ROOM);
	pinned_hash_reset(&buffer->destage_of,
			  MIN(2 * (uint64_t)buffer->destage_room, buffer->destages.capacity));
	TAILQ_FOREACH (destage, &buffer->in_flight, link) {
		if (!destage->superseded && destage->newer == NULL) {
			destage->cell =
				pinned_hash_add(&buffer->destage_of, destage->unit, destage->index);
		}
	}
}

static struct destage *
destage_create(struct buffer *buffer, uint32_t unit, uint64_t valid, const uint32_t *tags)
{
	uint32_t fresh = buffer->destages.freed == NULL ? buffer->destages.used : CACHESSD_NONE;
	struct destage *destage = pool_get(&buffer->destages), *older = find_destage(buffer, unit);

	if (fresh != CACHESSD_NONE) {
		destage->index = fresh;
		destage->buffer = buffer;
	}
	destage->serial = buffer->destage_serial++;
	destage->valid = valid;
	destage->unit = unit;
	destage->slot = destage->channel = destage->die = CACHESSD_NONE;
	destage->phase = DESTAGE_WAITING;
	destage->hold = DESTAGE_HOLDS_NOTHING;
	destage->bypass = destage->urgent = destage->superseded = false;
	destage->newer = NULL;
	destage->older = older;
	destage->waiters = NULL;
	if (unlikely(buffer->check != NULL)) {
		check_copy(buffer, check_destage_tags(destage), tags, valid);
	}

	if (unlikely(buffer->destage_of.cells.count == buffer->destage_room)) {
		grow_index(buffer);
	}
	if (older != NULL) {
		older->newer = destage;
		destage->cell = older->cell;
		pinned_hash_set(&buffer->destage_of, destage->cell, destage->index);
	} else {
		destage->cell = pinned_hash_add(&buffer->destage_of, unit, destage->index);
	}
	bits_of(buffer, unit)->destaging |= unit_bit(unit);
	TAILQ_INSERT_TAIL(&buffer->in_flight, destage, link);
	report_captured(buffer, unit, destage->serial);
	return destage;
}

static struct destage *
copy_slot(struct buffer *buffer, uint32_t slot)
{
	return destage_create(buffer, buffer->slots[slot].unit, buffer->slots[slot].valid,
			      buffer->check == NULL ? NULL : check_slot_tags(buffer, slot));
}

struct destage *
destage_from_slot(struct buffer *buffer, uint32_t slot)
{
	struct destage *destage = copy_slot(buffer, slot);

	if (buffer->slots[slot].destage != NULL) {
		buffer->slots[slot].destage->slot = CACHESSD_NONE;
	}
	buffer->slots[slot].destage = destage;
	destage->slot = slot;
	return destage;
}

struct destage *
destage_bypass(struct buffer *buffer, uint32_t unit, uint32_t slot)
{
	const struct destage *older = find_destage(buffer, unit);
	struct destage *destage;

	if (slot != CACHESSD_NONE) {
		destage = copy_slot(buffer, slot);
	} else if (older == NULL) {
		destage = destage_create(buffer, unit, 0, NULL);
	} else {
		destage = destage_create(buffer, unit, older->valid,
					 buffer->check == NULL ? NULL : check_destage_tags(older));
	}
	destage->bypass = true;
	mark_occupied(buffer, unit);
	return destage;
}

/* Make `destage` and all older ones of its unit worthless. */
static void
supersede(struct buffer *buffer, struct destage *destage)
{
	if (destage->newer != NULL) {
		destage->newer->older = NULL;
	} else {
		pinned_hash_remove(&buffer->destage_of, destage->cell);
		bits_of(buffer, destage->unit)->destaging &= ~unit_bit(destage->unit);
	}
	for (; destage != NULL; destage = destage->older) {
		destage->superseded = true;
	}
}

bool
destage_forget(struct buffer *buffer, uint32_t unit)
{
	struct destage *destage = find_destage(buffer, unit);

	if (destage != NULL) {
		supersede(buffer, destage);
	}
	return destage != NULL;
}

bool
buffer_drained(const struct buffer *buffer, uint64_t barrier)
{
	const struct destage *oldest = TAILQ_FIRST(&buffer->in_flight);

	return oldest == NULL || oldest->serial >= barrier;
}

static void
finish_flushes(struct buffer *buffer)
{
	while (!STAILQ_EMPTY(&buffer->flushes) &&
	       buffer_drained(buffer, STAILQ_FIRST(&buffer->flushes)->barrier)) {
		command_release(buffer, command_pop(&buffer->flushes));
	}
}

static void
on_programmed(struct ftl_write *write)
{
	struct destage *destage = CONTAINER_OF(write, struct destage, write);
	struct buffer *buffer = destage->buffer;

	if (!destage->superseded) {
		if (unlikely(buffer->check != NULL)) {
			check_copy(buffer, ftl_tags(buffer->ftl, write->address),
				   check_destage_tags(destage), buffer->full_mask);
		}
		ftl_map(buffer->ftl, destage->unit, write->address);
		supersede(buffer, destage);
		report_durable(buffer, destage->unit, destage->serial);
	}
	++*(destage->bypass ? &buffer->stats.bypassed : &buffer->stats.destaged);
	if (destage->slot != CACHESSD_NONE) {
		buffer->slots[destage->slot].destage = NULL;
	} else if (destage->hold != DESTAGE_HOLDS_NOTHING) {
		memory_release(buffer, destage);
	}
	TAILQ_REMOVE(&buffer->in_flight, destage, link);
	waiters_release(buffer, destage->waiters);
	pool_put(&buffer->destages, destage);
	finish_flushes(buffer);
}

static inline enum nand_priority
priority_of(const struct destage *destage)
{
	return destage->urgent ? NAND_HOST_WRITE : NAND_BACKGROUND;
}

static void
program(struct destage *destage)
{
	destage->phase = DESTAGE_PROGRAMMING;
	destage->write.unit = destage->unit;
	destage->write.channel = destage->channel;
	destage->write.die = destage->die;
	destage->write.done = on_programmed;
	ftl_write(destage->buffer->ftl, &destage->write, priority_of(destage));
}

static void
on_merged(struct ftl_read *read)
{
	program(CONTAINER_OF(read, struct destage, read));
}

void
destage_launch(struct destage *destage)
{
	struct buffer *buffer = destage->buffer;

	if (unlikely(buffer->check != NULL)) {
		check_copy(buffer, check_destage_tags(destage),
			   check_flash_tags(buffer, destage->unit), ~destage->valid);
	}
	if (destage->valid == buffer->full_mask || !ftl_on_flash(buffer->ftl, destage->unit)) {
		program(destage);
		return;
	}
	destage->phase = DESTAGE_READING;
	destage->read.done = on_merged;
	ftl_read(buffer->ftl, &destage->read, destage->unit, priority_of(destage));
}

void
destage_hurry(struct destage *destage)
{
	if (destage->urgent) {
		return;
	}
	destage->urgent = true;
	if (destage->phase == DESTAGE_READING) {
		ftl_promote_read(&destage->read, NAND_HOST_WRITE);
	} else if (destage->phase == DESTAGE_PROGRAMMING) {
		ftl_promote_write(&destage->write);
	}
}

NOINLINE void
destage_wait(struct destage *destage, struct command *command)
{
	command_wait(destage->buffer, command, &destage->waiters);
	destage_hurry(destage);
}

uint64_t
buffer_drain(struct buffer *buffer)
{
	struct destage *destage;

	while (buffer->dirty.count > 0) {
		slot_clean(buffer, buffer->dirty.head, CACHESSD_NONE);
	}
	TAILQ_FOREACH (destage, &buffer->in_flight, link) {
		destage_hurry(destage);
	}
	return buffer->destage_serial;
}

void
destage_flush(struct buffer *buffer, struct command *command)
{
	command->barrier = buffer_drain(buffer);
	if (!buffer_drained(buffer, command->barrier)) {
		command->pending++;
		STAILQ_INSERT_TAIL(&buffer->flushes, command, link);
	}
}
