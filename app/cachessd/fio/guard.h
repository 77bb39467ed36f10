/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Rewrites fio's arguments and job files so that every job runs on the drive and on nothing else.
 *
 * In fio a job's own `ioengine` and `filename` beat the command line, so adding flags is not
 * enough. Instead fio sees no job file of the user's, only a flattened copy in memory, from which
 * whatever chooses a file or an engine is gone. What cannot be made safe is refused. Should this
 * code ever read a job otherwise than fio does, the shim refuses the job from inside fio.
 */

#ifndef APP_FIO_GUARD_H
#define APP_FIO_GUARD_H

#include "jobs.h"

struct fio_strings {
	char **items; /* up to a NULL */
	size_t count;
};

struct fio_guard {
	char filename[32]; /* given to each job exactly once, since fio adds them up */

	/* What fio_guard_read() finds. */
	struct fio_strings flags;
	struct fio_strings job_files; /* their text */
	struct fio_jobs jobs;
	struct cachessd_error dropped; /* the names of options that were left out */
};

/* Returns an exit status. */
int fio_guard_read(struct fio_guard *guard, int argc, char **argv);

/*
 * fio's argv, with `first_flag` and then `forced` ("key=value", up to a NULL) for every job; or
 * NULL, with an error printed. It is never freed, since fio replaces the process.
 */
char **fio_guard_argv(const struct fio_guard *guard, char *first_flag, const char *const *forced);

void fio_guard_free(struct fio_guard *guard);

/* A file in memory that fio will inherit, as its path; or NULL, with an error printed. */
char *fio_memory_file(const char *text);

#endif
