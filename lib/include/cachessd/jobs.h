/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * fio's jobs, for cachessd_replay_open_jobs(). docs/jobs.md says which options they may have.
 * A call that fails returns a negative errno, -EINVAL if the input is at fault, and fills in
 * `error`. After that the jobs are only good to be destroyed.
 */

#ifndef CACHESSD_JOBS_H
#define CACHESSD_JOBS_H

#include "cachessd/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cachessd_jobs;

/* NULL if out of memory. */
struct cachessd_jobs *cachessd_jobs_create(void);
void cachessd_jobs_destroy(struct cachessd_jobs *jobs);

/* Before adding jobs: pass over those whose names are never selected, as fio's --section does. */
int cachessd_jobs_select(struct cachessd_jobs *jobs, const char *name,
			 struct cachessd_error *error);

/* Add one job, such as "rw=randread bs=4k iodepth=32". Quotes keep a value's spaces. */
int cachessd_jobs_add(struct cachessd_jobs *jobs, const char *options,
		      struct cachessd_error *error);

/* Add a file's jobs, which wait for those of earlier files. "-" is standard input. */
int cachessd_jobs_add_file(struct cachessd_jobs *jobs, const char *path,
			   struct cachessd_error *error);

/* Change all jobs that are there with "iodepth=8", or those of one name with "NAME.iodepth=8". */
int cachessd_jobs_set(struct cachessd_jobs *jobs, const char *setting,
		      struct cachessd_error *error);

/*
 * A job as cachessd_jobs_add() takes it, with all that came from elsewhere filled in; or NULL past
 * the last. It lasts until the jobs change.
 */
const char *cachessd_jobs_text(const struct cachessd_jobs *jobs, size_t index);

/* Whether it is a regular file that starts like a job file, and not like a trace. */
bool cachessd_is_job_file(const char *path);

/* For a program that passes jobs on to fio, and must know beforehand what they will ask for. */

/* `line` is "[section]" or an option, with no comment. `where` is "FILE:LINE". */
typedef int (*cachessd_job_line_fn)(void *arg, const char *where, const char *line);

/*
 * Such jobs take any option, since fio will judge it, and are not for a replay. `watch` sees each
 * line of their files and includes. Any result but 0 stops the reading, and is returned.
 */
struct cachessd_jobs *cachessd_jobs_create_for_fio(cachessd_job_line_fn watch, void *arg);

/* Take one of fio's flags, without its dashes. "name=" begins a job. All come before any file. */
int cachessd_jobs_add_flag(struct cachessd_jobs *jobs, const char *flag,
			   struct cachessd_error *error);

struct cachessd_job_demand {
	uint64_t copies;
	uint64_t depth;
	uint64_t least_bytes; /* of a request, in any direction */
	uint64_t most_bytes;
	const char *iolog; /* the file that holds its requests; or NULL */
	bool stonewall;
	bool transfers; /* it reads or writes */
	bool trims;
	bool flushes;
	bool unsure; /* one of these had a value that could not be read */
};

/* Returns false past the last job. */
bool cachessd_jobs_demand(const struct cachessd_jobs *jobs, size_t index,
			  struct cachessd_job_demand *demand);

/*
 * A value with ${VARIABLES} and keywords such as $ncpus filled in, or NULL if out of memory. If it
 * is arithmetic on a keyword, such as 2*$ncpus, it is `*computed`. The caller frees it.
 */
char *cachessd_job_value(const char *text, bool *computed);

/*
 * Read the number that `text` starts with, such as "4k". `kb_base` is 1024 or 1000; as in fio,
 * "KiB" stands for the other of the two. Returns where it ends, or NULL if there is none.
 */
const char *cachessd_job_number(const char *text, uint64_t kb_base, uint64_t *number);

#ifdef __cplusplus
}
#endif

#endif
