/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/prefetch/auto/judge.h"

#include <math.h>

/* The odds of a guess of which nothing is known. */
#define FIRST_ODDS (-2 * JUDGE_BIT)
#define MOST_ODDS (8 * JUDGE_BIT)

#define LONGEST_CHAIN 16
#define TICK_NS 64

/*
 * A trial lasts until this part of the buffer has been read, and longer for a guess far ahead. A
 * unit that is read later than that could mostly have been fetched on a later guess.
 */
#define PATIENCE_PARTS 8

/* A prefetch should start this many read times before it is needed, since dies may be busy. */
#define FETCH_READS 3
#define LEAST_URGENCY (JUDGE_SURE / 16U)

/* The doubt in a weight, as the variance of the natural logarithm: at first, and in the end. */
#define FIRST_DOUBT 0.17F
#define LAST_DOUBT 0.02F
#define ODDS_A_NAT (JUDGE_BIT / 0.693F)

/* A guess that was foretold this well teaches nothing. */
#define LEAST_ERROR (1.0F / 64)

#define MOST_TRIALS 1024

void
judge_init(struct judge *judge, struct arena *arena, uint64_t bytes)
{
	size_t trial_bytes = sizeof(*judge->trials) + 2 * sizeof(*judge->newest);
	uint32_t trials =
		1U << (auto_octave(auto_entries(bytes / 3, trial_bytes, 16, MOST_TRIALS)) - 1);

	*judge = (struct judge){
		.weight_count = auto_entries(bytes / 3 * 2, sizeof(*judge->weights), 128, 16384),
		.trial_mask = trials - 1,
		.first_trial = 1,
		.next_trial = 1,
		.patience = arena->view->slots / PATIENCE_PARTS,
	};
	ARENA_TABLE(arena, judge->weights, judge->weight_count);
	ARENA_TABLE(arena, judge->trials, trials);
	ARENA_TABLE(arena, judge->newest, 2 * (size_t)trials);
	for (uint32_t source = 0; source < GUESS_SOURCES; source++) {
		for (uint32_t depth = 0; depth < JUDGE_DEPTHS; depth++) {
			judge->urgency[source][depth] = JUDGE_SURE / 2;
		}
	}
}

static inline int32_t
odds_of(const struct judge *judge, const struct judge_trial *trial)
{
	float odds = FIRST_ODDS;

	for (uint32_t i = 0; i < GUESS_CLUES; i++) {
		odds += judge->weights[trial->weights[i]].odds;
	}
	return MIN(MAX((int32_t)odds, -MOST_ODDS), MOST_ODDS);
}

/*
 * The weights share the error by their doubts, as in a Kalman filter. So a new one learns from a
 * few trials and leaves the settled ones be. Some doubt always remains, since workloads change.
 */
static void
learn(struct judge *judge, const struct judge_trial *trial, bool came_true)
{
	float chance = (float)judge_chance(odds_of(judge, trial)) / JUDGE_SURE;
	float error = (float)came_true - chance, news = chance * (1 - chance);
	float doubts = GUESS_CLUES * FIRST_DOUBT, damping;

	judge->steps++;
	if (fabsf(error) < LEAST_ERROR) {
		return;
	}
	for (uint32_t i = 0; i < GUESS_CLUES; i++) {
		doubts -= judge->weights[trial->weights[i]].learned;
	}
	damping = 1 / (1 + news * doubts);
	error *= damping * ODDS_A_NAT;
	news *= damping;
	for (uint32_t i = 0; i < GUESS_CLUES; i++) {
		struct judge_weight *weight = &judge->weights[trial->weights[i]];
		float doubt = FIRST_DOUBT - weight->learned;

		weight->odds += doubt * error;
		weight->learned += (doubt - LAST_DOUBT) * doubt * news;
	}
}

static inline struct judge_trial *
trial_of(const struct judge *judge, uint32_t number)
{
	return &judge->trials[number & judge->trial_mask];
}

