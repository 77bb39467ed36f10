/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Once no drive has had I/O for a while, every reactor naps between its polls. An I/O that comes
 * during a nap is seen, and so stamped, late; nothing completes early. The model's own work does
 * not keep a reactor awake, since its results do not depend on when it is polled.
 *
 * SPDK's interrupt mode would wake at once, but it slows every TCP command, and over vfio-user it
 * needs trapped doorbells, which SPDK's own initiator cannot use.
 */

#include "idle.h"

#include "../../bdev_cachessd/bdev_cachessd.h"
#include "../nap.h"

#include "spdk/env.h"
#include "spdk/thread.h"

#include <stdatomic.h>

#define NAP_US 800 /* with the kernel's slack, about a millisecond */
#define LINGER_MS 20
#define POLLS_PER_NAP 8 /* a command passes from poller to poller before it counts as progress */

struct napper {
	struct spdk_thread *thread;
	struct spdk_poller *poller;
	uint32_t polls;
	SLIST_ENTRY(napper) link;
};

static SLIST_HEAD(, napper) g_nappers = SLIST_HEAD_INITIALIZER(g_nappers);
static uint64_t g_linger_ticks;
static _Atomic uint64_t g_awake_until_ticks;
static _Atomic uint64_t g_progress_ticks;

static int
nap_if_idle(void *arg)
{
	uint64_t now = spdk_thread_get_last_tsc(spdk_get_thread());
	uint64_t until = atomic_load_explicit(&g_awake_until_ticks, memory_order_relaxed);

	if (!bdev_cachessd_had_io()) {
		if (now > until) {
			usleep(NAP_US);
		}
	} else if (now + g_linger_ticks > until) {
		/* With some to spare, so that the reactors seldom write to what they share. */
		atomic_store_explicit(&g_awake_until_ticks, now + g_linger_ticks * 17 / 16,
				      memory_order_relaxed);
	}
	return SPDK_POLLER_IDLE;
}

/* Under CACHESSD_NAP, I/O that only waits for its time keeps no reactor awake either. */
static int
nap_if_waiting(void *arg)
{
	struct napper *napper = arg;
	uint64_t now = spdk_get_ticks();
	uint64_t last = atomic_load_explicit(&g_progress_ticks, memory_order_relaxed);

	if (bdev_cachessd_made_progress()) {
		atomic_store_explicit(&g_progress_ticks, now, memory_order_relaxed);
	} else if (now > last && ++napper->polls % POLLS_PER_NAP == 0) {
		nap_after((now - last) / (spdk_get_ticks_hz() / SPDK_SEC_TO_USEC));
	}
	return SPDK_POLLER_IDLE;
}

static void
napper_start(void *arg)
{
	struct napper *napper = arg;

	spdk_thread_bind(napper->thread, true);
	napper->poller = nap_is_wanted() ? SPDK_POLLER_REGISTER(nap_if_waiting, napper, 0)
					 : SPDK_POLLER_REGISTER(nap_if_idle, NULL, 0);
}

static void
napper_stop(void *arg)
{
	struct napper *napper = arg;

	spdk_poller_unregister(&napper->poller);
	spdk_thread_exit(napper->thread);
	free(napper);
}

int
idle_start(void)
{
	uint32_t core;

	g_linger_ticks = spdk_get_ticks_hz() * LINGER_MS / 1000;
	SPDK_ENV_FOREACH_CORE (core) {
		struct napper *napper = calloc(1, sizeof(*napper));
		struct spdk_cpuset cores = {0};

		spdk_cpuset_set_cpu(&cores, core, true);
		if (napper == NULL ||
		    (napper->thread = spdk_thread_create("idle", &cores)) == NULL) {
			free(napper);
			return -ENOMEM;
		}
		SLIST_INSERT_HEAD(&g_nappers, napper, link);
		spdk_thread_send_msg(napper->thread, napper_start, napper);
	}
	return 0;
}

void
idle_stop(void)
{
	struct napper *napper;

	while ((napper = SLIST_FIRST(&g_nappers)) != NULL) {
		SLIST_REMOVE_HEAD(&g_nappers, link);
		spdk_thread_send_msg(napper->thread, napper_stop, napper);
	}
}
