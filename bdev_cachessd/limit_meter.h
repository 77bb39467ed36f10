/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Measures what limits a served drive: the model, the emulator or the host. It adds nothing to the
 * I/O path. These calls run on the controller's owner.
 */

#ifndef BDEV_CACHESSD_LIMIT_METER_H
#define BDEV_CACHESSD_LIMIT_METER_H

#include "cachessd/results.h"

struct namespace_bdev;
struct limit_meter;

/* Watch the I/O of `ns`. It sets the controller's `meter`, until the bdev is removed. */
void limit_meter_start(struct namespace_bdev *ns);

/* Write the object "limit". */
void limit_meter_results(const struct limit_meter *meter, const struct cachessd_writer *writer);

/* Follows a reset of the model's statistics and of the channels' lateness. */
void limit_meter_reset(struct limit_meter *meter);

#endif
