/* SPDX-License-Identifier: BSD-3-Clause */

#include "interval.h"

#include <math.h>

static double
value_of(struct json_object *results, const char *path)
{
	return json_object_get_double(json_at(results, path));
}

/* How long the drive had been on when its counters were last reset. */
static uint64_t
reset_time_ns(struct json_object *results)
{
	return json_object_get_uint64(json_at(results, "lifetime.powered_ns")) -
	       json_object_get_uint64(json_at(results, "elapsed_ns"));
}

struct interval
interval_between(struct json_object *before, struct json_object *after)
{
	bool reset = reset_time_ns(before) != reset_time_ns(after) ||
		     value_of(after, "elapsed_ns") < value_of(before, "elapsed_ns");

	return (struct interval){reset ? NULL : before, after};
}

double
interval_growth(const struct interval *interval, const char *path)
{
	return value_of(interval->after, path) - value_of(interval->before, path);
}

struct interval_limit
interval_limit(const struct interval *interval)
{
	const double times_ns[CACHESSD_LIMIT_NONE] = {
		[CACHESSD_LIMIT_DRIVE] = interval_growth(interval, "live.limit.drive_ns"),
		[CACHESSD_LIMIT_EMULATOR] = interval_growth(interval, "live.limit.emulator_ns"),
		[CACHESSD_LIMIT_HOST] = interval_growth(interval, "live.limit.host_ns"),
	};
	double total_ns = times_ns[CACHESSD_LIMIT_DRIVE] + times_ns[CACHESSD_LIMIT_EMULATOR] +
			  times_ns[CACHESSD_LIMIT_HOST];
	double requests = interval_growth(interval, "live.limit.requests");
	double modelled_ns = interval_growth(interval, "live.limit.modelled_ns");
	double per_ns = total_ns > 0 ? 1 / total_ns : NAN;
	double per_request = requests > 0 ? 1 / requests : NAN;
	struct interval_limit limit = {
		.verdict = cachessd_limit_of_span(times_ns),
		.depth = modelled_ns * per_ns,
		.modelled_us = modelled_ns * per_request / 1000,
		.late_us = interval_growth(interval, "live.limit.late_ns") * per_request / 1000,
		.reactor_percent =
			100 * interval_growth(interval, "live.limit.reactor_ns") * per_ns,
	};

	for (int each = 0; each < CACHESSD_LIMIT_NONE; each++) {
		limit.percent[each] = 100 * times_ns[each] * per_ns;
	}
	return limit;
}

struct cachessd_error
interval_limit_verdict(const struct interval_limit *limit)
{
	static const char *const names[] = {
		[CACHESSD_LIMIT_DRIVE] = "the modelled drive",
		[CACHESSD_LIMIT_EMULATOR] = "the emulator, not the modelled drive",
		[CACHESSD_LIMIT_HOST] = "the host, which left the drive short of work",
	};
	struct cachessd_error text = {"too little I/O to tell"};

	if (limit->verdict != CACHESSD_LIMIT_NONE) {
		cachessd_error_set(&text, "%s, for %.0f%% of the time", names[limit->verdict],
				   limit->percent[limit->verdict]);
	}
	return text;
}

struct cachessd_error
interval_limit_evidence(const struct interval_limit *limit)
{
	struct cachessd_error text = {"no command completed"};

	if (!isnan(limit->late_us)) {
		cachessd_error_set(&text, "%.1f us modelled and %.1f us late a command",
				   limit->modelled_us, limit->late_us);
	}
	if (!isnan(limit->reactor_percent)) {
		cachessd_error_append(&text, ", reactor load %.0f%%", limit->reactor_percent);
	}
	return text;
}
