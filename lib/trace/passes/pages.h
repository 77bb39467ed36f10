/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How often, and in which window of time, each page of a trace was requested. Pages with the same
 * history share a cell, so memory and time follow the number of requests and not their size.
 */

#ifndef TRACE_PASSES_PAGES_H
#define TRACE_PASSES_PAGES_H

#include "trace/common/index.h"

#include <stdbool.h>

/* All zeros is empty. */
struct pages {
	uint64_t visits;      /* pairs of a page and a window */
	uint64_t revisits;    /* those whose page was requested in the window before */
	uint64_t neighboured; /* those with a neighbour requested in the same window */

	struct index regions; /* numbers the roots */
	struct cell *roots;
	size_t root_room;
	struct cell *cells;
	size_t cell_count;
	size_t cell_room;
};

/* A page is hot if it is requested at least three times. */
struct page_counts {
	uint64_t all, read, written, hot, hot_read, hot_written;
};

/* Note a request for the pages from `first` up to `after`. Returns 0 or -ENOMEM. */
int pages_touch(struct pages *pages, uint64_t device, uint64_t first, uint64_t after, bool write,
		uint64_t window);

struct page_counts pages_count(const struct pages *pages);

void pages_fini(struct pages *pages);

#endif
