/* SPDX-License-Identifier: BSD-3-Clause */

/* FIFO GC: collect blocks in the order that they were filled, as in a circular log. */

#include "cachessd/policy.h"

struct fifo {
	uint64_t full_victims;
};

static uint32_t
fifo_victim(void *self, const struct cachessd_plane *plane)
{
	uint32_t oldest = cachessd_next_closed_block(plane, CACHESSD_NONE);

	((struct fifo *)self)->full_victims +=
		cachessd_block_valid(plane, oldest) > plane->most_valid;
	return oldest;
}

static const struct cachessd_counter g_counters[] = {
	{"full_victims", "victims that gave back no page", offsetof(struct fifo, full_victims)},
	{NULL},
};

static const struct cachessd_policy g_fifo = {
	.kind = CACHESSD_POLICY_GC,
	.name = "fifo",
	.summary = "collects the block that was filled first",
	.state_size = sizeof(struct fifo),
	.counters = g_counters,
	.gc = {.victim = fifo_victim},
};

CACHESSD_POLICY_REGISTER(g_fifo);
