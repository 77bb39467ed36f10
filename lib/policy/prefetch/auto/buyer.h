/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which guesses to fetch. A guess must have odds above a bar, and higher ones if it is long, since
 * a long read takes little more time than a short one. The bar follows the balance of wasted
 * prefetches against their allowance. It also rises as the dies get busy, where a wasted prefetch
 * holds up the host.
 */

#ifndef POLICY_AUTO_BUYER_H
#define POLICY_AUTO_BUYER_H

#include "policy/prefetch/auto/fallow.h"
#include "policy/prefetch/auto/judge.h"

/* A prefetch's tag is one of these, and tells its source and its field. */
#define BUYER_FIRST_TAG 0x6175746fU
#define BUYER_TAGS (GUESS_SOURCES * FIELDS)

enum verdict {
	VERDICT_FETCHED,
	VERDICT_REFUSED,
	VERDICT_STOP, /* there is no room, or no more drive */
};

struct buyer {
	double allowance; /* the option: wasted prefetches for each unit read */

	const struct cachessd_view *view;
	struct judge judge;
	struct fallow fallow;
	uint32_t field; /* of the guesses at hand */
	float read;	/* these two fade together */
	float wasted;
	float busy; /* the share of dies that reads find at work */
	uint32_t reads;
	uint32_t next_die;
	int32_t bar;
	uint32_t reach;	     /* how many units ahead of the host a predictor may look */
	uint32_t units_left; /* that the read at hand may still fetch */

	uint64_t guesses; /* the counters */
	uint64_t issued[GUESS_SOURCES];
	uint64_t used[GUESS_SOURCES];
};

/* A read is about to be issued. */
void buyer_sample_load(struct buyer *buyer);

/* A read that leads to no guesses adds to the allowance, and ages the trials, all the same. */
void buyer_skip(struct buyer *buyer, uint32_t units);

/* Any other may also make guesses come true. */
void buyer_follow(struct buyer *buyer, const struct seen_read *read);

/* Call this after that, and before the read's own guesses are offered. */
void buyer_begin(struct buyer *buyer);

/* A predictor has guesses in `field`. Returns whether it should offer them. */
static inline bool
buyer_tries(struct buyer *buyer, uint32_t field)
{
	buyer->field = field;
	return field == FIELD_NONE || fallow_tries(&buyer->fallow, field);
}

enum verdict buyer_offer(struct buyer *buyer, const struct guess *guess);

/* A prefetch counts as wasted from when it is issued until this. */
void buyer_note_used(struct buyer *buyer, uint32_t tag);

/* Whether the buffer has both ends of these units, so that they need no guess. */
static inline bool
buyer_has(const struct buyer *buyer, uint32_t first, uint32_t units)
{
	return cachessd_lookup(buyer->view, first + units - 1) != CACHESSD_NONE &&
	       (units == 1 || cachessd_lookup(buyer->view, first) != CACHESSD_NONE);
}

/* The most units of one guess. */
static inline uint32_t
buyer_trim(const struct buyer *buyer, uint32_t units)
{
	return MAX(MIN(units, buyer->view->slots / 16), 1U);
}

#endif
