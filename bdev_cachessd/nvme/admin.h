/* SPDX-License-Identifier: BSD-3-Clause */

/* The NVMe admin commands that a bdev cannot answer, as hooks in SPDK's NVMe-oF target. */

#ifndef BDEV_CACHESSD_NVME_ADMIN_H
#define BDEV_CACHESSD_NVME_ADMIN_H

/* Install the hooks, which all subsystems share. */
void nvme_admin_init(void);

#endif
