/* SPDX-License-Identifier: BSD-3-Clause */

/* Measures what limits a drive, off the I/O path. These calls run on the drive's owner. */

#ifndef BDEV_CACHESSD_METER_H
#define BDEV_CACHESSD_METER_H

#include "cachessd/results.h"

struct drive;
struct meter;

/* Sets `drive->meter`, until the bdev is removed. */
void meter_start(struct drive *drive);

/* Write the object "limit". */
void meter_results(const struct meter *meter, const struct cachessd_writer *writer);

/* Follows a reset of the model's statistics and of the channels' lateness. */
void meter_reset(struct meter *meter);

#endif
