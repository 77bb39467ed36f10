/* SPDX-License-Identifier: BSD-3-Clause */

/* The I/O path: from a namespace's channel to the model and the store, and back. */

#ifndef BDEV_CACHESSD_IO_H
#define BDEV_CACHESSD_IO_H

#include "controller.h"

/* These two are the bdev's, on the thread that submits. */
int io_channel_create(void *io_device, void *ctx);
void io_channel_destroy(void *io_device, void *ctx);

/* The `done` of an I/O's job for its channel's store. */
void io_stored(struct store_io *store_io, int status);

/* The poller of a controller's owner. */
int io_owner_poll(void *controller);

/* On the owner: from now on, let writes wait for the model if it may judge them, or else not. */
void io_choose_path(struct controller *controller);

/*
 * To give the model all I/O that has started: call the first on each channel's thread until it
 * returns true, and then the second on the owner.
 */
bool io_hand_over(struct namespace_channel *channel);
void io_take_over(struct controller *controller);

/* Send an I/O that the owner is through with back to its channel. */
void io_deliver(struct host_io *io);

#endif
