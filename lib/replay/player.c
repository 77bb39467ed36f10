/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/player.h"

#include "base/util.h"
#include "cachessd/power.h"
#include "replay/series.h"
#include "replay/warmup.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define BATCH 256
#define LOOKAHEAD 8 /* requests that are hinted together, so that their cache misses overlap */
#define REAP_BATCH 16U
#define LONG_QUEUE 256U

struct item {
	struct cachessd_request request;
	uint64_t index;
	bool met_queue;
	struct item *next_free;
	struct item *next_made;
};

struct run {
	struct player *player;
	struct cachessd_device *device;
	struct cachessd_error *error;
	bool exact;
	bool paced; /* by --qd or --speed, and not by the trace's times alone */
	struct cachessd_labels *labels;

	struct item *free;
	struct item *made;
	uint64_t in_flight;

	uint64_t prefix_requests; /* that a share of warm-up comes to */
	bool measuring;		  /* the warm-up is over */
	FILE *latencies;
	struct series *series;

	/* This pass. */
	uint64_t pass;
	uint64_t start_ns;
	uint64_t cut_ns;      /* the time in the trace that start_ns stands for */
	uint64_t previous_ns; /* the last request's time in the trace */
	uint64_t requests;
	bool ended;
	double latency_ns[2]; /* by `met_queue` */
};

static NOINLINE void
log_latency(const struct run *run, const struct item *item)
{
	const struct cachessd_request *request = &item->request;
	struct cachessd_record record = {
		.op = request->op,
		.fua = request->fua,
		.stream = request->stream,
		.time_ns = request->arrival_ns - run->start_ns,
		.offset = request->offset,
		.length = request->length,
	};
	char line[CACHESSD_RECORD_SIZE];
	int length = (int)cachessd_record_format(&record, line, sizeof(line)) - 1;

	fprintf(run->latencies, "%" PRIu64 ",%.*s,%" PRIu64 ",%u,%u\n", item->index, length, line,
		request->complete_ns - request->arrival_ns, request->units, request->misses);
}

static NOINLINE void
reap(struct run *run)
{
	struct cachessd_request *request;

	while ((request = cachessd_device_reap(run->device)) != NULL) {
		struct item *item = CONTAINER_OF(request, struct item, request);

		item->next_free = run->free;
		run->free = item;
		run->in_flight--;
		if (unlikely(request->status == -ECANCELED)) {
			continue; /* by a power cut, so it has no latency */
		}
		run->latency_ns[item->met_queue] +=
			(double)(int64_t)(request->complete_ns - request->arrival_ns);
		if (unlikely(run->latencies != NULL)) {
			log_latency(run, item);
		}
		if (unlikely(run->series != NULL)) {
			series_add(run->series, request);
		}
	}
}

static NOINLINE void
close_windows_before(struct run *run, uint64_t time_ns)
{
	while (series_window_end(run->series) <= time_ns) {
		uint64_t end_ns = series_row_end(run->series, time_ns);

		cachessd_device_advance(run->device, end_ns - 1);
		reap(run);
		series_close_window(run->series, run->device, end_ns);
	}
}

/* Finished requests are left to gather, unless a window needs them or they could seem a queue. */
static inline void
advance(struct run *run, uint64_t time_ns)
{
	if (unlikely(run->series != NULL)) {
		close_windows_before(run, time_ns);
	}
	cachessd_device_advance(run->device, time_ns);
	if (unlikely(run->in_flight >= REAP_BATCH || run->series != NULL)) {
		reap(run);
	}
}

static int
check_device(const struct run *run)
{
	const char *failure = cachessd_device_failure(run->device);

	return failure == NULL ? 0 : CACHESSD_FAIL(run->error, -EIO, "%s", failure);
}

/* Run until a request finishes, or to the end of the next event's window. */
static NOINLINE int
step(struct run *run)
{
	uint64_t next_ns = cachessd_device_next_event(run->device), limit_ns = CACHESSD_NEVER;

	if (next_ns == CACHESSD_NEVER) {
		return CACHESSD_FAIL(run->error, -EIO,
				     "the model has stalled with %" PRIu64 " requests inside",
				     run->in_flight);
	}
	if (unlikely(run->series != NULL)) {
		close_windows_before(run, next_ns);
		limit_ns = series_window_end(run->series) - 1;
	}
	cachessd_device_wait(run->device, limit_ns);
	reap(run);
	return check_device(run);
}

