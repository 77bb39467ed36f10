/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What fio's jobs will ask for: SPDK's plug-in must be told its memory before fio has read them.
 * Where in doubt it errs on the side of more.
 */

#ifndef APP_FIO_JOBS_H
#define APP_FIO_JOBS_H

#include "cachessd/jobs.h"
#include "common/cli.h"

/* What jobs that run together need. */
struct fio_demand {
	double threads;
	double ios; /* in flight */
	double buffer_bytes;
};

/* Smallest and largest. */
struct fio_range {
	double least;
	double most;
};

struct fio_jobs {
	struct fio_demand peak;
	double job_commands;	/* the most NVMe commands that one job has in flight */
	double io_commands;	/* the most that one I/O is split into */
	struct fio_range depth; /* the commands that each stonewalled group offers the drive */
	double given_bytes;	/* fio's spdk_mem, or 0 */
	bool unsure;		/* some value could not be read, so the above may fall short */
};

/* Fill in all but `given_bytes`. */
void fio_jobs_add_up(struct fio_jobs *jobs, const struct cachessd_jobs *list);

#endif
