/* SPDX-License-Identifier: BSD-3-Clause */

/* Feeds the player a trace: its pace, its warm-up, and a recording's control records. */

#ifndef REPLAY_TRACE_FEED_H
#define REPLAY_TRACE_FEED_H

#include "replay/player.h"

/* Returns 0, or a negative errno: -ERANGE if the trace turns out not to fit. */
int trace_feed_play(struct player *player, struct cachessd_error *error);

#endif
