/* SPDX-License-Identifier: BSD-3-Clause */

/* Lifetime counters, power cuts, and putting the buffer on flash. */

#include "ssd/device.h"

void
lifetime_add_stats(const struct cachessd_device *device, struct cachessd_lifetime *lifetime)
{
	const struct host_stats *host = &device->stats;
	const uint64_t *ops = device->nand.stats.ops;

	lifetime->reads += host->requests[CACHESSD_OP_READ];
	lifetime->writes += host->requests[CACHESSD_OP_WRITE];
	lifetime->read_bytes += host->bytes[CACHESSD_OP_READ] + host->bytes[CACHESSD_OP_VERIFY];
	lifetime->write_bytes += host->bytes[CACHESSD_OP_WRITE];
	lifetime->flash_read_bytes += ops[NAND_READ] * device->info.page_bytes;
	lifetime->flash_write_bytes += ops[NAND_PROGRAM] * device->info.page_bytes;
}

void
lifetime_get(const struct cachessd_device *device, const struct ftl_wear *wear,
	     struct cachessd_lifetime *lifetime)
{
	*lifetime = device->past;
	lifetime_add_stats(device, lifetime);
	lifetime->busy_ns += device->inside > 0 ? device->events.now_ns - device->busy_since_ns : 0;
	lifetime->powered_ns += device->events.now_ns;
	lifetime->erase_min = wear->min;
	lifetime->erase_max = wear->max;
	lifetime->life_used = wear->mean / device->settings.nand.endurance;
	lifetime->spare_left = health_spare(device, wear);
	lifetime->free_share = ratio(wear->erased, wear->blocks);
}

void
cachessd_device_lifetime(const struct cachessd_device *device, struct cachessd_lifetime *lifetime)
{
	struct ftl_wear wear = health_wear(device);

	lifetime_get(device, &wear, lifetime);
}

/* Finish every request, inside or waiting, with -ECANCELED, and cut the buffer's power. */
static void
cut_power(struct cachessd_device *device, const struct stakes *stakes)
{
	struct command_queue cancelled = STAILQ_HEAD_INITIALIZER(cancelled);
	struct command_queue held = STAILQ_HEAD_INITIALIZER(held);
	struct command *command;

	buffer_power_cut(&device->buffer, &cancelled);
	if (device->ftl->ops->power_cut != NULL) {
		device->ftl->ops->power_cut(device->ftl);
	}
	buffer_keep_stakes(&device->buffer, stakes);
	if (!STAILQ_EMPTY(&device->blocked)) {
		event_cancel(&device->events, &device->unblock);
	}
	command_cancel_all(&device->blocked, &cancelled);
	controller_cancel_timed(&device->events, &cancelled);
	arbiter_cancel_all(device, &cancelled);
	held_take(device, NULL, NULL, &held);
	command_cancel_all(&held, &cancelled);
	streams_power_cut(&device->streams, device->events.now_ns);
	STAILQ_FOREACH (command, &cancelled, link) {
		request_of(command)->complete_ns = device->events.now_ns;
		controller_restore_request(device, request_of(command));
	}
	STAILQ_CONCAT(&device->finished, &cancelled);
	zones_power_on(device);
	if (device->explainer != NULL) {
		explainer_power_cut(device->explainer);
	}

	if (device->inside > 0) {
		device->past.busy_ns += device->events.now_ns - device->busy_since_ns;
	}
	device->inside = 0;
	device->turns = (struct turns){0};
	memset(device->link_free_ns, 0, sizeof(device->link_free_ns));
}

void
device_power_cycle(struct cachessd_device *device, const struct stakes *stakes)
{
	cut_power(device, stakes);
	device->past.power_cycles++;
	controller_settle(device);
}

void
cachessd_device_power_cycle(struct cachessd_device *device, uint64_t now_ns)
{
	cachessd_device_advance(device, now_ns);
	device_power_cycle(device, &(struct stakes){0});
}

void
cachessd_device_power_cut(struct cachessd_device *device, uint64_t now_ns)
{
	cachessd_device_power_cycle(device, now_ns);
	device->past.unsafe_shutdowns++;
}

uint32_t
cachessd_request_progress(const struct cachessd_request *request)
{
	return ((const struct command *)request->internal)->next_unit - request->first_unit;
}

void
cachessd_device_drain(struct cachessd_device *device, uint64_t now_ns)
{
	const struct ftl *ftl = device->ftl;
	uint64_t barrier;

	cachessd_device_advance(device, now_ns);
	barrier = buffer_drain(&device->buffer);
	controller_settle(device);
	while (!buffer_drained(&device->buffer, barrier) ||
	       (ftl->ops->owes_work != NULL && ftl->ops->owes_work(ftl))) {
		cachessd_device_advance(device, device->events.next_ns);
		if (device->inside == 0) {
			device->busy_since_ns = device->events.now_ns;
		}
	}
}

void
device_shut_down(struct cachessd_device *device)
{
	buffer_shut_down(&device->buffer);
	cachessd_device_drain(device, device->events.now_ns);
	if (device->ftl->ops->stop_gc != NULL) {
		device->ftl->ops->stop_gc(device->ftl);
	}
	controller_settle(device);
	while (device->events.next_ns != EVENT_NEVER) {
		cachessd_device_advance(device, device->events.next_ns);
	}
}

void
cachessd_device_observe(struct cachessd_device *device, const struct cachessd_observer *observer)
{
	device->buffer.observer = observer == NULL ? (struct cachessd_observer){0} : *observer;
}
