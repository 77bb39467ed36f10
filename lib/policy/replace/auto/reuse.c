/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/reuse.h"

/* Ages are told apart from about a 128th of the buffer's slots up to 32 times as many. */
#define FINEST_AGE_BITS 8

/* One kind is reviewed after this many uses; at first after fewer, since each then tells more. */
#define REVIEW_USES 128
#define EARLY_REVIEW_USES 16
#define EARLY_REVIEWS 256

/* Counts fade by an eighth whenever they cover this many ticks for each slot, or might overflow. */
#define SPAN_BUFFERS 64ULL
#define LONGEST_SPAN (1ULL << 31)
#define FADE_PARTS 8

/* At each age, every kind has these made-up units. Their hits rank units as LRU would. */
#define PRIOR_UNITS 16.0F

static float
age_width(uint32_t age)
{
	return age < 4 ? 1 : (float)(1U << (age / 2 - 1));
}

/* For one unit that enters: the hits that it gets at each age, and how long it is held at it. */
static void
follow_a_unit(const struct reuse *reuse, const struct reuse_kind *kind, float *hits, float *held)
{
	float step = (float)(1U << reuse->age_shift), left = (float)kind->entered, alive = 1,
	      ticks = 0;

	for (uint32_t age = 0; age < REUSE_AGES; age++) {
		float width = age_width(age) * step, hit = (float)kind->hits[age];
		float gone = hit + (float)kind->ended[age];

		/* Units that entered lately have not reached this age, and say nothing of it. */
		float reached = left - left * (ticks + width / 2) / (float)(reuse->span + 1);
		float units = MAX(reached, gone) + PRIOR_UNITS;
		float leaving = alive * (gone + reuse->prior_hits) / units;

		hits[age] = alive * (hit + reuse->prior_hits) / units;
		held[age] = (alive - leaving / 2) * width / (float)reuse->slots;
		alive = MAX(alive - leaving, 1e-6F);
		left -= gone;
		ticks += width;
	}
}

static void
appraise(const struct reuse *reuse, struct reuse_kind *kind)
{
	float hits[REUSE_AGES], held[REUSE_AGES];
	uint32_t spans[REUSE_AGES], pooled = 0;

	follow_a_unit(reuse, kind, hits, held);

	/* From the oldest down, each age takes in the spans after it for as long as they do better.
	 */
	for (uint32_t age = REUSE_AGES; age-- > 0;) {
		for (; pooled > 0; pooled--) {
			uint32_t next = spans[pooled - 1];

			if (hits[next] * held[age] <= hits[age] * held[next]) {
				break;
			}
			hits[age] += hits[next];
			held[age] += held[next];
		}
		spans[pooled++] = age;
		kind->worth[age] = hits[age] / held[age];
	}
}

/* `rounding` takes each value below FADE_PARTS in turn, so small counts fade as fast as others. */
static void
fade(struct reuse_kind *kind, uint32_t rounding)
{
	kind->entered -= (kind->entered + rounding) / FADE_PARTS;
	for (uint32_t age = 0; age < REUSE_AGES; age++) {
		kind->hits[age] -= (kind->hits[age] + rounding) / FADE_PARTS;
		kind->ended[age] -= (kind->ended[age] + rounding) / FADE_PARTS;
	}
}

static NOINLINE void
review(struct reuse *reuse)
{
	struct reuse_kind *kind = &reuse->kinds[reuse->reviews++ % reuse->kind_count];

	reuse->until_review = reuse->reviews < EARLY_REVIEWS ? EARLY_REVIEW_USES : REVIEW_USES;
	reuse->span += reuse->now - reuse->reviewed_at;
	reuse->reviewed_at = reuse->now;
	if (reuse->span > MIN(MAX(reuse->slots, 256U) * SPAN_BUFFERS, LONGEST_SPAN)) {
		reuse->span -= reuse->span / FADE_PARTS;
		reuse->fades++;
		for (uint32_t i = 0; i < reuse->kind_count; i++) {
			fade(&reuse->kinds[i], reuse->fades % FADE_PARTS);
		}
	}
	if (kind->entered > 0) {
		appraise(reuse, kind);
	}
}

void
reuse_init(struct reuse *reuse, struct arena *arena, uint32_t kinds, float prior_hits)
{
	const struct cachessd_view *view = arena->view;

	*reuse = (struct reuse){
		.record_count = auto_entries(auto_reuse_bytes(view), 2 * sizeof(*reuse->records), 8,
					     1U << 24) *
				2,
		.kind_count = kinds,
		.prior_hits = prior_hits,
		.slots = view->slots,
		.age_shift = MAX(auto_octave(view->slots), FINEST_AGE_BITS) - FINEST_AGE_BITS,
		.until_review = EARLY_REVIEW_USES,
	};
	ARENA_TABLE(arena, reuse->records, reuse->record_count);
	ARENA_TABLE(arena, reuse->kinds, kinds);
	for (uint32_t kind = 0; reuse->kinds != NULL && kind < kinds; kind++) {
		appraise(reuse, &reuse->kinds[kind]);
	}
}

/* Of a full pair, the one to forget: the older, allowing more time for one that was used more. */
static inline struct reuse_record *
staler(const struct reuse *reuse, struct reuse_record *pair)
{
	return &pair[(uint64_t)(reuse->now - pair[0].stamp) * (pair[1].uses + 1U) <
		     (uint64_t)(reuse->now - pair[1].stamp) * (pair[0].uses + 1U)];
}

struct reuse_record *
reuse_touch(struct reuse *reuse, uint32_t unit, bool hit)
{
	uint32_t hash = auto_hash(unit);
	uint16_t tag = (uint16_t)hash | 0x8000;
	struct reuse_record *pair = reuse_pair(reuse, hash);
	struct reuse_record *record = &pair[pair[1].tag == tag];
	struct reuse_kind *kind;

	if (record->tag != tag) {
		record = staler(reuse, pair);
		*record = (struct reuse_record){.stamp = reuse->now, .tag = tag};
		return record;
	}
	kind = &reuse->kinds[record->kind];
	(hit ? kind->hits : kind->ended)[reuse_age(reuse, record->stamp)]++;
	return record;
}

void
reuse_enter(struct reuse *reuse, struct reuse_record *record, uint32_t kind)
{
	record->stamp = reuse->now;
	record->kind = (uint8_t)kind;
	reuse->kinds[kind].entered++;
	if (--reuse->until_review == 0) {
		review(reuse);
	}
}
