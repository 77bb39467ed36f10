/* SPDX-License-Identifier: BSD-3-Clause */

/* replay: a trace through the model, in virtual time. */

#include "common/device_flags.h"
#include "common/results.h"
#include "output.h"
#include "replay/player.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

struct replay {
	struct device_flags device;
	struct trace_flags input;
	struct player player;
	struct output latencies;
	struct output series;
	uint64_t window_ns;
	uint64_t window_requests;
	bool as_json;
	struct cachessd_config *config;
};

static int
take_flag(struct replay *replay, int flag)
{
	struct player *player = &replay->player;
	struct cachessd_error error;

	switch (flag) {
	case 'q':
		return flag_number("qd", optarg, CACHESSD_UNITS_COUNT, 1, &player->depth);
	case 'x':
		return flag_number("speed", optarg, CACHESSD_UNITS_REAL, 1, &player->speed);
	case 'w':
		return warmup_parse(optarg, &player->warmup, &error) == 0
			       ? 0
			       : cli_fail_with(-EINVAL, &error);
	case 'd':
		player->drain = true;
		return 0;
	case 'W':
		replay->window_ns = replay->window_requests = 0;
		return optarg[strspn(optarg, "0123456789")] == '\0'
			       ? flag_number("window", optarg, CACHESSD_UNITS_COUNT, 1,
					     &replay->window_requests)
			       : flag_number("window", optarg, CACHESSD_UNITS_TIME, NS_PER_US,
					     &replay->window_ns);
	case 't':
		player->think = true;
		return 0;
	case 'j':
		replay->as_json = true;
		return 0;
	case 'l':
		replay->latencies.path = optarg;
		return 0;
	case 's':
		replay->series.path = optarg;
		return 0;
	default:
		return device_flags_take(&replay->device, flag, optarg)
			       ? 0
			       : trace_flags_take(&replay->input, flag, optarg);
	}
}

static int
check_flags(const struct replay *replay)
{
	const struct player *player = &replay->player;
	const char *latencies = replay->latencies.path, *series = replay->series.path;

	if (player->depth > 0 && !player->think && player->speed != CACHESSD_UNITS_ONE) {
		return cli_fail(
			EXIT_USAGE,
			"--qd ignores the times that --speed scales; add --think, or drop one");
	}
	if (series == NULL && replay->window_ns + replay->window_requests != 0) {
		return cli_fail(EXIT_USAGE, "--window needs --series FILE");
	}
	if ((latencies != NULL && strcmp(latencies, "-") == 0) ||
	    (series != NULL && strcmp(series, "-") == 0) ||
	    (latencies != NULL && series != NULL && strcmp(latencies, series) == 0)) {
		return cli_fail(EXIT_USAGE,
				"--latencies and --series each need a file of their own");
	}
	return 0;
}

static bool
warms_up(const struct player *player)
{
	return player->warmup.passes > 0 || warmup_is_prefix(&player->warmup);
}

static int
parse_flags(struct replay *replay, int argc, char **argv)
{
	static const struct option options[] = {
		DEVICE_FLAGS,
		TRACE_FLAGS,
		{"qd", required_argument, NULL, 'q'},
		{"think", no_argument, NULL, 't'},
		{"speed", required_argument, NULL, 'x'},
		{"warmup", required_argument, NULL, 'w'},
		{"drain", no_argument, NULL, 'd'},
		{"json", no_argument, NULL, 'j'},
		{"latencies", required_argument, NULL, 'l'},
		{"series", required_argument, NULL, 's'},
		{"window", required_argument, NULL, 'W'},
		{NULL},
	};
	struct player *player = &replay->player;
	int flag, status = 0;

	player->speed = CACHESSD_UNITS_ONE;
	while (status == 0 && (flag = cli_getopt(argc, argv, options)) != -1) {
		status = take_flag(replay, flag);
	}
	player->depth = MAX(player->depth, player->think);
	replay->input.options.exact =
		player->depth == 0 && player->speed == CACHESSD_UNITS_ONE && !warms_up(player);
	return status != 0 ? status : check_flags(replay);
}

