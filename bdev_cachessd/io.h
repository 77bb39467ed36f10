/* SPDX-License-Identifier: BSD-3-Clause */

/* The I/O path: from a namespace's channel to the model and the store, and back. */

#ifndef BDEV_CACHESSD_IO_H
#define BDEV_CACHESSD_IO_H

#include "host_io.h"

/* These three are the bdev's, on the thread that submits. */
void io_submit_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io);
int io_channel_create(void *io_device, void *ctx);
void io_channel_destroy(void *io_device, void *ctx);

/* The poller of a controller's owner. */
int io_owner_poll(void *controller);

/* Send an I/O that the owner is through with back to its channel. */
void io_deliver(struct host_io *io);

#endif
