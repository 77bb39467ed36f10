/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What changes a zoned drive's data goes to the store through its keeper, on the owner's thread.
 * The keeper also has a mark for each zone, which in a drive's files outlasts a kill.
 */

#ifndef BDEV_CACHESSD_ZONE_KEEPER_H
#define BDEV_CACHESSD_ZONE_KEEPER_H

#include "host_io.h"

#include "cachessd/drive_file.h"

struct zone_keeper;

/* `file` may be NULL. */
int zone_keeper_create(struct cachessd_device *model, struct store *store,
		       const struct cachessd_drive_file *file, struct zone_keeper **keeper,
		       struct cachessd_error *error);

/* It is idle. */
void zone_keeper_destroy(struct zone_keeper *keeper);

/* Returns whether there was any work. */
bool zone_keeper_poll(struct zone_keeper *keeper);
bool zone_keeper_is_idle(const struct zone_keeper *keeper);

/* Do the work of the owner's next poll from another thread of its core, if the store allows it. */
bool zone_keeper_help(struct zone_keeper *keeper, struct store_meanwhile meanwhile);

/* The model's power has been cut, and it gets no request until the keeper is idle. */
void zone_keeper_cut(struct zone_keeper *keeper);

/*
 * The model is through with an I/O. Returns true if the keeper is not, and so it will be among
 * those that zone_keeper_reap() gives.
 */
static inline bool
zone_keeper_has(struct host_io *io)
{
	if (spdk_likely(io->kept_state == KEPT_IDLE)) {
		return false;
	}
	io->kept_state = KEPT_AWAITED;
	return true;
}

/* One of them that it is through with, or NULL. */
struct host_io *zone_keeper_reap(struct zone_keeper *keeper);

#endif
