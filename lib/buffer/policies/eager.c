/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * buffer.destage=eager: programming dirty units before they are evicted, so that a write finds
 * memory at once.
 *
 * The two watermarks apply to two things. One is the way out: the free slots, and the victims that
 * the replacement policy names. Its first part is kept clean, in the policy's order. The other is
 * all the room that a write could take, whose dirty share is held down oldest first.
 *
 * Under LRU those are the same. Under ARC the way out may be a few slots long, and a burst of
 * writes would soon be evicting its own data. The buffer then asks the policy for further victims
 * (reserve_wants_victim()), which the second rule has cleaned.
 */

#include "buffer/policies/policies.h"

/* The policy is asked again only after this part of its way out, which bounds the cost. */
#define LOOKS_PER_WAY 8

void
eager_restart(struct buffer *buffer)
{
	struct buffer_eager *eager = &buffer->eager;

	eager->short_way = eager->lowering = false;
	eager->next = eager->planned = 0;
	eager->until_look = 0;
	eager->busy = true;
	watermarks_update(buffer);
}

/* Ask the policy for its next victims, and plan to clean those that are near the way out. */
static NOINLINE void
look_ahead(struct buffer *buffer)
{
	const struct buffer_config *config = buffer->config;
	const struct policy *policy = replacer(buffer);
	struct buffer_eager *eager = &buffer->eager;
	uint32_t wanted = MIN(policy_slots(buffer), BUFFER_MAX_VICTIMS), named = 0, clean = 0;
	uint32_t taken = policy_slots(buffer) + protected_slots(buffer);
	uint32_t free = buffer->fill - MIN(taken, buffer->fill), way, least, most;

	eager->next = eager->planned = 0;
	if (policy->ops.replace.victims == NULL) {
		eager->until_look = INT64_MAX;
		return;
	}
	if (wanted > 0) {
		WITH_HOOK(buffer, 0,
			  named = policy->ops.replace.victims(policy->self, eager->plan, wanted));
	}
	named = MIN(named, wanted);
	eager->short_way = named < wanted;

	/* Of the way out, at `least` this much should be free or clean; then clean the `most`. */
	way = free + named;
	least = way - (uint32_t)(config->dirty_high * way);
	most = way - (uint32_t)(config->dirty_low * way);
	while (clean < named && free + clean < most && !slot_is_dirty(buffer, eager->plan[clean])) {
		clean++;
	}
	if (eager->lowering || free + clean < least) {
		for (; free + clean < most; clean++) {
			uint32_t slot = eager->plan[clean];

			if (slot_is_dirty(buffer, slot)) {
				buffer->slots[slot].flags |= SLOT_PLANNED;
				eager->plan[eager->planned++] = slot;
			}
		}
	}
	eager->until_look = 1 + MAX(free + clean - least, way / LOOKS_PER_WAY);
}

/* The next slot to clean, or CACHESSD_NONE. A slot that was used since it was named is spared. */
static inline uint32_t
next_to_clean(struct buffer *buffer)
{
	struct buffer_eager *eager = &buffer->eager;

	eager->lowering &= buffer->dirty.count > eager->low;
	while (eager->next < eager->planned) {
		uint32_t slot = eager->plan[eager->next++];

		if (buffer->slots[slot].flags & SLOT_PLANNED && buffer->slots[slot].dirty != 0) {
			return slot;
		}
	}
	return eager->lowering ? buffer->dirty.head : CACHESSD_NONE;
}

NOINLINE void
eager_work(struct buffer *buffer)
{
	struct buffer_eager *eager = &buffer->eager;

	if (!eager->lowering && buffer->dirty.count > eager->high) {
		eager->busy = eager->lowering = true;
		eager->until_look -= eager->high - eager->low;
	}
	if (unlikely(eager->until_look <= 0)) {
		look_ahead(buffer);
	}
	while (buffer->destages.used < eager->depth) {
		uint32_t slot = next_to_clean(buffer);

		if (slot == CACHESSD_NONE) {
			eager->busy = false;
			break;
		}
		slot_clean(buffer, slot, CACHESSD_NONE);
	}
}
