/* SPDX-License-Identifier: BSD-3-Clause */

#include "cachessd/limit.h"

/*
 * Lateness decides, and load only lowers the bar: a reactor batches more as it fills, so it
 * shows as nearly full long before it holds anything up. Lateness counts only if it fills a fair
 * part of the window, since a few commands cannot be what limits a host that sends no more.
 */
enum cachessd_limit
cachessd_limit_of_window(const struct cachessd_limit_window *window)
{
	double tolerance = window->reactor_ns >= 0.9 * window->length_ns ? 0.1 : 0.25;

	if (window->late_ns >= 0.25 * window->length_ns &&
	    window->late_ns > tolerance * window->modelled_ns) {
		return CACHESSD_LIMIT_EMULATOR;
	}
	return window->busy_ns >= 0.8 * window->length_ns ? CACHESSD_LIMIT_DRIVE
							  : CACHESSD_LIMIT_HOST;
}

/* One phase of several is enough to spoil a result. */
enum cachessd_limit
cachessd_limit_of_span(const double times_ns[CACHESSD_LIMIT_NONE])
{
	double total_ns = times_ns[CACHESSD_LIMIT_DRIVE] + times_ns[CACHESSD_LIMIT_EMULATOR] +
			  times_ns[CACHESSD_LIMIT_HOST];

	if (total_ns < 5 * 1000.0 * CACHESSD_LIMIT_WINDOW_US) {
		return CACHESSD_LIMIT_NONE;
	}
	if (times_ns[CACHESSD_LIMIT_EMULATOR] >= 0.1 * total_ns) {
		return CACHESSD_LIMIT_EMULATOR;
	}
	return times_ns[CACHESSD_LIMIT_DRIVE] >= 0.75 * total_ns ? CACHESSD_LIMIT_DRIVE
								 : CACHESSD_LIMIT_HOST;
}

const char *
cachessd_limit_name(enum cachessd_limit limit)
{
	return (const char *[]){"drive", "emulator", "host", "none"}[limit];
}
