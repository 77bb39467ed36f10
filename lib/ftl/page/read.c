/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads of units. Those of one page that are issued back to back share a flash operation. */

#include "ftl/collector/collector.h"
#include "ftl/common/blocks.h"
#include "ftl/page/page.h"

/* It lives in io->internal. */
struct page_read {
	struct nand_op op;
	struct page_ftl *self;
	struct page_read *leader; /* whose `op` is in use; NULL once that has ended */
	struct page_read *next;
	uint32_t erases; /* of its block, when it was issued */
};

_Static_assert(sizeof(struct page_read) <= sizeof(((struct ftl_io *)0)->internal),
	       "a read must fit in its ftl_io");

static inline void
finish(struct page_read *read, enum cachessd_status status)
{
	struct ftl_io *io = CONTAINER_OF(read, struct ftl_io, internal);

	io->done(io, status);
}

static NOINLINE void
finish_shared(struct page_read *read, enum cachessd_status status)
{
	struct nand *nand = read->self->ftl.nand;
	struct page_read *next;

	/* A callback may reuse the leader, so the others must not point at it. */
	for (next = read->next; next != NULL; next = next->next) {
		next->leader = NULL;
	}
	for (; read != NULL; read = next) {
		next = read->next;
		finish(read, status);
		if (next != NULL) {
			nand_note_carried(nand, &next->op);
		}
	}
}

static inline void
finish_all(struct page_read *read, enum cachessd_status status)
{
	if (read->self->last_read == read) {
		read->self->last_read = NULL;
	}
	if (likely(read->next == NULL)) {
		finish(read, status);
	} else {
		finish_shared(read, status);
	}
}

static ALWAYS_INLINE void
end_read(struct nand_op *op, uint32_t index, enum cachessd_status status)
{
	struct page_read *read = CONTAINER_OF(op, struct page_read, op);
	struct ftl_tables *tables = &read->self->tables;
	struct ftl_block *block = &tables->blocks[index];

	if (unlikely(block->erases != read->erases)) {
		failure_note(tables->failure, "check: block %u was erased under a read", op->block);
	}
	blocks_end_read(tables, block);
	finish_all(read, status);
}

static void
on_read(struct nand_op *op, enum cachessd_status status)
{
	end_read(op, op->block, status);
}

static void
on_collected_read(struct nand_op *op, enum cachessd_status status)
{
	const struct ftl_tables *tables = &CONTAINER_OF(op, struct page_read, op)->self->tables;

	end_read(op, collector_address(tables->collector, op) / tables->units_per_block, status);
}

static void
on_unwritten_read(struct nand_op *op, enum cachessd_status status)
{
	finish_all(CONTAINER_OF(op, struct page_read, op), status);
}

/* Ride on the newest read if it is of the same page and has not started. */
static bool
join(struct page_ftl *self, struct page_read *read, uint32_t page, bool mapped,
     enum nand_priority priority)
{
	struct page_read *leader = self->last_read;

	if (leader == NULL || self->last_read_page != page ||
	    !(leader->op.queued || self->last_read_held) ||
	    (leader->op.block != CACHESSD_NONE) != mapped ||
	    leader->op.bytes == self->ftl.nand->config->page_bytes) {
		self->last_read = read;
		self->last_read_page = page;
		return false;
	}
	read->leader = leader;
	read->next = leader->next;
	leader->next = read;
	nand_note_joined(self->ftl.nand, &read->op);
	leader->op.bytes += (uint32_t)self->ftl.config->unit_bytes;
	nand_promote(self->ftl.nand, &leader->op, priority);
	return true;
}

/* Make `read` the first of an operation. */
static ALWAYS_INLINE void
lead(struct page_ftl *self, struct page_read *read, enum nand_priority priority)
{
	struct nand_op *op = &read->op;

	read->self = self;
	read->leader = read;
	read->next = NULL;
	op->bytes = (uint32_t)self->tables.config->unit_bytes;
	op->kind = NAND_READ;
	op->cell = NAND_CELL_NATIVE;
	op->purpose = CONTAINER_OF(read, struct ftl_io, internal)->prefetch ? NAND_FOR_PREFETCH
									    : NAND_FOR_HOST;
	op->priority = priority;
}

