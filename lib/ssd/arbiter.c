/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Streams take turns by commands, as NVMe's queues do, and not by bytes. A stream's next turn
 * comes 1 / weight after its last, so weights of 300 and 100 interleave as finely as 3 and 1. A
 * stream that had nothing waiting starts from the present turn: being idle earns it no credit.
 */

#include "ssd/device.h"

bool
cachessd_device_arbitrates(const struct cachessd_device *device)
{
	return device->settings.arbitration != ARBITRATION_FIFO;
}

uint64_t
cachessd_device_arbitrated(const struct cachessd_device *device)
{
	return device->stats.arbitrated;
}

double
arbiter_weight(const struct cachessd_device *device, uint32_t index)
{
	const struct cachessd_shares *weights = &device->settings.weights;

	return device->settings.arbitration == ARBITRATION_WEIGHTED &&
			       index < MIN(weights->count, device->streams.count)
		       ? weights->share[index]
		       : 1;
}

NOINLINE void
arbiter_add(struct cachessd_device *device, struct command *command)
{
	struct arbiter *arbiter = &device->arbiter;
	struct stream_row *row = &device->streams.rows[command->row];

	arbiter->waiting++;
	if (!cachessd_device_arbitrates(device)) {
		STAILQ_INSERT_TAIL(&arbiter->in_order, command, link);
		return;
	}
	row->turn = MAX(row->turn, arbiter->turn);
	STAILQ_INSERT_TAIL(&row->waiting, command, link);
}

/* Or NULL, if no row has any. */
static struct command *
take_in_turn(struct cachessd_device *device)
{
	struct streams *streams = &device->streams;
	struct stream_row *next = NULL;
	uint32_t next_index = 0;

	for (uint32_t i = 0; i < streams_count(streams); i++) {
		struct stream_row *row = &streams->rows[streams_row_at(streams, i)];

		if (!STAILQ_EMPTY(&row->waiting) && (next == NULL || row->turn < next->turn)) {
			next = row;
			next_index = i;
		}
	}
	if (next == NULL) {
		return NULL;
	}
	device->arbiter.turn = next->turn;
	next->turn += 1 / arbiter_weight(device, next_index);
	device->stats.arbitrated++;
	return command_pop(&next->waiting);
}

/* After a change of controller.arbitration, those that came under the old one go first. */
NOINLINE struct command *
arbiter_take(struct cachessd_device *device)
{
	struct command_queue *in_order = &device->arbiter.in_order;

	device->arbiter.waiting--;
	if (cachessd_device_arbitrates(device)) {
		return command_pop(in_order) ?: take_in_turn(device);
	}
	return take_in_turn(device) ?: command_pop(in_order);
}

void
arbiter_cancel_all(struct cachessd_device *device, struct command_queue *cancelled)
{
	command_cancel_all(&device->arbiter.in_order, cancelled);
	for (size_t row = 0; row < COUNT_OF(device->streams.rows); row++) {
		command_cancel_all(&device->streams.rows[row].waiting, cancelled);
	}
	device->arbiter.waiting = 0;
}
