/* SPDX-License-Identifier: BSD-3-Clause */

/* Random block numbers, distributed as fio's are. */

#ifndef REPLAY_JOBS_PICKER_H
#define REPLAY_JOBS_PICKER_H

#include "replay/jobs/plan.h"

#define PICKER_ROUNDS 4

enum picker_kind {
	PICKER_ANY,	 /* independent, and uniform within each zone if it has any */
	PICKER_SHUFFLED, /* each block once, in no memory */
	PICKER_MAPPED,	 /* each block once, by a bitmap */
	PICKER_ZIPF,
	PICKER_PARETO,
	PICKER_NORMAL,
};

struct picker {
	enum picker_kind kind;
	const struct job *job;
	uint64_t blocks;
	uint64_t align_bytes;
	uint64_t seed;
	uint64_t state;
	const struct job_split *zones;
	uint64_t rotation; /* where the hottest block is */
	struct {
		uint64_t next;
		uint64_t mask;
		unsigned shift;
		uint64_t keys[PICKER_ROUNDS];
	} shuffle;
	struct {
		uint64_t *taken;
		uint64_t *full; /* a bit for each word of `taken` */
		uint64_t words;
		uint64_t left;
	} map;
	struct {
		double first;  /* the chance of the hottest block */
		double second; /* and of the hottest two */
		double eta;
		double power;
	} skew;
};

/* Returns 0 or -ENOMEM. */
int picker_init(struct picker *picker, const struct task *task, enum job_direction direction,
		uint64_t seed);
void picker_fini(struct picker *picker);

/* Make every block available again. With `repeat`, uniform picks also start from their seed. */
void picker_reset(struct picker *picker, bool repeat);

/* False if every block has had its turn. */
bool picker_next(struct picker *picker, uint64_t *block);

/* For PICKER_MAPPED: take up to `count` blocks from the one just picked on. Returns how many. */
uint64_t picker_take(struct picker *picker, uint64_t block, uint64_t count);

/* The part that a percentage from 0 to 99 falls in. */
static inline const struct job_part *
split_part(const struct job_split *split, uint64_t percent)
{
	const struct job_part *part = split->parts;

	for (; percent >= part->percent; part++) {
		percent -= part->percent;
	}
	return part;
}

#endif
