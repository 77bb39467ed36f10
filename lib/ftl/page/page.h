/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The page-mapped FTL: any unit may be at any address, and the whole map is in memory. page.c
 * holds its table of functions, and calls the folder's other files, which do not call each other.
 */

#ifndef FTL_PAGE_PAGE_H
#define FTL_PAGE_PAGE_H

#include "ftl/common/tables.h"

/* The writes that are being packed into one frontier's next page. */
struct page_packing {
	struct page_write *leader; /* NULL if there are none */
	struct page_write *last;
	uint32_t count;
};

struct page_ftl {
	struct ftl ftl;
	struct ftl_tables tables;
	struct ftl_ops own_ops; /* with an SLC cache or pools, what it saves has another tag */

	struct page_read *last_read; /* the newest leader, while it is in flight */
	uint32_t last_read_page;
	bool last_read_held; /* by blocking GC, so that it is not queued yet */
	bool plain_reads;    /* a page is a unit, and there is no collector */

	uint32_t last_started;	       /* the unit of the newest host program */
	struct nand_ops stalled;       /* programs that wait for room */
	struct nand_ops stalled_map;   /* those of a map on flash, which get it first */
	struct page_packing packing[]; /* one for each host frontier */
};

extern const struct ftl_ops g_page_ftl_ops;

static inline struct page_ftl *
page_ftl_of(const struct ftl *ftl)
{
	return CONTAINER_OF(ftl, struct page_ftl, ftl);
}

static inline struct ftl_tables *
page_tables(const struct ftl *ftl)
{
	return &page_ftl_of(ftl)->tables;
}

static inline enum nand_priority
page_priority(enum ftl_priority priority)
{
	_Static_assert((int)FTL_HOST_READ == NAND_HOST_READ &&
			       (int)FTL_HOST_WRITE == NAND_HOST_WRITE &&
			       (int)FTL_BACKGROUND == NAND_BACKGROUND,
		       "the two are numbered alike");
	return (enum nand_priority)priority;
}

/* Say whose work a read or a write is, which has just been given. Each begins with its nand_op. */
static inline void
page_set_purpose(struct ftl_io *io, enum nand_purpose purpose)
{
	((struct nand_op *)io->internal)->purpose = purpose;
}

/* ftl/ops.h describes these. */

/* read.c */

bool page_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);
void page_hurry_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);

/* Submit a read that the collector has held back. */
void page_resume_read(struct nand_op *op);

/* write.c */

void page_write(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);
void page_hurry_write(struct ftl *ftl, struct ftl_io *io);
void page_close_pool(struct ftl *ftl, uint32_t pool);
void page_pool_usage(const struct ftl *ftl, struct ftl_pool_usage usage[FTL_POOL_NUMBERS]);

/* Queue the programs that waited for room, as far as there is some now. */
void page_resume_writes(struct ftl_tables *tables);

/* precondition.c */

void page_precondition(struct ftl *ftl, uint64_t seed);

/* saved.c */

void page_save(const struct ftl *ftl, struct stream *stream);
const char *page_load(struct ftl *ftl, struct stream *stream);

#endif
