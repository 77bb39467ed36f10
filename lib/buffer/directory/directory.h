/* SPDX-License-Identifier: BSD-3-Clause */

/* Slots changing hands. */

#ifndef BUFFER_DIRECTORY_H
#define BUFFER_DIRECTORY_H

#include "buffer/memory/memory.h"

/* slots.c */

/* Give `access` a slot, of which one must be free. No policy holds it yet. */
uint32_t slot_take_free(struct buffer *buffer, const struct cachessd_access *access);

void slot_insert(struct buffer *buffer, uint32_t slot, const struct cachessd_access *access);
void slot_hit(struct buffer *buffer, uint32_t slot, const struct cachessd_access *access);

/* The slot holds no prefetched data any more. The caller finds it a new holder, if need be. */
void slot_end_prefetch(struct buffer *buffer, uint32_t slot);

/* Give a prefetch its outcome, if it has none. */
void slot_judge(struct buffer *buffer, uint32_t slot, enum cachessd_outcome outcome);

/* Free a slot, and forget its data unless it is evicted dirty. */
void slot_drop(struct buffer *buffer, uint32_t slot, enum cachessd_reason reason, uint32_t channel);

/* Free a slot whose data is not wanted, or is lost. */
void slot_forget(struct buffer *buffer, uint32_t slot);

/* Drop all that the buffer has of `unit`. Returns false if that was nothing. */
bool unit_forget(struct buffer *buffer, uint32_t unit);

/* The same because the host no longer wants it, which an observer hears of. */
void unit_discard(struct buffer *buffer, uint32_t unit);

/* Start programming a dirty slot, which stays. */
struct destage *slot_clean(struct buffer *buffer, uint32_t slot, uint32_t die);

/* Fill buffer->sorted with the slots in use, in the order that their units came. */
void slots_sort(struct buffer *buffer);

/* room.c */

/* Whether the replacement policy lets this unit in. It may evict. */
bool slot_wanted(struct buffer *buffer, const struct cachessd_access *access);

/* Make room and take a slot, which no policy holds yet. CACHESSD_NONE only for a prefetch. */
uint32_t slot_take(struct buffer *buffer, const struct cachessd_access *access);

/* Evict until no more slots are in use than policy metadata leaves. */
void slots_shrink(struct buffer *buffer, const struct cachessd_access *access);

#endif
