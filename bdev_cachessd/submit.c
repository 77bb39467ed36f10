/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An I/O starts on the thread that submits it. It is validated first, so one that the model would
 * refuse touches no data.
 *
 * Two kinds of I/O reach the store only after the model, so that a power cut stops both alike: a
 * trim, and anything under a volatile buffer, which goes through the overlay. So does a write while
 * the model judges writes, since it may then fail one, or place it elsewhere. None completes before
 * the store has it, so a read that comes later needs no such wait. On a zoned drive all that
 * changes data goes through zone_keeper.c instead.
 */

#include "submit.h"

#include "abort.h"
#include "follow.h"
#include "io.h"
#include "namespace.h"
#include "nvme/io_commands.h"
#include "nvme/zones.h"
#include "reset.h"

#include "cachessd/namespace.h"

#include "spdk/nvme_spec.h"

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

/*
 * Start an I/O whose request says what the host wants. The model gets it at the next poll, when its
 * table entries have reached the CPU's cache.
 */
static inline __attribute__((always_inline)) void
start_request(struct namespace_channel *channel, struct spdk_bdev_io *bdev_io, enum cachessd_op op,
	      struct iovec *iovs, int iov_count, bool has_result)
{
	struct host_io *io = (struct host_io *)bdev_io->driver_ctx;
	struct cachessd_request *request = &io->request;
	struct controller *controller = channel->controller;
	uint64_t store_offset;
	int refusal;

	request->arrival_ns = controller_time_ns(controller, spdk_bdev_io_get_submit_tsc(bdev_io));
	request->nsid = SPDK_CONTAINEROF(bdev_io->bdev, struct namespace_bdev, bdev)->nsid;
	io->channel = channel;
	refusal = cachessd_device_validate(controller->model, request, &store_offset);
	if (spdk_unlikely(((unsigned)refusal | atomic_load_explicit(&controller->admin.modes,
								    memory_order_relaxed)) != 0) &&
	    !host_io_admit(io, refusal)) {
		return;
	}
	request->labels = NULL;

	io->store_status = has_result ? STORE_HAS_RESULT : 0;
	io->kept_state = KEPT_IDLE;
	io->modelled = atomic_load_explicit(&channel->ns->examined, memory_order_relaxed);
	io->parts = 1;
	channel->outstanding++;

	if (channel->keeps_data && op_uses_store(op)) {
		struct store_io *data = &io->job.store;

		/* Field by field, since an initializer would also zero the store's own. */
		data->op = op;
		data->fua = request->fua;
		data->refills = false;
		data->offset = store_offset;
		data->length = request->length;
		data->iovs = iovs;
		data->iov_count = iov_count;
		data->done = io_stored;
		if (spdk_likely(atomic_load_explicit(&controller->stores_at_once,
						     memory_order_relaxed)) ||
		    !io->modelled) {
			if (op_zeroes(op)) {
				io->store_status = STORE_FOLLOWS;
			} else {
				io->parts++;
				store_submit(&channel->store, data);
			}
		} else {
			follow_prepare(io);
		}
	}
	if (spdk_unlikely(!io->modelled)) {
		request->status = 0;
		io_deliver(io);
		return;
	}
	if (channel->on_owner_core) {
		cachessd_device_expect(controller->model, store_offset);
	}
	io_chain_append(&channel->arrivals, io);
}

static inline void
start(struct namespace_channel *channel, struct spdk_bdev_io *bdev_io, enum cachessd_op op)
{
	struct cachessd_request *request = &((struct host_io *)bdev_io->driver_ctx)->request;
	uint64_t block_bytes = op == CACHESSD_OP_FLUSH ? 0 : bdev_io->bdev->blocklen;

	request->op = op;
	request->handle = 0;
	set_origin(request, bdev_io, op);
	request->offset = bdev_io->u.bdev.offset_blocks * block_bytes;
	request->length = bdev_io->u.bdev.num_blocks * block_bytes;
	start_request(channel, bdev_io, op, bdev_io->u.bdev.iovs, bdev_io->u.bdev.iovcnt, false);
}

static __attribute__((noinline)) void
start_nvme(struct namespace_channel *channel, struct spdk_bdev_io *bdev_io)
{
	struct cachessd_request *request = &((struct host_io *)bdev_io->driver_ctx)->request;
	bool passed = bdev_io->type == SPDK_BDEV_IO_TYPE_NVME_IOV_MD, appends;

	/* As a flush, which has no dword 12: the command's own `take` reads that. */
	set_origin(request, bdev_io, CACHESSD_OP_FLUSH);
	if (!(passed ? nvme_io_take : nvme_zones_take_bdev_io)(channel, bdev_io)) {
		return;
	}
	appends = request->op == CACHESSD_OP_ZONE_APPEND;
	start_request(channel, bdev_io, request->op,
		      passed ? bdev_io->u.nvme_passthru.iovs : bdev_io->u.bdev.iovs,
		      passed ? bdev_io->u.nvme_passthru.iovcnt : bdev_io->u.bdev.iovcnt, appends);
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

void
submit_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io)
{
	struct namespace_channel *channel = spdk_io_channel_get_ctx(ch);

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
	case SPDK_BDEV_IO_TYPE_NVME_IO:
		nvme_io_vectorize(bdev_io);
		start_nvme(channel, bdev_io);
		break;
	case SPDK_BDEV_IO_TYPE_NVME_IOV_MD:
	case SPDK_BDEV_IO_TYPE_GET_ZONE_INFO:
	case SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT:
	case SPDK_BDEV_IO_TYPE_ZONE_APPEND:
		start_nvme(channel, bdev_io);
		break;
	case SPDK_BDEV_IO_TYPE_RESET:
		reset_start(bdev_io);
		break;
	case SPDK_BDEV_IO_TYPE_ABORT:
		abort_start(channel, bdev_io);
		break;
	default:
		spdk_bdev_io_complete(bdev_io, SPDK_BDEV_IO_STATUS_FAILED);
	}
}

/* As in is_fua_write(), a write that was given a plain buffer has no dwords of its own. */
void
submit_placed_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io)
{
	const struct namespace_bdev *ns = bdev_io->bdev->ctxt;
	struct host_io *io = (struct host_io *)bdev_io->driver_ctx;

	if (bdev_io->type != SPDK_BDEV_IO_TYPE_WRITE || bdev_io->u.bdev.iovs == &bdev_io->iov ||
	    bdev_io->u.bdev.nvme_cdw12.write.dtype == 0 ||
	    atomic_load_explicit(&ns->ignores_handles, memory_order_relaxed)) {
		submit_request(ch, bdev_io);
	} else if (bdev_io->u.bdev.nvme_cdw12.write.dtype !=
		   SPDK_NVME_DIRECTIVE_TYPE_DATA_PLACEMENT) {
		nvme_io_refuse(io, SPDK_NVME_SCT_GENERIC, SPDK_NVME_SC_INVALID_FIELD);
	} else {
		submit_request(ch, bdev_io);
		/* The model gets it only at the channel's next poll. */
		io->request.handle = bdev_io->u.bdev.nvme_cdw13.write.dspec;
	}
}