static int
wait_until_at_most(struct run *run, uint64_t in_flight)
{
	int rc = 0;

	reap(run);
	while (run->in_flight > in_flight && rc == 0) {
		rc = step(run);
	}
	return rc;
}

/* When the request arrives under --qd or --speed. A time beyond the limit may be cut short. */
static NOINLINE int
pace(struct run *run, const struct cachessd_record *record, uint64_t *arrival_ns)
{
	const struct player *player = run->player;
	uint64_t base_ns = run->start_ns;
	unsigned __int128 wait_ns = record->time_ns;
	int rc = 0;

	if (player->options.depth > 0) {
		rc = wait_until_at_most(run, player->options.depth - 1);
		base_ns = cachessd_device_now(run->device);
		wait_ns = player->options.think ? record->time_ns - run->previous_ns : 0;
		run->previous_ns = record->time_ns;
	}
	if (player->options.speed != CACHESSD_UNITS_ONE) {
		wait_ns = wait_ns * CACHESSD_UNITS_ONE / player->options.speed;
	}
	*arrival_ns = (uint64_t)MIN(base_ns + wait_ns, UINT64_MAX);
	return rc;
}

/* Bring the device to where a request can go in, and say when it arrived. */
static inline int
await_turn(struct run *run, const struct cachessd_record *record, uint64_t *arrival_ns)
{
	int rc;

	*arrival_ns = run->start_ns + record->time_ns;
	if (unlikely(run->paced) && (rc = pace(run, record, arrival_ns)) != 0) {
		return rc;
	}
	if (unlikely(*arrival_ns > CACHESSD_TRACE_MAX_TIME)) {
		return CACHESSD_FAIL(
			run->error, -EINVAL,
			"the replay would last over 146 years; check --speed and --time-unit");
	}
	advance(run, *arrival_ns);
	/* A backlog waits in the trace, which takes no memory. A recording's keeps its place. */
	while (unlikely(cachessd_device_full(run->device)) && !run->exact) {
		if ((rc = step(run)) != 0) {
			return rc;
		}
	}
	return 0;
}

static NOINLINE int
make_item(struct run *run)
{
	run->free = calloc(1, sizeof(*run->free));
	if (run->free == NULL) {
		return CACHESSD_FAIL(run->error, -ENOMEM, "out of memory");
	}
	run->free->next_made = run->made;
	run->made = run->free;
	return 0;
}

static inline int
submit(struct run *run, const struct cachessd_record *record)
{
	struct cachessd_request *request;
	uint64_t arrival_ns;
	struct item *item;
	int rc = await_turn(run, record, &arrival_ns);

	if (unlikely(rc != 0) || (unlikely(run->free == NULL) && (rc = make_item(run)) != 0)) {
		return rc;
	}
	if (unlikely(run->series != NULL)) {
		series_arrival(run->series, run->device);
	}
	item = run->free;
	run->free = item->next_free;
	item->index = run->requests++;
	item->met_queue =
		run->in_flight++ >= LONG_QUEUE || cachessd_device_now(run->device) > arrival_ns;
	request = &item->request;
	request->op = record->op;
	request->fua = record->fua;
	request->stream = record->stream;
	request->offset = record->offset;
	request->length = record->length;
	request->arrival_ns = arrival_ns;
	request->labels =
		unlikely(run->labels != NULL) ? cachessd_labels_next(run->labels, record) : NULL;
	cachessd_device_submit(run->device, request, arrival_ns);
	return 0;
}

