/* SPDX-License-Identifier: BSD-3-Clause */

/* What a served drive did between two looks at its results, and what limited it. */

#ifndef APP_INTERVAL_H
#define APP_INTERVAL_H

#include "cachessd/limit.h"
#include "cli.h"

/* Two results objects. `before` is NULL if the counters were reset since, and so reads as zeros. */
struct interval {
	struct json_object *before;
	struct json_object *after;
};

struct interval interval_between(struct json_object *before, struct json_object *after);

double interval_growth(const struct interval *interval, const char *path);

/* All but the verdict are over the time that had I/O, and NAN if none had. */
struct interval_limit {
	enum cachessd_limit verdict;
	double percent[CACHESSD_LIMIT_NONE]; /* of that time, for which each was the limit */
	double depth;			     /* reads and writes inside the model, on average */
	double modelled_us;
	double late_us;
	double reactor_percent;
};

struct interval_limit interval_limit(const struct interval *interval);

/* The verdict, as "the emulator, for 95% of the time"; and the figures behind it. */
struct cachessd_error interval_limit_verdict(const struct interval_limit *limit);
struct cachessd_error interval_limit_evidence(const struct interval_limit *limit);

#endif
