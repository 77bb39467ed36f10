/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Holding a write: it goes straight to flash with a stripe of others. A host that waits for that
 * write reads nothing meanwhile, so the write takes the wait that a read would have had.
 *
 * But no read might have come, and then the hold has added to the host's waits. So holds are paid
 * for out of a credit, which is a share of the waits that the host has in any case.
 */

#ifndef POLICY_AUTO_HOLDS_H
#define POLICY_AUTO_HOLDS_H

#include "policy/auto_shared.h"

/* Where nothing else is gained, this keeps all I/O within a tenth of what it takes under LRU. */
#define HOLDS_SHARE 0.06F
#define HOLDS_MOST_CREDIT 4096

/* Below this risk that a read would wait, a hold is not worth its cost. */
#define HOLDS_LEAST_RISK 0.6F

/* A hold that kept no read away costs this many times what it was expected to. */
#define HOLDS_FUTILE 128

/* Credit and costs are in read times. */
struct holds {
	bool allowed;  /* the option */
	float program; /* set by the caller: the time of one */
	float credit;
	float last_cost;
	uint64_t until_ns; /* the host should be waiting until then */
};

static inline bool
holds_afforded(const struct holds *holds)
{
	return holds->allowed && holds->credit > 0;
}

/* The host has a wait that no hold caused. */
static inline void
holds_earn(struct holds *holds, float wait)
{
	holds->credit = MIN(holds->credit + HOLDS_SHARE * wait, HOLDS_MOST_CREDIT);
}

/* Reads would have waited for the share `risk` of the program. */
static inline void
holds_begin(struct holds *holds, float risk, uint64_t until_ns)
{
	holds->last_cost = (1 - risk) * holds->program + 1;
	holds->credit -= holds->last_cost;
	holds->until_ns = until_ns;
}

static inline void
holds_note_read(struct holds *holds, uint64_t now_ns)
{
	if (unlikely(now_ns < holds->until_ns)) {
		holds->until_ns = 0;
		holds->credit -= HOLDS_FUTILE * holds->last_cost;
	}
}

#endif
