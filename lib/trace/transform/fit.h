/* SPDX-License-Identifier: BSD-3-Clause */

/* Moves a trace's addresses onto a drive. */

#ifndef TRACE_TRANSFORM_FIT_H
#define TRACE_TRANSFORM_FIT_H

#include "cachessd/units.h"
#include "trace/transform/extents.h"

struct fit {
	enum cachessd_fit how; /* AUTO while addresses are left alone */
	const char *name;      /* of the trace, for messages */
	uint64_t capacity_bytes;
	bool has_device;
	uint64_t device;	/* the only one, under KEEP */
	struct extents extents; /* under PACK */
};

/* Move the address of the trace's request of that `number`, from 1. Returns 0 or an error. */
int fit_request(struct fit *fit, struct cachessd_record *record, uint64_t number,
		struct cachessd_error *error);

/* A round size that holds `bytes`, for messages. */
struct cachessd_units_text fit_round_size(uint64_t bytes);

#endif
