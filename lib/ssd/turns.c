/* SPDX-License-Identifier: BSD-3-Clause */

#include "ssd/turns.h"

/* 2^32 over the golden ratio, which spreads addresses of any stride (Knuth 1973). */
#define SPREADER 2654435769U

/* Return when a turn of `time_ns` starts, which is at `from_ns` or later. */
static inline uint64_t
take(uint64_t *free_ns, uint64_t from_ns, uint64_t time_ns)
{
	uint64_t start_ns = MAX(*free_ns, from_ns);

	*free_ns = start_ns + time_ns;
	return start_ns;
}

uint64_t
turns_book(struct turns *turns, const struct settings *settings,
	   const struct cachessd_request *request, uint64_t now_ns)
{
	uint64_t start_ns = take(&turns->command_ns, now_ns, settings->command_interval_ns);
	uint64_t core_ns = turns_core_time(settings, request);

	/* Each core keeps a share of the map, so a command cannot go to another that is free. */
	if (core_ns != 0) {
		uint64_t hash = (uint32_t)(request->first_unit * SPREADER);

		start_ns = take(&turns->core_ns[hash * settings->cores >> 32], start_ns, core_ns);
	}
	/* Last, so that the writes that wait here hold up no read. */
	if (request->op == CACHESSD_OP_WRITE && settings->write_interval_ns != 0) {
		start_ns = take(&turns->write_ns, start_ns, settings->write_interval_ns);
	}
	return start_ns - now_ns;
}
