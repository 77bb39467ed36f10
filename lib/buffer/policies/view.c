/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls of cachessd/policy.h, through which a policy sees the drive and acts on it. */

#include "base/random.h"
#include "buffer/policies/policies.h"

static inline struct policy *
policy_of(const struct cachessd_view *view)
{
	return CONTAINER_OF(view, struct policy, view);
}

static inline struct buffer *
buffer_of(const struct cachessd_view *view)
{
	return policy_of(view)->buffer;
}

uint64_t
cachessd_now(const struct cachessd_view *view)
{
	return buffer_of(view)->events->now_ns;
}

uint32_t
cachessd_lookup(const struct cachessd_view *view, uint32_t unit)
{
	return unit < view->units ? find_slot(buffer_of(view), unit) : CACHESSD_NONE;
}

uint32_t
cachessd_slot_unit(const struct cachessd_view *view, uint32_t slot)
{
	const struct buffer *buffer = buffer_of(view);

	return slot < buffer->slot_count ? buffer->slots[slot].unit : CACHESSD_NONE;
}

bool
cachessd_slot_dirty(const struct cachessd_view *view, uint32_t slot)
{
	return slot_is_dirty(buffer_of(view), slot);
}

uint32_t
cachessd_next_dirty(const struct cachessd_view *view, uint32_t slot)
{
	const struct buffer *buffer = buffer_of(view);

	if (slot == CACHESSD_NONE) {
		return buffer->dirty.head;
	}
	return cachessd_slot_dirty(view, slot) ? buffer->links[slot].next : CACHESSD_NONE;
}

uint32_t
cachessd_used_slots(const struct cachessd_view *view)
{
	return buffer_of(view)->used;
}

uint32_t
cachessd_free_slots(const struct cachessd_view *view)
{
	const struct buffer *buffer = buffer_of(view);

	return buffer->fill - MIN(buffer->used, buffer->fill);
}

uint32_t
cachessd_dirty_slots(const struct cachessd_view *view)
{
	return buffer_of(view)->dirty.count;
}

uint32_t
cachessd_prefetched_slots(const struct cachessd_view *view)
{
	return buffer_of(view)->prefetched;
}

uint32_t
cachessd_prefetch_quota(const struct cachessd_view *view)
{
	return policy_of(view)->active ? buffer_prefetch_quota(buffer_of(view)) : view->slots;
}

uint64_t
cachessd_prefetches_issued(const struct cachessd_view *view)
{
	return buffer_of(view)->prefetches_issued;
}

uint64_t
cachessd_evictions(const struct cachessd_view *view)
{
	return buffer_of(view)->evictions;
}

bool
cachessd_die_idle(const struct cachessd_view *view, uint32_t die)
{
	return die < view->dies && ftl_die_idle(buffer_of(view)->ftl, die);
}

bool
cachessd_channel_idle(const struct cachessd_view *view, uint32_t channel)
{
	return channel < view->channels && ftl_channel_idle(buffer_of(view)->ftl, channel);
}

uint64_t
cachessd_read_bandwidth(const struct cachessd_view *view)
{
	const struct buffer *buffer = buffer_of(view);
	uint64_t flash = ftl_read_bandwidth(buffer->ftl);

	return *buffer->host_bandwidth == 0 ? flash : MIN(flash, *buffer->host_bandwidth);
}

uint64_t
cachessd_read_time(const struct cachessd_view *view)
{
	return ftl_read_time(buffer_of(view)->ftl);
}

uint64_t
cachessd_program_time(const struct cachessd_view *view)
{
	return ftl_program_time(buffer_of(view)->ftl);
}

bool
cachessd_slot_partial(const struct cachessd_view *view, uint32_t slot)
{
	const struct buffer *buffer = buffer_of(view);

	return cachessd_slot_unit(view, slot) != CACHESSD_NONE &&
	       buffer->slots[slot].valid != buffer->full_mask;
}

bool
cachessd_slot_programming(const struct cachessd_view *view, uint32_t slot)
{
	const struct buffer *buffer = buffer_of(view);

	return slot < buffer->slot_count && buffer->slots[slot].destage != NULL;
}

uint32_t
cachessd_programming_units(const struct cachessd_view *view)
{
	return buffer_of(view)->destages.used;
}

void *
cachessd_alloc(const struct cachessd_view *view, size_t count, size_t size)
{
	struct policy *policy = policy_of(view);
	union allocation *block;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
		return NULL;
	}
	block = table_alloc(1, sizeof(*block) + bytes);
	if (block == NULL) {
		policy->refused_bytes = bytes;
		return NULL;
	}
	block->next = policy->allocations;
	policy->allocations = block;
	return block + 1;
}

