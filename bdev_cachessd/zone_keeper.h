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

/* `file` may be NULL. `deliver` sends an I/O back to its channel. */
int zone_keeper_create(struct cachessd_device *model, struct store *store,
		       const struct cachessd_drive_file *file, void (*deliver)(struct host_io *io),
		       struct zone_keeper **keeper, struct cachessd_error *error);

/* It is idle. */
void zone_keeper_destroy(struct zone_keeper *keeper);

/* Returns whether there was any work. */
bool zone_keeper_poll(struct zone_keeper *keeper);
bool zone_keeper_is_idle(const struct zone_keeper *keeper);

/* Do the work of the owner's next poll from another thread of its core, if the store allows it. */
bool zone_keeper_help(struct zone_keeper *keeper, struct store_meanwhile meanwhile);

/* The model's power has been cut, and it gets no request until the keeper is idle. */
void zone_keeper_cut(struct zone_keeper *keeper);

/* These two run on the I/O's own thread. The keeper may get this one, if the model allows it. */
static inline void
zone_keeper_expect(struct host_io *io)
{
	io->store_status = STORE_KEPT;
	io->kept.status = 0;
	atomic_init(&io->kept.state, KEPT_IDLE);
}

/* The model is through with it. Returns true if the keeper is not, and will deliver it again. */
static inline bool
zone_keeper_has(struct host_io *io)
{
	unsigned char busy = KEPT_BUSY;

	if (io->kept.state == KEPT_BUSY &&
	    atomic_compare_exchange_strong(&io->kept.state, &busy, KEPT_AWAITED)) {
		io->parts = 1;
		return true;
	}
	io->store_status = io->kept.status;
	return false;
}

#endif
