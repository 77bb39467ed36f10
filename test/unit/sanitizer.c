/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * These tests make and destroy thousands of drives. By default ASan gives the shadow of each table
 * back to the kernel and maps it afresh, and the page faults cost more than the tests themselves.
 * Here it keeps the pages, and clears them in place. The checks are the same.
 */

#include <stddef.h>
#include <sys/mman.h>

const char *__asan_default_options(void);
int __real__ZN11__sanitizer16internal_madviseEmmi(void *start, size_t bytes, int advice);
int __wrap__ZN11__sanitizer16internal_madviseEmmi(void *start, size_t bytes, int advice);

const char *
__asan_default_options(void)
{
	return "clear_shadow_mmap_threshold=16777216";
}

/* No option stops this, so the linker's --wrap sends __sanitizer::internal_madvise() here. */
int
__wrap__ZN11__sanitizer16internal_madviseEmmi(void *start, size_t bytes, int advice)
{
	return advice == MADV_DONTNEED
		       ? 0
		       : __real__ZN11__sanitizer16internal_madviseEmmi(start, bytes, advice);
}
