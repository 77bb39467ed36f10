/* SPDX-License-Identifier: BSD-3-Clause */

/* What comes before and after the playing: the input, the drive, and fitting the one to the other.
 */

#include "cachessd/replay.h"

#include "base/util.h"
#include "cachessd/namespace.h"
#include "cachessd/streams.h"
#include "cachessd/distributions.h"
#include "cachessd/fault.h"
#include "cachessd/zones.h"
#include "replay/caveats.h"
#include "replay/job_feed.h"
#include "replay/series.h"
#include "replay/slowdown.h"
#include "replay/tenants.h"
#include "replay/warmup.h"
#include "replay/zoned.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct cachessd_replay {
	struct cachessd_config *config;
	struct player player;
	struct plan *plan; /* of its jobs; or NULL */
	bool wants_slowdown;
	struct slowdown slowdown;
	bool spent; /* it has run, or its trace will not do */
};

static int
check_options(const struct cachessd_replay_options *options, struct cachessd_error *error)
{
	const struct cachessd_warmup *warmup = &options->warmup;

	if (options->depth > 0 && !options->think && options->speed != CACHESSD_UNITS_ONE) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"--qd ignores the times that --speed scales; add --think, or drop one");
	}
	if ((warmup->passes != 0) + (warmup->share != 0) + (warmup->time_ns != 0) > 1 ||
	    warmup->share >= CACHESSD_UNITS_ONE) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"--warmup: give just one of a number of passes, a share below 100%% and a time");
	}
	return 0;
}

int
cachessd_replay_create(const struct cachessd_config *config,
		       const struct cachessd_replay_options *given, struct cachessd_replay **made,
		       struct cachessd_error *error)
{
	struct cachessd_replay_options options =
		given != NULL ? *given : (struct cachessd_replay_options){0};
	struct cachessd_replay *replay;
	int rc;

	options.speed = options.speed != 0 ? options.speed : CACHESSD_UNITS_ONE;
	options.depth = MAX(options.depth, options.think);
	rc = check_options(&options, error);
	if (rc != 0) {
		return rc;
	}
	replay = calloc(1, sizeof(*replay));
	if (replay == NULL || (replay->config = cachessd_config_copy(config)) == NULL) {
		free(replay);
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	replay->player.options = options;
	*made = replay;
	return 0;
}

static void
drop_device(struct player *player)
{
	cachessd_device_destroy(player->device);
	player->device = NULL;
	player_free(player);
}

void
cachessd_replay_destroy(struct cachessd_replay *replay)
{
	if (replay == NULL) {
		return;
	}
	drop_device(&replay->player);
	while (replay->player.fault_count > 0) {
		free(replay->player.faults[--replay->player.fault_count]);
	}
	free(replay->player.faults);
	free(replay->player.series);
	cachessd_labels_destroy(replay->player.labels);
	cachessd_trace_close(replay->player.trace);
	plan_destroy(replay->plan);
	cachessd_config_destroy(replay->config);
	free(replay);
}

void
cachessd_replay_set_loop(struct cachessd_replay *replay, enum cachessd_loop loop)
{
	replay->player.loop = loop;
}

void
cachessd_replay_measure_slowdown(struct cachessd_replay *replay)
{
	replay->wants_slowdown = true;
}

int
cachessd_replay_add_fault(struct cachessd_replay *replay, const char *words,
			  struct cachessd_error *error)
{
	struct player *player = &replay->player;
	enum cachessd_fault_kind kind;
	char **faults;

	if (cachessd_fault_check(words, &kind, error) != 0) {
		return -EINVAL;
	}
	if (kind == CACHESSD_FAULT_HANG) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "hang: a replay has no host that would end it; use a delay");
	}
	faults = reallocarray(player->faults, player->fault_count + 1, sizeof(*faults));
	player->faults = faults ?: player->faults;
	if (faults == NULL || (faults[player->fault_count] = strdup(words)) == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	player->fault_count++;
	return 0;
}

