/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BUFFER_BUFFER_INTERNAL_H
#define BUFFER_BUFFER_INTERNAL_H

#include "buffer/buffer.h"

/*
 * The most units in flight to flash, from flash, or awaited. Beyond that a request stalls part
 * way, which bounds memory whatever the host sends.
 */
#define BUFFER_MAX_IN_FLIGHT 65536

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
#define SLOT_ORPHAN 0x4	    /* the policies have changed since it was issued */
#define SLOT_HIT 0x8

struct slot {
	uint64_t valid; /* sector masks */
	uint64_t dirty;
	uint32_t unit; /* CACHESSD_NONE if free */
	uint32_t cell; /* in slot_of */
	uint32_t tag;
	uint32_t flags;
	uint32_t successor;   /* the slot taken next after it: a guess at the next victim */
	struct destage *gate; /* this unit's data has no room until that one ends */
	struct destage *last; /* the newest destage that holds this slot's memory */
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

struct destage {
	TAILQ_ENTRY(destage) link;
	struct buffer *buffer;
	uint64_t serial;
	uint64_t valid;
	uint32_t index; /* in its pool */
	uint32_t cell;	/* in destage_of, while it is its unit's newest */
	uint32_t unit;
	uint32_t slot; /* CACHESSD_NONE for a bypass */
	uint32_t channel;
	uint32_t die;
	uint8_t phase;
	bool urgent;
	bool superseded;
	struct destage *before, *after; /* of the same slot: they run one by one */
	struct destage *older, *newer;	/* of the same unit: they may overtake each other */
	struct waiter *waiters;
	union {
		struct ftl_read read;
		struct ftl_write write;
	};
};

struct fetch {
	struct ftl_read read;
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

static inline uint32_t
find_slot(const struct buffer *buffer, uint32_t unit)
{
	return bits_of(buffer, unit)->resident & unit_bit(unit) ? roster_get(&buffer->slot_of, unit)
								: CACHESSD_NONE;
}

static inline struct destage *
find_destage(const struct buffer *buffer, uint32_t unit)
{
	return bits_of(buffer, unit)->destaging & unit_bit(unit)
		       ? pool_at(&buffer->destages, roster_get(&buffer->destage_of, unit))
		       : NULL;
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

/* The slot's memory is no longer held by `destage`. */
void slot_drained(struct buffer *buffer, uint32_t slot, const struct destage *destage);

/* destage.c */

/* A destage of the slot's data; destage_launch() sends it on its way. */
struct destage *destage_from_slot(struct buffer *buffer, uint32_t slot);

/* A destage with no slot, of what the buffer has of `unit`; the caller adds its sectors. */
struct destage *destage_bypass(struct buffer *buffer, uint32_t unit, uint32_t slot);

void destage_launch(struct destage *destage);
void destage_wait(struct destage *destage, struct command *command);

/* Keep the unit's destages from reaching the map. Returns false if it has none. */
bool destage_forget(struct buffer *buffer, uint32_t unit);

/* Hold `command` until all that is dirty now is on flash. */
void destage_flush(struct buffer *buffer, struct command *command);

/* Call it when the options or the usable slots have changed. */
void destage_set_watermarks(struct buffer *buffer);

/* Go on cleaning, down to the low watermark. */
void destage_eagerly(struct buffer *buffer);

/* fetch.c */

/* Read a unit that is on flash for `command`, and into `slot` unless that is CACHESSD_NONE. */
void fetch_for_host(struct buffer *buffer, uint32_t unit, uint32_t slot, struct command *command);
void fetch_wait(struct fetch *fetch, struct command *command);
int fetch_early(struct buffer *buffer, uint32_t unit, uint32_t tag);

/* The fetch's slot has room for it now. */
void fetch_unblock(struct fetch *fetch);

/* The fetch's slot is gone. */
void fetch_detach(struct fetch *fetch);

/* thrash.c */

void thrash_note_eviction(struct buffer *buffer, uint32_t unit, bool was_hit);

/* For any unit that leaves, after it has left. */
void thrash_note_departure(struct buffer *buffer, uint32_t unit);

/* Warm the CPU's caches for that. */
void thrash_expect_departure(const struct buffer *buffer, uint32_t unit);

void thrash_note_arrival(struct buffer *buffer, uint32_t unit);

#endif
