/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/jobs/steady.h"

#include "base/util.h"

#include <math.h>
#include <stdlib.h>

struct steady *
steady_create(const struct job_steady *wanted, uint64_t start_ns)
{
	uint64_t count = wanted->duration_ns / NS_PER_S;
	struct steady *steady = calloc(1, sizeof(*steady) + count * sizeof(steady->samples[0]));

	if (steady != NULL) {
		steady->wanted = wanted;
		steady->count = count;
		steady->end_ns = start_ns + wanted->ramp_ns + NS_PER_S;
	}
	return steady;
}

static bool
is_level(const struct steady *steady)
{
	double count = (double)steady->count, mean = 0, deviation = 0, moment = 0, measure;

	for (uint64_t i = 0; i < steady->count; i++) {
		mean += steady->samples[i] / count;
	}
	for (uint64_t i = 0; i < steady->count; i++) {
		double excess = steady->samples[(steady->seconds + i) % steady->count] - mean;

		deviation = fmax(deviation, fabs(excess));
		moment += (double)i * excess;
	}
	/* The slope is that of least squares. */
	measure = steady->wanted->slope ? fabs(moment) * 12 / (count * (count * count - 1))
					: deviation;
	return measure < steady->wanted->limit * (steady->wanted->percent ? mean / 100 : 1);
}

void
steady_add(struct steady *steady, uint64_t now_ns, uint64_t bytes)
{
	for (; now_ns >= steady->end_ns && !steady->reached; steady->end_ns += NS_PER_S) {
		steady->samples[steady->seconds++ % steady->count] = steady->sum;
		steady->sum = 0;
		steady->reached = steady->seconds >= steady->count && is_level(steady);
	}
	if (now_ns + NS_PER_S >= steady->end_ns) {
		steady->sum += steady->wanted->of_bytes ? (double)bytes : 1;
	}
}
