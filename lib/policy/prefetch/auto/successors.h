/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The predictor of successors: what followed this read once will follow it again. Of the read's
 * last few times in the history, it takes the one whose surroundings were most like the present,
 * and guesses at what came next. If that time was a write, data is being read in the order of
 * writing.
 */

#ifndef POLICY_AUTO_SUCCESSORS_H
#define POLICY_AUTO_SUCCESSORS_H

#include "policy/prefetch/auto/buyer.h"
#include "policy/prefetch/auto/history.h"

#define SUCCESSORS_TRAILS 4

/* A stretch of the history that recent reads have been repeating, perhaps out of order. */
struct trail {
	uint32_t at; /* the number of the entry that matched last */
	uint32_t streak;
	uint32_t stamp; /* the number of the read that matched it */
};

struct successors {
	struct trail trails[SUCCESSORS_TRAILS];
	uint32_t lately; /* a bit for each of the last reads: whether it was on a trail */
};

/* The read must be the history's newest entry. */
void successors_guess(struct successors *successors, struct history *history,
		      const struct seen_read *read, struct buyer *buyer);

#endif
