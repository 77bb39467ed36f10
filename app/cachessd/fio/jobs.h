/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What fio's jobs will ask for, worked out from their options as they go by: SPDK's plug-in must
 * be told its memory before fio has read them. Where in doubt it errs on the side of more.
 */

#ifndef APP_FIO_JOBS_H
#define APP_FIO_JOBS_H

#include "common/cli.h"

#define FIO_MAX_SECTIONS 64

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

/* One section's options, as far as they matter here. */
struct fio_job {
	double copies;
	double depth;
	struct fio_range block_bytes;
	struct fio_range split_bytes; /* of bsrange, bssplit or a log; zeros if there is none */
	bool stonewall;
	bool only_trims;
	bool trims;
	bool fsync;
	bool fdatasync;
	bool sync;
	bool replays; /* a log, which may hold anything */
};

struct fio_jobs {
	/* The result, after fio_jobs_finish(). */
	struct fio_demand peak;
	double job_commands;	/* the most NVMe commands that one job has in flight */
	double io_commands;	/* the most that one I/O is split into */
	struct fio_range depth; /* the commands that each stonewalled group offers the drive */
	double given_bytes;	/* fio's spdk_mem, or 0 */
	bool unsure;		/* some value could not be read, so the above may fall short */

	struct fio_job global;
	struct fio_job job;
	struct fio_job *current; /* one of those two */
	bool skipped;		 /* by --section */
	bool any_file;
	struct fio_demand group;
	struct fio_range group_depth;
	const char *sections[FIO_MAX_SECTIONS];
	size_t section_count;
};

void fio_jobs_init(struct fio_jobs *jobs);

/* Flags come first, as "name=value" or "name". The text must outlast `jobs`. */
void fio_jobs_flag(struct fio_jobs *jobs, const char *flag);

/* Then the job files: each line is "[section]" or an option. */
void fio_jobs_begin_file(struct fio_jobs *jobs);
void fio_jobs_line(struct fio_jobs *jobs, const char *line);

void fio_jobs_finish(struct fio_jobs *jobs);

#endif
