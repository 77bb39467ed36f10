/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/series.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Members of the results object. A row has a counter's growth, and a level's last value. */
static const struct {
	const char *object;
	const char *name;
	bool level;
} g_columns[] = {
	{"buffer", "prefetched_slots", true},
	{"buffer", "prefetch_quota", true},
	{"buffer", "slots", true},
	{"buffer", "dirty_slots", true},
	{"buffer", "read_hits"},
	{"buffer", "read_misses"},
	{"buffer", "write_hits"},
	{"buffer", "write_misses"},
	{"buffer", "bypassed"},
	{"buffer", "destaged"},
	{"prefetch", "issued"},
	{"prefetch", "used"},
	{"prefetch", "late"},
	{"prefetch", "unused"},
	{"nand", "reads"},
	{"nand", "programs"},
	{"nand", "erases"},
	{"ftl", "gc_moved"},
	{"host", "reads"},
	{"host", "writes"},
	{"host", "read_bytes"},
	{"host", "write_bytes"},
};

enum {
	PREFETCHED_SLOTS,
	PREFETCH_QUOTA,
	SLOTS
};

struct series {
	FILE *file;
	uint64_t width_ns;
	uint64_t width_requests;
	uint64_t origin_ns;
	uint64_t start_ns;
	uint64_t arrivals;
	uint64_t idle_windows; /* that have ended since a request arrived or finished */
	bool has_lulls;
	uint64_t quiet_until_ns; /* with no arrival, `values` hold until then */
	const char *object;	 /* that the results are in */
	unsigned depth;
	uint64_t values[COUNT_OF(g_columns)];
	uint64_t before[COUNT_OF(g_columns)];
	struct cachessd_histogram latency[CACHESSD_OP_WRITE + 1];
};

static void
enter(void *arg, const char *name)
{
	struct series *series = arg;

	series->object = series->depth++ == 0 ? name : "";
}

static void
leave(void *arg)
{
	struct series *series = arg;

	series->depth--;
	series->object = "";
}

static void
pass_over(void *arg, const char *name, const char *value)
{
}

static void
take_number(void *arg, const char *name, const char *json)
{
	struct series *series = arg;

	for (size_t i = 0; i < COUNT_OF(g_columns); i++) {
		if (strcmp(series->object, g_columns[i].object) == 0 &&
		    strcmp(name, g_columns[i].name) == 0) {
			series->values[i] = strtoull(json, NULL, 10);
		}
	}
}

static void
take_values(struct series *series, const struct cachessd_device *device)
{
	const struct cachessd_writer writer = {series, enter, leave, pass_over, take_number};

	series->object = "";
	cachessd_device_results(device, &writer);
	series->quiet_until_ns = cachessd_device_next_event(device);
}

struct series *
series_create(FILE *file, uint64_t width_ns, uint64_t width_requests)
{
	struct series *series = calloc(1, sizeof(*series));

	if (series != NULL) {
		series->file = file;
		series->width_ns = MIN(width_ns, UINT64_MAX / 4);
		series->width_requests = width_requests;
	}
	return series;
}

void
series_begin(struct series *series, uint64_t start_ns)
{
	series->origin_ns = series->start_ns = start_ns;
	fputs("start_ns,end_ns,requests,read_mean_us,read_p99_us,read_max_us,"
	      "write_mean_us,write_p99_us,write_max_us,prefetched_share,prefetch_quota_share",
	      series->file);
	for (size_t i = 0; i < COUNT_OF(g_columns); i++) {
		fprintf(series->file, ",%s.%s", g_columns[i].object, g_columns[i].name);
	}
	fputc('\n', series->file);
}

uint64_t
series_window_end(const struct series *series)
{
	return series->width_ns == 0 ? CACHESSD_NEVER : series->start_ns + series->width_ns;
}

uint64_t
series_row_end(const struct series *series, uint64_t until_ns)
{
	if (series->idle_windows < SERIES_LULL) {
		return series_window_end(series);
	}
	return until_ns - (until_ns - series->start_ns) % series->width_ns;
}

bool
series_has_lulls(const struct series *series)
{
	return series->has_lulls;
}

static void
put_latency(FILE *file, struct cachessd_histogram *latency)
{
	if (latency->count == 0) {
		fputs(",,,", file);
		return;
	}
	fprintf(file, ",%.3f,%.3f,%.3f", latency->sum / (double)latency->count / NS_PER_US,
		ratio(cachessd_histogram_percentile(latency, 0.99), NS_PER_US),
		ratio(latency->max, NS_PER_US));
	memset(latency, 0, sizeof(*latency));
}

void
series_close_window(struct series *series, const struct cachessd_device *device, uint64_t end_ns)
{
	const uint64_t *values = series->values;

	if (series->arrivals > 0 || end_ns >= series->quiet_until_ns) {
		take_values(series, device);
	}
	fprintf(series->file, "%" PRIu64 ",%" PRIu64 ",%" PRIu64,
		series->start_ns - series->origin_ns, end_ns - series->origin_ns, series->arrivals);
	put_latency(series->file, &series->latency[CACHESSD_OP_READ]);
	put_latency(series->file, &series->latency[CACHESSD_OP_WRITE]);
	fprintf(series->file, ",%.6f,%.6f", ratio(values[PREFETCHED_SLOTS], values[SLOTS]),
		ratio(values[PREFETCH_QUOTA], values[SLOTS]));
	for (size_t i = 0; i < COUNT_OF(g_columns); i++) {
		fprintf(series->file, ",%" PRIu64,
			values[i] - (g_columns[i].level ? 0 : series->before[i]));
		series->before[i] = values[i];
	}
	fputc('\n', series->file);
	series->has_lulls |=
		series->idle_windows >= SERIES_LULL && end_ns > series_window_end(series);
	series->idle_windows++;
	series->start_ns = end_ns;
	series->arrivals = 0;
}

void
series_arrival(struct series *series, const struct cachessd_device *device)
{
	if (series->width_requests != 0 && series->arrivals == series->width_requests) {
		series_close_window(series, device, cachessd_device_now(device));
	}
	series->arrivals++;
	series->idle_windows = 0;
}

void
series_add(struct series *series, const struct cachessd_request *request)
{
	series->idle_windows = 0;
	if (request->op <= CACHESSD_OP_WRITE) {
		cachessd_histogram_add(&series->latency[request->op],
				       request->complete_ns - request->arrival_ns);
	}
}

void
series_before_control(struct series *series, const struct cachessd_device *device, bool reset)
{
	if (reset) {
		take_values(series, device);
		for (size_t i = 0; i < COUNT_OF(g_columns); i++) {
			series->before[i] -= series->values[i]; /* modulo 2^64 */
		}
	}
	series->quiet_until_ns = 0;
}

void
series_finish(struct series *series, const struct cachessd_device *device)
{
	series_close_window(series, device, cachessd_device_now(device));
}
