/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The rule that says what limits a served drive: the model, the emulator or the host. Whoever
 * serves it judges each short window that has I/O, and a reader of its results any span of them.
 * docs/fio.md states the rule for users.
 */

#ifndef CACHESSD_LIMIT_H
#define CACHESSD_LIMIT_H

#ifdef __cplusplus
extern "C" {
#endif

#define CACHESSD_LIMIT_WINDOW_US 20000

enum cachessd_limit {
	CACHESSD_LIMIT_DRIVE,
	CACHESSD_LIMIT_EMULATOR,
	CACHESSD_LIMIT_HOST,
	CACHESSD_LIMIT_NONE, /* too little I/O to tell */
};

/* One window, or the sum of several. */
struct cachessd_limit_window {
	double length_ns;
	double busy_ns;	    /* the model had a command */
	double modelled_ns; /* summed over the commands that completed, as is the next */
	double late_ns;
	double reactor_ns; /* the busiest reactor that serves the drive found work */
};

enum cachessd_limit cachessd_limit_of_window(const struct cachessd_limit_window *window);

/* The verdict on many windows, from the time for which each of the three was the limit. */
enum cachessd_limit cachessd_limit_of_span(const double times_ns[CACHESSD_LIMIT_NONE]);

/* "drive", "emulator", "host" or "none", as in the results. */
const char *cachessd_limit_name(enum cachessd_limit limit);

#ifdef __cplusplus
}
#endif

#endif
