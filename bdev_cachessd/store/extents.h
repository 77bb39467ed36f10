/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ram store's memory: address space, outside DPDK's heap, that gets a page at a time as it is
 * written, and gives it back when a 2 MiB extent is all trimmed. An extent that is well used gets a
 * huge page, and is then one entry in the TLB.
 *
 * Each extent has a reader-writer lock, so no block tears and no memory goes under a copy.
 */

#ifndef BDEV_CACHESSD_EXTENTS_H
#define BDEV_CACHESSD_EXTENTS_H

#include "spdk/likely.h"
#include "spdk/stdinc.h"

#include <stdatomic.h>

#define EXTENT_BYTES (2ULL << 20)
#define EXTENT_PAGE_BYTES 4096U

/* A process has no gap of 64 TiB in its addresses, so they are reserved in segments. */
#define SEGMENT_BYTES (256ULL << 30)
#define MAX_SEGMENTS 512

/* What each adds to a lock. */
#define EXTENT_READER 1U
#define EXTENT_WRITER (1U << 31)

struct extent {
	atomic_uint lock;
	uint16_t pages; /* that are set in `written` */
	bool resident;	/* it has memory */
	bool huge;	/* it has asked for a huge page */
	uint64_t written[EXTENT_BYTES / EXTENT_PAGE_BYTES / 64];
};

struct extents {
	uint64_t count;
	struct extent *table;
	_Atomic uint64_t *resident; /* a bit for each extent that is */
	char *segments[MAX_SEGMENTS];
};

/* `extents` is zeroed. Returns 0 or a negative errno; call extents_fini() either way. */
int extents_init(struct extents *extents, uint64_t capacity_bytes);
void extents_fini(struct extents *extents);

/* The start of the first extent from `offset` on that has memory; or at least `end`. */
uint64_t extents_next_resident(const struct extents *extents, uint64_t offset, uint64_t end);

/* These two take a range within one extent, whose writer the caller is. */
void extents_prepare_write(struct extents *extents, uint64_t offset, uint64_t end);
void extents_zero(struct extents *extents, uint64_t offset, uint64_t end, bool keep_memory);

static inline struct extent *
extents_at(const struct extents *extents, uint64_t offset)
{
	return &extents->table[offset / EXTENT_BYTES];
}

static inline char *
extents_bytes(const struct extents *extents, uint64_t offset)
{
	return extents->segments[offset / SEGMENT_BYTES % MAX_SEGMENTS] + offset % SEGMENT_BYTES;
}

/* If not, the page at `offset` reads as zeros, whatever its memory holds. */
static inline bool
extent_has_page(const struct extent *extent, uint64_t offset)
{
	uint64_t page = offset % EXTENT_BYTES / EXTENT_PAGE_BYTES;

	return extent->written[page / 64] >> page % 64 & 1;
}

/* Warm the CPU's caches and its TLB for a copy at `offset`. */
static inline void
extents_warm(const struct extents *extents, uint64_t offset)
{
	const struct extent *extent = extents_at(extents, offset);

	__builtin_prefetch(extents_bytes(extents, offset));
	__builtin_prefetch(extent, 1);
	__builtin_prefetch(&extent->written[offset % EXTENT_BYTES / EXTENT_PAGE_BYTES / 64]);
}

/* `role` is EXTENT_READER or EXTENT_WRITER. A writer that waits keeps new readers out. */
void extent_lock(struct extent *extent, unsigned role);

static inline bool
extent_try_lock(struct extent *extent, unsigned role)
{
	unsigned readers = atomic_load_explicit(&extent->lock, memory_order_relaxed);

	readers = role == EXTENT_WRITER ? 0 : readers & ~EXTENT_WRITER;
	return atomic_compare_exchange_strong_explicit(&extent->lock, &readers, readers + role,
						       memory_order_acquire, memory_order_relaxed);
}

static inline void
extent_unlock(struct extent *extent, unsigned role)
{
	atomic_fetch_sub_explicit(&extent->lock, role, memory_order_release);
}

#endif