/* Put a recording's configuration underneath the user's flags. */
static int
take_recorded_config(struct replay *replay)
{
	const struct cachessd_trace_info *info = cachessd_trace_info(replay->player.trace);
	struct player *player = &replay->player;
	struct cachessd_error error;
	size_t plugins = 0;

	/* A scheme's own defaults lie below a preset's, and must still beat the recorded values. */
	player->layer = cachessd_config_scheme(replay->config) != NULL ? CACHESSD_LAYER_DEFAULT
								       : CACHESSD_LAYER_PRESET;
	player->keep_config = cachessd_config_preset(replay->config) != NULL;
	if (player->keep_config && info->header_count > 0) {
		cli_notice("%s: the preset replaces the recorded drive and its changes",
			   info->name);
		return 0;
	}
	for (size_t i = 0; i < info->header_count; i++) {
		const struct cachessd_record *record = &info->header[i];

		if (record->kind == CACHESSD_RECORD_PLUGIN) {
			if (cachessd_plugin_at(replay->config, plugins++) != NULL) {
				continue;
			}
			cachessd_error_set(&error,
					   "the drive had a plug-in, and a trace never loads code; "
					   "if you trust it, pass --plugin %s",
					   record->text);
		} else if (cachessd_config_assign(replay->config, player->layer, record->text,
						  &error) == 0) {
			continue;
		}
		return cli_fail(EXIT_USAGE, "%s: line %" PRIu64 ": %s", info->name, record->line,
				error.message);
	}
	return 0;
}

/* A recorded drive never has an offline policy, so the flags alone tell. */
static bool
may_need_labels(struct cachessd_config *config)
{
	struct cachessd_error error;

	return cachessd_config_resolve(config, NULL, NULL, &error) != 0 ||
	       cachessd_config_offline_policy(config) != NULL;
}

static int
open_trace(struct replay *replay, int argc, char **argv)
{
	struct player *player = &replay->player;
	enum cachessd_fit fit = replay->input.fit;
	int status;

	replay->input.options.rewindable = fit == CACHESSD_FIT_AUTO || fit == CACHESSD_FIT_PACK ||
					   player->warmup.passes > 0 || player->warmup.share > 0 ||
					   may_need_labels(replay->config);
	status = trace_flags_open(&replay->input, argc, argv, &player->trace);
	if (status != 0 || cachessd_trace_info(player->trace)->timed) {
		return status;
	}
	if (player->warmup.time_ns != 0) {
		return cli_fail(EXIT_USAGE,
				"--warmup: the trace has no times; give a share such as 20%%");
	}
	if (player->depth == 0) {
		cli_notice(
			"the trace has no times, so it runs closed loop with one request in flight; "
			"--qd changes that");
		player->depth = 1;
		player->think = true; /* fio's waits */
	}
	return 0;
}

static int
play_fitted(struct replay *replay, enum cachessd_fit fit, struct cachessd_error *error)
{
	struct player *player = &replay->player;
	const struct cachessd_device_info *info = cachessd_device_info(player->device);
	int rc = cachessd_trace_fit(player->trace, fit, info->capacity_bytes, info->page_bytes,
				    error);

	if (rc == 0 && cachessd_device_needs_labels(player->device)) {
		rc = cachessd_labels_create(player->trace, info->unit_bytes, &player->labels,
					    error);
	}
	return rc != 0 ? rc : player_run(player, error);
}

/* Most traces fit as they are. So, where nothing is lost by starting again, try that in one pass.
 */
static int
play(struct replay *replay, struct cachessd_error *error)
{
	struct player *player = &replay->player;
	int rc = cachessd_device_create(replay->config, &player->device, error);

	if (rc != 0) {
		return rc;
	}
	if (replay->input.fit != CACHESSD_FIT_AUTO || player->latencies != NULL ||
	    player->series != NULL || cachessd_device_needs_labels(player->device)) {
		return play_fitted(replay, replay->input.fit, error);
	}
	rc = play_fitted(replay, CACHESSD_FIT_KEEP, error);
	if (rc != -ERANGE) {
		return rc;
	}
	rc = cachessd_trace_rewind(player->trace, error);
	if (rc == 0 && player->touched) {
		cachessd_device_destroy(player->device);
		player->device = NULL;
		player_free(player);
		rc = cachessd_device_create(replay->config, &player->device, error);
	}
	return rc != 0 ? rc : play_fitted(replay, CACHESSD_FIT_AUTO, error);
}

static void
note_check(void *arg, const char *key, const char *value)
{
	*(bool *)arg |= strcmp(key, "check") == 0 && strcmp(value, "on") == 0;
}

static bool
is_backlogged(const struct player *player)
{
	return player->depth == 0 && player->backlog_share > 0.5 &&
	       !cachessd_trace_info(player->trace)->exact;
}

