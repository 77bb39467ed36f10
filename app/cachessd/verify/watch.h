/* SPDX-License-Identifier: BSD-3-Clause */

/* Knowing which hook of a plug-in is running, even after its process has died. */

#ifndef APP_VERIFY_WATCH_H
#define APP_VERIFY_WATCH_H

#include "cachessd/policy.h"

/* The names are constants of the program or of a plug-in, so a parent process can read them. */
struct watch_place {
	const char *policy; /* NULL outside every hook */
	const char *hook;
	const char *counter; /* whose `derive` it is, or NULL */
};

struct watch {
	struct watch_place place; /* the innermost hook */
	uint64_t calls;		  /* of hooks, apart from those within another */
};

/*
 * Keep `watch` current for the plug-ins' policies that `config` chooses. It changes them for the
 * whole process and for good, so call it once, in a child.
 */
void watch_policies(struct cachessd_config *config, volatile struct watch *watch);

#endif
