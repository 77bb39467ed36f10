/* SPDX-License-Identifier: BSD-3-Clause */

/* Of the calls in management.c, the one that bdev_cachessd.h does not offer to applications. */

#ifndef BDEV_CACHESSD_MANAGEMENT_H
#define BDEV_CACHESSD_MANAGEMENT_H

#include "bdev_cachessd.h"

/* From now on the results say what limits the drive. */
int management_start_meter(const char *name, bdev_cachessd_done_fn done, void *arg,
			   struct cachessd_error *error);

#endif
