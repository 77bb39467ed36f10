/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/histogram.h"

#include "base/util.h"

#include <math.h>

void
cachessd_histogram_merge(struct cachessd_histogram *into, const struct cachessd_histogram *from)
{
	into->count += from->count;
	into->sum += from->sum;
	into->max = MAX(into->max, from->max);
	into->inverted_min = MAX(into->inverted_min, from->inverted_min);
	for (unsigned i = 0; i < CACHESSD_HISTOGRAM_BUCKETS; i++) {
		into->buckets[i] += from->buckets[i];
	}
}

uint64_t
histogram_value(const struct cachessd_histogram *histogram, unsigned bucket)
{
	unsigned shift = MAX(bucket >> CACHESSD_HISTOGRAM_BITS, 1U) - 1;
	uint64_t low = (uint64_t)(bucket - (shift << CACHESSD_HISTOGRAM_BITS)) << shift;
	uint64_t value = MAX(low + (1ULL << shift) / 2, ~histogram->inverted_min);

	return MIN(value, histogram->max);
}

uint64_t
cachessd_histogram_percentile(const struct cachessd_histogram *histogram, double share)
{
	/* The small margin keeps 0.999 x 1000, which is inexact, from rounding up to 1000. */
	uint64_t rank = (uint64_t)ceil(share * (double)histogram->count * (1 - 1e-12));
	uint64_t seen = 0;

	if (rank >= histogram->count) {
		return histogram->max;
	}
	for (unsigned i = 0; i < CACHESSD_HISTOGRAM_BUCKETS; i++) {
		seen += histogram->buckets[i];
		if (seen >= MAX(rank, 1U)) {
			return histogram_value(histogram, i);
		}
	}
	return histogram->max;
}
