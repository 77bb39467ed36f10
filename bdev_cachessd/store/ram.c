/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ram store: address space, outside DPDK's heap, that gets memory a page at a time as it is
 * written and gives it back when a 2 MiB extent is all trimmed. An extent that is well used gets a
 * huge page, and is then one entry in the TLB.
 *
 * Each extent has a reader-writer lock, so no block tears and no memory goes under a copy.
 */

#include "store.h"

#include "spdk/string.h"
#include "spdk/util.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EXTENT_BYTES (2ULL << 20)
#define PAGE_BYTES 4096U
#define DENSE_PAGES (EXTENT_BYTES / PAGE_BYTES / 4)

/* A process has no gap of 64 TiB in its addresses, so they are reserved in segments. */
#define SEGMENT_BYTES (256ULL << 30)
#define MAX_SEGMENTS 512

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

#define CACHE_LINE_BYTES 64U
#define WRITES_TOGETHER 16U
#define WRITER (1U << 31)

struct extent {
	atomic_uint lock; /* WRITER, and a count of readers */
	uint16_t pages;	  /* that are set in `written` */
	bool huge;	  /* it has asked for a huge page */
	uint64_t written[EXTENT_BYTES / PAGE_BYTES / 64];
};

struct ram_store {
	struct store store;
	uint64_t extent_count;
	struct extent *extents;
	_Atomic uint64_t *in_use; /* a bit for each extent that has pages */
	char *segments[MAX_SEGMENTS];
};

