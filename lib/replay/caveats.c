/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/caveats.h"

#include "base/util.h"
#include "cachessd/namespace.h"
#include "cachessd/streams.h"
#include "replay/series.h"
#include "replay/tenants.h"

#include <inttypes.h>

double
caveats_backlog(const struct player *player)
{
	bool open_loop = player->trace != NULL && player->options.depth == 0 &&
			 !cachessd_trace_info(player->trace)->exact;

	return open_loop && player->backlog_share > 0.5 ? player->backlog_share : 0;
}

static void
give_timeline_notices(const struct player *player)
{
	const struct timeline_log *timeline = &player->timeline;

	if (timeline->full_ns != CACHESSD_NEVER) {
		player_tell(player, player->options.notice,
			    "--timeline: it stops at %.6f s, with %d slices; --timeline-from and "
			    "--timeline-for choose another part",
			    ratio(timeline->full_ns, NS_PER_S), CACHESSD_TIMELINE_SLICES);
	}
	if (timeline->from_ns > timeline->length_ns) {
		player_tell(
			player, player->options.notice,
			"--timeline: it is empty, since the replay ends at %.6f s; lower --timeline-from",
			ratio(timeline->length_ns, NS_PER_S));
	}
}

static void
give_stream_caveats(const struct player *player)
{
	const struct cachessd_replay_options *options = &player->options;

	if (cachessd_device_stream_count(player->device) < 2) {
		return;
	}
	if (tenants_have_own_loops(player) && player->loop == CACHESSD_LOOP_AUTO) {
		player_tell(player, options->notice,
			    "each trace keeps %" PRIu64
			    " in flight; with --loop shared they share that many",
			    options->depth);
	}
	if (player->labels != NULL && tenants_overtake(player)) {
		player_tell(
			player, options->warning,
			"%s is no bound here: it foresees the trace's order, and the streams overtake "
			"one another",
			cachessd_config_offline_policy(cachessd_device_config(player->device)));
	}
	if (cachessd_device_arbitrates(player->device) &&
	    cachessd_device_arbitrated(player->device) == 0) {
		player_tell(
			player, options->warning,
			"controller.arbitration had no effect: no request waited for one of the drive's "
			"%u places; set controller.queue_depth below what the streams keep in flight",
			cachessd_device_info(player->device)->queue_depth);
	}
}

/* A sweep marks its runs by how the warnings start, also in results that it stored long ago. */
void
caveats_give(const struct player *player)
{
	const struct cachessd_replay_options *options = &player->options;
	const char *learner = cachessd_device_learner(player->device);
	const char *hints = cachessd_device_hints_warning(player->device);
	double backlog = caveats_backlog(player);

	give_stream_caveats(player);
	if (backlog > 0) {
		player_tell(
			player, options->warning,
			"latency is mostly backlog (%.0f%% of it): requests arrive faster than the drive "
			"serves them; lower --speed, check --time-unit, or run closed loop with --qd",
			100 * backlog);
	}
	if (learner != NULL && options->warmup.passes > 0) {
		player_tell(
			player, options->warning,
			"the warm-up trains on the test: %s learns from the very requests that are "
			"then measured; --warmup 20%% trains on the start and measures the rest",
			learner);
	}
	if (player->trace != NULL && !player->named_namespace &&
	    cachessd_device_is_divided(player->device) &&
	    !cachessd_device_namespaces_changed(player->device)) {
		player_tell(
			player, options->notice,
			"namespaces has no effect: no request names one, so all go to the whole "
			"drive; give a native trace an nsid column, or see --columns");
	}
	if (hints != NULL) {
		player_tell(player, options->warning, "%s", hints);
	}
	if (player->series != NULL && series_has_lulls(player->series)) {
		player_tell(
			player, options->notice,
			"--series: where no request came for %d windows, one row covers the rest "
			"of the lull; widen --window, or check the trace's times",
			SERIES_LULL);
	}
	if (player->timeline.file != NULL) {
		give_timeline_notices(player);
	}
}
