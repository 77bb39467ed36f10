/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An I/O that has started completes on the same thread. At its channel's next poll the model gets
 * its request, and the store copies its data while the modelled time passes.
 */

#include "io.h"

#include "bdev_cachessd.h"
#include "follow.h"
#include "namespace.h"
#include "nvme/events.h"
#include "overlay.h"
#include "recorder.h"
#include "zone_keeper.h"

#include "cachessd/namespace.h"
#include "cachessd/status.h"

#include "spdk/log.h"

/* Completions that share one reading of the clock, which costs as much as a tenth of an I/O. */
#define CLOCK_STRIDE 16

/* Requests that the owner works on while it waits for another core's cache, or for memory. */
#define WARM_STRIDE 6

/* A busy owner's polls from one look at the model's health and warnings to the next. */
#define NEWS_STRIDE 16

/* I/Os that go into the owner's ring at a time. */
#define SEND_BATCH 64

static __thread bool t_had_io, t_made_progress;

bool
bdev_cachessd_had_io(void)
{
	bool had_io = t_had_io;

	t_had_io = false;
	return had_io;
}

bool
bdev_cachessd_made_progress(void)
{
	bool made_progress = t_made_progress;

	t_made_progress = false;
	return made_progress;
}

static inline void
complete(struct namespace_channel *channel, struct host_io *io, uint64_t now_ns)
{
	bool plain = (io->store_status | io->request.status) == 0;

	if (spdk_unlikely(!plain) && follow_model(io)) {
		return;
	}
	if (spdk_likely(io->modelled)) {
		uint64_t due_ns = io->request.complete_ns;

		cachessd_histogram_add(&channel->lateness, spdk_max(now_ns, due_ns) - due_ns);
	}
	channel->outstanding--;
	if (spdk_likely(plain)) {
		spdk_bdev_io_complete(spdk_bdev_io_from_ctx(io), SPDK_BDEV_IO_STATUS_SUCCESS);
	} else {
		host_io_complete(io);
	}
}

static inline void
part_done(struct host_io *io)
{
	if (--io->parts == 0) {
		io_chain_append(&io->channel->done, io);
	}
}

static bool
complete_all(struct namespace_channel *channel)
{
	uint32_t count = 0;
	uint64_t now_ns = 0;

	for (struct host_io *io; (io = io_chain_take(&channel->done)) != NULL; count++) {
		now_ns =
			count % CLOCK_STRIDE == 0 ? controller_now_ns(channel->controller) : now_ns;
		complete(channel, io, now_ns);
	}
	return count > 0;
}

void
io_stored(struct store_io *store_io, int status)
{
	struct host_io *io = SPDK_CONTAINEROF(store_io, struct host_io, job.store);

	io->store_status = status;
	part_done(io);
}

void
io_deliver(struct host_io *io)
{
	inbox_add(&io->channel->finished, io, io);
}

/* The same for a chain, oldest first. An inbox is in another core's cache, so each is met once. */
static void
deliver_all(struct host_io *io)
{
	while (io != NULL) {
		struct host_io *oldest = io, *newest = NULL, *next;
		struct io_chain others = {NULL, &others.oldest};

		for (; io != NULL; io = next) {
			next = io->next;
			if (io->channel == oldest->channel) {
				io->next = newest;
				newest = io;
			} else {
				io_chain_append(&others, io);
			}
		}
		inbox_add(&oldest->channel->finished, newest, oldest);
		io = others.oldest;
	}
}

/* On the owner's core, as are the next two. */
static inline void
model_submit(struct controller *controller, struct host_io *io)
{
	struct cachessd_request *request = &io->request;

	request->arrival_ns = spdk_max(request->arrival_ns, cachessd_device_now(controller->model));
	if (spdk_unlikely(controller->power.watches) && !power_admits(controller, request)) {
		request->status = -ECANCELED;
		request->drive_status = CACHESSD_STATUS_OK;
		request->units = 0;
		request->complete_ns = request->arrival_ns;
		io_deliver(io);
		return;
	}
	if (spdk_unlikely(controller->recorder != NULL)) {
		recorder_add_request(controller->recorder, request);
	}
	cachessd_device_submit(controller->model, request, request->arrival_ns);
}

/* Start to take these bytes from another core's cache. A plain prefetch would only share them. */
static inline void
take_lines(const void *start, size_t bytes)
{
	for (size_t at = 0; at < bytes + SPDK_CACHE_LINE_SIZE - 1; at += SPDK_CACHE_LINE_SIZE) {
		const char *line = (const char *)start + spdk_min(at, bytes - 1);

#ifdef __x86_64__
		__asm__ volatile("prefetchw %0" : : "m"(*line));
#else
		__builtin_prefetch(line, 1);
#endif
	}
}

