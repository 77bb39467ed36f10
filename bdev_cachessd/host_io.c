/* SPDX-License-Identifier: BSD-3-Clause */

#include "host_io.h"

#include "cachessd/power.h"

#include "spdk/nvme_spec.h"

bool
host_io_fit_trim(struct host_io *io, uint64_t unit_bytes)
{
	const struct cachessd_request *request = &io->request;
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

void
host_io_complete(struct host_io *io)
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
