/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/jobs/picker.h"

#include "base/random.h"
#include "base/util.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* fio sums no more of the zeta function than this, which makes a larger range more skewed. */
#define ZETA_MAX_TERMS 10000000
#define ZETA_EXACT_TERMS 256
#define NORMAL_TERMS 12

/* 2^64 over the square of the golden ratio. Like fio, it scatters ranks by Fibonacci hashing. */
#define SCATTER 0x61c8864680b583ebULL

/* The sum of i^-theta for i up to `terms`; its tail by the midpoint rule. */
static double
zeta(uint64_t terms, double theta)
{
	double sum = 0, from = ZETA_EXACT_TERMS + 0.5, to = (double)terms + 0.5;

	for (uint64_t i = 1; i <= MIN(terms, ZETA_EXACT_TERMS); i++) {
		sum += pow((double)i, -theta);
	}
	return to < from ? sum : sum + (pow(to, 1 - theta) - pow(from, 1 - theta)) / (1 - theta);
}

/* By the method of Gray and others (1994). */
static void
init_zipf(struct picker *picker, double theta)
{
	double total = zeta(MIN(picker->blocks, ZETA_MAX_TERMS), theta);

	picker->skew.first = 1 / total;
	picker->skew.second = zeta(2, theta) / total;
	picker->skew.power = 1 / (1 - theta);
	if (picker->skew.second < 1) {
		picker->skew.eta = (1 - pow(2 / (double)picker->blocks, 1 - theta)) /
				   (1 - picker->skew.second);
	}
}

static int
init_uniform(struct picker *picker, const struct task *task)
{
	if (task->has_bitmap) {
		picker->kind = PICKER_MAPPED;
		picker->map.words = DIV_ROUND_UP(picker->blocks, 64);
		picker->map.taken =
			calloc(picker->map.words + picker->map.words / 64 + 1, sizeof(uint64_t));
		if (picker->map.taken == NULL) {
			return -ENOMEM;
		}
		picker->map.full = picker->map.taken + picker->map.words;
	} else if (task->has_map || task->job->lfsr) {
		unsigned bits = 64 - __builtin_clzll((picker->blocks - 1) | 1);

		picker->kind = PICKER_SHUFFLED;
		picker->shuffle.mask = (1ULL << bits) - 1;
		picker->shuffle.shift = (bits + 1) / 2;
	}
	return 0;
}

int
picker_init(struct picker *picker, const struct task *task, enum job_direction direction,
	    uint64_t seed)
{
	const struct job *job = task->job;
	uint64_t span = job->zone_bytes != 0 ? job->zone_range_bytes : task->range_bytes;
	uint64_t align = job_alignment(job, direction);
	int rc = 0;

	*picker = (struct picker){
		.job = job,
		.blocks = MAX((span + align - MAX(job_sizes(job, direction).least, align)) / align,
			      1),
		.align_bytes = align,
		.seed = seed,
		.state = seed,
		.zones = job->zones[direction].count > 0 ? &job->zones[direction] : NULL,
	};
	picker->rotation = job->center < 0 ? random_below(&seed, picker->blocks)
					   : (uint64_t)(job->center * (double)picker->blocks);
	if (job->distribution == JOB_ZIPF) {
		picker->kind = PICKER_ZIPF;
		picker->state = seed;
		init_zipf(picker, job->skew);
	} else if (job->distribution == JOB_PARETO) {
		picker->kind = PICKER_PARETO;
		picker->state = seed;
		picker->skew.power = log(job->skew) / log(1 - job->skew);
	} else if (job->distribution == JOB_NORMAL) {
		picker->kind = PICKER_NORMAL;
		picker->rotation = job->center < 0 ? 0 : picker->rotation - picker->blocks / 2;
	} else if (job->distribution == JOB_UNIFORM) {
		rc = init_uniform(picker, task);
	}
	if (rc == 0) {
		picker_reset(picker, false);
	}
	return rc;
}

void
picker_fini(struct picker *picker)
{
	free(picker->map.taken);
}

void
picker_reset(struct picker *picker, bool repeat)
{
	if (picker->kind >= PICKER_ZIPF) {
		return;
	}
	if (repeat || (picker->kind == PICKER_SHUFFLED && picker->job->lfsr)) {
		picker->state = picker->seed;
	}
	if (picker->kind == PICKER_SHUFFLED) {
		picker->shuffle.next = 0;
		for (int round = 0; round < PICKER_ROUNDS; round++) {
			picker->shuffle.keys[round] = random_next(&picker->state);
		}
	} else if (picker->kind == PICKER_MAPPED) {
		uint64_t words = picker->map.words;

		memset(picker->map.taken, 0, (words + words / 64 + 1) * sizeof(uint64_t));
		/* The bits past the end count as taken. */
		picker->map.taken[words - 1] = ~1ULL << (picker->blocks - 1) % 64;
		picker->map.full[words / 64] = ~0ULL << words % 64;
		picker->map.left = picker->blocks;
	}
}