/* A recorded drive never has an offline policy, so the caller's configuration alone tells. */
static bool
may_need_labels(struct cachessd_config *config)
{
	struct cachessd_error error;

	return cachessd_config_resolve(config, NULL, NULL, &error) != 0 ||
	       cachessd_config_offline_policy(config) != NULL;
}

static bool
may_rewind(struct cachessd_replay *replay)
{
	const struct cachessd_replay_options *options = &replay->player.options;

	return options->fit == CACHESSD_FIT_AUTO || options->fit == CACHESSD_FIT_PACK ||
	       options->warmup.passes > 0 || options->warmup.share > 0 || replay->wants_slowdown ||
	       may_need_labels(replay->config);
}

static int
pace_untimed_trace(struct player *player, struct cachessd_error *error)
{
	struct cachessd_replay_options *options = &player->options;

	if (options->warmup.time_ns != 0) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "--warmup: the trace has no times; give a share such as 20%%");
	}
	if (options->depth == 0) {
		player_tell(
			player, options->notice,
			"the trace has no times, so it runs closed loop with one request in flight; "
			"--qd changes that");
		options->depth = 1;
		options->think = true; /* fio's waits */
	}
	return 0;
}

static int
check_loop(const struct cachessd_replay *replay, struct cachessd_error *error)
{
	const struct player *player = &replay->player;

	if (player->options.depth == 0 && player->loop != CACHESSD_LOOP_AUTO) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"--loop says who shares a closed loop; add --qd N, or drop it");
	}
	if (player->options.depth > 0 && replay->wants_slowdown &&
	    !tenants_have_own_loops(player)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "--slowdown: in a shared loop a stream has no load of its own "
				     "to run alone; use --loop per-stream");
	}
	return 0;
}

/* Put a recording's configuration underneath the caller's. */
static int
take_recorded_config(struct cachessd_replay *replay, struct cachessd_error *error)
{
	struct player *player = &replay->player;
	const struct cachessd_trace_info *info = cachessd_trace_info(player->trace);
	struct cachessd_error cause;
	size_t plugins = 0;

	/* A scheme's own defaults lie below a preset's, and must still beat the recorded values. */
	player->layer = cachessd_config_scheme(replay->config) != NULL ? CACHESSD_LAYER_DEFAULT
								       : CACHESSD_LAYER_PRESET;
	player->keep_config = cachessd_config_preset(replay->config) != NULL;
	if (player->keep_config && info->header_count > 0) {
		player_tell(player, player->options.notice,
			    "%s: the preset replaces the recorded drive and its changes",
			    info->name);
		return 0;
	}
	for (size_t i = 0; i < info->header_count; i++) {
		const struct cachessd_record *record = &info->header[i];

		if (record->kind == CACHESSD_RECORD_PLUGIN) {
			if (cachessd_plugin_at(replay->config, plugins++) != NULL) {
				continue;
			}
			cachessd_error_set(&cause,
					   "the drive had a plug-in, and a trace never loads code; "
					   "if you trust it, pass --plugin %s",
					   record->text);
		} else if (cachessd_config_assign(replay->config, player->layer, record->text,
						  &cause) == 0) {
			continue;
		}
		return CACHESSD_FAIL(error, -EINVAL, "%s: line %" PRIu64 ": %s", info->name,
				     record->line, cause.message);
	}
	return 0;
}

int
cachessd_replay_open_trace(struct cachessd_replay *replay, const char *const *paths, size_t count,
			   const struct cachessd_trace_options *given, struct cachessd_error *error)
{
	struct player *player = &replay->player;
	const struct cachessd_replay_options *options = &player->options;
	struct cachessd_trace_options reading =
		given != NULL ? *given : (struct cachessd_trace_options){0};
	int rc;

	if (player->trace != NULL || replay->plan != NULL) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "the replay has its trace; name all files in one call");
	}
	if (count == 0) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "no trace given; name a file, or - for standard input");
	}
	reading.exact = options->depth == 0 && options->speed == CACHESSD_UNITS_ONE &&
			!warmup_is_wanted(&options->warmup);
	reading.rewindable = may_rewind(replay);
	reading.notice = options->notice;
	reading.arg = options->arg;
	rc = cachessd_trace_open(paths, count, &reading, &player->trace, error);
	if (rc != 0) {
		return rc;
	}
	if (!cachessd_trace_info(player->trace)->timed) {
		rc = pace_untimed_trace(player, error);
	}
	if (rc == 0) {
		rc = check_loop(replay, error);
	}
	if (rc == 0) {
		rc = take_recorded_config(replay, error);
	}
	replay->spent = rc != 0;
	return rc;
}

