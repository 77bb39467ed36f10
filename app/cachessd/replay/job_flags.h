/* SPDX-License-Identifier: BSD-3-Clause */

/* The flags and arguments that give a replay fio's jobs in place of a trace. */

#ifndef APP_JOB_FLAGS_H
#define APP_JOB_FLAGS_H

#include "cachessd/jobs.h"
#include "common/device_flags.h"
#include "trace_flags.h"

enum job_flag {
	JOB_FLAG_JOB = 0x3000,
	JOB_FLAG_SECTION,
	JOB_FLAG_SHOW,
};

/* Rows for a command's option table. */
/* clang-format off */
#define JOB_FLAGS \
	{"job", required_argument, NULL, JOB_FLAG_JOB}, \
	{"section", required_argument, NULL, JOB_FLAG_SECTION}, \
	{"show-jobs", no_argument, NULL, JOB_FLAG_SHOW}

#define JOB_HELP \
	"JOBS, from fio's job files or from flags; --set job.iodepth=8 changes an option of each:\n" \
	"  --job OPTIONS      one job, such as 'rw=randread iodepth=32 runtime=1'; several run together\n" \
	"  --section NAME     only the jobs of this name; may be repeated\n" \
	"  --show-jobs        print each job as --job takes it, and run nothing\n"
/* clang-format on */

#define JOB_MAX_FLAGS 512

/* Zero it first. It points into argv. */
struct job_flags {
	bool show;
	size_t count;
	struct {
		enum job_flag flag;
		const char *value;
	} given[JOB_MAX_FLAGS];
};

/* Keep a result of cli_getopt() that is one of these flags. Returns an exit status, as does the
 * next. */
int job_flags_take(struct job_flags *flags, int flag, const char *value);

/*
 * If the flags or the arguments name jobs, make `*jobs`, which the caller destroys even after a
 * failure. Each --set job.KEY=VALUE is then applied, and taken out of `device`.
 */
int job_flags_read(const struct job_flags *flags, const struct trace_flags *input,
		   struct device_flags *device, struct cachessd_jobs **jobs);

/* For --show-jobs. `jobs` may be NULL. */
void job_flags_show(const struct cachessd_jobs *jobs, bool as_json);

#endif
