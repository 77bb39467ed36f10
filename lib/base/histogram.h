/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include "cachessd/histogram.h"

/* What a bucket's samples are taken to be: its middle, within the histogram's extremes. */
uint64_t histogram_value(const struct cachessd_histogram *histogram, unsigned bucket);

#endif
