/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Feeds the player a trace whose streams each go at their own pace: in a closed loop of their own
 * under --qd, and otherwise with a backlog of their own, so that the drive can choose among them.
 */

#ifndef REPLAY_LANE_FEED_H
#define REPLAY_LANE_FEED_H

#include "replay/player.h"

/* As trace_feed_play(), for a trace without control records. */
int lane_feed_play(struct player *player, struct cachessd_error *error);

#endif
