/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/prefetch/auto/successors.h"

#define LONGEST_CHAIN 12
#define MOST_MATCHES 4

/* If none of these last reads was on a trail, it takes the first match in so many entries. */
#define WARM_READS 0xffff
#define COLD_CHAIN 4

/* A match is on a trail if it lies this near to the trail's last, and that is this fresh. */
#define TRAIL_BEHIND 8
#define TRAIL_AHEAD 24
#define TRAIL_FRESH 32

/* It guesses this far, two more for each read of the streak, up to the limit or some refusals. */
#define SHALLOWEST 4U
#define DEEPEST 24U
#define REFUSALS 3U

/* A second match agrees with a guess if it led to the same unit within this many reads. */
#define AGREEMENT 4

/* An earlier request for the same unit. */
struct match {
	uint32_t at;
	struct trail *trail; /* or NULL */
	uint32_t streak;
	uint32_t likeness; /* twice the requests before it that are the same now, plus its length's
			    */
	uint32_t score;	   /* 0 for no match */
	bool latest;
};

static struct match
assess(struct successors *successors, const struct history *history, uint32_t at)
{
	struct match match = {.at = at};
	uint32_t now = history->newest, same = 0;
	bool as_long = history_at(history, at)->units == history_at(history, now)->units;

	for (struct trail *trail = successors->trails;
	     trail < successors->trails + SUCCESSORS_TRAILS; trail++) {
		if (at - trail->at + TRAIL_BEHIND <= TRAIL_BEHIND + TRAIL_AHEAD &&
		    now - trail->stamp < TRAIL_FRESH && trail->streak > match.streak) {
			match.trail = trail;
			match.streak = trail->streak;
		}
	}
	while (same < 2 && history_has(history, at - same - 1) &&
	       history_at(history, at - same - 1)->unit ==
		       history_at(history, now - same - 1)->unit) {
		same++;
	}
	match.likeness = 2 * same + as_long;
	match.score = 1 + 2 * MIN(auto_octave(match.streak), 4U) + 3 * same + 2 * as_long;
	return match;
}

/* Find the best match and the second best. Returns how many there were. */
static uint32_t
search(struct successors *successors, struct history *history, struct match best[2])
{
	struct history_entry *read = history_at(history, history->newest);
	const struct history_entry *entry = read;
	uint32_t at = history->newest, found = 0;
	bool warm = (successors->lately & WARM_READS) != 0;
	uint32_t chain = warm ? LONGEST_CHAIN : COLD_CHAIN, most = warm ? MOST_MATCHES : 1;

	for (uint32_t i = 0; i < chain && found < most; i++) {
		struct match match;

		if ((entry = history_older(history, entry, &at)) == NULL) {
			break;
		}
		if (entry->unit != read->unit) {
			continue;
		}
		match = assess(successors, history, at);
		match.latest = found++ == 0;
		if (match.latest) {
			read->repeats = MIN(entry->repeats + 1U, HISTORY_MOST_REPEATS);
		}
		if (match.score > best[0].score) {
			best[1] = best[0];
			best[0] = match;
		} else if (match.score > best[1].score) {
			best[1] = match;
		}
	}
	return found;
}

/* How long a trail has been cold. A long one is allowed more. */
static inline uint32_t
coldness(const struct trail *trail, uint32_t now)
{
	return MIN(now - trail->stamp, UINT16_MAX) << (7 - auto_octave(trail->streak)) / 2;
}

static void
extend_trail(struct successors *successors, const struct match *match, uint32_t now)
{
	struct trail *trail = match->trail;

	if (trail == NULL) {
		trail = successors->trails;
		for (uint32_t i = 1; i < SUCCESSORS_TRAILS; i++) {
			if (coldness(&successors->trails[i], now) > coldness(trail, now)) {
				trail = &successors->trails[i];
			}
		}
	}
	*trail = (struct trail){match->at, MIN(match->streak + 1, 64U), now};
}

