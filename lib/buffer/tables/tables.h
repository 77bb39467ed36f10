/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BUFFER_BUFFER_INTERNAL_H
#define BUFFER_BUFFER_INTERNAL_H

#include "buffer/buffer.h"

/*
 * The most units in flight to flash, from flash, or awaited. Beyond that a request stalls part
 * way, which bounds memory whatever the host sends.
 */
#define BUFFER_MAX_IN_FLIGHT 65536

/* The most victims that a policy is asked to name, so that asking never holds up a live drive. */
#define BUFFER_MAX_VICTIMS 4096U

/* The units that a trim can step over at once, if none of them is there. */
#define REGION_UNITS 512

/* What a policy's hook may do. */
#define MAY_EVICT 0x1
#define MAY_PREFETCH 0x2

/* Run `statement`, which calls a hook that may do `what`. */
#define WITH_HOOK(buffer, what, statement)                                                         \
	do {                                                                                       \
		unsigned before = (buffer)->allowed;                                               \
		(buffer)->allowed = (what);                                                        \
		statement;                                                                         \
		(buffer)->allowed = before;                                                        \
	} while (0)

#define SLOT_PREFETCHED 0x1 /* filled by a prefetch, and not written since */
#define SLOT_UNJUDGED 0x2   /* that prefetch has no outcome yet */
#define SLOT_HIT 0x4
#define SLOT_PLANNED 0x8     /* eager destaging means to clean it */
#define SLOT_HOST_WAITS 0x10 /* it has no memory yet */
#define SLOT_PREFETCH_WAITS 0x20
#define SLOT_WAITS (SLOT_HOST_WAITS | SLOT_PREFETCH_WAITS)
#define SLOT_ORPHAN(kind) (0x40U << (kind)) /* prefetched before that kind's policy came */

struct slot {
	uint64_t valid; /* sector masks */
	uint64_t dirty;
	uint32_t unit; /* CACHESSD_NONE if free */
	uint32_t cell; /* in slot_of */
	union {
		uint32_t tag;	 /* while it is SLOT_PREFETCHED */
		uint16_t handle; /* of its last write */
	};
	uint32_t flags;
	uint32_t successor;	 /* the slot taken next after it: a guess at the next victim */
	uint32_t arrival;	 /* buffer->arrivals, modulo 2^32 */
	struct waiter *waiters;	 /* for its memory */
	struct destage *destage; /* the newest of its data, while that is in flight */
	struct fetch *fetch;
};

_Static_assert(sizeof(struct slot) <= CACHE_LINE, "a slot should take one cache line");

struct waiter {
	struct waiter *next;
	struct command *command;
};

enum destage_phase {
	DESTAGE_WAITING,
	DESTAGE_READING,
	DESTAGE_PROGRAMMING
};

enum destage_hold {
	DESTAGE_HOLDS_NOTHING,
	DESTAGE_HOLDS, /* its victim's memory */
	DESTAGE_HOLDS_HURRIED
};

struct destage {
	TAILQ_ENTRY(destage) link;
	TAILQ_ENTRY(destage) hold_link; /* in memory.unhurried */
	struct buffer *buffer;
	uint64_t serial;
	uint64_t valid;
	uint32_t index; /* in its pool */
	uint32_t cell;	/* in destage_of, while it is its unit's newest */
	uint32_t unit;
	uint32_t slot; /* that points back at it, or CACHESSD_NONE */
	uint8_t phase;
	uint8_t hold;
	bool bypass;
	bool urgent;
	struct destage *older, *newer; /* of the same unit: they may overtake each other */
	struct waiter *waiters;
	struct ftl_io io; /* the read of what it lacks, if any, and then the write */
};

struct fetch {
	struct ftl_io io;
	struct buffer *buffer;
	struct command *command; /* the read that asked for it; NULL for a prefetch */
	struct waiter *waiters;	 /* later reads */
	uint32_t slot;		 /* to fill, or CACHESSD_NONE */
	bool issued;
};

/* One word of padding at each end lets a window of neighbours cross the drive's edges. */
static inline struct unit_bits *
bits_of(const struct buffer *buffer, uint32_t unit)
{
	return &buffer->bits[unit / 64 + 1];
}

