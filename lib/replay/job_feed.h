/* SPDX-License-Identifier: BSD-3-Clause */

/* Feeds the player fio's jobs: one group after another, and in each a closed loop for each task. */

#ifndef REPLAY_JOB_FEED_H
#define REPLAY_JOB_FEED_H

#include "replay/jobs/plan.h"

/*
 * Play a plan that has been placed. A stream that is `alone` has its group to itself, but the
 * groups before it still play, since they leave the drive as it finds it.
 */
int job_feed_play(struct player *player, struct plan *plan, struct cachessd_error *error);

#endif
