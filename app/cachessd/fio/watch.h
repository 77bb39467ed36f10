/* SPDX-License-Identifier: BSD-3-Clause */

/* Watching a running fio: passing signals on, and ending it if it waits for the drive in vain. */

#ifndef APP_FIO_WATCH_H
#define APP_FIO_WATCH_H

#include "../../fio_shim/shared.h"
#include "link.h"

#include <signal.h>

enum fio_trouble {
	FIO_NO_TROUBLE,
	FIO_TARGET_GONE,
	FIO_POWER_CUT,
	FIO_DISCONNECTED,
	FIO_SOCKET_TAKEN,
	FIO_NO_ANSWER, /* after fio was told to stop */
};

struct fio_watch {
	struct fio_link *link;
	struct fio_shim_state *shim;
	int shim_fd; /* for fio to inherit */
	int signal_fd;
	sigset_t first_mask; /* for fio to restore */
	const char *drive;   /* whose power is watched; NULL for the target's only one */
	int64_t power_cycles;

	pid_t pid;
	bool asking; /* the target owes an answer */
	bool asked_while_blocked;
	bool attached;
	bool told_to_stop;
	unsigned ticks;
	unsigned stalled_ticks;
	unsigned trouble_ticks;

	/* After fio_watch_run(). */
	enum fio_trouble trouble;
	int death_signal; /* of which fio died, if there was no trouble */
};

/* From here on, signals wait for fio_watch_run(). Returns an exit status. */
int fio_watch_open(struct fio_watch *watch, struct fio_link *link);

/* Until fio has ended. Returns the command's exit status, having reported any trouble. */
int fio_watch_run(struct fio_watch *watch, pid_t pid);

#endif