/* Count through a power of two, mix each count one to one, and skip what is out of range. */
static bool
pick_shuffled(struct picker *picker, uint64_t *block)
{
	while (picker->shuffle.next <= picker->shuffle.mask) {
		uint64_t value = picker->shuffle.next++;

		for (int round = 0; round < PICKER_ROUNDS; round++) {
			value = (value + picker->shuffle.keys[round]) * 0xbf58476d1ce4e5b9ULL &
				picker->shuffle.mask;
			value ^= value >> picker->shuffle.shift;
		}
		if (value < picker->blocks) {
			*block = value;
			return true;
		}
	}
	return false;
}

/* The first clear bit from `bit` on, going round the end. There is one. */
static uint64_t
next_clear(const uint64_t *bits, uint64_t words, uint64_t bit)
{
	uint64_t word = bit / 64, clear = ~bits[word] & ~0ULL << bit % 64;

	while (clear == 0) {
		word = word + 1 == words ? 0 : word + 1;
		clear = ~bits[word];
	}
	return word * 64 + __builtin_ctzll(clear);
}

/* As in fio, a block that is taken gives way to the next that is free. */
static bool
pick_mapped(struct picker *picker, uint64_t *block)
{
	uint64_t bit = random_below(&picker->state, picker->blocks), words = picker->map.words;

	if (picker->map.left == 0) {
		return false;
	}
	if (~picker->map.taken[bit / 64] >> bit % 64 == 0) {
		bit = 64 * next_clear(picker->map.full, words / 64 + 1, bit / 64 + 1);
	}
	*block = next_clear(picker->map.taken, words, bit);
	return true;
}

uint64_t
picker_take(struct picker *picker, uint64_t block, uint64_t count)
{
	uint64_t *taken = picker->map.taken, bit = block;

	for (; bit < MIN(block + count, picker->blocks) && !bit_test(taken, bit); bit++) {
		bit_set(taken, bit);
		if (taken[bit / 64] == UINT64_MAX) {
			bit_set(picker->map.full, bit / 64);
		}
	}
	picker->map.left -= bit - block;
	return bit - block;
}

static uint64_t
pick_in_zone(struct picker *picker)
{
	const struct job_part *zone = split_part(picker->zones, random_below(&picker->state, 100));
	uint64_t start = 0, blocks;

	for (const struct job_part *part = picker->zones->parts; part < zone; part++) {
		start += part->size;
	}
	if (picker->job->distribution == JOB_ZONED) {
		start = start * picker->blocks / 100;
		blocks = zone->size * picker->blocks / 100;
	} else {
		start /= picker->align_bytes;
		blocks = zone->size / picker->align_bytes;
	}
	start += random_below(&picker->state, blocks);
	return MIN(start, picker->blocks - 1);
}

static uint64_t
rank_zipf(struct picker *picker)
{
	double share = random_share(&picker->state), eta = picker->skew.eta;

	if (share < picker->skew.second) {
		return share >= picker->skew.first;
	}
	return (uint64_t)((double)picker->blocks * pow(eta * share - eta + 1, picker->skew.power));
}

/* fio's bell: the mean of twelve uniform numbers, moved by up to half of the given deviation. */
static uint64_t
rank_normal(struct picker *picker)
{
	double blocks = (double)picker->blocks, width = MIN(picker->job->skew / 100, 0.5) * blocks;
	double middle, move;
	uint64_t sum = 0;

	for (int term = 0; term < NORMAL_TERMS; term += 2) {
		uint64_t two = random_next(&picker->state);

		sum += (two >> 32) + (uint32_t)two;
	}
	middle = (double)sum * 0x1p-32 / NORMAL_TERMS * blocks;
	move = (random_share(&picker->state) - 0.5) * width;
	while (middle + move < 0 || middle + move > blocks) {
		move /= 2;
	}
	return (uint64_t)(middle + move + 0.5);
}

bool
picker_next(struct picker *picker, uint64_t *block)
{
	uint64_t rank;

	switch (picker->kind) {
	case PICKER_ANY:
		*block = picker->zones != NULL ? pick_in_zone(picker)
					       : random_below(&picker->state, picker->blocks);
		return true;
	case PICKER_SHUFFLED:
		return pick_shuffled(picker, block);
	case PICKER_MAPPED:
		return pick_mapped(picker, block);
	case PICKER_ZIPF:
		rank = rank_zipf(picker);
		break;
	case PICKER_PARETO:
		rank = (uint64_t)((double)(picker->blocks - 1) *
				  pow(random_share(&picker->state), picker->skew.power));
		break;
	default:
		rank = rank_normal(picker);
	}
	*block = (rank * SCATTER + picker->rotation) % picker->blocks;
	return true;
}
