/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/slowdown.h"

#include "base/util.h"

#include <math.h>

static struct cachessd_stream_summary
summary_of(const struct cachessd_device *device, uint32_t stream)
{
	for (uint32_t i = 0; i < cachessd_device_stream_count(device); i++) {
		struct cachessd_stream_summary row = cachessd_device_stream_summary(device, i);

		if (row.stream == stream && !row.pooled) {
			return row;
		}
	}
	return (struct cachessd_stream_summary){0};
}

int
slowdown_measure(struct slowdown *slowdown, const struct player *shared,
		 const struct cachessd_config *config, slowdown_play_fn play, void *arg,
		 struct cachessd_error *error)
{
	int rc = 0;

	for (uint32_t i = 0; i < cachessd_device_stream_count(shared->device) && rc == 0; i++) {
		struct cachessd_stream_summary row =
			cachessd_device_stream_summary(shared->device, i);
		struct cachessd_stream_summary *alone = &slowdown->alone[i];
		/* It keeps no logs. */
		struct player player = {
			.options = shared->options,
			.trace = shared->trace,
			.labels = shared->labels,
			.keep_config = shared->keep_config,
			.layer = shared->layer,
			.loop = shared->loop,
			.alone = true,
			.only_stream = row.stream,
		};

		if (row.pooled || row.requests == 0) {
			continue;
		}
		rc = cachessd_device_create(config, &player.device, error);
		if (rc == 0 && (rc = play(arg, &player, error)) == 0) {
			*alone = summary_of(player.device, row.stream);
			slowdown->times[i] = alone->mean_ns > 0 ? row.mean_ns / alone->mean_ns : 0;
		}
		cachessd_device_destroy(player.device);
		player_free(&player);
	}
	return rc;
}

void
slowdown_write_stream(const struct slowdown *slowdown, uint32_t index,
		      const struct cachessd_writer *w)
{
	const struct cachessd_stream_summary *alone = &slowdown->alone[index];

	if (slowdown->times[index] == 0) {
		return;
	}
	cachessd_write_real(w, "slowdown", slowdown->times[index]);
	w->begin(w->arg, "alone");
	cachessd_write_real(w, "mean_us", alone->mean_ns / NS_PER_US);
	cachessd_write_real(w, "p99_us", ratio(alone->p99_ns, NS_PER_US));
	cachessd_write_real(w, "iops", alone->iops);
	w->end(w->arg);
}

void
slowdown_write_fairness(const struct slowdown *slowdown, const struct cachessd_writer *w)
{
	double least = INFINITY, greatest = 0;

	for (size_t i = 0; i < COUNT_OF(slowdown->times); i++) {
		if (slowdown->times[i] > 0) {
			least = MIN(least, slowdown->times[i]);
			greatest = MAX(greatest, slowdown->times[i]);
		}
	}
	if (greatest > 0) {
		cachessd_write_real(w, "fairness", least / greatest);
	}
}
