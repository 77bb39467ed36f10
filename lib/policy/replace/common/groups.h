/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Slots in groups by address: unit u belongs to block u / size. A group lasts while it has
 * members, and all of them are evicted together.
 */

#ifndef POLICY_GROUPS_H
#define POLICY_GROUPS_H

#include "base/hash.h"
#include "cachessd/policy.h"

struct group {
	struct cachessd_list members; /* slots, in order of arrival */
	uint32_t block;
	uint64_t note; /* the policy's; 0 in a new group */
};

struct groups {
	const struct cachessd_view *view;
	uint32_t size;	   /* units in a block */
	uint32_t held;	   /* slots in all groups */
	struct hash index; /* block to group */
	struct group *all;
	struct cachessd_link *links;
	struct cachessd_list order; /* the next victim first; the policy may reorder it */
	struct cachessd_list spare;
	uint32_t *group_of; /* by slot */
	struct cachessd_link *member_links;
};

/* Returns 0 or -ENOMEM. */
int groups_init(struct groups *groups, const struct cachessd_view *view, uint32_t size);
void groups_fini(struct groups *groups);

/* Add `slot` to the group of `unit`, and return that. A new group goes last in the order. */
uint32_t groups_add(struct groups *groups, uint32_t slot, uint32_t unit);

void groups_remove(struct groups *groups, uint32_t slot);

/*
 * Evict the first group and return how many slots it had. The policy's remove hook must call
 * groups_remove(). Dirty units are programmed on `die`, or anywhere for CACHESSD_NONE.
 */
uint32_t groups_evict(struct groups *groups, uint32_t die);

/* For a `victims` hook: add the slots of `*group`, up to `count` in all, and step to the next. */
uint32_t groups_name(const struct groups *groups, uint32_t *group, uint32_t *slots, uint32_t named,
		     uint32_t count);

/* In firmware, a group takes its block number, two links and a bit for each unit. */
uint64_t groups_bytes(const struct groups *groups);

#endif
