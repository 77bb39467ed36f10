/* SPDX-License-Identifier: BSD-3-Clause */

/* The few counters that say how hard a device works. Unlike its results, they cost nothing. */

#ifndef CACHESSD_ACTIVITY_H
#define CACHESSD_ACTIVITY_H

#include "cachessd/device.h"

#ifdef __cplusplus
extern "C" {
#endif

struct cachessd_activity {
	uint64_t busy_ns; /* with a command inside, since the drive was made */

	/* Since the last statistics reset. */
	uint64_t requests;
	double latency_ns; /* summed over reads and writes */
};

/* Commands that are inside count as busy up to `now_ns`, which may be ahead of the device. */
struct cachessd_activity cachessd_device_activity(const struct cachessd_device *device,
						  uint64_t now_ns);

#ifdef __cplusplus
}
#endif

#endif
