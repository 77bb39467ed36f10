/* SPDX-License-Identifier: BSD-3-Clause */

#include "follow.h"

#include "namespace.h"

#include "cachessd/namespace.h"

#define DMA_ALIGNMENT 4096

static void
on_read(struct store_io *data, int status)
{
	struct host_io *io = SPDK_CONTAINEROF(data, struct host_io, job.store);

	io->stored(data, status != 0 ? status : STORE_FOLLOWS);
}

void
follow_prepare(struct host_io *io)
{
	struct store_io *data = &io->job.store;

	io->damage.from = io->damage.to = 0;
	if (io->channel->controller->has_overlays) {
		return; /* which takes the I/O from the owner */
	}
	io->stored = data->done;
	if (data->op == CACHESSD_OP_READ || data->op == CACHESSD_OP_FLUSH) {
		data->done = data->op == CACHESSD_OP_READ ? on_read : data->done;
		io->parts++;
		store_submit(&io->channel->store, data);
	} else if (io->channel->controller->keeper == NULL) {
		io->store_status = STORE_FOLLOWS;
	}
}

static void
on_damaged_written(struct store_io *data, int status)
{
	struct host_io *io = SPDK_CONTAINEROF(data, struct host_io, job.store);

	(io->channel->store.store->needs_dma ? spdk_dma_free : free)(io->damaged.iov_base);
	io->stored(data, status);
}

/* The host's buffer may be a guest's own memory. */
bool
follow_damage_a_copy(struct host_io *io)
{
	struct store_io *data = &io->job.store;
	void *copy = io->channel->store.store->needs_dma
			     ? spdk_dma_malloc(data->length, DMA_ALIGNMENT, NULL)
			     : malloc(data->length);

	if (copy == NULL) {
		return false;
	}
	spdk_copy_iovs_to_buf(copy, data->length, data->iovs, data->iov_count);
	io->damaged = (struct iovec){copy, data->length};
	host_io_damage(io, &io->damaged, 0, data->length);
	data->iovs = &io->damaged;
	data->iov_count = 1;
	data->done = on_damaged_written;
	return true;
}

static bool
follow_write(struct host_io *io, const struct cachessd_device *model)
{
	const struct cachessd_request *request = &io->request;
	const struct cachessd_namespace *space = cachessd_device_namespace(model, request->nsid);

	if (io->damage.from != io->damage.to && !follow_damage_a_copy(io)) {
		io->store_status = -ENOMEM;
		return false;
	}
	io->job.store.offset = cachessd_namespace_locate(space, request->offset).start_bytes;
	store_submit(&io->channel->store, &io->job.store);
	return true;
}

bool
follow_model(struct host_io *io)
{
	const struct cachessd_device *model = io->channel->controller->model;
	struct store_io *data = &io->job.store;

	if (io->store_status == STORE_HAS_RESULT) {
		io->store_status = 0;
	}
	if (io->store_status != STORE_FOLLOWS) {
		return false;
	}
	io->store_status = 0;
	io->parts = 1;
	if (data->op == CACHESSD_OP_READ) {
		host_io_damage(io, data->iovs, 0, io->request.length);
	} else if (data->op == CACHESSD_OP_WRITE) {
		return io->request.status == 0 && follow_write(io, model);
	} else if (op_zeroes(data->op) &&
		   host_io_fit_trim(io, cachessd_device_info(model)->unit_bytes)) {
		store_submit_trim(&io->channel->store, data);
		return true;
	}
	return false;
}
