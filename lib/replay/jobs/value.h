/* SPDX-License-Identifier: BSD-3-Clause */

/* An option's value, as fio reads it. cachessd/jobs.h has the calls that are public. */

#ifndef REPLAY_JOBS_VALUE_H
#define REPLAY_JOBS_VALUE_H

#include "cachessd/jobs.h"

#define JOB_MAX_TIME_NS (365 * 86400 * 1000000000ULL)

/* Whether all of `text` is a sum of products of whole numbers, with or without brackets. */
bool job_arithmetic(const char *text, long long *result);

/* As cachessd_job_number(), for a time whose unit is `bare_ns` if it names none. */
const char *job_time(const char *text, uint64_t bare_ns, uint64_t *time_ns);

#endif