static inline uint64_t
unit_bit(uint32_t unit)
{
	return 1ULL << unit % 64;
}

static inline void
mark_occupied(struct buffer *buffer, uint32_t unit)
{
	bit_set(buffer->trims.occupied, unit / REGION_UNITS);
}

static inline uint32_t
find_slot(const struct buffer *buffer, uint32_t unit)
{
	return bits_of(buffer, unit)->resident & unit_bit(unit)
		       ? pinned_hash_get(&buffer->slot_of, unit)
		       : CACHESSD_NONE;
}

static inline struct destage *
find_destage(const struct buffer *buffer, uint32_t unit)
{
	return bits_of(buffer, unit)->destaging & unit_bit(unit)
		       ? pool_at(&buffer->destages, pinned_hash_get(&buffer->destage_of, unit))
		       : NULL;
}

/* Whether the FTL knows at once that `unit` reads as zeros. */
static inline bool
known_unmapped(const struct buffer *buffer, uint32_t unit)
{
	return buffer->ftl->ops->lookup(buffer->ftl, unit) == FTL_UNMAPPED;
}

static inline struct policy *
replacer(const struct buffer *buffer)
{
	return buffer->policies[CACHESSD_POLICY_REPLACE];
}

static inline bool
has_partition(const struct buffer *buffer)
{
	return buffer->policies[CACHESSD_POLICY_PARTITION]->ops.partition.quota != NULL;
}

/* Whether the slot is the prefetch partition's rather than the replacement policy's. */
static inline bool
in_partition(const struct buffer *buffer, uint32_t slot)
{
	return (buffer->slots[slot].flags & SLOT_PREFETCHED) && has_partition(buffer);
}

/* Slots that the replacement policy holds. */
static inline uint32_t
policy_slots(const struct buffer *buffer)
{
	return buffer->used - buffer->partition.count;
}

/* Memory that is left once every slot has its own, but for prefetches that wait. */
static inline int64_t
memory_left_for_hosts(const struct buffer *buffer)
{
	return (int64_t)buffer->usable + buffer->memory.prefetches.count - buffer->used -
	       buffer->memory.held;
}

static inline void
report_captured(const struct buffer *buffer, uint32_t unit, uint64_t serial)
{
	if (unlikely(buffer->observer.captured != NULL)) {
		buffer->observer.captured(buffer->observer.arg, unit, serial);
	}
}

static inline void
report_durable(const struct buffer *buffer, uint32_t unit, uint64_t serial)
{
	if (unlikely(buffer->observer.durable != NULL)) {
		buffer->observer.durable(buffer->observer.arg, unit, serial);
	}
}

/* buffer.c */

