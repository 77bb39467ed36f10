/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A page-mapped flash translation layer.
 *
 * A `unit` is a logical mapping unit. An `address` is a physical one, counted through the
 * pages of a block, the blocks of a plane and then the planes.
 */

#ifndef FTL_FTL_H
#define FTL_FTL_H

#include "base/stream.h"
#include "base/util.h"
#include "cachessd/list.h"
#include "nand/nand.h"

#define SECTOR_BYTES 512
#define FTL_MAX_UNIT_BYTES (64 * SECTOR_BYTES) /* a 64-bit mask covers its sectors */
#define FTL_MAX_UNITS_PER_PAGE 64
#define FTL_MAX_ADDRESSES (UINT32_MAX - 256)

enum ftl_gc_policy {
	FTL_GC_GREEDY,
	FTL_GC_COST_BENEFIT,
	FTL_GC_FIFO
};
enum ftl_unwritten {
	FTL_UNWRITTEN_ZERO,
	FTL_UNWRITTEN_MAP
};
enum ftl_start {
	FTL_START_NONE,
	FTL_START_FILL,
	FTL_START_STEADY,
	FTL_START_AGED
};

struct ftl_config {
	uint64_t unit_bytes;
	double spare;
	enum ftl_gc_policy gc;
	double gc_threshold;
	bool wear_leveling;
	uint32_t wear_spread;
	char precondition[CACHESSD_WORD_SIZE];
	double aged_valid;
	enum ftl_unwritten unwritten;
	uint64_t trim_ns;

	/* Derived from the options. */
	uint32_t units;
	enum ftl_start start;
	double aged_share;
};

extern const struct cachessd_option g_ftl_options[];

/* A read of one unit. Reads of one page that are issued back to back share an operation. */
struct ftl_read {
	struct nand_op op;
	struct ftl *ftl;
	struct ftl_read *leader; /* whose `op` is in use */
	struct ftl_read *next;
	uint32_t block; /* that it keeps from being erased, or CACHESSD_NONE */
	uint32_t erases;
	void (*done)(struct ftl_read *read);
};

/* A write of one unit. Writes are packed into pages. */
struct ftl_write {
	struct nand_op op;
	struct ftl *ftl;
	struct ftl_write *leader; /* whose `op` is in use; NULL once programmed */
	struct ftl_write *next;
	uint32_t address;
	bool placed; /* of a leader: it has left for a die, or waits for room */

	/* The caller fills in these. */
	uint32_t unit;	  /* only for warming the CPU's caches */
	uint32_t channel; /* hints, or CACHESSD_NONE */
	uint32_t die;
	void (*done)(struct ftl_write *write); /* calls ftl_map() unless the data is out of date */
};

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
	uint64_t stamp; /* of ftl->clock: when it was freed, closed or last lost a unit */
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
	bool opened;   /* it has used the plane's reserve block */
	bool leveling; /* it is for wear, not for room */
	bool draining; /* the erase waits for host reads */
	bool paused;   /* room is short, but no block would give any */
	struct ftl_staged staged[2 * FTL_MAX_UNITS_PER_PAGE]; /* they await a program */
};

struct ftl_plane {
	struct ftl *ftl;
	uint32_t die;

	/*
	 * Pages that host writes may still claim. It leaves out one free block, which lets GC
	 * always finish: a victim's data needs at most one new block, and its erase gives one back.
	 */
	uint32_t room;
	struct ftl_frontier host;
	struct ftl_frontier moved;
	struct ftl_frontier rested; /* open only while a block is copied for wear */
	uint32_t *free;		    /* a heap of blocks */
	uint32_t free_count;

	struct cachessd_list *by_valid; /* closed blocks, a list for each count of valid units */
	uint32_t fewest_valid;		/* no list below this one has a block */
	struct cachessd_list by_age;	/* closed blocks, oldest first */

	uint32_t most_erases;
	uint32_t wear_cursor;
	uint32_t hint_cursor;
	struct ftl_gc gc;
};

struct ftl_stats {
	uint64_t gc_moved;
	uint64_t wear_moved; /* part of gc_moved */
	uint64_t padding;
	uint64_t write_stalls;
	uint64_t unmapped_reads;
	uint64_t trimmed;
};

struct ftl {
	const struct ftl_config *config;
	struct nand *nand;
	uint32_t units_per_page;
	uint32_t units_per_block;
	uint32_t pages_per_block;
	uint32_t blocks_per_plane;
	uint32_t plane_count;
	uint32_t gc_room; /* GC runs in a plane with less room than this */

