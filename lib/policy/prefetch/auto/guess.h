/* SPDX-License-Identifier: BSD-3-Clause */

/* A predictor's guess that some units will soon be read, with the clues to how likely that is. */

#ifndef POLICY_AUTO_GUESS_H
#define POLICY_AUTO_GUESS_H

#include "policy/prefetch/auto/runs.h"

#define GUESS_CLUES 12

/* Habits differ from one area of the drive to the next, so the area is a clue. */
#define GUESS_AREA_BITS 12

/* The read that the predictors are shown. */
struct seen_read {
	const struct cachessd_request *request;
	uint32_t first;
	uint32_t units;
	struct run *run;   /* with this read in it */
	int32_t jump;	   /* in units, from the end of the read before */
	uint32_t last_run; /* the units of the last run that broke off */
	bool foreseen;	   /* it used a prefetch */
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
	uint32_t length; /* of each read that would use them */
	uint32_t depth;	 /* 1 for what would be the next read of its pattern, and so on */

	/* Any numbers. The judge learns what each value of each says. */
	uint32_t clues[GUESS_CLUES];
};

/* Two or three small numbers as one clue. */
#define CLUE2(a, b) ((uint32_t)(a) << 8 ^ (uint32_t)(b))
#define CLUE3(a, b, c) CLUE2(CLUE2(a, b), c)

#endif
