/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/lulls.h"

/* A risk is the mean of about this many of its latest trials. */
#define TRIALS_KEPT 64

/* Once it has had those, it is tried after only one request in so many. */
#define SETTLED_SAMPLE 16

/* Writes are amid reads for this many program times after one. */
#define AMID_PROGRAMS 4

/* At once; then from an eighth of a program's time up to 16 times it. */
static inline uint64_t
rung_ns(const struct lulls *lulls, uint32_t rung)
{
	return rung == 0 ? 0 : (lulls->program_ns << rung) / 16;
}

/* The first read since the trial's start came at `read_ns`, or will come no sooner. */
static void
end_trial(struct lulls *lulls, uint32_t trial, uint64_t read_ns)
{
	uint64_t quiet_ns = MIN(read_ns - lulls->trial_ns[trial], lulls->program_ns);
	float wait = 1 - (float)quiet_ns / (float)lulls->program_ns, weight;

	lulls->trials[trial] += lulls->trials[trial] < TRIALS_KEPT;
	lulls->settled |= (uint32_t)(lulls->trials[trial] == TRIALS_KEPT) << trial;
	weight = 1 / (float)lulls->trials[trial];
	lulls->risk[trial] = auto_fade(lulls->risk[trial], 1 - weight) + wait * weight;
	lulls->on_trial &= ~(1U << trial);
}

/* The lowest rung to try after the last request. */
static inline uint32_t
first_rung(struct lulls *lulls)
{
	if (auto_in_sample(++lulls->requests, SETTLED_SAMPLE)) {
		return 0;
	}
	return (uint32_t)__builtin_ctz(~(lulls->settled >> lulls->scene * LULLS_RUNGS));
}

void
lulls_note(struct lulls *lulls, uint64_t now_ns, bool reading)
{
	for (uint32_t rung = first_rung(lulls); rung < LULLS_RUNGS; rung++) {
		uint32_t trial = lulls->scene * LULLS_RUNGS + rung;
		uint64_t start_ns = lulls->request_ns + rung_ns(lulls, rung);

		if (start_ns > now_ns) {
			break;
		}
		if (lulls->on_trial >> trial & 1) {
			if (start_ns < lulls->trial_ns[trial] + lulls->program_ns) {
				continue;
			}
			end_trial(lulls, trial, start_ns);
		}
		lulls->trial_ns[trial] = start_ns;
		lulls->on_trial |= 1U << trial;
	}
	lulls->request_ns = now_ns;
	if (!reading) {
		lulls->scene = now_ns < lulls->read_ns + AMID_PROGRAMS * lulls->program_ns
				       ? LULLS_AFTER_WRITE_AMID_READS
				       : LULLS_AFTER_WRITE;
		return;
	}
	while (lulls->on_trial != 0) {
		end_trial(lulls, (uint32_t)__builtin_ctz(lulls->on_trial), now_ns);
	}
	lulls->read_ns = now_ns;
	lulls->scene = LULLS_AFTER_READ;
}

uint64_t
lulls_wait(const struct lulls *lulls, enum lulls_scene scene, float bearable)
{
	const float *risk = &lulls->risk[(size_t)scene * LULLS_RUNGS];
	uint32_t rung = 0;

	while (rung + 1 < LULLS_RUNGS && risk[rung] > bearable) {
		rung++;
	}
	return rung_ns(lulls, rung);
}
