/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_BDEV_FAILING_FLASH_H
#define TEST_BDEV_FAILING_FLASH_H

#include "cachessd/device.h"

/* From now on each flash read, or each program, ends with `status`. No I/O may be in flight. */
void flash_fail(struct cachessd_device *model, enum cachessd_status status);

#endif
