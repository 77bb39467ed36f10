/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that wait outside a full drive, and which of them gets the next place. */

#ifndef SSD_ARBITER_H
#define SSD_ARBITER_H

#include "ssd/streams.h"

struct arbiter {
	uint32_t waiting;	       /* here, and in the streams' rows */
	struct command_queue in_order; /* those that came under fifo */
	double turn;		       /* of the last command that left a row */
};

void arbiter_add(struct cachessd_device *device, struct command *command);

/* Some command is waiting. */
struct command *arbiter_take(struct cachessd_device *device);

void arbiter_cancel_all(struct cachessd_device *device, struct command_queue *cancelled);

/* The weight of the stream that is at `index` in the results. */
double arbiter_weight(const struct cachessd_device *device, uint32_t index);

#endif
