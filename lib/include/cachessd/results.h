/* SPDX-License-Identifier: BSD-3-Clause */

/* Results are a tree of named values, which the library hands to a writer of the caller's. */

#ifndef CACHESSD_RESULTS_H
#define CACHESSD_RESULTS_H

#include "cachessd/histogram.h"

#ifdef __cplusplus
extern "C" {
#endif

struct cachessd_writer {
	void *arg;
	void (*begin)(void *arg, const char *name); /* opens an object */
	void (*end)(void *arg);
	void (*string)(void *arg, const char *name, const char *value);
	void (*number)(void *arg, const char *name, const char *json); /* as JSON text */
};

void cachessd_write_count(const struct cachessd_writer *writer, const char *name, uint64_t value);

/* To six decimals; 0 if it is not finite. */
void cachessd_write_real(const struct cachessd_writer *writer, const char *name, double value);

/* An object with mean, p50, p99, p999, p9999 and max, in microseconds, of samples in ns. */
void cachessd_write_latency(const struct cachessd_writer *writer, const char *name,
			    const struct cachessd_histogram *histogram);

#ifdef __cplusplus
}
#endif

#endif
