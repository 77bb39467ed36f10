/* SPDX-License-Identifier: BSD-3-Clause */

/* A histogram of times. Percentiles are within 0.4%; the count, mean and extremes are exact. */

#ifndef CACHESSD_HISTOGRAM_H
#define CACHESSD_HISTOGRAM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each power of two has 2^CACHESSD_HISTOGRAM_BITS buckets. */
#define CACHESSD_HISTOGRAM_BITS 7
#define CACHESSD_HISTOGRAM_BUCKETS ((65 - CACHESSD_HISTOGRAM_BITS) << CACHESSD_HISTOGRAM_BITS)

/* All zeros is an empty histogram. */
struct cachessd_histogram {
	uint64_t count;
	uint64_t max;
	uint64_t inverted_min;
	double sum;
	uint64_t buckets[CACHESSD_HISTOGRAM_BUCKETS];
};

static inline void
cachessd_histogram_add(struct cachessd_histogram *histogram, uint64_t value)
{
	unsigned shift = 63 - CACHESSD_HISTOGRAM_BITS -
			 __builtin_clzll(value | 1U << CACHESSD_HISTOGRAM_BITS);

	histogram->buckets[(shift << CACHESSD_HISTOGRAM_BITS) + (value >> shift)]++;
	histogram->count++;
	histogram->sum += (double)value;
	if (value > histogram->max) {
		histogram->max = value;
	}
	if (~value > histogram->inverted_min) {
		histogram->inverted_min = ~value;
	}
}

void cachessd_histogram_merge(struct cachessd_histogram *into,
			      const struct cachessd_histogram *from);

/* The value that a `share` (0 to 1) of the samples do not exceed; 0 if there are none. */
uint64_t cachessd_histogram_percentile(const struct cachessd_histogram *histogram, double share);

#ifdef __cplusplus
}
#endif

#endif
