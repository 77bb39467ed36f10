/* SPDX-License-Identifier: BSD-3-Clause */

/* Stand-ins for functions that the plug-in calls as it starts, to make that cheaper. */

#include "shim.h"

#include "../cpus.h"

#include <dlfcn.h>

#define MESSAGE_POOL "msgpool_"
#define MESSAGES_PER_THREAD 2048 /* twice what each keeps in its cache */
#define OTHER_THREADS 4

EXPORTED unsigned eal_cpu_socket_id(unsigned cpu);
EXPORTED void *spdk_mempool_create(const char *name, size_t count, size_t size, size_t cache,
				   int node);

unsigned
eal_cpu_socket_id(unsigned cpu)
{
	typeof(eal_cpu_socket_id) *next = dlsym(RTLD_NEXT, "eal_cpu_socket_id");

	return cpu_exists(cpu) ? next(cpu) : 0;
}

/* The plug-in has no option for its 262,143 messages, which take 48 MiB. An I/O needs none. */
void *
spdk_mempool_create(const char *name, size_t count, size_t size, size_t cache, int node)
{
	typeof(spdk_mempool_create) *next = dlsym(RTLD_NEXT, "spdk_mempool_create");
	size_t enough = ((size_t)thread_number + OTHER_THREADS) * MESSAGES_PER_THREAD - 1;

	if (strncmp(name, MESSAGE_POOL, strlen(MESSAGE_POOL)) == 0 && count > enough) {
		count = enough;
	}
	return next(name, count, size, cache, node);
}
