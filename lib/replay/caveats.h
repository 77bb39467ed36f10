/* SPDX-License-Identifier: BSD-3-Clause */

/* What the reader of a replay's results should know about them. */

#ifndef REPLAY_CAVEATS_H
#define REPLAY_CAVEATS_H

#include "replay/player.h"

/* As cachessd_replay_backlog(). */
double caveats_backlog(const struct player *player);

/* To the options' `notice` and `warning`, once the run has ended. */
void caveats_give(const struct player *player);

#endif
