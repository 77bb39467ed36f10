/* SPDX-License-Identifier: BSD-3-Clause */

/* Who has memory, and who waits for it. */

#ifndef BUFFER_MEMORY_H
#define BUFFER_MEMORY_H

#include "buffer/flash/flash.h"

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

/* watermarks.c */

/* Prefetched slots that a write may not displace. */
uint32_t protected_slots(const struct buffer *buffer);

/* Call it when the usable slots or the prefetch partition have changed. */
void watermarks_update(struct buffer *buffer);

void watermarks_note_dirty_victim(struct buffer *buffer);

/* Whether the next newcomer would wait, and further victims could spare it that. */
bool reserve_wants_victim(const struct buffer *buffer);

#endif
