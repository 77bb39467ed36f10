/* SPDX-License-Identifier: BSD-3-Clause */

/* A predictor's guess that some units will soon be read, with the clues to how likely that is. */

#ifndef POLICY_AUTO_GUESS_H
#define POLICY_AUTO_GUESS_H

#include "policy/prefetch/auto/runs.h"

#define GUESS_CLUES 10

/* Habits differ from one area of the drive to the next, so the area is a clue. */
#define GUESS_AREA_BITS 12

/* The read that the predictors are shown. */
struct seen_read {
	const struct cachessd_request *request;
	uint32_t first;
	uint32_t units;
	struct run *run; /* with this read in it */
	uint32_t lately; /* a bit for each of the reads before: whether it went on with a run */
	bool foreseen;	 /* it used a prefetch */
};

enum guess_source {
	GUESS_AHEAD,
	GUESS_BEHIND,
	GUESS_STRIDE,
	GUESS_SUCCESSOR,
	GUESS_SOURCES
};

struct guess {
	enum guess_source source;
	uint32_t first;
	uint32_t units;
	uint32_t depth; /* 1 for what would be the next read of its pattern, and so on */

	/* Any numbers. The judge learns what each value of each says. */
	uint32_t clues[GUESS_CLUES];
};

/* Two or three small numbers as one clue. */
#define CLUE2(a, b) ((uint32_t)(a) << 8 ^ (uint32_t)(b))
#define CLUE3(a, b, c) CLUE2(CLUE2(a, b), c)

#endif