int
cachessd_replay_open_jobs(struct cachessd_replay *replay, const struct cachessd_jobs *jobs,
			  struct cachessd_error *error)
{
	const struct cachessd_replay_options *options = &replay->player.options;
	int rc;

	if (replay->player.trace != NULL || replay->plan != NULL) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "the replay has its input; give all jobs in one call");
	}
	if (options->depth > 0 || options->speed != CACHESSD_UNITS_ONE) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "--qd, --think and --speed are for traces; give the job an "
				     "iodepth, a thinktime or a rate, as with --set job.iodepth=8");
	}
	if (replay->player.loop != CACHESSD_LOOP_AUTO) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"--loop is for traces, since each job has a loop of its own; drop it");
	}
	if (warmup_is_wanted(&options->warmup)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "--warmup is for traces; give the job a ramp_time");
	}
	rc = plan_create(jobs, &replay->plan, error);
	replay->spent = rc != 0;
	return rc;
}

void
cachessd_replay_log_latencies(struct cachessd_replay *replay, FILE *file)
{
	replay->player.latencies = file;
}

int
cachessd_replay_log_series(struct cachessd_replay *replay, FILE *file, uint64_t window_ns,
			   uint64_t window_requests, struct cachessd_error *error)
{
	if ((window_ns == 0) == (window_requests == 0)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "--window: give either a time or a number of requests");
	}
	free(replay->player.series);
	replay->player.series = series_create(file, window_ns, window_requests);
	return replay->player.series != NULL ? 0 : CACHESSD_FAIL(error, -ENOMEM, "out of memory");
}

void
cachessd_replay_explain(struct cachessd_replay *replay)
{
	replay->player.explain = true;
}

void
cachessd_replay_log_timeline(struct cachessd_replay *replay, FILE *file, uint64_t from_ns,
			     uint64_t span_ns)
{
	replay->player.explain |= file != NULL;
	replay->player.timeline = (struct timeline_log){file, from_ns, span_ns};
}

static int
play_fitted(struct player *player, enum cachessd_fit fit, struct cachessd_error *error)
{
	const struct cachessd_device_info *info = cachessd_device_info(player->device);
	const struct cachessd_trace_info *trace = cachessd_trace_info(player->trace);
	int rc;

	/* A recording makes the namespaces that its drive lacks at the start. */
	if (trace->exact || cachessd_device_is_divided(player->device)) {
		cachessd_trace_keep_namespaces(player->trace);
	}
	player->wide = trace->wide;
	rc = cachessd_trace_fit(player->trace, fit, info->capacity_bytes, info->page_bytes, error);
	if (rc == 0 && cachessd_device_needs_labels(player->device)) {
		rc = cachessd_labels_create(player->trace, info->unit_bytes, &player->labels,
					    error);
	}
	return rc != 0 ? rc : tenants_play(player, error);
}

