/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What an FTL that writes out of place keeps: where each unit is, and the state of each block.
 *
 * A `unit` is a logical mapping unit. An `address` is a physical one, counted through the
 * pages of a block, the blocks of a plane and then the planes.
 *
 * The files of this folder call downwards only: gc.c, then victim.c and wear.c, then blocks.c,
 * then tables.c. What happens below is told to those above through the `on_` callbacks.
 */

#ifndef FTL_COMMON_TABLES_H
#define FTL_COMMON_TABLES_H

#include "base/failure.h"
#include "base/util.h"
#include "cachessd/policy.h"
#include "ftl/ops.h"
#include "nand/nand.h"

/* What check=on finds in an erased sector. */
#define FTL_TAG_ERASED UINT32_MAX

enum ftl_block_state {
	FTL_BLOCK_FREE,
	FTL_BLOCK_OPEN,
	FTL_BLOCK_CLOSED,
	FTL_BLOCK_VICTIM
};

struct ftl_block {
	uint32_t valid;
	uint32_t erases;
	uint32_t readers;
	uint32_t plane : 30;
	uint32_t state : 2;
	uint64_t stamp; /* of tables->clock: when it was freed, closed or last lost a unit */
};

/* Where a stream of writes goes next. */
struct ftl_frontier {
	uint32_t block; /* CACHESSD_NONE if it needs a new one */
	uint32_t page;
};

/* A unit that GC has read, and where from. */
struct ftl_staged {
	uint32_t unit;
	uint32_t address;
};

/* The collection of one block. */
struct ftl_gc {
	struct nand_op op;
	uint32_t victim; /* CACHESSD_NONE between collections */
	uint32_t page;	 /* the victim's next to look at */
	uint32_t target; /* first address of the page being programmed */
	uint32_t staged_count;
	bool used_reserve; /* it has opened the plane's reserve block */
	bool leveling;	   /* it is for wear, not for room */
	struct ftl_staged staged[2 * FTL_MAX_UNITS_PER_PAGE]; /* they await a program */
};

struct ftl_plane {
	struct ftl_tables *tables;
	struct cachessd_plane view; /* outside victim.c, its fewest_valid may be too low */
	uint32_t index;
	uint32_t die;

	/*
	 * Pages that host writes may still claim, at whichever frontier. It leaves out one free
	 * block for each host frontier. The first is the reserve, which lets GC always finish: a
	 * victim's data needs at most one new block, and its erase gives one back. The others stand
	 * for the unwritten pages of the other frontiers, which a write cannot use.
	 */
	uint32_t room;
	struct ftl_frontier *host; /* one for each placement handle */
	struct ftl_frontier moved; /* for what GC copies */
	struct ftl_frontier cold;  /* open only while a block is copied for wear */
	uint32_t *free;		   /* a heap of blocks */
	uint32_t free_count;

	struct cachessd_list *by_valid; /* closed blocks, a list for each count of valid units */
	struct cachessd_list by_age;	/* closed blocks, oldest first */

	/* These are NULL unless GC waits for them. */
	void (*on_garbage)(struct ftl_plane *plane); /* a closed block has lost a unit */
	void (*on_drained)(struct ftl_plane *plane); /* the last read of the victim has ended */

	uint32_t fruitless; /* victims in a row that gave back no page */
	uint32_t most_erases;
	uint32_t wear_cursor;
	uint32_t hint_cursor;
	struct ftl_gc gc;
};

struct ftl_tables {
	const struct ftl_config *config;
	struct nand *nand;
	uint32_t units_per_page;
	uint32_t units_per_block;
	uint32_t pages_per_block;
	uint32_t blocks_per_plane;
	uint32_t plane_count;
	uint32_t host_frontiers; /* in each plane */
	uint32_t gc_room;	 /* GC runs in a plane with less room than this */

	uint32_t *map;	 /* by unit: its address plus one, or 0 */
	uint32_t *owner; /* by address: its unit, if valid */
	uint64_t *valid; /* by address: a bit */
	struct ftl_block *blocks;
	struct cachessd_link *valid_links;
	struct cachessd_link *age_links;
	struct ftl_plane *planes;
	uint64_t clock; /* counts changes to blocks */

	struct ftl_gc_policy gc_policy;
	uint32_t *next_plane; /* by host frontier: each stripes by itself, and so evenly */
	uint32_t planes_with_room;
	void (*on_erased)(struct ftl_tables *tables); /* by GC, so that there may be room again */

	/* With check=on, the version of each physical sector. */
	uint32_t *tags;
	uint32_t tags_per_unit;
	struct cachessd_error *failure;

	struct ftl_stats stats;
};

/* The most units that a drive of this shape can show while GC can always make progress. */
uint64_t tables_max_units(const struct ftl_config *config, const struct nand_config *nand);

/* The tables of an empty `ftl`. Returns 0 or -ENOMEM; call tables_fini() either way. */
int tables_init(struct ftl_tables *tables, const struct ftl *ftl,
		void (*on_erased)(struct ftl_tables *tables));
void tables_fini(struct ftl_tables *tables);

/* The first unit from `unit` on that is mapped, or CACHESSD_NONE. */
uint32_t tables_next_mapped(const struct ftl_tables *tables, uint32_t unit);

/* Check the tables against each other. Returns what is wrong, or NULL. */
const char *tables_audit(const struct ftl_tables *tables);

/* The address of `unit`, or CACHESSD_NONE. */
static inline uint32_t
tables_address(const struct ftl_tables *tables, uint32_t unit)
{
	return tables->map[unit] - 1;
}

/* Warm the CPU's caches for that. */
static inline void
tables_warm_address(const struct ftl_tables *tables, uint32_t unit)
{
	cache_warm(&tables->map[unit]);
}

static inline uint32_t *
tables_tags(const struct ftl_tables *tables, uint32_t address)
{
	return &tables->tags[(size_t)address * tables->tags_per_unit];
}

/* Make `address` the home of `unit`. The caller sees to its old one. */
static inline void
tables_place(struct ftl_tables *tables, uint32_t unit, uint32_t address)
{
	tables->map[unit] = address + 1;
	tables->owner[address] = unit;
	bit_set(tables->valid, address);
	tables->blocks[address / tables->units_per_block].valid++;
}

/* Move `unit` out of a victim. Unlike blocks_map(), it does not have to read the map. */
static inline void
tables_move(struct ftl_tables *tables, uint32_t unit, uint32_t victim, uint32_t from, uint32_t to)
{
	bit_clear(tables->valid, from);
	tables->blocks[victim].valid--;
	tables_place(tables, unit, to);
}

#endif
