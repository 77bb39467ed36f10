/* SPDX-License-Identifier: BSD-3-Clause */

/* A replay's progress bar, on standard error. */

#ifndef APP_PROGRESS_H
#define APP_PROGRESS_H

#include "cachessd/replay.h"

/* Zero it first. */
struct progress_bar {
	uint64_t drawn_ns; /* by the wall clock; 0 while it is not shown */
};

/* Draw it, unless that was done a moment ago. */
void progress_bar_draw(struct progress_bar *bar, const struct cachessd_progress *progress);

/* Take it away, before anything else is printed. */
void progress_bar_clear(struct progress_bar *bar);

#endif
