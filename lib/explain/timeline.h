/* SPDX-License-Identifier: BSD-3-Clause */

/* Dies, channels and requests in Chrome's trace event format, each slice written as it ends. */

#ifndef EXPLAIN_TIMELINE_H
#define EXPLAIN_TIMELINE_H

#include "cachessd/explain.h"
#include "explain/history.h"

struct timeline {
	FILE *file; /* NULL if there is no timeline */
	struct history *history;
	uint64_t origin_ns; /* the device's time that is written as 0 */
	uint64_t from_ns;   /* the window, from the origin */
	uint64_t to_ns;
	uint64_t slices;
	uint64_t full_ns; /* when the first slice was left out, or CACHESSD_NEVER */
};

/* These two are as cachessd_device_begin_timeline() and cachessd_device_end_timeline(). */
void timeline_begin(struct timeline *timeline, struct history *history, FILE *file,
		    uint64_t from_ns, uint64_t span_ns);
uint64_t timeline_end(struct timeline *timeline);

/* `die` is where its path ended, or CACHESSD_NONE. */
void timeline_add_request(struct timeline *timeline, const struct cachessd_request *request,
			  const uint64_t *spent_ns, uint32_t die);

#endif