/* Record the device's first failure. */
void buffer_fail(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* access.c */

void command_wait(struct buffer *buffer, struct command *command, struct waiter **waiters);
void command_release(struct buffer *buffer, struct command *command);
void waiters_release(struct buffer *buffer, struct waiter *waiters);
void waiters_note_status(const struct waiter *waiters, enum cachessd_status status);

/* Drop all that the buffer has of `unit`. Returns false if that was nothing. */
bool unit_forget(struct buffer *buffer, uint32_t unit);

/* The same because the host no longer wants it, which an observer hears of. */
void unit_discard(struct buffer *buffer, uint32_t unit);

/* slots.c */

/* Whether the replacement policy lets this unit in. It may evict. */
bool slot_wanted(struct buffer *buffer, const struct cachessd_access *access);

/* Make room and take a slot, which no policy holds yet. CACHESSD_NONE only for a prefetch. */
uint32_t slot_take(struct buffer *buffer, const struct cachessd_access *access);

void slot_insert(struct buffer *buffer, uint32_t slot, const struct cachessd_access *access);
void slot_hit(struct buffer *buffer, uint32_t slot, const struct cachessd_access *access);

/* The slot holds no prefetched data any more. The caller finds it a new holder, if need be. */
void slot_end_prefetch(struct buffer *buffer, uint32_t slot);

/* Give a prefetch its outcome, if it has none. */
void slot_judge(struct buffer *buffer, uint32_t slot, enum cachessd_outcome outcome);

/* Free a slot, and forget its data unless it is evicted dirty. */
void slot_drop(struct buffer *buffer, uint32_t slot, enum cachessd_reason reason, uint32_t channel);

/* Start programming a dirty slot, which stays. */
struct destage *slot_clean(struct buffer *buffer, uint32_t slot, uint32_t die);

/* Evict until no more slots are in use than policy metadata leaves. */
void slots_shrink(struct buffer *buffer, const struct cachessd_access *access);

/* Fill buffer->sorted with the slots in use, in the order that their units came. */
void slots_sort(struct buffer *buffer);

/* memory.c */

/* A newcomer has `slot`, while victims hold memory. It is marked SLOT_WAITS if none is left. */
void memory_claim(struct buffer *buffer, uint32_t slot, bool for_host);

/* Hold `command` until a slot that is SLOT_WAITS has its memory. */
void memory_wait(struct buffer *buffer, uint32_t slot, struct command *command);

/* A unit leaves a slot that waits, or that has a destage. */
void memory_vacate(struct buffer *buffer, uint32_t slot);

/* A destage that holds memory has ended. */
void memory_release(struct buffer *buffer, struct destage *destage);

/* Give what memory there is to the slots that wait. */
void memory_grant(struct buffer *buffer);

/* eager.c */

/* Call it when the usable slots or the prefetch partition have changed. */
void eager_set_watermarks(struct buffer *buffer);

/* The same, and forget what is known of the replacement policy. */
void eager_restart(struct buffer *buffer);

/* Start as many programs as are wanted and allowed. */
void eager_work(struct buffer *buffer);

void eager_note_dirty_victim(struct buffer *buffer);

/* Whether the next newcomer would wait, and further victims could spare it that. */
bool eager_wants_victim(const struct buffer *buffer);

/* trim.c */

/* Drop the command's whole units, and then release it. */
void trim_begin(struct buffer *buffer, struct command *command);

/* Whether a trim that came earlier has yet to reach any of the request's units. */
bool trim_precedes(struct buffer *buffer, const struct cachessd_request *request);

void trim_cancel_all(struct buffer *buffer, struct command_queue *cancelled);

/* nvm.c */

/* Book the banks for these units, and return how long from now the last is done. */
uint64_t nvm_book(struct buffer *buffer, uint32_t first_unit, uint32_t units, uint64_t unit_ns);

/* destage.c */

/* A destage of the slot's data; destage_launch() sends it on its way. */
struct destage *destage_from_slot(struct buffer *buffer, uint32_t slot);

/* A destage with no slot, of what the buffer has of `unit`; the caller adds its sectors. */
struct destage *destage_bypass(struct buffer *buffer, uint32_t unit, uint32_t slot);

void destage_launch(struct destage *destage);

/* Make it urgent, as a host waits for it. destage_wait() does so too. */
void destage_hurry(struct destage *destage);
void destage_wait(struct destage *destage, struct command *command);

/* Keep the unit's destages from reaching the map. Returns false if it has none. */
bool destage_forget(struct buffer *buffer, uint32_t unit);

/* Hold `command` until all that is dirty now is on flash. */
void destage_flush(struct buffer *buffer, struct command *command);

/* fetch.c */

/* Read a unit, if it is on flash, for `command`; and into `slot` unless that is CACHESSD_NONE. */
void fetch_for_host(struct buffer *buffer, uint32_t unit, uint32_t slot, struct command *command);
void fetch_wait(struct fetch *fetch, struct command *command);
int fetch_early(struct buffer *buffer, uint32_t unit, uint32_t tag);

/* The fetch's slot has memory now. Returns false if the fetch found nothing, and has ended. */
bool fetch_unblock(struct fetch *fetch);

/* The fetch's slot is gone. */
void fetch_detach(struct fetch *fetch);

/* thrash.c */

void thrash_note_eviction(struct buffer *buffer, uint32_t unit, bool was_hit);

/* For any unit that leaves, after it has left. */
void thrash_note_departure(struct buffer *buffer, uint32_t unit);

/* Warm the CPU's caches for that. */
void thrash_warm_departure(const struct buffer *buffer, uint32_t unit);

void thrash_note_arrival(struct buffer *buffer, uint32_t unit);

#endif
