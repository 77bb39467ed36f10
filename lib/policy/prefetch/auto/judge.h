/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How likely a guess is to come true. It is a logistic regression that learns as it goes: each
 * value of each clue has a weight, and the weights of a guess add up to the logarithm of its odds.
 *
 * Every guess that is weighed goes on trial, fetched or not. One of its units is watched until it
 * is read, or until its time is up. So learning costs no flash time.
 */

#ifndef POLICY_AUTO_JUDGE_H
#define POLICY_AUTO_JUDGE_H

#include "policy/arena.h"
#include "policy/prefetch/auto/guess.h"

/* Odds are given as JUDGE_BIT times their logarithm to base 2: 0 is even, and -512 is 1 to 4. */
#define JUDGE_BIT 256
#define JUDGE_SURE 65536 /* as a chance */
#define JUDGE_DEPTHS 16

struct judge_weight {
	float odds;
	float learned; /* how much of its first doubt is gone */
};

struct judge_trial {
	uint32_t unit;	   /* CACHESSD_NONE once it has been read */
	uint32_t older;	   /* the number of the last trial with the same hash */
	uint32_t deadline; /* in units read */
	uint32_t time;	   /* in 64 ns */
	uint16_t weights[GUESS_CLUES];
	uint8_t source;
	uint8_t depth;
	uint16_t distance; /* units between it and the read that led to it, if it lies ahead */
};

struct judge {
	struct judge_weight *weights;
	struct judge_trial *trials; /* a ring */
	uint32_t *newest;	    /* the number of a trial, by the hash of its unit */
	uint32_t weight_count;
	uint32_t trial_mask;
	uint32_t first_trial; /* trials are numbered as they begin */
	uint32_t next_trial;
	uint32_t patience; /* in units read */
	uint32_t units_read;
	uint32_t time;

	/* For the caller to take and zero. */
	uint32_t steps;
	uint32_t came_true;

	/* Of the guesses that came true, the share that could not have waited for one more read. */
	uint16_t urgency[GUESS_SOURCES][JUDGE_DEPTHS];
};

void judge_init(struct judge *judge, struct arena *arena, uint64_t bytes);

/* End the trials that this read makes true, and those whose time is up. */
void judge_read(struct judge *judge, const struct seen_read *read,
		const struct cachessd_view *view);

/* Put the guess on trial, and return the odds that fetching it now will spare a read its wait. */
int32_t judge_weigh(struct judge *judge, const struct guess *guess);

/* JUDGE_BIT times the logarithm, to within 9% of a bit. */
static inline int32_t
judge_log(uint32_t value)
{
	uint32_t whole = auto_octave(value | 1) - 1;

	return (int32_t)((whole - 1) * JUDGE_BIT +
			 (uint32_t)((uint64_t)value * JUDGE_BIT >> whole));
}

/* The chance that goes with odds of up to 16 bits either way, likewise. */
static inline int32_t
judge_chance(int32_t odds)
{
	uint32_t size = (uint32_t)MAX(odds, -odds);
	uint32_t power = (JUDGE_BIT + size % JUDGE_BIT) << size / JUDGE_BIT;
	int32_t less = (int32_t)(JUDGE_SURE * JUDGE_BIT / (JUDGE_BIT + power));

	return odds < 0 ? less : JUDGE_SURE - less;
}

#endif