/* `page` counts through the flash if the unit is `mapped`, and through the units if not. */
static ALWAYS_INLINE void
submit(struct page_ftl *self, struct page_read *read, uint32_t page, bool mapped,
       enum nand_priority priority)
{
	const struct ftl_tables *tables = &self->tables;
	struct nand_op *op = &read->op;

	if (likely(mapped)) {
		struct ftl_block *block = &tables->blocks[page / tables->pages_per_block];

		op->block = page / tables->pages_per_block;
		op->page = page % tables->pages_per_block;
		op->plane = op->block / tables->blocks_per_plane;
		op->done = on_read;
		read->erases = block->erases;
		block->readers++;
	} else {
		/* Where a sequential fill would have put it. */
		op->block = CACHESSD_NONE;
		op->page = page / tables->plane_count % tables->pages_per_block;
		op->plane = page % tables->plane_count;
		op->done = on_unwritten_read;
	}
	lead(self, read, priority);
	nand_submit(tables->nand, op);
}

/* Only now does the read find its page, and keep that from being erased. */
void
page_resume_read(struct nand_op *op)
{
	struct page_read *read = CONTAINER_OF(op, struct page_read, op);
	struct ftl_tables *tables = &read->self->tables;
	uint32_t unit = CONTAINER_OF(read, struct ftl_io, internal)->unit;
	uint32_t address = tables_address(tables, unit);

	if (address != CACHESSD_NONE) {
		struct ftl_block *block = &tables->blocks[address / tables->units_per_block];

		collector_aim(tables->collector, op, address);
		op->done = on_collected_read;
		read->erases = block->erases;
		block->readers++;
	} else {
		collector_aim(tables->collector, op, tables_filled_address(tables, unit));
		op->block = CACHESSD_NONE;
		op->cell = NAND_CELL_NATIVE;
		op->done = on_unwritten_read;
	}
	if (read->self->last_read == read) {
		read->self->last_read_held = false;
	}
	nand_submit(tables->nand, op);
}

static void
submit_collected(struct page_ftl *self, struct page_read *read, uint32_t position, bool mapped,
		 enum nand_priority priority)
{
	uint32_t address = mapped ? position : tables_filled_address(&self->tables, position);

	lead(self, read, priority);
	read->op.block = mapped ? 0 : CACHESSD_NONE; /* all that join() needs to know */
	read->op.queued = false;
	self->last_read_held = true;
	if (collector_admit_read(self->tables.collector, address, &read->op)) {
		page_resume_read(&read->op);
	}
}

static NOINLINE bool
read_any(struct page_ftl *self, struct page_read *read, uint32_t position, bool mapped,
	 enum nand_priority priority)
{
	uint32_t page = position / self->tables.units_per_page;

	if (join(self, read, page, mapped, priority)) {
		return true;
	}
	if (self->tables.collector != NULL) {
		submit_collected(self, read, position, mapped, priority);
	} else {
		submit(self, read, page, mapped, priority);
	}
	return true;
}

FLATTEN bool
page_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority)
{
	struct page_ftl *self = page_ftl_of(ftl);
	struct page_read *read = (struct page_read *)io->internal;
	uint32_t position = tables_address(&self->tables, io->unit);
	bool mapped = position != CACHESSD_NONE;

	if (!mapped) {
		self->tables.stats.unmapped_reads += priority == FTL_HOST_READ;
		if (ftl->config->unwritten == FTL_UNWRITTEN_ZERO) {
			return false;
		}
		position = io->unit;
	}
	if (!self->plain_reads) {
		return read_any(self, read, position, mapped, page_priority(priority));
	}
	submit(self, read, position, mapped, page_priority(priority));
	return true;
}

void
page_hurry_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority)
{
	const struct page_read *read = (struct page_read *)io->internal;

	if (read->leader != NULL) {
		nand_promote(ftl->nand, &read->leader->op, page_priority(priority));
	}
}
