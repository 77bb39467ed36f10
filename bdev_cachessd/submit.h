/* SPDX-License-Identifier: BSD-3-Clause */

/* The start of the I/O path: from SPDK's bdev_io to a request. io.h has the rest. */

#ifndef BDEV_CACHESSD_SUBMIT_H
#define BDEV_CACHESSD_SUBMIT_H

#include "spdk/bdev_module.h"

void submit_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io);

/* A drive with FDP has this instead, so that no other looks for a write's handle. */
void submit_placed_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io);

#endif