/*
 * Submit what other cores have sent. Each I/O is in its sender's cache, and names table entries
 * that are in none. So it is asked for two strides before its turn, and they one stride before.
 */
static bool
model_submit_sent(struct controller *controller)
{
	struct host_io *ios[SUBMITTED_ENTRIES];
	size_t count = spdk_ring_dequeue(controller->submitted, (void **)ios, SUBMITTED_ENTRIES);

	for (size_t turn = 0, asked = 0, expected = 0; turn < count; turn++) {
		for (; asked < spdk_min(turn + 2 * WARM_STRIDE, count); asked++) {
			take_lines(ios[asked], offsetof(struct host_io, job));
		}
		for (; expected < spdk_min(turn + WARM_STRIDE, count); expected++) {
			cachessd_device_expect(controller->model, ios[expected]->request.offset);
		}
		model_submit(controller, ios[turn]);
	}
	return count > 0;
}

/* The owner is through with an I/O. One of the channel that polls, `self`, needs no inbox. */
static inline void
send_back(struct host_io *io, const struct namespace_channel *self, struct io_chain *leaving)
{
	if (io->channel == self) {
		part_done(io);
	} else {
		io_chain_append(leaving, io);
	}
}

/* From the poller of `self`, or the owner's own for NULL. */
static inline bool
model_poll(struct controller *controller, struct namespace_channel *self)
{
	struct io_chain leaving = {NULL, &leaving.oldest};
	struct cachessd_request *request;
	bool busy = model_submit_sent(controller);

	if (cachessd_device_next_event(controller->model) != CACHESSD_NEVER) {
		uint64_t now_ns = controller_now_ns(controller);

		if (cachessd_device_next_event(controller->model) <= now_ns) {
			cachessd_device_advance(controller->model, now_ns);
			busy = true;
		}
	}
	for (; (request = cachessd_device_reap(controller->model)) != NULL; busy = true) {
		struct host_io *io = SPDK_CONTAINEROF(request, struct host_io, request);

		if (spdk_unlikely(controller->has_overlays)) {
			overlay_finish(io->channel->ns->overlay, io);
		} else if (!zone_keeper_has(io)) {
			send_back(io, self, &leaving);
		}
	}
	for (struct host_io *io;
	     controller->keeper != NULL && (io = zone_keeper_reap(controller->keeper)) != NULL;
	     busy = true) {
		send_back(io, self, &leaving);
	}
	deliver_all(leaving.oldest);
	return busy;
}

static void
pass_on_news(struct controller *controller)
{
	if (spdk_unlikely(controller->health_stamp !=
			  cachessd_device_health_stamp(controller->model))) {
		controller->health_stamp = cachessd_device_health_stamp(controller->model);
		nvme_note_health(controller);
	}
	if (spdk_unlikely(!controller->failure_logged &&
			  cachessd_device_failure(controller->model) != NULL)) {
		SPDK_ERRLOG("%s: %s\n", spdk_thread_get_name(controller->owner),
			    cachessd_device_failure(controller->model));
		controller->failure_logged = true;
	}
	if (spdk_unlikely(!controller->hints_logged &&
			  cachessd_device_hints_warning(controller->model) != NULL)) {
		SPDK_WARNLOG("%s: %s\n", spdk_thread_get_name(controller->owner),
			     cachessd_device_hints_warning(controller->model));
		controller->hints_logged = true;
	}
}

int
io_owner_poll(void *arg)
{
	struct controller *controller = arg;
	/* A busy channel on this core does the owner's work, and needs no inbox for its own I/O. */
	const bool polled = controller->polled;
	bool busy = !polled && model_poll(controller, NULL);

	controller->polled = false;
	if (controller->has_overlays) {
		struct namespace_bdev *ns;

		TAILQ_FOREACH (ns, &controller->namespaces, sibling) {
			busy |= overlay_poll(ns->overlay);
		}
	}
	if (controller->keeper != NULL) {
		busy |= zone_keeper_poll(controller->keeper);
	}
	if (!(busy || polled) || ++controller->busy_polls % NEWS_STRIDE == 0) {
		pass_on_news(controller);
	}
	return busy ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}

/* Pass a channel's arrivals to an owner on another core. Those that find no room stay. */
static void
send_arrivals(struct namespace_channel *channel)
{
	while (channel->arrivals.oldest != NULL) {
		struct host_io *io = channel->arrivals.oldest;
		void *batch[SEND_BATCH];
		size_t count = 0;

		for (; io != NULL && count < SEND_BATCH; io = io->next) {
			batch[count++] = io;
		}
		if (spdk_ring_enqueue(channel->controller->submitted, batch, count, NULL) == 0) {
			return;
		}
		channel->arrivals.oldest = io;
	}
	io_chain_init(&channel->arrivals);
}

