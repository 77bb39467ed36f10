/* SPDX-License-Identifier: BSD-3-Clause */

/* Who a trace's tenants are, and whether they go at one pace or each at its own. */

#ifndef REPLAY_TENANTS_H
#define REPLAY_TENANTS_H

#include "replay/player.h"

/* Whether --qd is the depth of each stream, and not of them all. */
bool tenants_have_own_loops(const struct player *player);

/* Whether the requests may reach the drive in another order than the trace's. */
bool tenants_overtake(const struct player *player);

/* Play the player's trace with the feed that suits it. Returns as trace_feed_play(). */
int tenants_play(struct player *player, struct cachessd_error *error);

#endif