	uint32_t *map;	 /* by unit: its address plus one, or 0 */
	uint32_t *owner; /* by address: its unit, if valid */
	uint64_t *valid; /* by address: a bit */
	struct ftl_block *blocks;
	struct cachessd_link *valid_links;
	struct cachessd_link *age_links;
	struct ftl_plane *planes;
	uint64_t clock; /* counts changes to blocks */

	uint32_t next_plane;
	uint32_t planes_with_room;
	struct nand_ops stalled; /* programs that wait for room */
	struct ftl_write *packing;
	struct ftl_write *packing_last;
	uint32_t packing_count;
	uint32_t last_started;	    /* the unit of the newest host program */
	struct ftl_read *last_read; /* the newest leader, while it is in flight */
	uint32_t last_read_page;

	/* With check=on, the version of each physical sector. */
	uint32_t *tags;
	uint32_t tags_per_unit;
	struct cachessd_error *failure;

	struct ftl_stats stats;
};

/* The most units that a drive of this shape can show while GC can always make progress. */
uint64_t ftl_max_units(const struct ftl_config *config, const struct nand_config *nand);

/* Fill in config->start, and check that the drive can be put in that state. */
int ftl_plan_precondition(struct ftl_config *config, const struct nand_config *nand,
			  struct cachessd_error *error);

/* An empty FTL. With `failure` it keeps tags and reports there. Call ftl_fini() anyway. */
int ftl_init(struct ftl *ftl, const struct ftl_config *config, struct nand *nand,
	     struct cachessd_error *failure);
void ftl_fini(struct ftl *ftl);

/* Put an empty FTL in the state that config->start asks for. */
void ftl_precondition(struct ftl *ftl, uint64_t seed);

/* Or in a saved state. Returns what is wrong with that, or NULL. */
const char *ftl_load(struct ftl *ftl, struct stream *stream);

/* Call it after one of those two. */
void ftl_start_gc(struct ftl *ftl);

/* Collect no further block for room. No write may be in flight or follow. */
void ftl_stop_gc(struct ftl *ftl);

/* No flash operation may be in flight. */
void ftl_save(const struct ftl *ftl, struct stream *stream);

/* The address of `unit`, or CACHESSD_NONE. */
static inline uint32_t
ftl_address(const struct ftl *ftl, uint32_t unit)
{
	return ftl->map[unit] - 1;
}

/* Whether reading `unit` takes flash time. */
static inline bool
ftl_on_flash(const struct ftl *ftl, uint32_t unit)
{
	return ftl->config->unwritten == FTL_UNWRITTEN_MAP || ftl->map[unit] != 0;
}

/* Warm the CPU's caches for a use of `unit`: first its address, and a while later its block. */
static inline void
ftl_expect_address(const struct ftl *ftl, uint32_t unit)
{
	cache_warm(&ftl->map[unit]);
}

static inline void
ftl_expect_block(const struct ftl *ftl, uint32_t unit)
{
	uint32_t address = ftl_address(ftl, unit);

	if (address != CACHESSD_NONE) {
		cache_warm(&ftl->blocks[address / ftl->units_per_block]);
	}
}

static inline uint32_t *
ftl_tags(const struct ftl *ftl, uint32_t address)
{
	return &ftl->tags[(size_t)address * ftl->tags_per_unit];
}

/* Read a unit that is on flash. read->done is called later, never from here. */
void ftl_read(struct ftl *ftl, struct ftl_read *read, uint32_t unit, enum nand_priority priority);
void ftl_promote_read(struct ftl_read *read, enum nand_priority priority);

/* A background write waits for its page to fill. Any other is padded if its die is free. */
void ftl_write(struct ftl *ftl, struct ftl_write *write, enum nand_priority priority);
void ftl_promote_write(struct ftl_write *write);

/* Make `address`, which has just been programmed, the home of `unit`. */
void ftl_map(struct ftl *ftl, uint32_t unit, uint32_t address);
void ftl_trim(struct ftl *ftl, uint32_t unit);

/* Warm the CPU's caches for that. */
void ftl_expect_trim(const struct ftl *ftl, uint32_t unit);

/* Whether no unit is mapped. */
bool ftl_is_empty(const struct ftl *ftl);

struct ftl_wear {
	uint32_t min;
	uint32_t max;
	double mean;
	uint32_t worn_out; /* blocks that have reached nand.endurance */
	uint32_t erased;
};

struct ftl_wear ftl_wear(const struct ftl *ftl);

/* Check the tables against each other. Returns what is wrong, or NULL. */
const char *ftl_audit(const struct ftl *ftl);

#endif
