/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The buffer's memory. It is a count, and has nothing to do with slot numbers: a unit's worth for
 * each slot in use, and for each victim that is still being programmed.
 *
 * A newcomer that takes the count over capacity has its slot at once, but waits for any such
 * program to end. The host's newcomers are served in order of arrival, and prefetches after them.
 * One that is evicted while it waits never had memory, and goes to flash like a bypass.
 *
 * Under buffer.memory=evictor, a request pays for its victims by waiting for all of them, so they
 * do not count. The victims of a prefetch or a timer still do.
 */

#include "buffer/memory/memory.h"

static inline struct cachessd_list *
queue_of(struct buffer *buffer, const struct slot *slot)
{
	return slot->flags & SLOT_HOST_WAITS ? &buffer->memory.hosts : &buffer->memory.prefetches;
}

static void
enqueue(struct buffer *buffer, uint32_t index, uint32_t flag)
{
	buffer->slots[index].flags |= flag;
	cachessd_list_append(queue_of(buffer, &buffer->slots[index]), buffer->memory.links, index);
	buffer->memory.waiting++;
}

/* Returns the commands that waited. */
static struct waiter *
dequeue(struct buffer *buffer, uint32_t index)
{
	struct slot *slot = &buffer->slots[index];
	struct waiter *waiters = slot->waiters;

	cachessd_list_remove(queue_of(buffer, slot), buffer->memory.links, index);
	buffer->memory.waiting--;
	slot->flags &= ~SLOT_WAITS;
	slot->waiters = NULL;
	return waiters;
}

NOINLINE void
memory_claim(struct buffer *buffer, uint32_t slot, bool for_host)
{
	if (for_host && memory_left_for_hosts(buffer) < 0) {
		enqueue(buffer, slot, SLOT_HOST_WAITS);
	} else if (!for_host && buffer->used + buffer->memory.held > buffer->usable) {
		enqueue(buffer, slot, SLOT_PREFETCH_WAITS);
	}
}

NOINLINE void
memory_wait(struct buffer *buffer, uint32_t slot, struct command *command)
{
	if (buffer->slots[slot].flags & SLOT_PREFETCH_WAITS) {
		dequeue(buffer, slot);
		enqueue(buffer, slot, SLOT_HOST_WAITS);
	}
	command_wait(buffer, command, &buffer->slots[slot].waiters);
	buffer->slots[slot].waiters->for_memory = true;
}

/* Commands that waited for memory wait for their data to reach flash instead, if it still will. */
static void
redirect(struct buffer *buffer, struct waiter *waiters, struct destage *destage)
{
	struct waiter *last = waiters;

	if (waiters == NULL || destage == NULL) {
		waiters_release(buffer, waiters);
		return;
	}
	for (struct waiter *waiter = waiters; waiter != NULL; waiter = waiter->next) {
		report_waited(buffer, waiter->command, BUFFER_WAIT_MEMORY);
		waiter->for_memory = false;
		last = waiter;
	}
	last->next = destage->waiters;
	destage->waiters = waiters;
	destage_hurry(destage);
}

NOINLINE void
memory_vacate(struct buffer *buffer, uint32_t index)
{
	struct buffer_memory *memory = &buffer->memory;
	struct slot *slot = &buffer->slots[index];
	struct destage *destage = slot->destage;
	bool had_memory = !(slot->flags & SLOT_WAITS);

	if (!had_memory) {
		redirect(buffer, dequeue(buffer, index), find_destage(buffer, slot->unit));
	}
	if (destage == NULL) {
		return;
	}
	slot->destage = NULL;
	destage->slot = CACHESSD_NONE;
	if (memory->evictor != NULL) {
		destage_wait(destage, memory->evictor);
		destage->waiters->for_memory = true;
	} else if (had_memory) {
		destage->hold = DESTAGE_HOLDS;
		TAILQ_INSERT_TAIL(&memory->unhurried, destage, hold_link);
		memory->held++;
	}
}

void
memory_release(struct buffer *buffer, struct destage *destage)
{
	if (destage->hold == DESTAGE_HOLDS_HURRIED) {
		buffer->memory.hurried--;
	} else {
		TAILQ_REMOVE(&buffer->memory.unhurried, destage, hold_link);
	}
	buffer->memory.held--;
}

static inline bool
has_memory_to_give(const struct buffer *buffer)
{
	return buffer->used - buffer->memory.waiting + buffer->memory.held < buffer->usable;
}

/* One program is urgent for each newcomer that the host waits for. */
static inline bool
must_hurry(const struct buffer_memory *memory)
{
	return memory->hurried < memory->hosts.count && memory->hurried < memory->held;
}

static NOINLINE void
grant(struct buffer *buffer)
{
	struct buffer_memory *memory = &buffer->memory;

	while (memory->waiting > 0 && has_memory_to_give(buffer)) {
		uint32_t slot =
			memory->hosts.count > 0 ? memory->hosts.head : memory->prefetches.head;

		waiters_release(buffer, dequeue(buffer, slot));
		if (buffer->slots[slot].fetch != NULL) {
			fetch_unblock(buffer->slots[slot].fetch);
		}
	}
	while (must_hurry(memory)) {
		struct destage *destage = TAILQ_FIRST(&memory->unhurried);

		TAILQ_REMOVE(&memory->unhurried, destage, hold_link);
		destage->hold = DESTAGE_HOLDS_HURRIED;
		memory->hurried++;
		destage_hurry(destage);
	}
}

/* It runs after every event while any slot waits, and most events are GC's. */
inline void
memory_grant(struct buffer *buffer)
{
	if (has_memory_to_give(buffer) || must_hurry(&buffer->memory)) {
		grant(buffer);
	}
}
