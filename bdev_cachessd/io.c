/* SPDX-License-Identifier: BSD-3-Clause */

/* The I/O path. */

#include "activity.h"
#include "controller.h"
#include "overlay.h"
#include "recorder.h"

#include "cachessd/power.h"

#include "spdk/log.h"
#include "spdk/nvme_spec.h"

/* Completions that share one reading of the clock, which costs as much as a tenth of an I/O. */
#define CLOCK_STRIDE 16

#define RESET_POLL_US 100

/* The store_status of a trim that waits for the model, so that a power cut stops both alike. */
#define STORE_FOLLOWS 1

static __thread bool t_had_io;

bool
bdev_cachessd_had_io(void)
{
	bool had_io = t_had_io;

	t_had_io = false;
	return had_io;
}

static inline void
inbox_add(struct inbox *inbox, struct drive_io *io)
{
	io->next = atomic_load_explicit(&inbox->newest, memory_order_relaxed);
	while (!atomic_compare_exchange_weak_explicit(&inbox->newest, &io->next, io,
						      memory_order_release, memory_order_relaxed)) {
	}
}

/* Everything in it, oldest first. */
static inline struct drive_io *
inbox_take(struct inbox *inbox)
{
	struct drive_io *io, *oldest = NULL, *next;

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

static inline bool
on_owner_core(struct drive *drive)
{
	return spdk_env_get_current_core() ==
	       atomic_load_explicit(&drive->owner_core, memory_order_relaxed);
}

bool
drive_fit_trim(struct drive_io *io)
{
	const struct cachessd_request *request = &io->request;
	uint64_t unit_bytes = cachessd_device_info(io->channel->drive->model)->unit_bytes;
	uint64_t start, end;

	if (request->status != -ECANCELED || request->units == 0) {
		return request->status == 0 && request->length > 0;
	}
	start = SPDK_CEIL_DIV(request->offset, unit_bytes);
	end = spdk_min((request->offset + request->length) / unit_bytes,
		       request->first_unit + cachessd_request_progress(request));
	if (start >= end) {
		return false;
	}
	io->job.store.offset = start * unit_bytes;
	io->job.store.length = (end - start) * unit_bytes;
	io->job.store.fua = false;
	return true;
}

static void
complete_with_status(struct drive_io *io)
{
	const struct cachessd_request *request = &io->request;
	int status = request->status != 0 ? request->status : io->store_status;
	int sct = SPDK_NVME_SCT_GENERIC, sc = SPDK_NVME_SC_INTERNAL_DEVICE_ERROR;

	if (status == 0) {
		sc = SPDK_NVME_SC_SUCCESS;
	} else if (status == -ECANCELED) {
		sc = SPDK_NVME_SC_ABORTED_POWER_LOSS;
	} else if (status == -ENOSPC) {
		sc = SPDK_NVME_SC_CAPACITY_EXCEEDED;
	} else if (request->status == 0) {
		sct = SPDK_NVME_SCT_MEDIA_ERROR;
		sc = request->op == CACHESSD_OP_READ ? SPDK_NVME_SC_UNRECOVERED_READ_ERROR
						     : SPDK_NVME_SC_WRITE_FAULTS;
	}
	spdk_bdev_io_complete_nvme_status(spdk_bdev_io_from_ctx(io), 0, sct, sc);
}

/* Returns whether the store has now been given the I/O. */
static bool
store_follows(struct drive_io *io)
{
	if (io->store_status != STORE_FOLLOWS) {
		return false;
	}
	io->store_status = 0;
	if (!drive_fit_trim(io)) {
		return false;
	}
	io->parts = 1;
	store_submit_trim(&io->channel->store, &io->job.store);
	return true;
}

static inline void
complete(struct drive_channel *channel, struct drive_io *io, uint64_t now_ns)
{
	bool plain = (io->store_status | io->request.status) == 0;

	if (spdk_unlikely(!plain) && store_follows(io)) {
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
		complete_with_status(io);
	}
}

static void
part_done(struct drive_io *io)
{
	if (--io->parts == 0) {
		complete(io->channel, io, drive_now_ns(io->channel->drive));
	}
}

static void
on_stored(struct store_io *store_io, int status)
{
	struct drive_io *io = SPDK_CONTAINEROF(store_io, struct drive_io, job.store);

	io->store_status = status;
	part_done(io);
}

void
drive_deliver(struct drive_io *io)
{
	inbox_add(&io->channel->finished, io);
}

/* On the owner's core, as is the next. */
static inline void
model_submit(struct drive *drive, struct drive_io *io)
{
	struct drive_io *next;

	for (; io != NULL; io = next) {
		struct cachessd_request *request = &io->request;

		next = io->next;
		request->arrival_ns =
			spdk_max(request->arrival_ns, cachessd_device_now(drive->model));
		if (spdk_unlikely(drive->power_cuts > 0)) {
			request->status = -ECANCELED;
			request->units = 0;
			request->complete_ns = request->arrival_ns;
			drive_deliver(io);
			continue;
		}
		if (spdk_unlikely(drive->recorder != NULL)) {
			recorder_add_request(drive->recorder, request);
		}
		cachessd_device_submit(drive->model, request, request->arrival_ns);
	}
}

/* From the poller of `self`, or the owner's own for NULL. */
static inline bool
model_poll(struct drive *drive, struct drive_channel *self)
{
	struct drive_io *io = inbox_take(&drive->submitted);
	struct cachessd_request *request;
	bool busy = io != NULL;
	uint64_t now_ns = 0;

	model_submit(drive, io);
	if (self != NULL || cachessd_device_next_event(drive->model) != CACHESSD_NEVER) {
		now_ns = drive_now_ns(drive);
		if (cachessd_device_next_event(drive->model) <= now_ns) {
			cachessd_device_advance(drive->model, now_ns);
			busy = true;
		}
	}
	for (unsigned count = 1; (request = cachessd_device_reap(drive->model)) != NULL;
	     busy = true) {
		io = SPDK_CONTAINEROF(request, struct drive_io, request);
		if (spdk_unlikely(drive->overlay != NULL)) {
			overlay_finish(drive->overlay, io);
		} else if (self == NULL || io->channel != self) {
			drive_deliver(io);
		} else if (--io->parts == 0) {
			now_ns = count++ % CLOCK_STRIDE == 0 ? drive_now_ns(drive) : now_ns;
			complete(self, io, now_ns);
		}
	}
	return busy;
}

int
drive_owner_poll(void *arg)
{
	struct drive *drive = arg;
	/* A busy channel on this core does the owner's work, and needs no inbox for its own I/O. */
	bool busy = !drive->polled && model_poll(drive, NULL);

	drive->polled = false;
	if (drive->overlay != NULL) {
		busy |= overlay_poll(drive->overlay);
	}
	if (spdk_unlikely(!drive->failure_logged &&
			  cachessd_device_failure(drive->model) != NULL)) {
		SPDK_ERRLOG("%s: %s\n", drive->bdev.name, cachessd_device_failure(drive->model));
		drive->failure_logged = true;
	}
	return busy ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}

static int
channel_poll(void *arg)
{
	struct drive_channel *channel = arg;
	struct drive *drive = channel->drive;
	struct drive_io *io = channel->arrivals, *next;
	bool busy = io != NULL;

	if (channel->outstanding == 0) {
		return SPDK_POLLER_IDLE;
	}
	t_had_io = true;
	channel->arrivals = NULL;
	channel->arrivals_tail = &channel->arrivals;
	channel->on_owner_core = on_owner_core(drive);
	if (channel->on_owner_core) {
		model_submit(drive, io);
		busy |= model_poll(drive, channel);
		drive->polled = true;
	} else {
		for (; io != NULL; io = next) {
			next = io->next;
			inbox_add(&drive->submitted, io);
		}
	}
	for (io = inbox_take(&channel->finished); io != NULL; io = next) {
		next = io->next;
		part_done(io);
		busy = true;
	}
	if (drive->store->ops->poll != NULL) {
		busy |= drive->store->ops->poll(&channel->store);
	}
	return busy ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}

/*
 * Only writes have the NVMe command's dword 12, and of those not the ones that were given a plain
 * buffer, such as the half of an emulated copy. In the others it is left over from an earlier I/O.
 */
static inline bool
is_fua_write(const struct spdk_bdev_io *bdev_io, enum cachessd_op op)
{
	return op == CACHESSD_OP_WRITE &&
	       (bdev_io->u.bdev.nvme_cdw12.raw & SPDK_NVME_IO_FLAGS_FORCE_UNIT_ACCESS) &&
	       bdev_io->u.bdev.iovs != &bdev_io->iov;
}

/* The stream is the host's queue; for an I/O that came from none, it is the core. */
static inline void
set_origin(struct cachessd_request *request, const struct spdk_bdev_io *bdev_io,
	   enum cachessd_op op)
{
#ifdef SPDK_BDEV_HAS_IO_ORIGIN
	if (spdk_likely(bdev_io->origin_queue != 0)) {
		request->stream = bdev_io->origin_queue;
		request->fua = bdev_io->origin_fua;
		return;
	}
#endif
	request->stream = spdk_env_get_current_core();
	request->fua = is_fua_write(bdev_io, op);
}

/* The model gets the I/O at the next poll, when its table entries have reached the CPU's cache. */
static inline void
start(struct drive_channel *channel, struct spdk_bdev_io *bdev_io, enum cachessd_op op)
{
	struct drive_io *io = (struct drive_io *)bdev_io->driver_ctx;
	struct cachessd_request *request = &io->request;
	struct drive *drive = channel->drive;
	uint64_t block_bytes = op == CACHESSD_OP_FLUSH ? 0 : drive->bdev.blocklen;

	request->op = op;
	set_origin(request, bdev_io, op);
	request->offset = bdev_io->u.bdev.offset_blocks * block_bytes;
	request->length = bdev_io->u.bdev.num_blocks * block_bytes;
	request->arrival_ns = drive_time_ns(drive, spdk_bdev_io_get_submit_tsc(bdev_io));
	request->labels = NULL;

	io->channel = channel;
	io->next = NULL;
	io->store_status = 0;
	io->modelled = atomic_load_explicit(&drive->examined, memory_order_relaxed);
	io->parts = 1;
	channel->outstanding++;

	if (drive->store->ops->poll != NULL) {
		io->job.store = (struct store_io){
			.op = op,
			.fua = request->fua,
			.offset = request->offset,
			.length = request->length,
			.iovs = bdev_io->u.bdev.iovs,
			.iov_count = bdev_io->u.bdev.iovcnt,
			.done = on_stored,
		};
		if (spdk_likely(drive->stores_directly) || !io->modelled) {
			if (op_zeroes(op)) {
				io->store_status = STORE_FOLLOWS;
			} else {
				io->parts++;
				store_submit(&channel->store, &io->job.store);
			}
		}
	}
	if (spdk_unlikely(!io->modelled)) {
		request->status = 0;
		drive_deliver(io);
		return;
	}
	if (channel->on_owner_core) {
		cachessd_device_expect(drive->model, request->offset);
	}
	*channel->arrivals_tail = io;
	channel->arrivals_tail = &io->next;
}

static void
start_read(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io, bool has_buffer)
{
	if (has_buffer) {
		start(spdk_io_channel_get_ctx(ch), bdev_io, CACHESSD_OP_READ);
	} else {
		spdk_bdev_io_complete(bdev_io, SPDK_BDEV_IO_STATUS_FAILED);
	}
}

/* A reset cancels nothing. The bdev layer holds new I/O back, and it ends when all have drained. */

static int reset_check(void *arg);

static void
reset_check_channel(struct spdk_io_channel_iter *iter)
{
	struct drive_channel *channel =
		spdk_io_channel_get_ctx(spdk_io_channel_iter_get_channel(iter));

	spdk_for_each_channel_continue(iter, channel->outstanding == 0 ? 0 : -EBUSY);
}

static void
reset_checked(struct spdk_io_channel_iter *iter, int status)
{
	struct drive_io *io = spdk_io_channel_iter_get_ctx(iter);

	if (status == 0) {
		spdk_bdev_io_complete(spdk_bdev_io_from_ctx(io), SPDK_BDEV_IO_STATUS_SUCCESS);
	} else {
		io->reset_poller = SPDK_POLLER_REGISTER(reset_check, io, RESET_POLL_US);
	}
}

static int
reset_check(void *arg)
{
	struct drive_io *io = arg;

	spdk_poller_unregister(&io->reset_poller);
	spdk_for_each_channel(spdk_bdev_io_from_ctx(io)->bdev->ctxt, reset_check_channel, io,
			      reset_checked);
	return SPDK_POLLER_BUSY;
}

void
drive_submit_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io)
{
	struct drive_channel *channel = spdk_io_channel_get_ctx(ch);
	struct drive_io *io = (struct drive_io *)bdev_io->driver_ctx;

	switch (bdev_io->type) {
	case SPDK_BDEV_IO_TYPE_READ:
		if (spdk_likely(bdev_io->u.bdev.iovs != NULL &&
				bdev_io->u.bdev.iovs[0].iov_base != NULL)) {
			start(channel, bdev_io, CACHESSD_OP_READ);
		} else {
			spdk_bdev_io_get_buf(bdev_io, start_read,
					     bdev_io->u.bdev.num_blocks * bdev_io->bdev->blocklen);
		}
		break;
	case SPDK_BDEV_IO_TYPE_WRITE:
		start(channel, bdev_io, CACHESSD_OP_WRITE);
		break;
	case SPDK_BDEV_IO_TYPE_FLUSH:
		start(channel, bdev_io, CACHESSD_OP_FLUSH);
		break;
	case SPDK_BDEV_IO_TYPE_UNMAP:
		start(channel, bdev_io, CACHESSD_OP_TRIM);
		break;
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
		start(channel, bdev_io, CACHESSD_OP_WRITE_ZEROES);
		break;
	case SPDK_BDEV_IO_TYPE_RESET:
		io->reset_poller = NULL;
		reset_check(io);
		break;
	case SPDK_BDEV_IO_TYPE_ABORT: /* what the model has, it finishes */
	default:
		spdk_bdev_io_complete(bdev_io, SPDK_BDEV_IO_STATUS_FAILED);
	}
}

int
drive_channel_create(void *io_device, void *ctx)
{
	struct drive_channel *channel = ctx;
	int rc;

	channel->drive = io_device;
	channel->arrivals_tail = &channel->arrivals;
	rc = store_channel_open(&channel->store, channel->drive->store);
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
drive_channel_destroy(void *io_device, void *ctx)
{
	struct drive_channel *channel = ctx;
	struct drive *drive = io_device;

	spdk_poller_unregister(&channel->poller);
	store_channel_close(&channel->store);
	pthread_mutex_lock(&drive->lock);
	cachessd_histogram_merge(&drive->retired_lateness, &channel->lateness);
	pthread_mutex_unlock(&drive->lock);
}