/* A sweep marks its runs by how the warnings start, also in results that it stored long ago. */
static void
warn(const struct player *player)
{
	const char *learner = cachessd_device_learner(player->device);

	if (is_backlogged(player)) {
		cli_say("warning",
			"latency is mostly backlog (%.0f%% of it): requests arrive faster than the drive "
			"serves them; lower --speed, check --time-unit, or run closed loop with --qd",
			100 * player->backlog_share);
	}
	if (learner != NULL && player->warmup.passes > 0) {
		cli_say("warning",
			"the warm-up trains on the test: %s learns from the very requests that are "
			"then measured; --warmup 20%% trains on the start and measures the rest",
			learner);
	}
	if (player->series != NULL && series_has_lulls(player->series)) {
		cli_notice(
			"--series: where no request came for %d windows, one row covers the rest "
			"of the lull; widen --window, or check the trace's times",
			SERIES_LULL);
	}
}

static int
play_and_check(struct replay *replay)
{
	struct player *player = &replay->player;
	struct cachessd_error error;
	bool check = false;
	int rc;

	player->progress = isatty(STDERR_FILENO);
	player->latencies = replay->latencies.file;
	if (replay->series.file != NULL) {
		bool given = replay->window_ns + replay->window_requests != 0;

		player->series = cli_must(series_create(replay->series.file,
							given ? replay->window_ns : NS_PER_S,
							replay->window_requests));
	}
	rc = play(replay, &error);
	if (rc != 0) {
		return cli_fail_with(rc, &error);
	}
	cachessd_config_each(replay->config, note_check, &check);
	if (check && cachessd_device_audit(player->device) != NULL) {
		return cli_fail(EXIT_FAILURE, "%s", cachessd_device_failure(player->device));
	}
	warn(player);
	return 0;
}

/* A sweep asks for this, since it cannot stop its replays once it has been killed itself. */
static void
end_with_parent(void)
{
	struct pollfd out = {.fd = STDOUT_FILENO};

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* If it has died already, nobody reads the results. */
	if (poll(&out, 1, 0) > 0) {
		raise(SIGKILL);
	}
}

static int
prepare(struct replay *replay, int argc, char **argv)
{
	int status = parse_flags(replay, argc, argv);

	if (status == 0) {
		status = device_flags_apply(&replay->device, replay->config);
	}
	if (status == 0) {
		status = open_trace(replay, argc, argv);
	}
	if (status == 0) {
		status = take_recorded_config(replay);
	}
	if (status == 0) {
		status = device_flags_resolve(replay->config);
	}
	if (status == 0) {
		status = output_open(&replay->latencies, &replay->input);
	}
	return status != 0 ? status : output_open(&replay->series, &replay->input);
}

static int
print_results(const struct replay *replay)
{
	const struct player *player = &replay->player;
	struct json_object *results = results_collect(player->device);
	int status;

	if (warms_up(player)) {
		json_object_object_add(results, "warmup_requests",
				       json_object_new_uint64(player->warmup_requests));
	}
	if (player->drain) {
		json_object_object_add(results, "drain_ns",
				       json_object_new_uint64(player->drain_ns));
	}
	status = results_print(results, replay->as_json);
	if (!replay->as_json && is_backlogged(player)) {
		printf("backlog   %.0f%% of the latency is that of requests that met a long queue\n",
		       100 * player->backlog_share);
	}
	json_object_put(results);
	return status;
}

static int
run_replay(int argc, char **argv)
{
	struct replay replay = {.config = cli_must(cachessd_config_create())};
	struct player *player = &replay.player;
	int status;

	if (getenv("CACHESSD_END_WITH_PARENT") != NULL) {
		end_with_parent();
	}
	status = prepare(&replay, argc, argv);
	if (status == 0) {
		status = play_and_check(&replay);
	}
	status = output_close(&replay.series, output_close(&replay.latencies, status));
	if (status == 0) {
		status = print_results(&replay);
	}
	cachessd_device_destroy(player->device);
	player_free(player);
	free(player->series);
	cachessd_labels_destroy(player->labels);
	cachessd_trace_close(player->trace);
	cachessd_config_destroy(replay.config);
	return status;
}

const struct cli_command g_replay_command = {
	"replay", "run a trace or a recording through the model, in virtual time",
	"TRACE... [DEVICE] [INPUT] [OPTIONS]\n\n"
	"Requests arrive at the trace's times. A recording brings its own drive.\n\n"
	"  --speed X          play X times as fast\n"
	"  --qd N             ignore the times, and keep N requests in flight\n"
	"  --think            with --qd, keep the gap before each request as idle time\n"
	"  --warmup W         do not count the first 20% of the requests, or the first 10s;\n"
	"                     a bare N plays the whole trace N times first\n"
	"  --drain            put what the buffer holds on flash at the end, and count that\n"
	"  --json             print the results object\n"
	"  --latencies FILE   write a CSV with each request's latency\n"
	"  --series FILE      write a CSV with a row a window\n"
	"  --window W         a time (1s by default), or a number of requests\n\n" DEVICE_HELP
	"\n" TRACE_HELP,
	run_replay};
