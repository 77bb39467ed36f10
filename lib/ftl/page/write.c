/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads and writes of units, as flash operations.
 *
 * Priorities reorder work, so a program gets its plane when it is queued, its page when it
 * starts, and its place in the map when it ends.
 */

#include "ftl/common/blocks.h"

static void
release_block(struct ftl *ftl, const struct ftl_read *read)
{
	struct ftl_block *block = &ftl->blocks[read->block];

	if (unlikely(ftl->failure != NULL) && block->erases != read->erases &&
	    ftl->failure->message[0] == '\0') {
		cachessd_error_set(ftl->failure, "check: block %u was erased under a read",
				   read->block);
	}
	if (--block->readers == 0 && unlikely(block->state == FTL_BLOCK_VICTIM)) {
		gc_drained(&ftl->planes[block->plane]);
	}
}

static void
on_read(struct nand_op *op)
{
	struct ftl_read *read = CONTAINER_OF(op, struct ftl_read, op), *next;
	struct ftl *ftl = read->ftl;

	if (ftl->last_read == read) {
		ftl->last_read = NULL;
	}
	if (read->block != CACHESSD_NONE) {
		release_block(ftl, read);
	}
	/* A callback may reuse the leader, so the others must not point at it. */
	for (next = read->next; next != NULL; next = next->next) {
		next->leader = NULL;
	}
	for (; read != NULL; read = next) {
		next = read->next;
		read->done(read);
	}
}

/* Ride on the newest read if it is of the same page and has not started. */
static bool
join_read(struct ftl *ftl, struct ftl_read *read, uint32_t page, bool mapped,
	  enum nand_priority priority)
{
	struct ftl_read *leader = ftl->last_read;

	if (leader == NULL || ftl->last_read_page != page || !leader->op.queued ||
	    (leader->block != CACHESSD_NONE) != mapped ||
	    leader->op.bytes == ftl->nand->config->page_bytes) {
		ftl->last_read = read;
		ftl->last_read_page = page;
		return false;
	}
	read->leader = leader;
	read->next = leader->next;
	leader->next = read;
	leader->op.bytes += (uint32_t)ftl->config->unit_bytes;
	nand_promote(ftl->nand, &leader->op, priority);
	return true;
}

void
ftl_read(struct ftl *ftl, struct ftl_read *read, uint32_t unit, enum nand_priority priority)
{
	uint32_t address = ftl_address(ftl, unit);
	bool mapped = address != CACHESSD_NONE;
	uint32_t page = mapped ? address : unit;
	struct nand_op *op = &read->op;

	if (ftl->units_per_page > 1) {
		page /= ftl->units_per_page;
		if (join_read(ftl, read, page, mapped, priority)) {
			return;
		}
	}
	read->ftl = ftl;
	read->leader = read;
	read->next = NULL;
	if (likely(mapped)) {
		struct ftl_block *block;

		read->block = page / ftl->pages_per_block;
		block = &ftl->blocks[read->block];
		block->readers++;
		read->erases = block->erases;
		op->plane = block->plane;
		op->page = page % ftl->pages_per_block;
	} else {
		/* Where a sequential fill would have put it. */
		read->block = CACHESSD_NONE;
		op->plane = page % ftl->plane_count;
		op->page = page / ftl->plane_count % ftl->pages_per_block;
	}
	op->done = on_read;
	op->bytes = (uint32_t)ftl->config->unit_bytes;
	op->kind = NAND_READ;
	op->priority = priority;
	nand_submit(ftl->nand, op);
}

void
ftl_promote_read(struct ftl_read *read, enum nand_priority priority)
{
	if (read->leader != NULL) {
		nand_promote(read->leader->ftl->nand, &read->leader->op, priority);
	}
}

