/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What sharing a drive costs each stream. Its slowdown is its mean latency over that which it has
 * alone on a new drive, and fairness is the least slowdown over the greatest.
 */

#ifndef REPLAY_SLOWDOWN_H
#define REPLAY_SLOWDOWN_H

#include "cachessd/streams.h"
#include "replay/player.h"

/* By the index of a stream's row. */
struct slowdown {
	struct cachessd_stream_summary alone[CACHESSD_MAX_STREAMS + 1];
	double times[CACHESSD_MAX_STREAMS + 1]; /* 0 for a row that has none */
};

/* Play the workload from its start, for a player that is `alone`. */
typedef int (*slowdown_play_fn)(void *arg, struct player *player, struct cachessd_error *error);

/* Run each stream of `shared`, which has finished, on a drive of its own. */
int slowdown_measure(struct slowdown *slowdown, const struct player *shared,
		     const struct cachessd_config *config, slowdown_play_fn play, void *arg,
		     struct cachessd_error *error);

/* These write nothing for a `slowdown` that is all zeros. */
void slowdown_write_stream(const struct slowdown *slowdown, uint32_t index,
			   const struct cachessd_writer *writer);
void slowdown_write_fairness(const struct slowdown *slowdown, const struct cachessd_writer *writer);

#endif
