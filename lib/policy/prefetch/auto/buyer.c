/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/prefetch/auto/buyer.h"

#include <math.h>

/* In bits of odds: the bar with the allowance just spent, its bounds, and what busy dies add. */
#define USUAL_BAR (-2)
#define LOWEST_BAR (-4.5F)
#define HIGHEST_BAR 5
#define BUSY_BITS 4

/*
 * Waste strays by about the root of the units read. So the bar falls by a bit for this many roots
 * that are saved, and rises by one for this many that are owed. A steady bar buys the most.
 */
#define SAVED_ROOTS 4
#define OWED_ROOTS 1
#define FIRST_UNITS 256

/* The allowance is over about this many units read. */
#define SPAN_UNITS 262144
#define FADE 0.875F

/* A guess beyond the next read needs this much more, since waiting tells whether that one came. */
#define DEEP_ODDS JUDGE_BIT

/* It looks at a die before one read in so many, and each look has this weight in the load. */
#define LOAD_SAMPLE 4
#define LOAD_WEIGHT (1.0F / 32)

/* A read of this many more units takes about twice as long. */
#define DOUBLING_UNITS 4

/* One read fetches at most this part of the buffer, and so many units. Its reach is the same part
 * of the slots that are not dirty. */
#define BUFFER_PARTS 4
#define MOST_UNITS 1024U

void
buyer_sample_load(struct buyer *buyer)
{
	if (auto_in_sample(++buyer->reads, LOAD_SAMPLE)) {
		buyer->next_die = buyer->next_die + 1 < buyer->view->dies ? buyer->next_die + 1 : 0;
		buyer->busy = auto_fade(buyer->busy, 1 - LOAD_WEIGHT) +
			      (cachessd_die_idle(buyer->view, buyer->next_die) ? 0 : LOAD_WEIGHT);
	}
}

static void
count_read(struct buyer *buyer, uint32_t units)
{
	buyer->read += (float)units;
	if (buyer->read > SPAN_UNITS) {
		buyer->read *= FADE;
		buyer->wasted = auto_fade(buyer->wasted, FADE);
	}
}

void
buyer_skip(struct buyer *buyer, uint32_t units)
{
	count_read(buyer, units);
	buyer->judge.units_read += units;
}

void
buyer_follow(struct buyer *buyer, const struct seen_read *read)
{
	count_read(buyer, read->units);
	judge_read(&buyer->judge, read, buyer->view);
}

void
buyer_begin(struct buyer *buyer)
{
	float saved, bits;

	saved = (buyer->read * (float)buyer->allowance - buyer->wasted) /
		sqrtf(buyer->read + FIRST_UNITS);
	bits = MAX(USUAL_BAR - saved / (saved > 0 ? SAVED_ROOTS : OWED_ROOTS), LOWEST_BAR) +
	       BUSY_BITS * buyer->busy * buyer->busy;

	/* Guesses that are all but sure may always be fetched. That brings the waste down. */
	buyer->bar = (int32_t)(JUDGE_BIT * MIN(bits, HIGHEST_BAR));
	buyer->reach = (buyer->view->slots - cachessd_dirty_slots(buyer->view)) / BUFFER_PARTS;
	buyer->units_left = MIN(buyer->view->slots / BUFFER_PARTS, MOST_UNITS);
}

enum verdict
buyer_offer(struct buyer *buyer, const struct guess *guess)
{
	uint32_t tag = BUYER_FIRST_TAG + buyer->field * GUESS_SOURCES + guess->source;
	int32_t gain = judge_log(guess->length + DOUBLING_UNITS) -
		       judge_log(guess->length * (1 + DOUBLING_UNITS));
	bool deep = guess->source == GUESS_AHEAD && guess->depth > 1;

	if ((uint64_t)guess->first + guess->units > buyer->view->units) {
		return VERDICT_STOP;
	}
	buyer->guesses++;
	if (judge_weigh(&buyer->judge, guess) + gain < buyer->bar + (deep ? DEEP_ODDS : 0)) {
		return VERDICT_REFUSED;
	}
	for (uint32_t unit = guess->first; unit < guess->first + guess->units; unit++) {
		int rc = buyer->units_left == 0 ? -ENOSPC
						: cachessd_prefetch(buyer->view, unit, tag);

		if (rc == -ENOSPC || (rc == -ENOENT && guess->source != GUESS_SUCCESSOR)) {
			return VERDICT_STOP;
		}
		if (rc == 0) {
			buyer->units_left--;
			buyer->wasted++;
			buyer->issued[guess->source]++;
		}
	}
	return VERDICT_FETCHED;
}

void
buyer_note_used(struct buyer *buyer, uint32_t tag)
{
	buyer->wasted--;
	buyer->used[(tag - BUYER_FIRST_TAG) % GUESS_SOURCES]++;
	fallow_note_fruit(&buyer->fallow, (tag - BUYER_FIRST_TAG) / GUESS_SOURCES);
}
