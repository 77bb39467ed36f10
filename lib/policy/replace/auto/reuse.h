/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How soon units are used again. The caller sorts each use into a kind, and this measures, for each
 * kind, the ages at which the next use comes, whether or not the unit stayed in the buffer.
 *
 * From that follows a unit's worth: the most hits for each tick that keeping it can still give.
 * That is the hit density of Beckmann et al. 2018, taken over the best time to keep it for.
 */

#ifndef POLICY_AUTO_REUSE_H
#define POLICY_AUTO_REUSE_H

#include "policy/arena.h"
#include "policy/auto_shared.h"

#define REUSE_AGES 24

/* A unit's last use. */
struct reuse_record {
	uint32_t stamp;
	uint16_t tag; /* 0 if empty */
	uint8_t kind;
	uint8_t uses; /* the caller's count */
};

struct reuse_kind {
	uint32_t entered;
	uint32_t hits[REUSE_AGES];
	uint32_t ended[REUSE_AGES]; /* by a use that was no hit */
	float worth[REUSE_AGES];    /* hits for each tick, times the slots of the buffer */
};

struct reuse {
	struct reuse_record *records;
	struct reuse_kind *kinds;
	uint32_t record_count;
	uint32_t kind_count;
	float prior_hits;
	uint32_t slots;
	uint32_t age_shift;
	uint32_t now; /* the caller's clock: a tick for each use, told of or not */
	uint32_t fades;
	uint64_t span; /* the ticks that the counts cover */
	uint32_t reviewed_at;
	uint32_t until_review;
	uint32_t reviews;
};

/* `prior_hits` says how much it hopes of a kind that it knows nothing of. */
void reuse_init(struct reuse *reuse, struct arena *arena, uint32_t kinds, float prior_hits);

/* The two records of which one may be for the unit with this auto_hash(). */
static inline struct reuse_record *
reuse_pair(const struct reuse *reuse, uint32_t hash)
{
	return &reuse->records[auto_place(hash, reuse->record_count) & ~1U];
}

static inline void
reuse_warm(const struct reuse *reuse, uint32_t unit)
{
	cache_warm(reuse_pair(reuse, auto_hash(unit)));
}

/*
 * A use of `unit`, which is a `hit` or not for its last one. Returns its record, whose `uses` is 0
 * if it was not known. Pass that to reuse_enter().
 */
struct reuse_record *reuse_touch(struct reuse *reuse, uint32_t unit, bool hit);
void reuse_enter(struct reuse *reuse, struct reuse_record *record, uint32_t kind);

static inline uint32_t
reuse_age(const struct reuse *reuse, uint32_t stamp)
{
	return MIN(auto_half_octave((reuse->now - stamp) >> reuse->age_shift), REUSE_AGES - 1U);
}

/* A worth of 0.1 means that a buffer full of such units would give a hit at every tenth tick. */
static inline float
reuse_worth(const struct reuse *reuse, uint32_t kind, uint32_t stamp)
{
	return reuse->kinds[kind].worth[reuse_age(reuse, stamp)];
}

#endif
