/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DPDK clears memory as it is freed. At a stop that would bring in every page of SPDK's 200 MiB of
 * I/O buffers, most of which were never used. The linker's --wrap sends spdk_free() here.
 */

#include "heap.h"

#include <stdatomic.h>
#include <stdbool.h>

void __real_spdk_free(void *memory);
void __wrap_spdk_free(void *memory);

static atomic_bool g_abandoned;

void
heap_abandon(void)
{
	g_abandoned = true;
}

void __attribute__((used)) __wrap_spdk_free(void *memory)
{
	if (!g_abandoned) {
		__real_spdk_free(memory);
	}
}