static inline uint32_t *
newest_of(const struct judge *judge, uint32_t unit)
{
	return &judge->newest[auto_place(auto_spread(unit), 2 * (judge->trial_mask + 1))];
}

static void
give_up_oldest(struct judge *judge)
{
	const struct judge_trial *trial = trial_of(judge, judge->first_trial++);

	if (trial->unit != CACHESSD_NONE) {
		learn(judge, trial, false);
	}
}

static inline uint32_t
depth_row(uint32_t depth)
{
	return MIN(auto_half_octave(depth), JUDGE_DEPTHS - 1U);
}

/*
 * A guess at depth 4 would have come again after a quarter of the time. But not if `read` jumped to
 * it, or was so long that it reached it in one step.
 */
static void
note_urgency(struct judge *judge, const struct judge_trial *trial, const struct seen_read *read,
	     const struct cachessd_view *view)
{
	uint32_t fetch_time = (uint32_t)(FETCH_READS * cachessd_read_time(view) / TICK_NS);
	uint16_t *urgency = &judge->urgency[trial->source][depth_row(trial->depth)];
	uint32_t lead = judge->time - trial->time;
	bool jumped = read->run->reads == 1 || trial->unit - read->first + 1 >= trial->distance;
	bool urgent =
		lead - lead / trial->depth < fetch_time || (jumped && trial->source == GUESS_AHEAD);

	*urgency = (uint16_t)(*urgency + ((urgent ? UINT16_MAX : 0) - *urgency) / 32);
}

void
judge_read(struct judge *judge, const struct seen_read *read, const struct cachessd_view *view)
{
	judge->time = (uint32_t)(cachessd_now(view) / TICK_NS);
	for (uint32_t unit = read->first; unit < read->first + read->units; unit++) {
		uint32_t number = *newest_of(judge, unit);
		uint32_t open = judge->next_trial - judge->first_trial;

		for (uint32_t i = 0; i < LONGEST_CHAIN && number - judge->first_trial < open; i++) {
			struct judge_trial *trial = trial_of(judge, number);

			if (trial->unit == unit) {
				judge->came_true++;
				learn(judge, trial, true);
				note_urgency(judge, trial, read, view);
				trial->unit = CACHESSD_NONE;
			}
			number = trial->older;
		}
	}
	while (judge->first_trial != judge->next_trial &&
	       (int32_t)(judge->units_read - trial_of(judge, judge->first_trial)->deadline) > 0) {
		give_up_oldest(judge);
	}
	judge->units_read += read->units;
}

int32_t
judge_weigh(struct judge *judge, const struct guess *guess)
{
	struct judge_trial *trial = trial_of(judge, judge->next_trial);
	uint32_t before = (guess->depth - 1) * guess->length; /* units that should be read first */
	uint32_t *newest, urgency = judge->urgency[guess->source][depth_row(guess->depth)];

	if (judge->next_trial - judge->first_trial > judge->trial_mask) {
		give_up_oldest(judge);
	}
	trial->unit = guess->first + auto_place(auto_spread(judge->next_trial), guess->units);
	trial->distance = (uint16_t)MIN(before + trial->unit - guess->first, UINT16_MAX);
	trial->deadline = judge->units_read + judge->patience + before / 2;
	trial->time = judge->time;
	trial->source = (uint8_t)guess->source;
	trial->depth = (uint8_t)guess->depth;
	for (uint32_t i = 0; i < GUESS_CLUES; i++) {
		uint32_t key = guess->clues[i] * 64 + guess->source * 16 + i;

		trial->weights[i] =
			(uint16_t)((auto_spread(key ^ key >> 11) >> 16) * judge->weight_count >>
				   16);
	}
	newest = newest_of(judge, trial->unit);
	trial->older = *newest;
	*newest = judge->next_trial++;
	judge->steps++;
	return odds_of(judge, trial) + judge_log(MAX(urgency, LEAST_URGENCY)) -
	       judge_log(JUDGE_SURE);
}
