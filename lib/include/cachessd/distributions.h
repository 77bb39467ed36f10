/* SPDX-License-Identifier: BSD-3-Clause */

/* The whole distributions, of which a device's results have only a few figures. */

#ifndef CACHESSD_DISTRIBUTIONS_H
#define CACHESSD_DISTRIBUTIONS_H

#include "cachessd/device.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Write the histograms of read latency, write latency and each block's erases as CSV.
 * docs/traces.md has the columns. The caller checks the file for errors.
 */
void cachessd_device_write_histograms(const struct cachessd_device *device, FILE *file);

#ifdef __cplusplus
}
#endif

#endif
