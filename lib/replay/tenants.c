/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/tenants.h"

#include "cachessd/streams.h"
#include "replay/lane_feed.h"
#include "replay/trace_feed.h"

#include <errno.h>

bool
tenants_have_own_loops(const struct player *player)
{
	return player->options.depth > 0 &&
	       (player->loop == CACHESSD_LOOP_AUTO ? cachessd_trace_info(player->trace)->merged
						   : player->loop == CACHESSD_LOOP_PER_STREAM);
}

/* A shared loop and a recording hold nothing back that has arrived, so the drive sees it all. */
bool
tenants_overtake(const struct player *player)
{
	return tenants_have_own_loops(player) ||
	       (player->options.depth == 0 && !cachessd_trace_info(player->trace)->exact &&
		cachessd_device_arbitrates(player->device));
}

static int
name_after_files(const struct player *player, struct cachessd_error *error)
{
	for (uint32_t i = 0; i < cachessd_device_stream_count(player->device); i++) {
		struct cachessd_stream_summary row =
			cachessd_device_stream_summary(player->device, i);
		const char *name = cachessd_trace_stream_file(player->trace, row.stream);

		if (!row.pooled &&
		    cachessd_device_name_stream(player->device, row.stream, name) != 0) {
			return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
		}
	}
	return 0;
}

int
tenants_play(struct player *player, struct cachessd_error *error)
{
	const struct cachessd_trace_info *info = cachessd_trace_info(player->trace);
	int rc;

	player->stream_bits = info->several ? CACHESSD_TRACE_STREAM_BITS : 0;
	cachessd_device_group_streams(player->device, player->stream_bits);
	if (info->header_count > 0) {
		cachessd_device_name_queues(player->device); /* it is a recording */
	}
	rc = tenants_overtake(player) ? lane_feed_play(player, error)
				      : trace_feed_play(player, error);
	return rc == 0 && info->several ? name_after_files(player, error) : rc;
}
