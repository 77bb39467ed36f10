/* SPDX-License-Identifier: BSD-3-Clause */

/* Plays a trace on a device, in virtual time. */

#ifndef REPLAY_PLAYER_H
#define REPLAY_PLAYER_H

#include "cachessd/replay.h"

struct player {
	struct cachessd_replay_options options; /* checked, and with a `speed` */
	struct cachessd_device *device;
	struct cachessd_trace *trace;	/* fitted to the device */
	struct cachessd_labels *labels; /* or NULL */
	bool keep_config;		/* pass over a recording's option changes */
	enum cachessd_layer layer;	/* of those changes */
	FILE *latencies;		/* gets a row a request; or NULL */
	struct series *series;		/* or NULL */

	/* A run fills in these. */
	bool touched;	      /* the device has had an input, in any pass */
	double backlog_share; /* of all latency, that of requests that met a long queue */
	uint64_t warmup_requests;
	uint64_t drain_ns;
	struct item *items; /* the requests' memory */
};

/* Returns 0, or a negative errno: -ERANGE if the trace turns out not to fit. */
int player_run(struct player *player, struct cachessd_error *error);

/* Call it after each run, once the device, which may still hold requests, is gone. */
void player_free(struct player *player);

#endif
