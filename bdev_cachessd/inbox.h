/* SPDX-License-Identifier: BSD-3-Clause */

/* Hands I/O back to its channel. Any thread adds and one takes, and it is never full. */

#ifndef BDEV_CACHESSD_INBOX_H
#define BDEV_CACHESSD_INBOX_H

#include "host_io.h"

#include <stdatomic.h>

struct inbox {
	_Atomic(struct host_io *) newest;
};

/* Add a chain that leads from `newest` to `oldest`. */
static inline void
inbox_add(struct inbox *inbox, struct host_io *newest, struct host_io *oldest)
{
	oldest->next = atomic_load_explicit(&inbox->newest, memory_order_relaxed);
	while (!atomic_compare_exchange_weak_explicit(&inbox->newest, &oldest->next, newest,
						      memory_order_release, memory_order_relaxed)) {
	}
}

/* Everything in it, oldest first. */
static inline struct host_io *
inbox_take(struct inbox *inbox)
{
	struct host_io *io, *oldest = NULL, *next;

	if (atomic_load_explicit(&inbox->newest, memory_order_relaxed) == NULL) {
		return NULL;
	}
	for (io = atomic_exchange_explicit(&inbox->newest, NULL, memory_order_acquire); io != NULL;
	     io = next) {
		next = io->next;
		io->next = oldest;
		oldest = io;
	}
	return oldest;
}

#endif
