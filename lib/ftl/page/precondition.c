/* SPDX-License-Identifier: BSD-3-Clause */

/* The state that a drive starts in. Getting there takes no model time and leaves no wear. */

#include "base/random.h"
#include "ftl/common/blocks.h"
#include "ftl/common/drawn.h"
#include "ftl/common/plan.h"
#include "ftl/common/retire.h"
#include "ftl/common/start.h"
#include "ftl/common/victim.h"
#include "ftl/page/page.h"

#include <string.h>

#define DRAWN_AHEAD 16
#define PAGES_A_REPORT 65536
#define SETTLING_ROWS 4

/* Write a page of the units from `unit` to `end`, and return the first that is left. */
static uint32_t
fill_page(struct ftl_tables *tables, uint32_t frontier, uint32_t unit, uint32_t end)
{
	struct ftl_plane *plane = blocks_claim(tables, frontier);
	uint32_t first = blocks_next_page(plane, &plane->host[frontier]);

	for (uint32_t i = 0; i < tables->units_per_page && unit < end; i++) {
		blocks_map(tables, unit++, first + i);
	}
	blocks_page_done(tables, first);
	return unit;
}

/* Write in order those units that start_fill() has not. */
static void
fill(struct ftl_tables *tables)
{
	for (uint32_t unit = tables->filled_units; unit < tables->config->units;) {
		unit = fill_page(tables, 0, unit, tables->config->units);
	}
}

/* Which of the programmed addresses are valid, and which units they hold, are both random. */
static void
age(struct ftl_tables *tables, uint64_t *random, const struct ftl_progress *progress)
{
	const struct ftl_config *config = tables->config;
	uint64_t addresses = plan_aged_units(config, tables->nand->config);
	uint64_t wanted = (uint64_t)(config->aged_valid * (double)addresses);
	uint32_t unit = 0;

	for (uint64_t pages = 1; addresses > 0; pages++) {
		struct ftl_plane *plane = blocks_claim(tables, 0);
		uint32_t first = blocks_next_page(plane, &plane->host[0]);

		for (uint32_t i = 0; i < tables->units_per_page; i++) {
			if (random_below(random, addresses--) >= wanted) {
				continue;
			}
			while (random_below(random, config->units - unit) >= wanted) {
				unit++;
			}
			blocks_map(tables, unit++, first + i);
			wanted--;
		}
		blocks_page_done(tables, first);
		if (pages % PAGES_A_REPORT == 0) {
			ftl_report(progress,
				   ratio(pages - 1, plan_aged_pages(config, tables->nand->config)));
		}
	}
}

/* What gc.c does, in no time. */
static void
collect_now(struct ftl_plane *plane, uint32_t victim)
{
	struct ftl_tables *tables = plane->tables;
	uint32_t from = victim * tables->units_per_block;

	for (uint32_t address = from; address < from + tables->units_per_block; address++) {
		if (bit_test(tables->valid, address)) {
			tables_warm_address(tables, tables->owner[address]);
		}
	}
	blocks_make_victim(plane, victim);
	while (tables->blocks[victim].valid > 0) {
		uint32_t first = blocks_next_page(plane, &plane->moved);

		for (uint32_t i = 0; i < tables->units_per_page && tables->blocks[victim].valid > 0;
		     i++) {
			while (!bit_test(tables->valid, from)) {
				from++;
			}
			tables_move(tables, tables->owner[from], victim, from, first + i);
		}
		blocks_page_done(tables, first);
	}
	blocks_free_victim(plane);
	retire_consider(plane);
}

static void
make_room_now(struct ftl_plane *plane)
{
	const struct ftl_shape *shape = &plane->tables->shape;

	while (plane->room < MAX(shape->gc_room, shape->early_room)) {
		uint32_t victim = plane->room < shape->gc_room ? victim_choose(plane)
							       : victim_choose_cheap(plane);

		if (victim == CACHESSD_NONE) {
			return;
		}
		collect_now(plane, victim);
	}
}

/* Random units, drawn early enough to warm the CPU's caches for overwriting them. */
struct draws {
	uint64_t random;
	uint32_t count;
	uint32_t units[DRAWN_AHEAD];
};

static inline uint32_t
draw(const struct ftl_tables *tables, struct draws *draws)
{
	uint32_t *place = &draws->units[draws->count++ % DRAWN_AHEAD], unit = *place;
	uint32_t sooner = draws->units[(draws->count + DRAWN_AHEAD / 2) % DRAWN_AHEAD];

	*place = (uint32_t)random_below(&draws->random, tables->config->units);
	tables_warm_address(tables, *place);
	blocks_warm_unmap(tables, sooner);
	return unit;
}

/* Overwrite that many pages' worth of units at random. */
static void
churn(struct ftl_tables *tables, uint64_t seed, uint64_t pages, const struct ftl_progress *progress)
{
	struct draws draws = {seed};

	for (int i = 0; i < DRAWN_AHEAD; i++) {
		draw(tables, &draws);
	}
	for (uint64_t done = 0; done < pages; done++) {
		struct ftl_plane *plane;
		uint32_t first;

		for (uint32_t i = 0; tables->planes_with_room == 0; i++) {
			make_room_now(&tables->planes[i]);
		}
		plane = blocks_claim(tables, 0);
		first = blocks_next_page(plane, &plane->host[0]);
		for (uint32_t i = 0; i < tables->units_per_page; i++) {
			blocks_map(tables, draw(tables, &draws), first + i);
		}
		blocks_page_done(tables, first);
		make_room_now(plane);
		if (done % PAGES_A_REPORT == 0) {
			ftl_report(progress, ratio(done, pages));
		}
	}
}

/* Enough for the GC policy to take a few victims in each plane, and to open its frontiers. */
static uint64_t
settling_pages(const struct ftl_tables *tables)
{
	return (uint64_t)tables->plane_count * tables->pages_per_block * SETTLING_ROWS;
}

/* Put the translation pages on flash, in blocks of their own. */
static void
write_map(struct ftl_tables *tables)
{
	const uint32_t frontier = keeper_frontier(tables);

	for (uint32_t unit = tables->config->units; unit < tables->units;) {
		for (uint32_t i = 0; tables->planes_with_room == 0; i++) {
			make_room_now(&tables->planes[i]);
		}
		unit = fill_page(tables, frontier, unit, tables->units);
	}
}

void
page_precondition(struct ftl *ftl, uint64_t seed)
{
	struct ftl_tables *tables = page_tables(ftl);

	switch (tables->config->start) {
	case FTL_START_NONE:
		break;
	case FTL_START_FILL:
		start_fill(tables);
		fill(tables);
		break;
	case FTL_START_STEADY:
		fill(tables);
		/* Until the spare is used up, and then the whole capacity once more. */
		churn(tables, seed, nand_page_count(tables->nand->config), &ftl->progress);
		break;
	case FTL_START_DRAWN:
		drawn_program(tables, &seed, &ftl->progress);
		churn(tables, seed, settling_pages(tables), &(struct ftl_progress){NULL});
		break;
	case FTL_START_AGED:
		age(tables, &seed, &ftl->progress);
		break;
	}
	if (tables->config->start != FTL_START_NONE) {
		write_map(tables);
	}
	ftl_report(&ftl->progress, 1);
}
