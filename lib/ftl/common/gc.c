/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Garbage collection in flash time. Each plane collects one block at a time, with one
 * operation in flight: read the pages that hold valid units, program those at GC's own
 * frontier, and erase.
 *
 * A block that is collected for wear holds cold data. That goes to a block of its own, the most
 * worn free one, and stays there. In GC's frontier it would mix with hot data, and be moved again
 * with every collection.
 */

#include "ftl/common/blocks.h"

#include <string.h>

static void step(struct ftl_plane *plane);

static inline struct ftl_plane *
plane_of(struct nand_op *op)
{
	return CONTAINER_OF(op, struct ftl_plane, gc.op);
}

/* GC is urgent once the host is down to its last block. */
static inline enum nand_priority
urgency(const struct ftl_plane *plane)
{
	return plane->room < plane->ftl->pages_per_block ? NAND_HOST_WRITE : NAND_BACKGROUND;
}

static void
on_program_start(struct nand_op *op)
{
	struct ftl_plane *plane = plane_of(op);
	struct ftl_frontier *frontier = plane->gc.leveling ? &plane->rested : &plane->moved;

	plane->gc.target = blocks_next_page(plane, frontier);
	op->page = frontier->page - 1;
}

static inline void
submit(struct ftl_plane *plane, enum nand_kind kind, uint32_t units, void (*done)(struct nand_op *))
{
	struct nand_op *op = &plane->gc.op;

	op->start = on_program_start;
	op->done = done;
	op->page = plane->gc.page - 1;
	op->bytes = units * (uint32_t)plane->ftl->config->unit_bytes;
	op->kind = kind;
	op->priority = urgency(plane);
	nand_submit(plane->ftl->nand, op);
}

static void
on_read(struct nand_op *op)
{
	step(plane_of(op));
}

static void
on_programmed(struct nand_op *op)
{
	struct ftl_plane *plane = plane_of(op);
	struct ftl *ftl = plane->ftl;
	struct ftl_gc *gc = &plane->gc;
	uint32_t count = MIN(gc->staged_count, ftl->units_per_page);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t from = gc->staged[i].address;

		if (!bit_test(ftl->valid, from)) {
			continue; /* the host got there first */
		}
		if (unlikely(ftl->tags != NULL)) {
			memcpy(ftl_tags(ftl, gc->target + i), ftl_tags(ftl, from),
			       ftl->tags_per_unit * sizeof(uint32_t));
		}
		ftl_move(ftl, gc->staged[i].unit, gc->victim, from, gc->target + i);
	}
	gc->staged_count -= count;
	for (uint32_t i = 0; i < gc->staged_count; i++) {
		gc->staged[i] = gc->staged[count + i];
	}
	ftl->stats.gc_moved += count;
	ftl->stats.wear_moved += gc->leveling ? count : 0;
	ftl->stats.padding += ftl->units_per_page - count;
	blocks_page_done(ftl, gc->target);
	step(plane);
}

static void
collect(struct ftl_plane *plane, uint32_t victim, bool leveling)
{
	blocks_condemn(plane, victim);
	plane->gc.leveling = leveling;
	step(plane);
}

static void
on_erased(struct nand_op *op)
{
	struct ftl_plane *plane = plane_of(op);
	struct ftl *ftl = plane->ftl;
	uint32_t erases = ++ftl->blocks[plane->gc.victim].erases, lagging;

	if (unlikely(ftl->tags != NULL)) {
		_Static_assert(FTL_TAG_ERASED == UINT32_MAX, "set by bytes");
		memset(ftl_tags(ftl, plane->gc.victim * ftl->units_per_block), 0xff,
		       sizeof(uint32_t) * ftl->tags_per_unit * ftl->units_per_block);
	}
	plane->most_erases = MAX(plane->most_erases, erases);
	blocks_abandon(plane, &plane->rested);
	blocks_reclaim(plane);

	/* At most one move for wear follows each collection for room. */
	lagging = plane->gc.leveling ? CACHESSD_NONE : victim_for_wear(plane);
	if (lagging != CACHESSD_NONE) {
		collect(plane, lagging, true);
	}
	ftl_resume_stalled(ftl);
	gc_consider(plane);
}

/* Stage the valid units of the victim's next page, and return how many there are. */
static inline uint32_t
stage_page(struct ftl *ftl, struct ftl_gc *gc)
{
	uint32_t first = gc->victim * ftl->units_per_block + gc->page++ * ftl->units_per_page;
	uint32_t before = gc->staged_count;

	for (uint32_t address = first; address < first + ftl->units_per_page; address++) {
		if (bit_test(ftl->valid, address)) {
			gc->staged[gc->staged_count++] =
				(struct ftl_staged){ftl->owner[address], address};
			ftl_expect_address(ftl, ftl->owner[address]);
		}
	}
	return gc->staged_count - before;
}

static void
step(struct ftl_plane *plane)
{
	struct ftl *ftl = plane->ftl;
	struct ftl_gc *gc = &plane->gc;

	while (gc->staged_count < ftl->units_per_page && gc->page < ftl->pages_per_block) {
		uint32_t units = stage_page(ftl, gc);

		if (units > 0) {
			submit(plane, NAND_READ, units, on_read);
			return;
		}
	}
	if (gc->staged_count > 0) {
		submit(plane, NAND_PROGRAM, ftl->units_per_page, on_programmed);
	} else if (ftl->blocks[gc->victim].readers > 0) {
		gc->draining = true;
	} else {
		submit(plane, NAND_ERASE, 0, on_erased);
	}
}

void
gc_drained(struct ftl_plane *plane)
{
	if (plane->gc.draining) {
		plane->gc.draining = false;
		step(plane);
	}
}

void
gc_consider(struct ftl_plane *plane)
{
	uint32_t victim;

	if (plane->room >= plane->ftl->gc_room) {
		return;
	}
	if (plane->gc.victim != CACHESSD_NONE) {
		nand_promote(plane->ftl->nand, &plane->gc.op, urgency(plane));
		return;
	}
	victim = victim_for_room(plane);
	plane->gc.paused = victim == CACHESSD_NONE;
	if (!plane->gc.paused) {
		collect(plane, victim, false);
	}
}

void
ftl_start_gc(struct ftl *ftl)
{
	for (uint32_t i = 0; i < ftl->plane_count; i++) {
		gc_consider(&ftl->planes[i]);
	}
}

void
ftl_stop_gc(struct ftl *ftl)
{
	ftl->gc_room = 0;
}