/* Zeros that take memory only where they are written, from the start of a huge page; or NULL. */
static void *
reserve(size_t bytes)
{
	size_t whole = SPDK_ALIGN_CEIL(bytes, EXTENT_BYTES), lead;
	char *area = mmap(NULL, whole + EXTENT_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (area == MAP_FAILED) {
		return NULL;
	}
	lead = -(uintptr_t)area % EXTENT_BYTES;
	munmap(area, lead);
	munmap(area + lead + whole, EXTENT_BYTES - lead);
	/* Hints only. */
	madvise(area + lead, whole, MADV_NOHUGEPAGE);
	madvise(area + lead, whole, MADV_DONTDUMP);
	return area + lead;
}

static void
release(void *area, size_t bytes)
{
	if (area != NULL) {
		munmap(area, SPDK_ALIGN_CEIL(bytes, EXTENT_BYTES));
	}
}

/* 0 past the last. */
static size_t
segment_bytes(const struct ram_store *ram, uint32_t index)
{
	uint64_t end = ram->extent_count * EXTENT_BYTES;

	return spdk_min(end, (index + 1) * SEGMENT_BYTES) - spdk_min(end, index * SEGMENT_BYTES);
}

static inline char *
bytes_at(const struct ram_store *ram, uint64_t offset)
{
	return ram->segments[offset / SEGMENT_BYTES % MAX_SEGMENTS] + offset % SEGMENT_BYTES;
}

static void
ram_destroy(struct store *store)
{
	struct ram_store *ram = SPDK_CONTAINEROF(store, struct ram_store, store);

	for (uint32_t i = 0; i < MAX_SEGMENTS; i++) {
		release(ram->segments[i], segment_bytes(ram, i));
	}
	release(ram->extents, ram->extent_count * sizeof(struct extent));
	free(ram->in_use);
	free(ram);
}

static inline void
lock_shared(struct extent *extent)
{
	while (spdk_unlikely(atomic_fetch_add_explicit(&extent->lock, 1, memory_order_acquire) &
			     WRITER)) {
		atomic_fetch_sub_explicit(&extent->lock, 1, memory_order_relaxed);
		while (atomic_load_explicit(&extent->lock, memory_order_relaxed) & WRITER) {
		}
	}
}

static inline void
lock_exclusive(struct extent *extent)
{
	while (atomic_fetch_or_explicit(&extent->lock, WRITER, memory_order_acquire) & WRITER) {
	}
	while (atomic_load_explicit(&extent->lock, memory_order_acquire) != WRITER) {
	}
}

static inline bool
try_lock_exclusive(struct extent *extent)
{
	return atomic_compare_exchange_strong_explicit(&extent->lock, &(unsigned){0}, WRITER,
						       memory_order_acquire, memory_order_relaxed);
}

static inline void
unlock(struct extent *extent, unsigned held)
{
	atomic_fetch_sub_explicit(&extent->lock, held, memory_order_release);
}

static inline void
mark_page(struct ram_store *ram, uint64_t offset, bool written)
{
	uint64_t index = offset / EXTENT_BYTES, page = offset % EXTENT_BYTES / PAGE_BYTES;
	struct extent *extent = &ram->extents[index];

	if ((extent->written[page / 64] >> page % 64 & 1) == written) {
		return;
	}
	extent->written[page / 64] ^= 1ULL << page % 64;
	if ((written ? extent->pages++ : --extent->pages) == 0) {
		atomic_fetch_xor(&ram->in_use[index / 64], 1ULL << index % 64);
	}
}

/* A copy out of the store waits for memory, so it fetches the next read's page meanwhile. */
static inline void
copy_out(char *to, const char *from, size_t length, const char *next)
{
	size_t at = 0;

	for (; length <= PAGE_BYTES && at + CACHE_LINE_BYTES <= length; at += CACHE_LINE_BYTES) {
		__builtin_prefetch(next + at);
		memcpy(to + at, from + at, CACHE_LINE_BYTES);
	}
	if (at < length) {
		memcpy(to + at, from + at, length - at);
	}
}

/* A copy into it goes past the CPU's caches, which saves reading what it overwrites. */
static inline void
copy_in(char *to, const char *from, size_t length)
{
#ifdef __SSE2__
	if (((uintptr_t)to | length) % CACHE_LINE_BYTES == 0) {
		for (size_t at = 0; at < length; at += sizeof(__m128i)) {
			_mm_stream_si128((__m128i *)(to + at),
					 _mm_loadu_si128((const __m128i *)(from + at)));
		}
		return;
	}
#endif
	memcpy(to, from, length);
}

/* Wait until such copies have reached memory, as an unlock must. */
static inline void
finish_copies_in(void)
{
#ifdef __SSE2__
	_mm_sfence();
#endif
}

static void
take_huge_page(struct extent *extent, char *bytes)
{
	extent->huge = true;
	madvise(bytes, EXTENT_BYTES, MADV_HUGEPAGE);
	if (extent->pages == 0) {
		*(volatile char *)bytes = 0;
	} else if (madvise(bytes, EXTENT_BYTES, MADV_COLLAPSE) != 0) {
		return; /* khugepaged does it later */
	}
	/* It keeps the page, and is one mapping with its neighbours again: Linux limits those. */
	madvise(bytes, EXTENT_BYTES, MADV_NOHUGEPAGE);
}

/*
 * An extent is dense once a quarter of it is written, and will be if a stream runs into it from a
 * dense one. That one is not held, so its count is only a hint.
 */
static inline bool
wants_huge_page(const struct extent *extent, uint64_t offset)
{
	return extent->pages >= DENSE_PAGES ||
	       (offset % EXTENT_BYTES == 0 && offset > 0 &&
		__atomic_load_n(&extent[-1].pages, __ATOMIC_RELAXED) >= DENSE_PAGES);
}

/* These three take a range within one extent. */

static inline void
read_range(struct ram_store *ram, uint64_t offset, uint64_t end, struct iov_cursor *cursor,
	   const char *next)
{
	struct extent *extent = &ram->extents[offset / EXTENT_BYTES];

	lock_shared(extent);
	for (size_t length; (length = end - offset) > 0; offset += length) {
		char *to = iov_cursor_take(cursor, &length);

		if (extent->pages == 0) {
			memset(to, 0, length);
		} else {
			copy_out(to, bytes_at(ram, offset), length, next);
		}
	}
	unlock(extent, 1);
}

/* The caller holds the extent. */
static inline void
write_range(struct ram_store *ram, uint64_t offset, uint64_t end, struct iov_cursor *cursor)
{
	struct extent *extent = &ram->extents[offset / EXTENT_BYTES];

	if (spdk_unlikely(!extent->huge) && wants_huge_page(extent, offset)) {
		take_huge_page(extent, bytes_at(ram, offset - offset % EXTENT_BYTES));
	}
	for (uint64_t at = offset - offset % PAGE_BYTES; at < end; at += PAGE_BYTES) {
		mark_page(ram, at, true);
	}
	for (size_t length; (length = end - offset) > 0; offset += length) {
		const char *from = iov_cursor_take(cursor, &length);

		copy_in(bytes_at(ram, offset), from, length);
	}
}

/* A page that is not marked as written holds zeros, and is not touched. */
static void
zero_range(struct ram_store *ram, uint64_t offset, uint64_t end)
{
	struct extent *extent = &ram->extents[offset / EXTENT_BYTES];
	uint64_t written[SPDK_COUNTOF(extent->written)];
	bool clean;

	lock_exclusive(extent);
	clean = extent->pages == 0;
	memcpy(written, extent->written, sizeof(written));
	for (uint64_t at = SPDK_ALIGN_CEIL(offset, PAGE_BYTES); !clean && at + PAGE_BYTES <= end;
	     at += PAGE_BYTES) {
		mark_page(ram, at, false);
	}
	if (!clean && extent->pages == 0) {
		extent->huge = false;
		clean = madvise(bytes_at(ram, offset - offset % EXTENT_BYTES), EXTENT_BYTES,
				MADV_DONTNEED) == 0;
	}
	for (uint64_t stop; !clean && offset < end; offset = stop) {
		uint64_t page = offset % EXTENT_BYTES / PAGE_BYTES;

		stop = spdk_min(end, offset - offset % PAGE_BYTES + PAGE_BYTES);
		if (written[page / 64] >> page % 64 & 1) {
			memset(bytes_at(ram, offset), 0, stop - offset);
		}
	}
	unlock(extent, WRITER);
}

/* The first extent that has pages. */
static void
ram_first_step(struct store_channel *channel, struct store_io *trim)
{
	struct ram_store *ram = SPDK_CONTAINEROF(channel->store, struct ram_store, store);
	uint64_t end = trim->offset + trim->length, index = trim->offset / EXTENT_BYTES;

	while (index * EXTENT_BYTES < end) {
		uint64_t in_use = ram->in_use[index / 64] >> index % 64;

		if (in_use != 0) {
			index += __builtin_ctzll(in_use);
			break;
		}
		index += 64 - index % 64;
	}
	trim->offset = spdk_min(end, spdk_max(trim->offset, index * EXTENT_BYTES));
	trim->length = spdk_min(end, (index + 1) * EXTENT_BYTES) - trim->offset;
}

static inline void
execute(struct ram_store *ram, const struct store_io *io, const struct store_io *next)
{
	struct iov_cursor cursor = {.iov = io->iovs};

	for (uint64_t offset = io->offset, end = offset + io->length, stop; offset < end;
	     offset = stop) {
		stop = spdk_min(end, offset - offset % EXTENT_BYTES + EXTENT_BYTES);
		if (io->op == CACHESSD_OP_READ) {
			read_range(ram, offset, stop, &cursor, bytes_at(ram, next->offset));
		} else if (io->op == CACHESSD_OP_WRITE) {
			lock_exclusive(&ram->extents[offset / EXTENT_BYTES]);
			write_range(ram, offset, stop, &cursor);
			finish_copies_in();
			unlock(&ram->extents[offset / EXTENT_BYTES], WRITER);
		} else if (io->op != CACHESSD_OP_FLUSH) {
			zero_range(ram, offset, stop);
		}
	}
}

static inline bool
writes_one_extent(const struct store_io *io)
{
	return io != NULL && io->op == CACHESSD_OP_WRITE && io->length > 0 &&
	       io->offset % EXTENT_BYTES + io->length <= EXTENT_BYTES;
}

/*
 * Run up to `most` such writes from the head of the queue, and return how many. Waiting for a copy
 * to reach memory takes longer than making it, and any atomic operation waits. So all the locks
 * come first. It waits only for the first one, and so no two threads can wait for each other.
 */
static uint32_t
write_together(struct ram_store *ram, struct store_channel *channel, uint32_t most)
{
	struct store_io *ios[WRITES_TOGETHER];
	struct extent *held[WRITES_TOGETHER];
	uint32_t count = 0, locks = 0;

	do {
		struct extent *extent =
			&ram->extents[STAILQ_FIRST(&channel->queue)->offset / EXTENT_BYTES];

		if (locks == 0) {
			lock_exclusive(held[locks++] = extent);
		} else if (extent != held[locks - 1]) {
			if (!try_lock_exclusive(extent)) {
				break;
			}
			held[locks++] = extent;
		}
		ios[count++] = store_take(channel);
	} while (count < spdk_min(most, WRITES_TOGETHER) &&
		 writes_one_extent(STAILQ_FIRST(&channel->queue)));

	for (uint32_t i = 0; i < count; i++) {
		write_range(ram, ios[i]->offset, ios[i]->offset + ios[i]->length,
			    &(struct iov_cursor){.iov = ios[i]->iovs});
	}
	finish_copies_in();
	while (locks > 0) {
		unlock(held[--locks], WRITER);
	}
	for (uint32_t i = 0; i < count; i++) {
		ios[i]->done(ios[i], 0);
	}
	return count;
}

/* How many to run from `io` on. Touching their pages now lets the TLB misses overlap. */
static inline uint32_t
open_batch(const struct ram_store *ram, const struct store_io *io)
{
	uint32_t count = 0;

	for (uint64_t bytes = 0; io != NULL && bytes < STORE_BYTES_PER_POLL;
	     io = STAILQ_NEXT(io, link)) {
		__builtin_prefetch(bytes_at(ram, io->offset));
		bytes += io->length + 1;
		count++;
	}
	return count;
}

/* The modelled latency is free time, so copies run in a batch, each warming up the next. */
static bool
ram_poll(struct store_channel *channel)
{
	struct ram_store *ram = SPDK_CONTAINEROF(channel->store, struct ram_store, store);
	uint32_t count = open_batch(ram, STAILQ_FIRST(&channel->queue));

	for (uint32_t done = 0; done < count && !STAILQ_EMPTY(&channel->queue);) {
		struct store_io *io, *next;

		if (writes_one_extent(STAILQ_FIRST(&channel->queue))) {
			done += write_together(ram, channel, count - done);
			continue;
		}
		io = store_take(channel);
		next = STAILQ_FIRST(&channel->queue);
		execute(ram, io, next != NULL && next->op == CACHESSD_OP_READ ? next : io);
		io->done(io, 0);
		done++;
	}
	return count > 0;
}

int
ram_store_create(uint64_t capacity_bytes, struct store **store, struct cachessd_error *error)
{
	static const struct store_ops ops = {
		.destroy = ram_destroy, .poll = ram_poll, .first_step = ram_first_step};
	struct ram_store *ram = calloc(1, sizeof(*ram));
	bool reserved;

	if (ram == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	ram->extent_count = SPDK_CEIL_DIV(capacity_bytes, EXTENT_BYTES);
	ram->extents = reserve(ram->extent_count * sizeof(struct extent));
	ram->in_use = calloc(SPDK_CEIL_DIV(ram->extent_count, 64), sizeof(*ram->in_use));
	reserved = ram->extents != NULL && ram->in_use != NULL;
	assert(segment_bytes(ram, MAX_SEGMENTS) == 0);
	for (uint32_t i = 0; reserved && segment_bytes(ram, i) > 0; i++) {
		ram->segments[i] = reserve(segment_bytes(ram, i));
		reserved = ram->segments[i] != NULL;
	}
	if (!reserved) {
		cachessd_error_set(
			error,
			"store: cannot reserve the capacity in memory (%s); lower it, or use none",
			spdk_strerror(errno));
		ram_destroy(&ram->store);
		return -ENOMEM;
	}
	ram->store.ops = &ops;
	*store = &ram->store;
	return 0;
}
