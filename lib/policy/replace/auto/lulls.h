/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * When reads pause. A read that meets a program waits for the rest of it, which is many times as
 * long as the read. So this measures the risk of starting to program at each of a ladder of times
 * after a request: the share of a program's time that the next read would have waited.
 */

#ifndef POLICY_AUTO_LULLS_H
#define POLICY_AUTO_LULLS_H

#include "policy/auto_shared.h"

#define LULLS_RUNGS 9

/* What the last request was. */
enum lulls_scene {
	LULLS_AFTER_READ,
	LULLS_AFTER_WRITE_AMID_READS,
	LULLS_AFTER_WRITE,
	LULLS_SCENES
};

struct lulls {
	uint64_t program_ns;
	uint64_t request_ns; /* when the last one came */
	uint64_t read_ns;
	enum lulls_scene scene;

	/* By scene and rung. A trial is a time at which programs might have started. */
	uint32_t on_trial; /* a bit for each */
	uint32_t settled;  /* likewise: its risk has had many trials */
	uint32_t requests;
	uint64_t trial_ns[LULLS_SCENES * LULLS_RUNGS];
	float risk[LULLS_SCENES * LULLS_RUNGS];
	uint8_t trials[LULLS_SCENES * LULLS_RUNGS];
};

void lulls_note(struct lulls *lulls, uint64_t now_ns, bool reading);

/*
 * How long after a request the risk is at most `bearable`, if no other comes meanwhile. The last
 * rung is taken whatever its risk.
 */
uint64_t lulls_wait(const struct lulls *lulls, enum lulls_scene scene, float bearable);

/* The risk of starting right after the last request. */
static inline float
lulls_risk_at_once(const struct lulls *lulls)
{
	return lulls->risk[(size_t)lulls->scene * LULLS_RUNGS];
}

#endif
