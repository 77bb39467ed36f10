/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/util.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * MiB)
#ifdef __SANITIZE_ADDRESS__
#define WORTH_A_HUGE_PAGE SIZE_MAX /* ASan guards only the heap */
#else
#define WORTH_A_HUGE_PAGE (512 * KiB)
#endif

/* A sparse table of this size has so few huge pages that it may as well take them at once. */
#define WORTH_SMALL_PAGES (16 * MiB)
#define SMALL_PAGE (4 * KiB) /* at least */

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

/* Lies just before a table. */
union table_head {
	struct {
		size_t mapped_bytes; /* 0 if it is on the heap */
		uint32_t extents;    /* huge pages' worth, if it is sparse */
		uint32_t next_extent;
	};
	max_align_t align;
};

static inline union table_head *
head_of(void *table)
{
	return (union table_head *)table - 1;
}

/* It starts at a huge page, after a small one for its head. */
static void *
table_map(size_t bytes, bool sparse)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *area, *table;

	bytes = DIV_ROUND_UP(bytes, HUGE_PAGE) * HUGE_PAGE;
	area = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1, 0);
	if (area == MAP_FAILED) {
		return NULL;
	}
	table = area + HUGE_PAGE - (uintptr_t)area % HUGE_PAGE;
	munmap(area, table - page - area);
	munmap(table + bytes, area + HUGE_PAGE - table);
	madvise(table, bytes, sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE); /* only a hint */
	head_of(table)->mapped_bytes = bytes;
	head_of(table)->extents = sparse ? (uint32_t)(bytes / HUGE_PAGE) : 0;
	return table;
}

static void *
table_make(size_t count, size_t size, bool sparse)
{
	union table_head *head;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
		return NULL;
	}
	sparse = sparse && bytes > WORTH_SMALL_PAGES;
	if (sparse || bytes >= WORTH_A_HUGE_PAGE) {
		return table_map(bytes, sparse);
	}
	head = calloc(1, sizeof(*head) + bytes);
	return head == NULL ? NULL : head + 1;
}

void *
table_alloc(size_t count, size_t size)
{
	return table_make(count, size, false);
}

void *
table_alloc_sparse(size_t count, size_t size)
{
	return table_make(count, size, true);
}

static bool
is_mostly_used(char *extent)
{
	size_t pages = HUGE_PAGE / sysconf(_SC_PAGESIZE), used = 0;
	unsigned char resident[HUGE_PAGE / SMALL_PAGE];

	if (mincore(extent, HUGE_PAGE, resident) != 0) {
		return false;
	}
	for (size_t i = 0; i < pages; i++) {
		used += resident[i] & 1;
	}
	return 2 * used >= pages;
}

size_t
table_gather(void *table, size_t extents)
{
	union table_head *head = head_of(table);
	size_t gathered = 0;

	for (size_t i = 0; i < MIN(extents, head->extents); i++) {
		char *extent = (char *)table + head->next_extent * HUGE_PAGE;

		head->next_extent = (head->next_extent + 1) % head->extents;
		if (is_mostly_used(extent)) {
			/* If this fails, khugepaged does it later. */
			madvise(extent, HUGE_PAGE, MADV_HUGEPAGE);
			madvise(extent, HUGE_PAGE, MADV_COLLAPSE);
			gathered++;
		}
	}
	return gathered;
}

void
table_free(void *table)
{
	union table_head *head;
	size_t page = sysconf(_SC_PAGESIZE);

	if (table == NULL) {
		return;
	}
	head = head_of(table);
	if (head->mapped_bytes == 0) {
		free(head);
	} else {
		munmap((char *)table - page, page + head->mapped_bytes);
	}
}