/* Most traces fit as they are. Where nothing is lost by starting again, try that in one pass. */
static int
play(struct cachessd_replay *replay, struct cachessd_error *error)
{
	struct player *player = &replay->player;
	int rc = player_make_device(player, replay->config, error);

	if (rc != 0) {
		return rc;
	}
	if (replay->plan != NULL) {
		player->wide = cachessd_device_is_divided(player->device);
		rc = plan_place(replay->plan, player, error);
		return rc != 0 ? rc : job_feed_play(player, replay->plan, error);
	}
	if (cachessd_device_zone_shape(player->device) != NULL) {
		player->wide = cachessd_trace_info(player->trace)->wide;
		return zoned_prepare_trace(player, error) ?: tenants_play(player, error);
	}
	if (player->options.fit != CACHESSD_FIT_AUTO || player->latencies != NULL ||
	    player->series != NULL || player->timeline.file != NULL ||
	    cachessd_device_needs_labels(player->device)) {
		return play_fitted(player, player->options.fit, error);
	}
	rc = play_fitted(player, CACHESSD_FIT_KEEP, error);
	if (rc != -ERANGE) {
		return rc;
	}
	rc = cachessd_trace_rewind(player->trace, error);
	if (rc == 0 && player->touched) {
		drop_device(player);
		rc = player_make_device(player, replay->config, error);
	}
	return rc != 0 ? rc : play_fitted(player, CACHESSD_FIT_AUTO, error);
}

static int
play_alone(void *arg, struct player *player, struct cachessd_error *error)
{
	struct cachessd_replay *replay = arg;

	if (replay->plan != NULL) {
		return job_feed_play(player, replay->plan, error);
	}
	return cachessd_trace_rewind(player->trace, error) ?: tenants_play(player, error);
}

static void
note_check(void *arg, const char *key, const char *value)
{
	*(bool *)arg |= strcmp(key, "check") == 0 && strcmp(value, "on") == 0;
}

static int
audit(struct cachessd_replay *replay, struct cachessd_error *error)
{
	const char *failure;
	bool check = false;

	cachessd_config_each(replay->config, note_check, &check);
	failure = check ? cachessd_device_audit(replay->player.device) : NULL;
	return failure == NULL ? 0 : CACHESSD_FAIL(error, -EIO, "%s", failure);
}

double
cachessd_replay_backlog(const struct cachessd_replay *replay)
{
	return caveats_backlog(&replay->player);
}

int
cachessd_replay_run(struct cachessd_replay *replay, struct cachessd_error *error)
{
	const struct cachessd_replay_options *options = &replay->player.options;
	int rc;

	if ((replay->player.trace == NULL && replay->plan == NULL) || replay->spent) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"a replay runs once, after its trace has been opened; create another");
	}
	replay->spent = true;
	/* Notices come only once it is sure to work, so that an error stands alone. */
	rc = cachessd_config_resolve(replay->config, NULL, NULL, error);
	if (rc == 0) {
		rc = cachessd_config_resolve(replay->config, options->notice, options->arg, error);
	}
	if (rc == 0) {
		rc = play(replay, error);
	}
	if (rc == 0 && cachessd_device_zone_shape(replay->player.device) != NULL) {
		rc = zoned_review(&replay->player, error);
	}
	if (rc == 0) {
		rc = audit(replay, error);
	}
	if (rc == 0 && replay->wants_slowdown) {
		rc = slowdown_measure(&replay->slowdown, &replay->player, replay->config,
				      play_alone, replay, error);
	}
	if (rc == 0) {
		caveats_give(&replay->player);
	}
	return rc;
}

void
cachessd_replay_write_histograms(const struct cachessd_replay *replay, FILE *file)
{
	cachessd_device_write_histograms(replay->player.device, file);
}

void
cachessd_replay_results(const struct cachessd_replay *replay, const struct cachessd_writer *writer)
{
	const struct player *player = &replay->player;

	cachessd_device_results(player->device, writer);
	if (warmup_is_wanted(&player->options.warmup)) {
		cachessd_write_count(writer, "warmup_requests", player->warmup_requests);
	}
	if (player->options.drain) {
		cachessd_write_count(writer, "drain_ns", player->drain_ns);
	}
	slowdown_write_fairness(&replay->slowdown, writer);
}

uint32_t
cachessd_replay_stream_count(const struct cachessd_replay *replay)
{
	return cachessd_device_stream_count(replay->player.device);
}

void
cachessd_replay_stream_results(const struct cachessd_replay *replay, uint32_t index,
			       const struct cachessd_writer *writer)
{
	cachessd_device_stream_results(replay->player.device, index, writer);
	slowdown_write_stream(&replay->slowdown, index, writer);
}
