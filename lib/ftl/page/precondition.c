/* SPDX-License-Identifier: BSD-3-Clause */

/* The state that a drive starts in. Getting there takes no model time and leaves no wear. */

#include "base/random.h"
#include "cachessd/units.h"
#include "ftl/common/blocks.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#define AGED_PREFIX "aged:"
#define DRAWN_AHEAD 16

static uint64_t
raw_pages(const struct nand_config *nand)
{
	return (uint64_t)nand_plane_count(nand) * nand->blocks * nand->pages;
}

static uint64_t
aged_pages(const struct ftl_config *config, const struct nand_config *nand)
{
	return (uint64_t)(config->aged_share * (double)raw_pages(nand));
}

static uint64_t
aged_units(const struct ftl_config *config, const struct nand_config *nand)
{
	return aged_pages(config, nand) * (nand->page_bytes / config->unit_bytes);
}

static int
plan_aged(struct ftl_config *config, const struct nand_config *nand, struct cachessd_error *error)
{
	const char *text = config->precondition + strlen(AGED_PREFIX);
	uint64_t share;

	if (cachessd_units_parse(CACHESSD_UNITS_SHARE, text, strlen(text), &share) != NULL ||
	    share > CACHESSD_UNITS_ONE) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.precondition: '%s' is not a share; write one such as aged:70%%", text);
	}
	config->start = FTL_START_AGED;
	config->aged_share = ratio(share, CACHESSD_UNITS_ONE);
	if (aged_pages(config, nand) > raw_pages(nand) / nand->blocks * (nand->blocks - 1)) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.precondition: %s leaves GC no free block; use aged:%u%% or less",
			config->precondition, 100 * (nand->blocks - 1) / nand->blocks);
	}
	if (config->aged_valid * (double)aged_units(config, nand) > config->units) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.aged_valid: that much of %s is more than the capacity; use %u%% or less",
			config->precondition,
			(unsigned)(100 * ratio(config->units, aged_units(config, nand))));
	}
	return 0;
}

int
ftl_plan_precondition(struct ftl_config *config, const struct nand_config *nand,
		      struct cachessd_error *error)
{
	static const char *const names[] = {
		[FTL_START_NONE] = "none",
		[FTL_START_FILL] = "fill",
		[FTL_START_STEADY] = "steady",
	};

	for (size_t start = 0; start < COUNT_OF(names); start++) {
		if (strcasecmp(config->precondition, names[start]) == 0) {
			config->start = start;
			return 0;
		}
	}
	if (strncasecmp(config->precondition, AGED_PREFIX, strlen(AGED_PREFIX)) == 0) {
		return plan_aged(config, nand, error);
	}
	return CACHESSD_FAIL(
		error, -EINVAL,
		"ftl.precondition: '%s' is unknown; use none, fill, steady or aged:SHARE",
		config->precondition);
}

static void
fill(struct ftl *ftl)
{
	for (uint32_t unit = 0; unit < ftl->config->units;) {
		struct ftl_plane *plane = blocks_claim(ftl);
		uint32_t first = blocks_next_page(plane, &plane->host);

		for (uint32_t i = 0; i < ftl->units_per_page && unit < ftl->config->units; i++) {
			ftl_map(ftl, unit++, first + i);
		}
		blocks_page_done(ftl, first);
	}
}

/* Which of the programmed addresses are valid, and which units they hold, are both random. */
static void
age(struct ftl *ftl, uint64_t *random)
{
	const struct ftl_config *config = ftl->config;
	uint64_t addresses = aged_units(config, ftl->nand->config);
	uint64_t wanted = (uint64_t)(config->aged_valid * (double)addresses);
	uint32_t unit = 0;

	while (addresses > 0) {
		struct ftl_plane *plane = blocks_claim(ftl);
		uint32_t first = blocks_next_page(plane, &plane->host);

		for (uint32_t i = 0; i < ftl->units_per_page; i++) {
			if (random_below(random, addresses--) >= wanted) {
				continue;
			}
			while (random_below(random, config->units - unit) >= wanted) {
				unit++;
			}
			ftl_map(ftl, unit++, first + i);
			wanted--;
		}
		blocks_page_done(ftl, first);
	}
}

/* What gc.c does, in no time. */
static void
collect_now(struct ftl_plane *plane, uint32_t victim)
{
	struct ftl *ftl = plane->ftl;
	uint32_t from = victim * ftl->units_per_block;

	for (uint32_t address = from; address < from + ftl->units_per_block; address++) {
		if (bit_test(ftl->valid, address)) {
			ftl_expect_address(ftl, ftl->owner[address]);
		}
	}
	blocks_condemn(plane, victim);
	while (ftl->blocks[victim].valid > 0) {
		uint32_t first = blocks_next_page(plane, &plane->moved);

		for (uint32_t i = 0; i < ftl->units_per_page && ftl->blocks[victim].valid > 0;
		     i++) {
			while (!bit_test(ftl->valid, from)) {
				from++;
			}
			ftl_move(ftl, ftl->owner[from], victim, from, first + i);
		}
		blocks_page_done(ftl, first);
	}
	blocks_reclaim(plane);
}

static void
make_room_now(struct ftl_plane *plane)
{
	while (plane->room < plane->ftl->gc_room) {
		uint32_t victim = victim_for_room(plane);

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
draw(const struct ftl *ftl, struct draws *draws)
{
	uint32_t *place = &draws->units[draws->count++ % DRAWN_AHEAD], unit = *place;
	uint32_t sooner = draws->units[(draws->count + DRAWN_AHEAD / 2) % DRAWN_AHEAD];

	*place = (uint32_t)random_below(&draws->random, ftl->config->units);
	ftl_expect_address(ftl, *place);
	blocks_expect_invalidate(ftl, ftl_address(ftl, sooner));
	return unit;
}

/* Overwrite at random until the spare is used up, and then the whole capacity once more. */
static void
churn(struct ftl *ftl, uint64_t seed)
{
	struct draws draws = {seed};

	for (int i = 0; i < DRAWN_AHEAD; i++) {
		draw(ftl, &draws);
	}
	for (uint64_t pages = raw_pages(ftl->nand->config); pages > 0; pages--) {
		struct ftl_plane *plane;
		uint32_t first;

		for (uint32_t i = 0; ftl->planes_with_room == 0; i++) {
			make_room_now(&ftl->planes[i]);
		}
		plane = blocks_claim(ftl);
		first = blocks_next_page(plane, &plane->host);
		for (uint32_t i = 0; i < ftl->units_per_page; i++) {
			ftl_map(ftl, draw(ftl, &draws), first + i);
		}
		blocks_page_done(ftl, first);
		make_room_now(plane);
	}
}

void
ftl_precondition(struct ftl *ftl, uint64_t seed)
{
	switch (ftl->config->start) {
	case FTL_START_NONE:
		break;
	case FTL_START_FILL:
		fill(ftl);
		break;
	case FTL_START_STEADY:
		fill(ftl);
		churn(ftl, seed);
		break;
	case FTL_START_AGED:
		age(ftl, &seed);
		break;
	}
}
