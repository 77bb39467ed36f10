/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * When to program the units that are due. They go a stripe at a time, a page on every plane, since
 * a read then waits once for all of them. The more are due, the greater the risk of meeting a read
 * that is taken; when room runs short, they go regardless. Where reads never pause, they go with
 * one of the `holds`.
 */

#ifndef POLICY_AUTO_CLEANER_H
#define POLICY_AUTO_CLEANER_H

#include "policy/replace/auto/holds.h"
#include "policy/replace/auto/lulls.h"
#include "policy/replace/auto/stock.h"

struct cleaner {
	bool use_lulls; /* the option */

	struct lulls lulls;
	struct holds holds;
	uint32_t stripe;
	bool in_bulk; /* set by the caller: hold no write, and send urgent units in long bouts */
	float leeway; /* likewise: from 0, to 1 if neither reads nor bursts need room */
	bool in_bout;
	uint32_t since_write; /* reads, up to a limit */
	uint64_t progress_ns; /* when programs were last started, or a request came */

	/* The plan, which holds until the timer next comes. */
	bool urgent;
	bool pressed;			 /* it will soon be urgent */
	uint64_t waits_ns[LULLS_SCENES]; /* from a request to its lull */

	uint64_t timer_ns; /* when it comes; UINT64_MAX if it is not set */
	uint64_t busy_ns;  /* until then, the last programs leave no room for more */
	uint64_t lag_ns;   /* it looks for a lull this much late, since the last ones never came */

	uint64_t in_lulls; /* the counters */
	uint64_t urgently;
	uint64_t with_holds;
};

#define CLEANER_IDLE_READS 1024

void cleaner_init(struct cleaner *cleaner, const struct cachessd_view *view);

/* Long after the last write, and with nothing due, it need not hear of reads. */
static inline bool
cleaner_idle(const struct cleaner *cleaner)
{
	return cleaner->since_write >= CLEANER_IDLE_READS;
}

/* Have the timer come by `time_ns`. It must call cleaner_work(). */
static inline void
cleaner_wake(struct cleaner *cleaner, const struct cachessd_view *view, uint64_t time_ns)
{
	if (time_ns < cleaner->timer_ns) {
		cleaner->timer_ns = time_ns;
		cachessd_set_timer(view, time_ns - cachessd_now(view));
	}
}

/* A read or a write arrives. */
void cleaner_request(struct cleaner *cleaner, const struct stock *stock,
		     const struct cachessd_request *request);

/* Whether this unit of the write at hand should go straight to flash. If so, its stripe has gone.
 */
bool cleaner_holds(struct cleaner *cleaner, struct stock *stock);

/* Start the programs whose time has come, and set the timer for the rest. */
void cleaner_work(struct cleaner *cleaner, struct stock *stock);

#endif