uint64_t
cachessd_random(const struct cachessd_view *view)
{
	return random_next(&policy_of(view)->random);
}

void
cachessd_set_timer(const struct cachessd_view *view, uint64_t delay_ns)
{
	struct policy *policy = policy_of(view);

	delay_ns = MIN(MAX(delay_ns, 1U), UINT64_MAX / 4);
	if (!policy->active) {
		policy->timer.time_ns = delay_ns; /* kept for buffer_install() */
	} else {
		if (policy->timer_set) {
			event_cancel(policy->buffer->events, &policy->timer);
		}
		event_schedule(policy->buffer->events, &policy->timer, delay_ns, policy_on_timer);
	}
	policy->timer_set = true;
}

void
cachessd_decline_reads(const struct cachessd_view *view, bool declining)
{
	if (policy_of(view) == replacer(buffer_of(view))) {
		buffer_of(view)->declining_reads = declining;
	}
}

static inline void
charge(struct policy *policy, uint64_t time_ns, bool delays_request)
{
	struct buffer *buffer = policy->buffer;

	if (buffer->config->charge_time && policy->active) {
		policy->charged_ns += time_ns;
		buffer->charged_ns += delays_request ? time_ns : 0;
		buffer->busy_until_ns =
			MAX(buffer->busy_until_ns, buffer->events->now_ns) + time_ns;
	}
}

void
cachessd_charge(const struct cachessd_view *view, uint64_t time_ns)
{
	charge(policy_of(view), time_ns, true);
}

void
cachessd_charge_after(const struct cachessd_view *view, uint64_t time_ns)
{
	charge(policy_of(view), time_ns, false);
}

void
cachessd_fail(const struct cachessd_view *view, const char *reason)
{
	failure_note(buffer_of(view)->failure, "policy %s: %s", policy_of(view)->ops.name, reason);
}

static bool
may(const struct cachessd_view *view, unsigned what, const char *call)
{
	const struct policy *policy = policy_of(view);

	if (likely(policy->buffer->allowed & what)) {
		return true;
	}
	failure_note(policy->buffer->failure,
		     "policy %s called %s() from a hook that may not; see policy.h",
		     policy->ops.name, call);
	return false;
}

static bool
may_act_on(const struct cachessd_view *view, uint32_t slot, unsigned what, const char *call)
{
	if (unlikely(cachessd_slot_unit(view, slot) == CACHESSD_NONE)) {
		failure_note(buffer_of(view)->failure,
			     "policy %s gave %s() slot %u, which is not in use",
			     policy_of(view)->ops.name, call, slot);
		return false;
	}
	return may(view, what, call);
}

void
cachessd_evict(const struct cachessd_view *view, uint32_t slot, uint32_t channel)
{
	if (may_act_on(view, slot, MAY_EVICT, __func__)) {
		slot_drop(buffer_of(view), slot, CACHESSD_REASON_EVICTED,
			  channel < view->channels ? channel : CACHESSD_NONE);
	}
}

void
cachessd_clean(const struct cachessd_view *view, uint32_t slot, uint32_t die)
{
	if (may_act_on(view, slot, MAY_EVICT, __func__) && cachessd_slot_dirty(view, slot)) {
		slot_clean(buffer_of(view), slot, die < view->dies ? die : CACHESSD_NONE);
	}
}

void
cachessd_pad(const struct cachessd_view *view, uint32_t slot)
{
	struct buffer *buffer = buffer_of(view);
	struct ftl *ftl = buffer->ftl;
	uint32_t first;
	bool writing = false;

	/* Each slot that it cleans comes back here, if a `cleaned` hook made the call. */
	if (ftl->ops->pad == NULL || buffer->padding ||
	    !may_act_on(view, slot, MAY_EVICT | MAY_PAD, __func__)) {
		return;
	}
	first = buffer->slots[slot].unit / ftl->units_per_block * ftl->units_per_block;
	buffer->padding = true;
	for (uint32_t i = 0; i < MIN(ftl->units_per_block, view->units - first); i++) {
		uint32_t other = find_slot(buffer, first + i);

		if (slot_is_dirty(buffer, other)) {
			slot_clean(buffer, other, CACHESSD_NONE);
		}
		writing |= other != CACHESSD_NONE && buffer->slots[other].destage != NULL;
	}
	buffer->padding = false;
	if (writing) {
		ftl->ops->pad(ftl, first);
	}
}

int
cachessd_prefetch(const struct cachessd_view *view, uint64_t unit, uint32_t tag)
{
	if (!may(view, MAY_PREFETCH, __func__)) {
		return -ENOSPC;
	}
	return unit < view->units ? prefetch_start(buffer_of(view), (uint32_t)unit, tag) : -ENOENT;
}
