/* SPDX-License-Identifier: BSD-3-Clause */

/* Work that is too long for a reactor, such as building or saving a model. */

#ifndef BDEV_CACHESSD_BACKGROUND_H
#define BDEV_CACHESSD_BACKGROUND_H

#include "spdk/thread.h"

/* Run `work` on a POSIX thread of its own, or here if none can be had; `then` on the app thread. */
void background_run(spdk_msg_fn work, spdk_msg_fn then, void *arg);

#endif