static int
reconfigure(struct run *run, const struct cachessd_record *record)
{
	struct cachessd_config *config = cachessd_config_copy(cachessd_device_config(run->device));
	struct cachessd_error cause = {"out of memory"};
	int rc = config == NULL ? -ENOMEM
				: cachessd_config_assign_all(config, run->player->layer,
							     record->text, &cause);

	if (rc == 0) {
		rc = cachessd_device_reconfigure(run->device, config, record->time_ns, &cause);
	}
	if (rc == 0 && cachessd_device_needs_labels(run->device) && run->player->labels == NULL) {
		rc = CACHESSD_FAIL(&cause, -EINVAL,
				   "an offline policy cannot start part way through");
	}
	cachessd_config_destroy(config);
	return rc == 0 ? 0
		       : CACHESSD_FAIL(run->error, rc, "%s: line %" PRIu64 ": %s",
				       cachessd_trace_info(run->player->trace)->name, record->line,
				       cause.message);
}

static NOINLINE int
control(struct run *run, const struct cachessd_record *record)
{
	advance(run, record->time_ns);
	reap(run);
	run->ended = record->kind == CACHESSD_RECORD_END;
	if (run->series != NULL) {
		series_before_control(run->series, run->device,
				      record->kind == CACHESSD_RECORD_RESET);
	}
	if (record->kind == CACHESSD_RECORD_RESET) {
		cachessd_device_reset_results(run->device, record->time_ns);
	} else if (record->kind == CACHESSD_RECORD_POWER_CUT) {
		cachessd_device_power_cut(run->device, record->time_ns);
	} else if (record->kind == CACHESSD_RECORD_POWER_CYCLE) {
		cachessd_device_power_cycle(run->device, record->time_ns);
	}
	return record->kind == CACHESSD_RECORD_SET && !run->player->keep_config
		       ? reconfigure(run, record)
		       : 0;
}

static NOINLINE int
report_progress(const struct run *run)
{
	const struct cachessd_replay_options *options = &run->player->options;
	double share = cachessd_trace_progress(run->player->trace);
	const struct cachessd_progress progress = {
		.share = share < 0 ? share
				   : ((double)run->pass + share) /
					     (double)(options->warmup.passes + 1),
		.requests = run->requests,
		.warming_up = !run->measuring,
	};

	return options->progress(options->arg, &progress)
		       ? 0
		       : CACHESSD_FAIL(run->error, -ECANCELED, "the replay was stopped");
}

static NOINLINE FLATTEN int
play_batch(struct run *run, const struct cachessd_record *records, int count)
{
	int rc = 0, hinted = 0;

	run->player->touched = true;
	for (int i = 0; i < count && rc == 0; i++) {
		if (i % LOOKAHEAD == 0) {
			for (; hinted < MIN(i + 2 * LOOKAHEAD, count); hinted++) {
				cachessd_device_expect(run->device, records[hinted].offset);
			}
		}
		rc = likely(records[i].kind == CACHESSD_RECORD_REQUEST) ? submit(run, &records[i])
									: control(run, &records[i]);
	}
	if (rc == 0 && run->player->options.progress != NULL) {
		rc = report_progress(run);
	}
	return rc != 0 ? rc : check_device(run);
}

/* Let the requests in flight finish, and with --drain put all that they wrote on flash. */
static int
come_to_rest(struct run *run)
{
	int rc = wait_until_at_most(run, 0);
	uint64_t now_ns = cachessd_device_now(run->device);

	if (rc == 0 && run->player->options.drain) {
		cachessd_device_drain(run->device, now_ns);
		run->player->drain_ns = cachessd_device_now(run->device) - now_ns;
	}
	return rc;
}

/* Count from now on. Nothing is in flight, so no request of the warm-up is counted. */
static void
begin_measuring(struct run *run)
{
	const struct player *player = run->player;

	run->measuring = true;
	run->start_ns = cachessd_device_now(run->device);
	run->latency_ns[false] = run->latency_ns[true] = 0;
	if (player->warmup_requests > 0) {
		cachessd_device_reset_results(run->device, run->start_ns);
	}
	if ((run->latencies = player->latencies) != NULL) {
		fputs("index,time_ns,op,offset,length,stream,latency_ns,units,misses\n",
		      run->latencies);
	}
	if ((run->series = player->series) != NULL) {
		series_begin(run->series, run->start_ns);
	}
}

