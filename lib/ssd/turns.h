/* SPDX-License-Identifier: BSD-3-Clause */

/* What limits the controller's rate: the least times between commands, and its cores. */

#ifndef SSD_TURNS_H
#define SSD_TURNS_H

#include "cachessd/request.h"
#include "ssd/settings.h"

#define MAX_CORES 64 /* as in the range of controller.cores */

/* The earliest that each can take another command. */
struct turns {
	uint64_t command_ns;
	uint64_t write_ns;
	uint64_t core_ns[MAX_CORES];
};

static inline bool
turns_are_taken(const struct settings *settings)
{
	return settings->command_interval_ns != 0 || settings->write_interval_ns != 0 ||
	       settings->core_read_ns != 0 || settings->core_write_ns != 0;
}

static inline uint64_t
turns_core_time(const struct settings *settings, const struct cachessd_request *request)
{
	return request->op == CACHESSD_OP_READ ? settings->core_read_ns : settings->core_write_ns;
}

/* Book the request's turns, and return for how long it waits for them. */
uint64_t turns_book(struct turns *turns, const struct settings *settings,
		    const struct cachessd_request *request, uint64_t now_ns);

#endif
