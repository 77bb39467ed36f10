/* SPDX-License-Identifier: BSD-3-Clause */

/* A replay's time series: a CSV with a row for each window of time or of requests. */

#ifndef REPLAY_SERIES_H
#define REPLAY_SERIES_H

#include "cachessd/device.h"

#include <stdio.h>

/* How many windows without a request get a row each. */
#define SERIES_LULL 1000

struct series;

/* One of the two widths is 0. NULL if out of memory; otherwise free() it. */
struct series *series_create(FILE *file, uint64_t width_ns, uint64_t width_requests);

/* The device's counters are zero at `start_ns`. */
void series_begin(struct series *series, uint64_t start_ns);

/* When the window ends, or CACHESSD_NEVER if that goes by requests. */
uint64_t series_window_end(const struct series *series);

/*
 * Where the next row ends, given that the window is over by `until_ns` and no request arrives
 * before then. In a long lull, one row stands for all the windows that are left.
 */
uint64_t series_row_end(const struct series *series, uint64_t until_ns);

/* Whether any row did. */
bool series_has_lulls(const struct series *series);

void series_close_window(struct series *series, const struct cachessd_device *device,
			 uint64_t end_ns);

/* A request is about to be submitted. */
void series_arrival(struct series *series, const struct cachessd_device *device);

/* A request has finished. */
void series_add(struct series *series, const struct cachessd_request *request);

/* The device is about to be changed, or its counters to be `reset`; the series runs on. */
void series_before_control(struct series *series, const struct cachessd_device *device, bool reset);

void series_finish(struct series *series, const struct cachessd_device *device);

#endif