/* Keep the idle time before `first`, the first request that counts, and start the clock at it. */
static int
end_prefix(struct run *run, const struct cachessd_record *first)
{
	uint64_t arrival_ns;
	int rc = await_turn(run, first, &arrival_ns);

	if (rc == 0 && (rc = come_to_rest(run)) == 0) {
		run->player->warmup_requests = run->requests;
		run->cut_ns = first->time_ns;
		run->previous_ns = 0;
		begin_measuring(run);
	}
	return rc;
}

/* A batch of a trace whose start is the warm-up. */
static int
play_cut_batch(struct run *run, struct cachessd_record *records, int count)
{
	int warm = 0, rc;

	if (!run->measuring) {
		while (warm < count &&
		       (run->requests + warm < run->prefix_requests ||
			records[warm].time_ns < run->player->options.warmup.time_ns)) {
			warm++;
		}
		rc = play_batch(run, records, warm);
		if (rc != 0 || warm == count || (rc = end_prefix(run, &records[warm])) != 0) {
			return rc;
		}
	}
	for (int i = warm; i < count; i++) {
		records[i].time_ns -= run->cut_ns;
	}
	return play_batch(run, records + warm, count - warm);
}

static int
begin_pass(struct run *run)
{
	struct player *player = run->player;
	bool last = run->pass == player->options.warmup.passes;
	int rc = run->pass > 0 ? cachessd_trace_rewind(player->trace, run->error) : 0;

	if (rc == 0 && last && run->pass > 0) {
		rc = come_to_rest(run);
	}
	player->warmup_requests = run->pass * run->requests;
	run->start_ns = cachessd_device_now(run->device);
	run->previous_ns = run->requests = 0;
	if (player->labels != NULL) {
		cachessd_labels_begin_pass(player->labels, last);
	}
	if (last && !warmup_is_prefix(&player->options.warmup)) {
		begin_measuring(run);
	}
	return rc;
}

static int
play_pass(struct run *run)
{
	struct cachessd_record records[BATCH];
	bool cut = warmup_is_prefix(&run->player->options.warmup);
	int rc = begin_pass(run);

	while (rc == 0 &&
	       (rc = cachessd_trace_read(run->player->trace, records, BATCH, run->error)) > 0) {
		rc = cut ? play_cut_batch(run, records, rc) : play_batch(run, records, rc);
	}
	/* A recording ends when the live drive's numbers were taken, whatever was in flight. */
	return rc != 0 || run->ended ? rc : wait_until_at_most(run, 0);
}

static int
finish(struct run *run)
{
	int rc = run->player->options.drain ? come_to_rest(run) : 0;

	if (!run->measuring) {
		return CACHESSD_FAIL(run->error, -EINVAL,
				     "%s: the trace ends within the warm-up of %s; give a shorter "
				     "time, or a share such as 20%%",
				     cachessd_trace_info(run->player->trace)->name,
				     cachessd_units_format(CACHESSD_UNITS_TIME,
							   run->player->options.warmup.time_ns)
					     .text);
	}
	if (rc == 0 && run->series != NULL) {
		series_finish(run->series, run->device);
	}
	return rc;
}

int
player_run(struct player *player, struct cachessd_error *error)
{
	struct run run = {
		.player = player,
		.device = player->device,
		.error = error,
		.exact = cachessd_trace_info(player->trace)->exact,
		.paced = player->options.depth > 0 || player->options.speed != CACHESSD_UNITS_ONE,
		.labels = player->labels,
	};
	int rc = 0;

	if (player->options.warmup.share != 0) {
		rc = warmup_count(&player->options.warmup, player->trace, &run.prefix_requests,
				  error);
	}
	for (; run.pass <= player->options.warmup.passes && rc == 0; run.pass++) {
		rc = play_pass(&run);
	}
	if (rc == 0) {
		rc = finish(&run);
	}
	player->backlog_share =
		run.latency_ns[true] / MAX(run.latency_ns[false] + run.latency_ns[true], 1);
	player->items = run.made;
	return rc != 0 ? rc : check_device(&run);
}

void
player_free(struct player *player)
{
	while (player->items != NULL) {
		struct item *item = player->items;

		player->items = item->next_made;
		free(item);
	}
}
