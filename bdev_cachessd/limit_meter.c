/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * At the end of each window the owner reads the model's counters. If there was I/O it goes round
 * the channels for their lateness and load, and cachessd/limit.h judges the window. So idle time
 * counts for nothing, and an idle drive sends no messages.
 *
 * The meter holds the bdev open like any other user, and so outlives no round.
 */

#include "limit_meter.h"

#include "namespace.h"

#include "cachessd/activity.h"
#include "cachessd/limit.h"

#include "spdk/log.h"

struct limit_meter {
	struct controller *controller;
	struct namespace_bdev *ns;
	struct spdk_bdev_desc *desc;
	struct spdk_poller *poller; /* NULL once the bdev is being removed */

	/* At the start of the current window. */
	uint64_t start_ns;
	struct cachessd_activity activity;
	uint64_t owner_busy_ticks;

	/* The window that has ended. */
	bool in_round;
	bool stale; /* a reset came during the round */
	struct cachessd_limit_window window;
	uint64_t window_requests;
	double owner_ns;

	/* Since the last reset. */
	struct cachessd_limit_window total;
	uint64_t requests;
	double times_ns[CACHESSD_LIMIT_NONE];
};

/* How long this thread has been busy since `*mark_ticks`, which moves on to now. */
static double
busy_since(uint64_t *mark_ticks)
{
	struct spdk_thread_stats stats = {0};
	uint64_t before = *mark_ticks;

	spdk_thread_get_stats(&stats);
	*mark_ticks = stats.busy_tsc;
	return (double)(stats.busy_tsc - before) * SPDK_SEC_TO_NSEC / (double)spdk_get_ticks_hz();
}

static void
visit_channel(struct spdk_io_channel_iter *iter)
{
	struct limit_meter *meter = spdk_io_channel_iter_get_ctx(iter);
	struct namespace_channel *channel =
		spdk_io_channel_get_ctx(spdk_io_channel_iter_get_channel(iter));
	double busy_ns = busy_since(&channel->metered_busy_ticks);

	if (spdk_env_get_current_core() == meter->controller->owner_core) {
		busy_ns += meter->owner_ns;
	}
	meter->window.reactor_ns = spdk_max(meter->window.reactor_ns, busy_ns);
	meter->window.late_ns += channel->lateness.sum - channel->metered_late_ns;
	channel->metered_late_ns = channel->lateness.sum;
	spdk_for_each_channel_continue(iter, 0);
}

static void
stop_if_removed(struct limit_meter *meter)
{
	if (meter->poller == NULL && !meter->in_round) {
		meter->controller->meter = NULL;
		spdk_bdev_close(meter->desc);
		free(meter);
	}
}

static void
on_round_done(struct spdk_io_channel_iter *iter, int status)
{
	struct limit_meter *meter = spdk_io_channel_iter_get_ctx(iter);
	struct cachessd_limit_window *window = &meter->window;

	/* After idle windows, the threads' marks are older than this one. */
	window->reactor_ns = spdk_min(window->reactor_ns, window->length_ns);
	if (!meter->stale) {
		meter->times_ns[cachessd_limit_of_window(window)] += window->length_ns;
		meter->requests += meter->window_requests;
		meter->total.modelled_ns += window->modelled_ns;
		meter->total.late_ns += window->late_ns;
		meter->total.reactor_ns += window->reactor_ns;
	}
	meter->in_round = false;
	stop_if_removed(meter);
}

static void
start_window(struct limit_meter *meter)
{
	meter->start_ns = controller_now_ns(meter->controller);
	meter->activity = cachessd_device_activity(meter->controller->model, meter->start_ns);
}

static int
end_window(void *arg)
{
	struct limit_meter *meter = arg;
	const struct cachessd_activity before = meter->activity, *after = &meter->activity;
	uint64_t start_ns = meter->start_ns, busy_ns;

	if (meter->in_round) {
		return SPDK_POLLER_IDLE;
	}
	start_window(meter);
	meter->owner_ns = busy_since(&meter->owner_busy_ticks);
	/* The last reading may have counted a command that, in model time, had finished. */
	busy_ns = spdk_max(after->busy_ns, before.busy_ns) - before.busy_ns;
	if (busy_ns == 0 && after->requests == before.requests) {
		return SPDK_POLLER_IDLE;
	}
	meter->window = (struct cachessd_limit_window){
		.length_ns = (double)(meter->start_ns - start_ns),
		.busy_ns = (double)busy_ns,
		.modelled_ns = after->latency_ns - before.latency_ns,
		.reactor_ns = meter->owner_ns,
	};
	meter->window_requests = after->requests - before.requests;
	meter->in_round = true;
	meter->stale = false;
	spdk_for_each_channel(meter->ns, visit_channel, meter, on_round_done);
	return SPDK_POLLER_BUSY;
}

static void
on_bdev_event(enum spdk_bdev_event_type type, struct spdk_bdev *bdev, void *arg)
{
	struct limit_meter *meter = arg;

	if (type == SPDK_BDEV_EVENT_REMOVE) {
		spdk_poller_unregister(&meter->poller);
		stop_if_removed(meter);
	}
}

void
limit_meter_start(struct namespace_bdev *ns)
{
	struct limit_meter *meter = calloc(1, sizeof(*meter));

	if (meter == NULL ||
	    spdk_bdev_open_ext(ns->bdev.name, false, on_bdev_event, meter, &meter->desc) != 0) {
		SPDK_WARNLOG("%s: cannot measure what limits it\n", ns->bdev.name);
		free(meter);
		return;
	}
	meter->controller = ns->controller;
	meter->ns = ns;
	ns->controller->meter = meter;
	start_window(meter);
	meter->poller = SPDK_POLLER_REGISTER(end_window, meter, CACHESSD_LIMIT_WINDOW_US);
	stop_if_removed(meter);
}

void
limit_meter_results(const struct limit_meter *meter, const struct cachessd_writer *writer)
{
	writer->begin(writer->arg, "limit");
	writer->string(writer->arg, "verdict",
		       cachessd_limit_name(cachessd_limit_of_span(meter->times_ns)));
	cachessd_write_count(writer, "drive_ns", (uint64_t)meter->times_ns[CACHESSD_LIMIT_DRIVE]);
	cachessd_write_count(writer, "emulator_ns",
			     (uint64_t)meter->times_ns[CACHESSD_LIMIT_EMULATOR]);
	cachessd_write_count(writer, "host_ns", (uint64_t)meter->times_ns[CACHESSD_LIMIT_HOST]);
	cachessd_write_count(writer, "requests", meter->requests);
	cachessd_write_count(writer, "modelled_ns", (uint64_t)meter->total.modelled_ns);
	cachessd_write_count(writer, "late_ns", (uint64_t)meter->total.late_ns);
	cachessd_write_count(writer, "reactor_ns", (uint64_t)meter->total.reactor_ns);
	writer->end(writer->arg);
}

void
limit_meter_reset(struct limit_meter *meter)
{
	meter->total = (struct cachessd_limit_window){0};
	memset(meter->times_ns, 0, sizeof(meter->times_ns));
	meter->requests = 0;
	meter->stale = true;
	start_window(meter);
}
