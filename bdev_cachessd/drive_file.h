/* SPDX-License-Identifier: BSD-3-Clause */

/* What a target adds to a drive's files: it says in its log what a start has found. */

#ifndef BDEV_CACHESSD_DRIVE_FILE_H
#define BDEV_CACHESSD_DRIVE_FILE_H

#include "cachessd/drive_file.h"

/* Mark the drive as running. Only a new drive is refused if that fails. */
int drive_file_power_on(struct cachessd_drive_file *file, struct cachessd_error *error);

#endif
