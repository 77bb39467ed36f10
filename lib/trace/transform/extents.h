/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a trace touches, rounded out to extents that are laid end to end in order of device and
 * address. Neighbours stay neighbours, so no request is split and no two addresses meet.
 */

#ifndef TRACE_TRANSFORM_EXTENTS_H
#define TRACE_TRANSFORM_EXTENTS_H

#include "cachessd/trace.h"

/* Bytes of a traced device that stay together, and where they go. */
struct extent {
	uint64_t device;
	uint64_t start;
	uint64_t end;
	uint64_t target;
};

/* All zeros is empty. */
struct extents {
	struct extent *items;
	size_t count;
	size_t room;
	size_t sorted; /* the first of them are in order, and have their targets */
};

/* Add what a request touches. It may sort them to make room. Returns 0 or -ENOMEM. */
int extents_add(struct extents *extents, const struct cachessd_record *record, uint64_t grain);

/* Put them in order, rounded out to `grain` bytes and joined where they meet. */
void extents_sort(struct extents *extents, uint64_t grain);

/* The bytes that the sorted extents take if rounded out to `grain`. With `apply`, do that. */
uint64_t extents_join(struct extents *extents, uint64_t grain, bool apply);

/* The sorted extent that holds the whole request, or NULL. */
const struct extent *extents_find(const struct extents *extents,
				  const struct cachessd_record *record);

#endif
