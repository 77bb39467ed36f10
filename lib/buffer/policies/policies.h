/* SPDX-License-Identifier: BSD-3-Clause */

/* The policies in use, and the work that is done ahead of need on their word. */

#ifndef BUFFER_POLICIES_H
#define BUFFER_POLICIES_H

#include "buffer/directory/directory.h"

/* Each cachessd_alloc() starts with one of these. */
union allocation {
	union allocation *next;
	max_align_t alignment;
};

/* eager.c */

/* Update the watermarks, and forget what is known of the replacement policy. */
void eager_restart(struct buffer *buffer);

/* Start as many programs as are wanted and allowed. */
void eager_work(struct buffer *buffer);

/* prefetch.c */

/* As cachessd_prefetch(), for a unit within the drive. */
int prefetch_start(struct buffer *buffer, uint32_t unit, uint32_t tag);

/* announce.c */

void policies_announce(struct buffer *buffer, const struct cachessd_request *request);

/* life.c */

void policy_on_timer(struct event *event);

#endif