/* On the owner's core, as is the next. The model gets the oldest arrival, if there is one. */
static void
submit_arrival(void *arg)
{
	struct namespace_channel *channel = arg;
	struct host_io *io = io_chain_take(&channel->arrivals);

	if (io != NULL) {
		model_submit(channel->controller, io);
	}
}

static inline bool
poll_store(struct namespace_channel *channel, struct store_meanwhile meanwhile)
{
	channel->store.meanwhile = meanwhile;
	return channel->keeps_data && channel->store.store->ops->poll(&channel->store);
}

/*
 * A zone's data is copied only after the model has taken its write. So an idle keeper first gets
 * half of the arrivals, and the model takes the others during their copies.
 */
static bool
help_keeper(struct namespace_channel *channel, struct store_meanwhile meanwhile)
{
	struct zone_keeper *keeper = channel->controller->keeper;
	struct host_io *io = zone_keeper_is_idle(keeper) ? channel->arrivals.oldest : NULL;
	uint32_t count = 0;

	for (; io != NULL; io = io->next) {
		count++;
	}
	for (uint32_t i = 0; i < count; i += 2) {
		submit_arrival(channel);
	}
	return zone_keeper_help(keeper, meanwhile);
}

/* A copy leaves the CPU idle, so the model takes the arrivals in between the store's copies. */
static inline bool
poll_store_and_model(struct namespace_channel *channel)
{
	const struct store_meanwhile meanwhile = {submit_arrival, channel};
	struct controller *controller = channel->controller;
	bool busy = poll_store(channel, meanwhile);

	if (controller->keeper != NULL) {
		busy |= help_keeper(channel, meanwhile);
	}
	busy |= complete_all(channel);
	while (channel->arrivals.oldest != NULL) {
		submit_arrival(channel);
	}
	controller->polled = true;
	return model_poll(controller, channel) || busy;
}

static int
channel_poll(void *arg)
{
	struct namespace_channel *channel = arg;
	bool busy = channel->arrivals.oldest != NULL;

	if (channel->outstanding == 0) {
		return SPDK_POLLER_IDLE;
	}
	t_had_io |=
		channel->outstanding > atomic_load_explicit(&channel->held, memory_order_relaxed);
	channel->on_owner_core = controller_is_on_this_core(channel->controller);
	if (channel->on_owner_core) {
		busy |= poll_store_and_model(channel);
	} else {
		send_arrivals(channel);
		busy |= poll_store(channel, (struct store_meanwhile){0});
	}
	for (struct host_io *io = inbox_take(&channel->finished), *next; io != NULL; io = next) {
		next = io->next;
		part_done(io);
		busy = true;
	}
	busy |= complete_all(channel);
	t_made_progress |= busy;
	return busy ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}

void
io_choose_path(struct controller *controller)
{
	controller->stores_at_once = !controller->has_overlays && controller->judging_soon == 0 &&
				     !controller->power.watches &&
				     !cachessd_device_judges_writes(controller->model);
}

bool
io_hand_over(struct namespace_channel *channel)
{
	channel_poll(channel);
	return channel->arrivals.oldest == NULL;
}

void
io_take_over(struct controller *controller)
{
	model_submit_sent(controller);
}

int
io_channel_create(void *io_device, void *ctx)
{
	struct namespace_channel *channel = ctx;
	struct namespace_bdev *ns = io_device;
	int rc;

	channel->ns = ns;
	channel->controller = ns->controller;
	channel->keeps_data = store_keeps_data(ns->store);
	io_chain_init(&channel->arrivals);
	io_chain_init(&channel->done);
	rc = store_channel_open(&channel->store, ns->store);
	if (rc != 0) {
		return rc;
	}
	channel->poller = SPDK_POLLER_REGISTER(channel_poll, channel, 0);
	if (channel->poller == NULL) {
		store_channel_close(&channel->store);
		return -ENOMEM;
	}
	return 0;
}

void
io_channel_destroy(void *io_device, void *ctx)
{
	struct namespace_channel *channel = ctx;
	struct namespace_bdev *ns = io_device;

	spdk_poller_unregister(&channel->poller);
	store_channel_close(&channel->store);
	pthread_mutex_lock(&ns->lock);
	cachessd_histogram_merge(&ns->retired_lateness, &channel->lateness);
	pthread_mutex_unlock(&ns->lock);
}
