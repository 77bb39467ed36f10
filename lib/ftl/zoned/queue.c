/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A zone's queue, and the flash work that it leads to.
 *
 * Pages are programmed side by side, but none passes a chore, and a chore begins only at the head.
 * An erase also waits for the zone's reads.
 *
 * Flash takes only whole pages, and a zone has no room for padding in its middle. So each zone has
 * a page register that outlasts a power cut. A write waits for its page to fill and be programmed,
 * unless a host waits for it: then it is safe in that register once the pages before it are done.
 */

#include "ftl/zoned/zoned.h"

#include "base/failure.h"

#include <stdlib.h>
#include <string.h>

/* A program has its page from the first. */
static void
on_program_start(struct nand_op *op)
{
}

static void
on_programmed(struct nand_op *op, enum cachessd_status status)
{
	struct turn *turn = CONTAINER_OF(op, struct turn, op);

	turn->state = TURN_OVER;
	queue_advance(turn->zone);
}

static inline void
describe(const struct zoned_ftl *self, struct nand_op *op, enum nand_kind kind, nand_done_fn done)
{
	op->start = on_program_start;
	op->done = done;
	op->bytes = kind == NAND_PROGRAM ? (uint32_t)self->layout.nand->page_bytes : 0;
	op->kind = kind;
	op->cell = NAND_CELL_NATIVE;
	op->purpose = NAND_FOR_HOST;
}

static inline void
submit_program(struct flash_zone *zone, struct turn *turn)
{
	turn->state = TURN_PROGRAMMED;
	turn->op.priority = zone->urgent ? NAND_HOST_WRITE : NAND_BACKGROUND;
	nand_submit(zone->self->ftl.nand, &turn->op);
}

void
queue_program(struct flash_zone *zone, uint32_t page)
{
	struct turn *turn = zone->filling;

	zone->filling = NULL;
	zone->filling_wanted = false;
	zone->used_pages = MAX(zone->used_pages, page + 1);
	describe(zone->self, &turn->op, NAND_PROGRAM, on_programmed);
	layout_aim_on(&zone->self->layout, zone->home, &zone->cursor, page, &turn->op);
	turn->state = TURN_FULL;
	if (likely(zone->chores == 0)) {
		submit_program(zone, turn);
	}
}

void
queue_hurry(struct flash_zone *zone)
{
	struct turn *turn;

	if (zone->urgent) {
		return;
	}
	zone->urgent = true;
	STAILQ_FOREACH (turn, &zone->queue, link) {
		if (turn->state == TURN_PROGRAMMED) {
			nand_promote(zone->self->ftl.nand, &turn->op, NAND_HOST_WRITE);
		}
	}
}

/* The next page to pad, or the first page of the next block to erase; or CACHESSD_NONE. */
static uint32_t
next_page(struct chore *chore, const struct zone_layout *layout)
{
	if (chore->kind == NAND_PROGRAM) {
		return chore->next < layout->pages ? chore->next++ : CACHESSD_NONE;
	}
	while (chore->next < layout_blocks(layout)) {
		uint64_t page = layout_first_page(layout, chore->next++);

		if (page < chore->pages) {
			return (uint32_t)page;
		}
	}
	return CACHESSD_NONE;
}

static void on_lane_done(struct nand_op *op, enum cachessd_status status);

/* Give the lane the chore's next operation, if there is one. */
static void
feed(struct chore *chore, struct chore_lane *lane)
{
	const struct flash_zone *zone = chore->turn.zone;
	uint32_t page = next_page(chore, &zone->self->layout);

	if (page != CACHESSD_NONE) {
		lane->chore = chore;
		describe(zone->self, &lane->op, chore->kind, on_lane_done);
		layout_aim(&zone->self->layout, zone->home, page, &lane->op);
		lane->op.priority = NAND_HOST_WRITE;
		nand_submit(zone->self->ftl.nand, &lane->op);
		chore->busy++;
	}
}

