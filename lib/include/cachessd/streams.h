/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A drive's tenants. Requests with the same `stream` share a row of results, and a queue under
 * controller.arbitration. Rows are in order of that number. Once there are CACHESSD_MAX_STREAMS,
 * further streams share one more, which comes last. A reset of the results forgets the streams
 * that have not been named and have no request in flight.
 */

#ifndef CACHESSD_STREAMS_H
#define CACHESSD_STREAMS_H

#include "cachessd/device.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CACHESSD_MAX_STREAMS 64

uint32_t cachessd_device_stream_count(const struct cachessd_device *device);

/*
 * Write the members of one element of the results' `streams`. A writer has no arrays, so
 * cachessd_device_results() leaves that one to its caller.
 */
void cachessd_device_stream_results(const struct cachessd_device *device, uint32_t index,
				    const struct cachessd_writer *writer);

/* A row in brief. The figures are those of its reads and writes together. */
struct cachessd_stream_summary {
	uint32_t stream;
	bool pooled;
	uint64_t requests;
	double iops;
	double mean_ns;
	uint64_t p99_ns;
};

struct cachessd_stream_summary cachessd_device_stream_summary(const struct cachessd_device *device,
							      uint32_t index);

/*
 * Give a stream its row now, and keep that through resets. It is called by a copy of `name`, or
 * for NULL as before. A stream that is pooled takes no name. Returns 0 or -ENOMEM.
 */
int cachessd_device_name_stream(struct cachessd_device *device, uint32_t stream, const char *name);

/* Call each stream that has no name by the host's queue that a served drive means by its number. */
void cachessd_device_name_queues(struct cachessd_device *device);

/* Before any request or name: take streams that differ only in their lowest `bits` for one. */
void cachessd_device_group_streams(struct cachessd_device *device, unsigned bits);

/* The two halves of cachessd_device_reset_results(): all but the streams' rows, and one row. */
void cachessd_device_reset_totals(struct cachessd_device *device, uint64_t now_ns);
void cachessd_device_reset_stream(struct cachessd_device *device, uint32_t stream, uint64_t now_ns);

/*
 * Whether a waiting request may overtake another stream's. If so, a caller that holds requests
 * back while cachessd_device_full() hides them from the arbitration.
 */
bool cachessd_device_arbitrates(const struct cachessd_device *device);

/* How many requests have waited for their stream's turn, as host.arbitrated counts them. */
uint64_t cachessd_device_arbitrated(const struct cachessd_device *device);

#ifdef __cplusplus
}
#endif

#endif