/* 0 with no second match; 1 if it did not lead to `unit`; 2 if it did; 3 if at the same depth. */
static inline uint32_t
agreement(const struct history *history, const struct match *second, uint32_t unit, uint32_t depth)
{
	uint32_t last = MIN(depth + AGREEMENT, history->newest - second->at);

	if (second->score == 0) {
		return 0;
	}
	for (uint32_t i = MAX(depth, AGREEMENT + 1) - AGREEMENT; i <= last; i++) {
		if (history_at(history, second->at + i)->unit == unit) {
			return 2 + (i == depth);
		}
	}
	return 1;
}

static inline enum verdict
offer(const struct successors *successors, const struct history *history,
      const struct seen_read *read, const struct match best[2], uint32_t depth, struct buyer *buyer)
{
	const struct history_entry *entry = history_at(history, best->at + depth);
	uint32_t agreed = agreement(history, &best[1], entry->unit, depth);
	uint32_t distance = MAX(entry->unit, read->first) - MIN(entry->unit, read->first);
	uint32_t rough = auto_octave(depth),
		 repeats = history_at(history, history->newest)->repeats;
	const struct guess guess = {
		GUESS_SUCCESSOR,
		entry->unit,
		buyer_trim(buyer, entry->units),
		buyer_trim(buyer, entry->units),
		depth,
		{
			CLUE2(auto_half_octave(best->streak), auto_half_octave(depth)),
			CLUE3(best->likeness, entry->written, rough),
			CLUE2(agreed, auto_octave(best->streak)),
			CLUE3(auto_octave(history->newest - best->at), best->streak > 0,
			      best->latest),
			CLUE3(auto_octave(entry->repeats), auto_octave(repeats), agreed),
			CLUE3(auto_octave(distance) / 3, auto_octave(entry->units),
			      best->streak > 1),
			CLUE2(successors->lately & 15, rough),
			entry->unit >> GUESS_AREA_BITS,
			CLUE3(read->request->stream, read->request->misses > 0, read->foreseen),
			best->at / 256,
		},
	};

	return buyer_offer(buyer, &guess);
}

/* A match that no earlier read bears out has a field, by what else is known of it. */
static inline uint32_t
field_of(const struct history *history, const struct match best[2])
{
	if (best->streak > 0 || best->likeness > 1) {
		return FIELD_NONE;
	}
	return FIELD_SUCCESSORS + 8 * best->likeness + 4 * history_at(history, best->at)->written +
	       agreement(history, &best[1], history_at(history, best->at + 1)->unit, 1);
}

void
successors_guess(struct successors *successors, struct history *history,
		 const struct seen_read *read, struct buyer *buyer)
{
	struct match best[2] = {0};
	uint32_t deepest, refusals = 0, units = 0;
	bool written;

	buyer->judge.steps += search(successors, history, best);
	successors->lately = successors->lately << 1 | (best->streak > 0);
	if (best->score == 0) {
		return;
	}
	extend_trail(successors, best, history->newest);
	if (!buyer_tries(buyer, field_of(history, best))) {
		return;
	}
	written = history_at(history, best->at)->written;
	deepest = MIN(MIN(SHALLOWEST + 2 * best->streak, DEEPEST), history->newest - best->at - 1);
	for (uint32_t depth = 1; depth <= deepest && refusals < REFUSALS; depth++) {
		const struct history_entry *entry = history_at(history, best->at + depth);
		enum verdict verdict;

		if (units > buyer->reach) {
			break;
		}
		units += entry->written == written ? entry->units : 0;
		if (entry->written != written ||
		    buyer_has(buyer, entry->unit, buyer_trim(buyer, entry->units))) {
			continue;
		}
		verdict = offer(successors, history, read, best, depth, buyer);
		if (verdict == VERDICT_STOP) {
			break;
		}
		refusals += verdict == VERDICT_REFUSED;
	}
}