static void
on_lane_done(struct nand_op *op, enum cachessd_status status)
{
	struct chore_lane *lane = CONTAINER_OF(op, struct chore_lane, op);
	struct chore *chore = lane->chore;

	chore->turn.zone->self->erases[op->block] += chore->kind == NAND_ERASE;
	feed(chore, lane);
	if (--chore->busy == 0) {
		chore->turn.state = TURN_OVER;
		queue_advance(chore->turn.zone);
	}
}

bool
queue_add_chore(struct flash_zone *zone, enum nand_kind kind, uint32_t page, void *waiter)
{
	const struct zone_layout *layout = &zone->self->layout;
	/* Enough that each die finds a whole operation for all of its planes when it comes free. */
	uint32_t lanes = layout->dies * MAX(layout->nand->planes,
					    kind == NAND_PROGRAM ? 2 * layout->shot_pages : 0);
	struct chore *chore = calloc(1, sizeof(*chore) + lanes * sizeof(chore->lanes[0]));

	if (chore == NULL) {
		failure_note(zone->self->ftl.failure, "out of memory for a zone's reset or finish");
		return false;
	}
	*chore = (struct chore){
		.turn = {.zone = zone, .state = TURN_CHORE, .is_chore = true},
		.waiter = waiter,
		.kind = kind,
		.next = page,
		.pages = zone->used_pages,
		.lane_count = lanes,
	};
	queue_hurry(zone);
	STAILQ_INSERT_TAIL(&zone->queue, &chore->turn, link);
	LIST_INSERT_HEAD(&zone->self->chores, chore, link);
	zone->chores++;
	return true;
}

static NOINLINE void
begin_chore(struct flash_zone *zone, struct chore *chore)
{
	if (chore->kind == NAND_ERASE && zone->readers > 0) {
		return;
	}
	chore->turn.state = TURN_WORKING;
	for (uint32_t i = 0; i < chore->lane_count; i++) {
		feed(chore, &chore->lanes[i]);
	}
}

static NOINLINE void
end_chore(struct flash_zone *zone, struct chore *chore)
{
	struct ftl_zone_client *client = zone->self->client;
	struct turn *turn = STAILQ_FIRST(&zone->queue);

	zone->chores--;
	for (; turn != NULL && !turn->is_chore; turn = STAILQ_NEXT(turn, link)) {
		if (turn->state == TURN_FULL) {
			submit_program(zone, turn);
		}
	}
	if (chore->waiter != NULL) {
		client->done(client, chore->waiter);
	}
	LIST_REMOVE(chore, link);
	free(chore);
}

static inline void
end_write(struct flash_zone *zone, struct turn *turn)
{
	const struct zoned_ftl *self = zone->self;
	struct ftl_io *io = CONTAINER_OF(turn, struct ftl_io, internal);

	if (likely(!io->superseded)) {
		if (unlikely(self->tags != NULL)) {
			memcpy(zoned_tags_of(self, io->unit), io->tags,
			       self->ftl.config->unit_bytes / SECTOR_BYTES * sizeof(uint32_t));
		}
		zone->extent.safe_bytes = turn->end_bytes;
		zoned_count_flash_units(zone);
	}
	io->done(io, CACHESSD_STATUS_OK);
}

void
queue_advance(struct flash_zone *zone)
{
	struct turn *turn;

	while ((turn = STAILQ_FIRST(&zone->queue)) != NULL && turn->state == TURN_OVER) {
		STAILQ_REMOVE_HEAD(&zone->queue, link);
		if (unlikely(turn->is_chore)) {
			end_chore(zone, CONTAINER_OF(turn, struct chore, turn));
		} else {
			end_write(zone, turn);
		}
	}
	if (turn == zone->filling) {
		zone->urgent = false; /* no program is left */
	} else if (unlikely(turn != NULL && turn->state == TURN_CHORE)) {
		begin_chore(zone, CONTAINER_OF(turn, struct chore, turn));
	}
}
