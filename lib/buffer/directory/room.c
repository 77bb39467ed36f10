/* SPDX-License-Identifier: BSD-3-Clause */

/* Making room for a newcomer: whether the replacement policy or the prefetch partition evicts. */

#include "buffer/directory/directory.h"

bool
slot_wanted(struct buffer *buffer, const struct cachessd_access *access)
{
	struct policy *policy = replacer(buffer);
	bool wanted = true;

	if (policy->ops.replace.miss != NULL) {
		WITH_HOOK(buffer, MAY_EVICT,
			  wanted = policy->ops.replace.miss(policy->self, access));
	}
	return wanted;
}

/* The drive carries on without a policy's help, so that its data stays within reach. */
static NOINLINE void
evict_any(struct buffer *buffer)
{
	uint32_t slot = (uint32_t)(buffer->stats.evictions % buffer->slot_count);

	failure_note(buffer->failure,
		     "policy %s evicted nothing; its evict hook must call cachessd_evict()",
		     replacer(buffer)->ops.name);
	while (buffer->slots[slot].unit == CACHESSD_NONE) {
		slot = (slot + 1) % buffer->slot_count;
	}
	slot_drop(buffer, slot, CACHESSD_REASON_EVICTED, CACHESSD_NONE);
}

/* Where a program takes several units, one dirty victim would be mostly padding, so ask for more.
 */
static void
evict_by_policy(struct buffer *buffer, const struct cachessd_access *access)
{
	struct policy *policy = replacer(buffer);
	uint32_t shot = buffer->ftl->units_per_shot, dirty = buffer->dirty.count, asked = 0;

	do {
		uint32_t used = buffer->used;

		WITH_HOOK(buffer, MAY_EVICT, policy->ops.replace.evict(policy->self, access));
		if (unlikely(buffer->used == used)) {
			evict_any(buffer);
		}
	} while (++asked < shot && (dirty - buffer->dirty.count) % shot != 0 &&
		 policy_slots(buffer) > 0);
}

static NOINLINE void
evict_prefetched(struct buffer *buffer)
{
	slot_drop(buffer, buffer->partition.head, CACHESSD_REASON_EVICTED, CACHESSD_NONE);
}

static NOINLINE bool
make_room_in_partition(struct buffer *buffer, const struct cachessd_access *access)
{
	const struct policy *policy = buffer->policies[CACHESSD_POLICY_PARTITION];
	const struct cachessd_partition_ops *ops = &policy->ops.partition;
	uint32_t quota = ops->quota(policy->self);
	uint32_t limit = ops->limit == NULL ? quota : ops->limit(policy->self);

	if (limit == 0) {
		return false;
	}
	while (buffer->partition.count >= limit) {
		evict_prefetched(buffer);
	}
	while (buffer->used >= buffer->fill) {
		if (buffer->partition.count < quota && policy_slots(buffer) > 0) {
			evict_by_policy(buffer, access);
		} else if (buffer->partition.count > 0) {
			evict_prefetched(buffer);
		} else {
			return false;
		}
	}
	return true;
}

static inline void
evict_some(struct buffer *buffer, const struct cachessd_access *access)
{
	if (buffer->partition.count > 0 &&
	    (policy_slots(buffer) == 0 ||
	     buffer->partition.count > buffer_prefetch_quota(buffer))) {
		evict_prefetched(buffer);
	} else {
		evict_by_policy(buffer, access);
	}
}

static NOINLINE void
evict_for_memory(struct buffer *buffer, const struct cachessd_access *access)
{
	while (reserve_wants_victim(buffer)) {
		evict_some(buffer, access);
	}
}

static inline bool
make_room(struct buffer *buffer, const struct cachessd_access *access)
{
	if (access->cause == CACHESSD_CAUSE_PREFETCH && has_partition(buffer)) {
		return make_room_in_partition(buffer, access);
	}
	while (buffer->used >= buffer->fill) {
		evict_some(buffer, access);
	}
	if (buffer->memory.held > 0 && buffer->eager.short_way && access->request != NULL) {
		evict_for_memory(buffer, access);
	}
	return true;
}

void
slots_shrink(struct buffer *buffer, const struct cachessd_access *access)
{
	while (buffer->used > buffer->usable) {
		evict_some(buffer, access);
	}
}

uint32_t
slot_take(struct buffer *buffer, const struct cachessd_access *access)
{
	return make_room(buffer, access) ? slot_take_free(buffer, access) : CACHESSD_NONE;
}
