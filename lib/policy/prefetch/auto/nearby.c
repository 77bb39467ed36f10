/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/prefetch/auto/nearby.h"

#include <stdlib.h>

/* How far it looks each way, in reads. */
#define DEEPEST_AHEAD 64
#define DEEPEST_BEHIND 16

/* Outside a run, it looks no further than this past units that are buffered. */
#define DEEPEST_SKIP 4

/* Many runs have one length, so a run's units so far are a clue, up to this many. */
#define LONGEST_PATTERN 1024U

/* One side of a read. In each footprint the lowest bit is the unit next to the read. */
struct side {
	enum guess_source source;
	struct footprint bits;
	uint32_t momentum; /* how many reads have led this way */
	uint32_t pattern;  /* the side's own clue */
};

/* What both sides have in common. */
struct scene {
	const struct seen_read *read;
	uint32_t step;	  /* units in a read */
	uint32_t units;	  /* in a guess: a step, or in a long run several */
	uint32_t jump;	  /* how far the read is from the one before, and which way */
	uint32_t served;  /* whether it used a prefetch, missed, and missed altogether */
	uint32_t density; /* of this visit's reads, on each side */
	uint32_t
		familiar; /* whether an earlier visit read this unit, the one before, or any near */
};

static inline uint64_t
mirror(uint64_t bits)
{
	bits = __builtin_bswap64(bits);
	bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0f);
	bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
	return (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
}

/* Whether the unit was read on an earlier visit, on this one, and earlier with all up to it. */
static inline uint32_t
past_of(const struct footprint *bits, uint32_t distance)
{
	if (distance >= 64) {
		return 8;
	}
	return (bits->before >> distance & 1) + 2 * (bits->now >> distance & 1) +
	       4 * ((~bits->before & ((1ULL << distance) - 1)) == 0);
}

static inline enum verdict
offer(const struct scene *scene, const struct side *side, uint32_t first, uint32_t depth,
      struct buyer *buyer)
{
	const struct seen_read *read = scene->read;
	const struct run *run = read->run;
	bool ahead = side->source == GUESS_AHEAD;
	uint32_t distance = (depth - 1) * scene->step, length = auto_octave(scene->step);
	uint32_t fine = auto_half_octave(depth), rough = auto_octave(depth);
	uint32_t alignment = (uint32_t)__builtin_ctz((ahead ? first : first + scene->step) | 128);
	uint64_t edge = read->request->offset + (ahead ? read->request->length : 0);
	uint32_t goes_on = run->reads > 1, reach = run->units + distance;
	const struct guess guess = {
		side->source,
		first,
		scene->units,
		scene->step,
		depth,
		{
			CLUE2(side->momentum, fine),
			CLUE3(run->sectors, run->trend, MIN(depth, 3U)),
			CLUE2(scene->density, rough),
			CLUE2(read->first >> GUESS_AREA_BITS, goes_on),
			CLUE3(read->request->stream, goes_on, depth > 1),
			CLUE3(past_of(&side->bits, distance + scene->step / 2), scene->familiar,
			      rough),
			CLUE3(scene->jump, goes_on, rough),
			CLUE2(side->pattern + (ahead ? distance : 16 * rough), length),
			CLUE3(scene->served, MIN(run->reads, 5U), rough),
			CLUE3((reach >= read->last_run) + (reach > read->last_run), goes_on, rough),
			first,
			CLUE3(alignment, (edge & (buyer->view->unit_bytes - 1)) / 512,
			      length * 2 + (depth > 1)),
		},
	};

	return buyer_offer(buyer, &guess);
}

static void
guess_ahead(const struct scene *scene, const struct side *side, struct buyer *buyer)
{
	struct run *run = scene->read->run;
	uint32_t end = scene->read->first + scene->read->units, step = scene->step;
	uint32_t reach = MIN(MAX(buyer->reach, scene->units), DEEPEST_AHEAD * step);

	reach = MIN(reach, buyer->view->units - end);
	for (uint32_t distance = (MAX(run->frontier, end) - end) / step * step;
	     distance + scene->units <= reach; distance += scene->units) {
		uint32_t first = end + distance, depth = 1 + distance / step;
		bool buffered = buyer_has(buyer, first, scene->units);

		if (!buffered && offer(scene, side, first, depth, buyer) != VERDICT_FETCHED) {
			break;
		}
		run->frontier = first + scene->units;
		if (buffered && run->reads == 1 && depth >= DEEPEST_SKIP) {
			break;
		}
	}
}

static void
guess_behind(const struct scene *scene, const struct side *side, struct buyer *buyer)
{
	uint32_t start = scene->read->first, step = scene->step;
	uint32_t deepest = MIN(MIN(buyer->reach, start) / step, DEEPEST_BEHIND);

	for (uint32_t depth = 1; depth <= deepest; depth++) {
		uint32_t first = start - depth * step;

		if (buyer_has(buyer, first, step)
			    ? side->momentum == 0 && depth >= DEEPEST_SKIP
			    : offer(scene, side, first, depth, buyer) != VERDICT_FETCHED) {
			break;
		}
	}
}

static void
guess_around(struct zones *zones, const struct seen_read *read, struct buyer *buyer)
{
	const struct run *run = read->run;
	uint32_t unit_bytes = buyer->view->unit_bytes, misses = read->request->misses;
	uint32_t step = buyer_trim(
		buyer, (uint32_t)((read->request->length + unit_bytes / 2) / unit_bytes));
	struct footprint after = zones_look(zones, (int64_t)read->first + read->units);
	struct footprint up_to = zones_look(zones, (int64_t)read->first - 63);
	const struct scene scene = {
		.read = read,
		.step = step,
		.units = buyer_trim(buyer, step * runs_pace(run, read->units)) / step * step,
		.jump = 2 * auto_octave((uint64_t)labs(read->jump)) + (read->jump < 0),
		.served = read->foreseen + 2 * ((misses > 0) + (misses == read->units)),
		.density = CLUE2(
			auto_half_octave((uint32_t)__builtin_popcount((uint32_t)(up_to.now >> 31))),
			auto_octave((uint32_t)__builtin_popcount((uint32_t)after.now))),
		.familiar =
			(uint32_t)(up_to.before >> 62) + 4 * ((after.before | up_to.before) != 0),
	};
	const struct side ahead = {
		.source = GUESS_AHEAD,
		.bits = after,
		.momentum = auto_half_octave(MIN(run->reads, 128U)),
		.pattern = run->reads > 1 ? MIN(run->units, LONGEST_PATTERN) : 0,
	};

	guess_ahead(&scene, &ahead, buyer);
	if (run->reads == 1) {
		const struct side behind = {
			.source = GUESS_BEHIND,
			.bits = {mirror(up_to.now << 1), mirror(up_to.before << 1)},
			.momentum = auto_octave((uint32_t)__builtin_ctzll(~after.now | 1ULL << 63) /
						scene.step),
			.pattern = after.now & 15,
		};

		guess_behind(&scene, &behind, buyer);
	}
}

void
nearby_guess(struct zones *zones, const struct seen_read *read, struct buyer *buyer)
{
	uint32_t area = auto_place(auto_spread(read->first >> GUESS_AREA_BITS), FALLOW_FIELDS);

	if (buyer_tries(buyer, read->run->reads > 1 ? FIELD_NONE : FIELD_NEARBY + area)) {
		guess_around(zones, read, buyer);
	}
}
