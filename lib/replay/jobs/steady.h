/* SPDX-License-Identifier: BSD-3-Clause */

/* fio's steadystate: whether a stream's throughput, second by second, has levelled out. */

#ifndef REPLAY_JOBS_STEADY_H
#define REPLAY_JOBS_STEADY_H

#include "replay/jobs/job.h"

struct steady {
	const struct job_steady *wanted;
	bool reached;
	uint64_t end_ns;  /* of the second that is being counted */
	uint64_t seconds; /* that are over */
	uint64_t count;	  /* of samples */
	double sum;
	double samples[]; /* a ring */
};

/* NULL if out of memory; otherwise free() it. */
struct steady *steady_create(const struct job_steady *wanted, uint64_t start_ns);

/* A request has finished. */
void steady_add(struct steady *steady, uint64_t now_ns, uint64_t bytes);

#endif
