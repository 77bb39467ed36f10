/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The zoned FTL. It has no map and no GC: a unit's place follows from its address, and the host
 * says when to erase. zoned.c holds its table of functions.
 *
 * All work for a zone stands in one queue, and ends in that order. So what is safe in a zone is
 * always an unbroken run from its start. The write pointer and the zone's state are the
 * controller's business, in lib/ssd/zones.
 */

#ifndef FTL_ZONED_ZONED_H
#define FTL_ZONED_ZONED_H

#include "ftl/zone_ops.h"
#include "ftl/zoned/layout.h"

enum turn_state {
	TURN_HELD,	 /* a write that waits for earlier units, outside the queue */
	TURN_FILLING,	 /* the first write of a page that is not full */
	TURN_FULL,	 /* of one that is, behind a chore */
	TURN_PROGRAMMED, /* of one that flash has been given */
	TURN_CHORE,	 /* an erase or padding that has yet to begin */
	TURN_WORKING,	 /* one that has */
	TURN_OVER,	 /* it waits only for those before it */
};

/* A place in a zone's queue. That of a write lives in io->internal. */
struct turn {
	struct nand_op op; /* of a page's first write */
	STAILQ_ENTRY(turn) link;
	struct flash_zone *zone;
	uint64_t end_bytes; /* of a write's data */
	uint8_t state;
	bool urgent;
	bool is_chore;
};

/* The erases of a reset, or the padding of a finish. */
struct chore {
	struct turn turn;
	LIST_ENTRY(chore) link; /* among all */
	void *waiter;		/* or NULL */
	enum nand_kind kind;
	uint32_t next;	/* block to erase, or page to program */
	uint32_t pages; /* that erases must cover */
	uint32_t busy;	/* lanes */
	uint32_t lane_count;
	struct chore_lane {
		struct nand_op op;
		struct chore *chore;
	} lanes[];
};

struct flash_zone {
	uint32_t flash_units; /* that are read from flash */
	uint32_t readers;
	uint32_t chores;     /* in the queue */
	uint32_t used_pages; /* since the last erase */
	struct zone_home home;
	struct zone_cursor cursor;
	struct zoned_ftl *self;
	struct ftl_zone_extent extent;

	STAILQ_HEAD(, turn) queue;
	struct nand_ops held; /* by address */
	struct turn *filling;
	bool filling_wanted; /* a host waits for one of that page's writes */
	bool urgent;	     /* its programs are, all of them, so that none overtakes another */
	bool stirred;
	STAILQ_ENTRY(flash_zone) link; /* among those that are */
};

struct zoned_ftl {
	struct ftl ftl;
	struct zone_layout layout;
	struct ftl_zone_client *client;
	uint32_t unit_shift; /* of bytes */
	uint32_t page_shift; /* of units, as is the next */
	uint32_t zone_shift;
	uint32_t zone_count;
	struct flash_zone *zones;
	uint32_t *erases; /* by block */
	uint32_t *tags;	  /* by sector, with check=on */

	struct zoned_read
		*last_read; /* the newest that has an operation, while that is in flight */
	LIST_HEAD(, chore) chores;
	STAILQ_HEAD(, flash_zone) stirred;
	struct event event; /* pending while there are any */
	struct ftl_stats stats;
};

extern const struct ftl_ops g_zoned_ftl_ops;

static inline struct zoned_ftl *
zoned_of(const struct ftl *ftl)
{
	return CONTAINER_OF(ftl, struct zoned_ftl, ftl);
}

static inline struct flash_zone *
zoned_zone_of(const struct zoned_ftl *self, uint32_t unit)
{
	return &self->zones[unit >> self->zone_shift];
}

static inline uint32_t
zoned_in_zone(const struct zoned_ftl *self, uint32_t unit)
{
	return unit & ((1U << self->zone_shift) - 1);
}

static inline uint32_t *
zoned_tags_of(const struct zoned_ftl *self, uint32_t unit)
{
	return &self->tags[((uint64_t)unit << self->unit_shift) / SECTOR_BYTES];
}

/* The units after these are in the zone's page register, or are not safe yet. */
static inline void
zoned_count_flash_units(struct flash_zone *zone)
{
	const struct zoned_ftl *self = zone->self;
	uint32_t units = (uint32_t)(zone->extent.safe_bytes >> self->unit_shift);

	zone->flash_units =
		zone->extent.finished ? units : units >> self->page_shift << self->page_shift;
}

/* ftl/ops.h and ftl/zone_ops.h describe these. */

/* options.c */

int zoned_check_options(const struct ftl_config *config, const struct nand_config *nand,
			struct cachessd_error *error);
const char *zoned_why_idle(const struct ftl_config *config, const char *key);
int zoned_plan_precondition(struct ftl_config *config, const struct nand_config *nand,
			    struct cachessd_error *error);

/* read.c */

bool zoned_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);
void zoned_hurry_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);

/* write.c */

void zoned_write(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);
void zoned_hurry_write(struct ftl *ftl, struct ftl_io *io);
bool zoned_reset(struct ftl *ftl, uint32_t index, void *waiter);
bool zoned_finish(struct ftl *ftl, uint32_t index, void *waiter);
void zoned_rewind(struct ftl *ftl, uint32_t index, uint64_t bytes);

/* queue.c */

/* The zone's `filling` page is full, and goes to flash as `page`. */
void queue_program(struct flash_zone *zone, uint32_t page);

/* Make all of the zone's programs urgent. */
void queue_hurry(struct flash_zone *zone);

/* Add erases of all that the zone has used, or padding from `page` on. False for lack of memory. */
bool queue_add_chore(struct flash_zone *zone, enum nand_kind kind, uint32_t page, void *waiter);

/* End what can end at the head of the queue, and begin what follows. Only from an event. */
void queue_advance(struct flash_zone *zone);

#endif