static void
on_program_start(struct nand_op *op)
{
	struct ftl_write *leader = CONTAINER_OF(op, struct ftl_write, op);
	struct ftl *ftl = leader->ftl;
	struct ftl_plane *plane = &ftl->planes[op->plane];

	if (ftl->packing == leader) {
		ftl->packing = NULL;
	}
	leader->address = blocks_next_page(plane, &plane->host);
	op->page = plane->host.page - 1;

	/* Both will be mapped soon. The earlier one's address has arrived by now. */
	ftl_expect_address(ftl, leader->unit);
	blocks_expect_invalidate(ftl, ftl_address(ftl, ftl->last_started));
	ftl->last_started = leader->unit;
}

static void
on_programmed(struct nand_op *op)
{
	struct ftl_write *leader = CONTAINER_OF(op, struct ftl_write, op), *write, *next;
	struct ftl *ftl = leader->ftl;
	struct ftl_plane *plane = &ftl->planes[op->plane];
	uint32_t first = leader->address, count = 0;

	for (write = leader; write != NULL; write = write->next) {
		write->leader = NULL;
		write->address = first + count++;
	}
	ftl->stats.padding += ftl->units_per_page - count;
	for (write = leader; write != NULL; write = next) {
		next = write->next;
		write->done(write);
	}
	if (blocks_page_done(ftl, first)) {
		gc_consider(plane);
	}
}

/* Queue a program in a plane, of which there is one with room. */
static void
queue_program(struct ftl *ftl, struct ftl_write *leader)
{
	struct ftl_plane *plane;

	if (leader->die != CACHESSD_NONE) {
		plane = blocks_claim_near(ftl, leader->die, ftl->nand->die_count);
	} else if (leader->channel != CACHESSD_NONE) {
		plane = blocks_claim_near(ftl, leader->channel, ftl->nand->config->channels);
	} else {
		plane = blocks_claim(ftl);
	}
	leader->op.plane = plane_index(plane);
	nand_submit(ftl->nand, &leader->op);
	gc_consider(plane);
}

static void
place(struct ftl *ftl, struct ftl_write *leader)
{
	if (leader->placed) {
		return;
	}
	leader->placed = true;
	if (ftl->planes_with_room > 0) {
		queue_program(ftl, leader);
	} else {
		ftl->stats.write_stalls++;
		TAILQ_INSERT_TAIL(&ftl->stalled, &leader->op, link);
	}
}

void
ftl_resume_stalled(struct ftl *ftl)
{
	while (ftl->planes_with_room > 0 && !TAILQ_EMPTY(&ftl->stalled)) {
		struct nand_op *op = TAILQ_FIRST(&ftl->stalled);

		TAILQ_REMOVE(&ftl->stalled, op, link);
		queue_program(ftl, CONTAINER_OF(op, struct ftl_write, op));
	}
}

void
ftl_write(struct ftl *ftl, struct ftl_write *write, enum nand_priority priority)
{
	struct ftl_write *leader = ftl->packing;

	if (leader == NULL) {
		leader = ftl->packing = write;
		ftl->packing_count = 0;
		write->ftl = ftl;
		write->placed = false;
		write->op = (struct nand_op){
			.start = on_program_start,
			.done = on_programmed,
			.bytes = (uint32_t)ftl->nand->config->page_bytes,
			.kind = NAND_PROGRAM,
			.priority = priority,
		};
	} else {
		ftl->packing_last->next = write;
	}
	write->leader = leader;
	write->next = NULL;
	ftl->packing_last = write;

	if (priority != NAND_BACKGROUND) {
		ftl_promote_write(write);
	}
	if (++ftl->packing_count == ftl->units_per_page) {
		ftl->packing = NULL;
		place(ftl, leader);
	}
}

void
ftl_promote_write(struct ftl_write *write)
{
	struct ftl_write *leader = write->leader;

	if (leader != NULL) {
		nand_promote(leader->ftl->nand, &leader->op, NAND_HOST_WRITE);
		place(leader->ftl, leader);
	}
}
