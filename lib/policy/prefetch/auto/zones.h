/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A map of what has been read, in zones of 64 units. Each zone has a bit for each unit that was
 * read on this visit, and for each that was read on an earlier one. A visit ends when the zone has
 * been left alone for long. The zones that have been left alone longest are forgotten.
 */

#ifndef POLICY_AUTO_ZONES_H
#define POLICY_AUTO_ZONES_H

#include "policy/arena.h"
#include "policy/auto_shared.h"

/* A bit for each of 64 consecutive units. */
struct footprint {
	uint64_t now;
	uint64_t before;
};

struct zone {
	uint32_t key; /* its number plus one; 0 if empty */
	uint32_t stamp;
	struct footprint bits;
};

struct zones {
	struct zone *table;
	uint32_t count;
	uint32_t visit_units; /* read elsewhere, which end a visit */
	uint32_t clock;	      /* units read */
};

void zones_init(struct zones *zones, struct arena *arena, uint64_t bytes);

/* Warm the zone that a read of `unit` will mark. */
void zones_warm(const struct zones *zones, uint32_t unit);

/* The 64 units from `first`, which may lie before the drive's start. It has the lowest bit. */
struct footprint zones_look(struct zones *zones, int64_t first);

void zones_mark(struct zones *zones, uint32_t first, uint32_t units);

#endif
