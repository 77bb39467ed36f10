/* SPDX-License-Identifier: BSD-3-Clause */

#include "extents.h"

#include "spdk/util.h"

#define PAGE_BYTES EXTENT_PAGE_BYTES
#define DENSE_PAGES (EXTENT_BYTES / PAGE_BYTES / 4)

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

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
segment_bytes(const struct extents *extents, uint32_t index)
{
	uint64_t end = extents->count * EXTENT_BYTES;

	return spdk_min(end, (index + 1) * SEGMENT_BYTES) - spdk_min(end, index * SEGMENT_BYTES);
}

int
extents_init(struct extents *extents, uint64_t capacity_bytes)
{
	bool reserved;

	extents->count = SPDK_CEIL_DIV(capacity_bytes, EXTENT_BYTES);
	extents->table = reserve(extents->count * sizeof(struct extent));
	extents->resident = calloc(SPDK_CEIL_DIV(extents->count, 64), sizeof(*extents->resident));
	reserved = extents->table != NULL && extents->resident != NULL;
	assert(segment_bytes(extents, MAX_SEGMENTS) == 0);
	for (uint32_t i = 0; reserved && segment_bytes(extents, i) > 0; i++) {
		extents->segments[i] = reserve(segment_bytes(extents, i));
		reserved = extents->segments[i] != NULL;
	}
	return reserved ? 0 : -errno;
}

void
extents_fini(struct extents *extents)
{
	for (uint32_t i = 0; i < MAX_SEGMENTS; i++) {
		release(extents->segments[i], segment_bytes(extents, i));
	}
	release(extents->table, extents->count * sizeof(struct extent));
	free(extents->resident);
}

void
extent_lock(struct extent *extent, unsigned role)
{
	if (role == EXTENT_READER) {
		while (!extent_try_lock(extent, role)) {
		}
		return;
	}
	while (atomic_fetch_or_explicit(&extent->lock, role, memory_order_acquire) & role) {
	}
	while (atomic_load_explicit(&extent->lock, memory_order_acquire) != role) {
	}
}

static inline void
mark_page(struct extent *extent, uint64_t offset, bool written)
{
	uint64_t page = offset % EXTENT_BYTES / PAGE_BYTES;

	if (extent_has_page(extent, offset) != written) {
		extent->written[page / 64] ^= 1ULL << page % 64;
		extent->pages += written ? 1 : -1;
	}
}

static void
set_resident(struct extents *extents, uint64_t offset, bool resident)
{
	uint64_t index = offset / EXTENT_BYTES;

	extents->table[index].resident = resident;
	atomic_fetch_xor(&extents->resident[index / 64], 1ULL << index % 64);
}

static void
take_huge_page(struct extent *extent, char *bytes)
{
	extent->huge = true;
	madvise(bytes, EXTENT_BYTES, MADV_HUGEPAGE);
	if (!extent->resident) {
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

void
extents_prepare_write(struct extents *extents, uint64_t offset, uint64_t end)
{
	struct extent *extent = extents_at(extents, offset);

	if (spdk_unlikely(!extent->huge) && wants_huge_page(extent, offset)) {
		take_huge_page(extent, extents_bytes(extents, offset - offset % EXTENT_BYTES));
	}
	if (spdk_unlikely(!extent->resident)) {
		set_resident(extents, offset, true);
	}
	for (uint64_t at = offset - offset % PAGE_BYTES; at < end; at += PAGE_BYTES) {
		if (spdk_unlikely(at < offset || at + PAGE_BYTES > end) &&
		    !extent_has_page(extent, at)) {
			memset(extents_bytes(extents, at), 0, PAGE_BYTES);
		}
		mark_page(extent, at, true);
	}
}

void
extents_zero(struct extents *extents, uint64_t offset, uint64_t end, bool keep_memory)
{
	struct extent *extent = extents_at(extents, offset);

	if (end - offset == EXTENT_BYTES && extent->pages > 0) {
		memset(extent->written, 0, sizeof(extent->written));
		extent->pages = 0;
	}
	for (uint64_t at = offset, stop; at < end && extent->pages > 0; at = stop) {
		stop = spdk_min(end, at - at % PAGE_BYTES + PAGE_BYTES);
		if (stop - at == PAGE_BYTES) {
			mark_page(extent, at, false);
		} else if (extent_has_page(extent, at)) {
			memset(extents_bytes(extents, at), 0, stop - at);
		}
	}
	if (extent->resident && extent->pages == 0 && !keep_memory) {
		madvise(extents_bytes(extents, offset - offset % EXTENT_BYTES), EXTENT_BYTES,
			MADV_DONTNEED);
		extent->huge = false;
		set_resident(extents, offset, false);
	}
}

uint64_t
extents_next_resident(const struct extents *extents, uint64_t offset, uint64_t end)
{
	uint64_t index = offset / EXTENT_BYTES;

	while (index * EXTENT_BYTES < end) {
		uint64_t resident = extents->resident[index / 64] >> index % 64;

		if (resident != 0) {
			index += __builtin_ctzll(resident);
			break;
		}
		index += 64 - index % 64;
	}
	return index * EXTENT_BYTES;
}
