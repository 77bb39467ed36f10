/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The steady state of uniform random writes, without making the writes.
 *
 * Each write is as likely to supersede one valid unit as another, so a block's valid share decays
 * exponentially with its age, whether the host or GC filled it. Blocks are filled and collected at
 * one rate, so their ages are spread evenly. That leaves one unknown, the decay over a block's
 * life, and it follows from the blocks having to hold the whole capacity. Which of a block's
 * addresses are valid, and which units those hold, is random.
 */

#include "ftl/common/drawn.h"

#include "base/random.h"
#include "ftl/common/blocks.h"

#include <math.h>

#define SHUFFLE_ROUNDS 3
#define SHUFFLE_AHEAD 32

/* Each unit once, in a random order. They are drawn early enough to warm the CPU's caches. */
struct shuffle {
	uint64_t keys[SHUFFLE_ROUNDS];
	unsigned bits;
	uint32_t input;
	uint32_t count;
	uint32_t units[SHUFFLE_AHEAD];
};

/* Each step permutes the numbers of that many bits. */
static inline uint32_t
permute(const struct shuffle *shuffle, uint32_t value)
{
	uint32_t mask = UINT32_MAX >> (32 - shuffle->bits);

	for (int i = 0; i < SHUFFLE_ROUNDS; i++) {
		value = (value + (uint32_t)(shuffle->keys[i] >> 32)) * (uint32_t)shuffle->keys[i] &
			mask;
		value ^= value >> (shuffle->bits + 1) / 2;
	}
	return value;
}

static inline uint32_t
shuffle_next(struct shuffle *shuffle, const struct ftl_tables *tables)
{
	uint32_t *place = &shuffle->units[shuffle->count++ % SHUFFLE_AHEAD], unit = *place;

	do {
		*place = permute(shuffle, shuffle->input++);
	} while (*place >= tables->config->units);
	tables_warm_address(tables, *place);
	return unit;
}

static void
shuffle_init(struct shuffle *shuffle, const struct ftl_tables *tables, uint64_t *random)
{
	*shuffle = (struct shuffle){.bits = 32 - __builtin_clz((tables->config->units - 1) | 1)};
	for (int i = 0; i < SHUFFLE_ROUNDS; i++) {
		shuffle->keys[i] = random_next(random) | 1;
	}
	for (int i = 0; i < SHUFFLE_AHEAD; i++) {
		shuffle_next(shuffle, tables);
	}
}

/* Counts are whole, so a block stays full until the curve has fallen by one: half each side. */
static double
curve_top(const struct ftl_tables *tables)
{
	return tables->units_per_block + 0.5;
}

/* The d for which blocks of top x exp(-d x age) units, with ages from 0 to 1, hold them all. */
static double
solve_decay(const struct ftl_tables *tables, uint32_t rows)
{
	double mean = ratio(tables->config->units, (uint64_t)rows * tables->plane_count) /
		      curve_top(tables);
	double low = 0, high = 1 / mean;

	for (int i = 0; i < 64; i++) {
		double middle = (low + high) / 2;

		*(-expm1(-middle) / middle > mean ? &low : &high) = middle;
	}
	return high;
}

/* Whether, in that many rows, the oldest blocks have lost enough for early GC to take them. */
static bool
oldest_are_cheap(const struct ftl_tables *tables, uint32_t rows)
{
	return (uint64_t)rows * tables->plane_count * tables->units_per_block >=
		       tables->config->units &&
	       curve_top(tables) * exp(-solve_decay(tables, rows)) <= tables->cheap_valid + 0.5;
}

/*
 * The rows that are in use once GC keeps pace: at its threshold, or sooner if it is cheap. The open
 * blocks of the host and of GC are half empty on average, which takes one more.
 */
static uint32_t
rows_in_use(const struct ftl_tables *tables)
{
	uint32_t room = tables->planes[0].room;
	uint32_t low =
		MAX((room - MIN(room, tables->shape.early_room)) / tables->pages_per_block, 1) - 1;
	uint32_t high = (room - tables->gc_room) / tables->pages_per_block - 1;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (oldest_are_cheap(tables, middle)) {
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return high;
}

/* Program the next block of every plane, with `units` valid units shared evenly among them. */
static void
program_row(struct ftl_tables *tables, struct shuffle *shuffle, uint64_t *random, uint32_t row,
	    uint32_t units)
{
	for (uint32_t offset = 0; offset < tables->units_per_block;
	     offset += tables->units_per_page) {
		for (uint32_t i = 0; i < tables->plane_count; i++) {
			struct ftl_plane *plane = blocks_claim(tables, 0);
			uint32_t first = blocks_next_page(plane, &plane->host[0]);
			uint32_t share =
				(uint32_t)(((uint64_t)units + (i + row) % tables->plane_count) /
					   tables->plane_count);
			uint32_t wanted =
				share - tables->blocks[first / tables->units_per_block].valid;
			uint64_t chosen = 0;

			/* Choosing first keeps a branch that is taken at random out of the loop. */
			for (uint32_t j = 0; j < tables->units_per_page; j++) {
				bool valid = random_below(random, tables->units_per_block - offset -
									  j) < wanted;

				chosen |= (uint64_t)valid << j;
				wanted -= valid;
			}
			for (; chosen != 0; chosen &= chosen - 1) {
				tables_place(tables, shuffle_next(shuffle, tables),
					     first + __builtin_ctzll(chosen));
			}
			blocks_page_done(tables, first);
		}
	}
}

void
drawn_program(struct ftl_tables *tables, uint64_t *random, const struct ftl_progress *progress)
{
	uint32_t rows = rows_in_use(tables);
	uint64_t row_units = (uint64_t)tables->plane_count * tables->units_per_block;
	uint32_t units = tables->config->units, placed = 0;
	double decay = solve_decay(tables, rows);
	struct shuffle shuffle;

	shuffle_init(&shuffle, tables, random);
	for (uint32_t row = 0; row < rows; row++) {
		/* The younger rows hold this many; never more than fit, though the curve starts
		 * above that. */
		uint32_t younger = rows - 1 - row;
		uint64_t held = (uint64_t)(units * expm1(-decay * younger / rows) / expm1(-decay));
		uint32_t count = units - (uint32_t)MIN(held, younger * row_units) - placed;

		count = (uint32_t)MIN(count, row_units);
		program_row(tables, &shuffle, random, row, count);
		placed += count;
		ftl_report(progress, ratio(placed, units + 1ULL));
	}
}
