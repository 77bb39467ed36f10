/* SPDX-License-Identifier: BSD-3-Clause */

/* A replay's progress bar, on standard error. */

#ifndef APP_PROGRESS_H
#define APP_PROGRESS_H

#include "cachessd/replay.h"

struct progress_bar {
	uint64_t drawn_ns; /* by the wall clock; 0 while it is not shown */
	bool wanted;
};

/* Returns whether anyone wants to hear of progress: a terminal, or a host that may stop the run. */
bool progress_bar_start(struct progress_bar *bar);

/* A replay's `progress` callback. It draws the bar, unless that was done a moment ago. */
bool progress_bar_update(void *bar, const struct cachessd_progress *progress);

/* Take it away, before anything else is printed. */
void progress_bar_clear(struct progress_bar *bar);

#endif
