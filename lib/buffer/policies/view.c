/* SPDX-License-Identifier: BSD-3-Clause */

/* Policies in use: making and installing them, and the calls of cachessd/policy.h. */

#include "base/random.h"
#include "cachessd/units.h"
#include "buffer/tables/tables.h"

/* Each cachessd_alloc() starts with one of these. */
union allocation {
	union allocation *next;
	max_align_t alignment;
};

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

static int
explain_failure(const char *name, uint64_t refused_bytes, int rc, const char *why,
		struct cachessd_error *error)
{
	if (rc == -ENOMEM && refused_bytes > 0) {
		return CACHESSD_FAIL(
			error, rc,
			"policy %s: out of memory for a table of %s; lower buffer.size or the options %s.*",
			name, cachessd_units_round_size(refused_bytes).text, name);
	}
	if (rc == -ENOMEM) {
		return CACHESSD_FAIL(error, rc, "policy %s: out of memory", name);
	}
	if (why[0] != '\0') {
		return CACHESSD_FAIL(error, -EINVAL, "policy %s: %s", name, why);
	}
	return CACHESSD_FAIL(
		error, -EINVAL,
		"policy %s: its init hook returned %d and gave no reason; have it return 0, or fail with CACHESSD_FAIL()",
		name, rc);
}

int
buffer_make_policy(struct buffer *buffer, const struct cachessd_policy *ops, void *self,
		   struct policy **made, struct cachessd_error *error)
{
	const struct ftl *ftl = buffer->ftl;
	struct policy *policy = calloc(1, sizeof(*policy));
	struct cachessd_error why = {""};
	int rc = -ENOMEM;

	if (policy == NULL) {
		free(self);
	} else {
		policy->view = (struct cachessd_view){
			.slots = MAX(buffer->slot_count, 1U),
			.units = ftl->config->units,
			.unit_bytes = (uint32_t)ftl->config->unit_bytes,
			.units_per_page = ftl->units_per_page,
			.units_per_block = ftl->units_per_block,
			.channels = ftl->channels,
			.dies = ftl->dies,
		};
		policy->ops = *ops;
		policy->self = self;
		policy->buffer = buffer;
		policy->random = buffer->seed + ((ops->kind + 1ULL) << 32);
		rc = ops->init == NULL ? 0 : ops->init(self, &policy->view, &why);
	}
	if (rc != 0) {
		rc = explain_failure(ops->name, policy == NULL ? 0 : policy->refused_bytes, rc,
				     why.message, error);
		buffer_free_policy(policy);
		return rc;
	}
	*made = policy;
	return 0;
}

void
buffer_free_policy(struct policy *policy)
{
	if (policy == NULL) {
		return;
	}
	if (policy->ops.fini != NULL) {
		policy->ops.fini(policy->self);
	}
	if (policy->active && policy->timer_set) {
		event_cancel(policy->buffer->events, &policy->timer);
	}
	for (union allocation *block = policy->allocations, *next; block != NULL; block = next) {
		next = block->next;
		table_free(block);
	}
	free(policy->self);
	free(policy);
}

uint64_t
policy_metadata_bytes(const struct policy *policy)
{
	return policy->ops.metadata_bytes == NULL ? 0 : policy->ops.metadata_bytes(policy->self);
}

static void
on_die_idle(void *arg, uint32_t die)
{
	struct buffer *buffer = arg;

	for (int kind = 0; kind < CACHESSD_POLICY_KINDS; kind++) {
		const struct policy *policy = buffer->policies[kind];

		if (policy->ops.die_idle != NULL) {
			WITH_HOOK(buffer, MAY_EVICT | MAY_PREFETCH,
				  policy->ops.die_idle(policy->self, die));
		}
	}
}

static void
on_timer(struct event *event)
{
	struct policy *policy = CONTAINER_OF(event, struct policy, timer);

	policy->timer_set = false;
	if (policy->ops.timer != NULL) {
		WITH_HOOK(policy->buffer, MAY_EVICT | MAY_PREFETCH,
			  policy->ops.timer(policy->self));
	}
}

static void
adopt(struct buffer *buffer, uint32_t slot)
{
	const struct cachessd_access access = {
		.unit = buffer->slots[slot].unit,
		.cause = CACHESSD_CAUSE_ADOPT,
		.label = {CACHESSD_NEVER, CACHESSD_NEVER},
	};

	slot_insert(buffer, slot, &access);
}

/* The buffer knows the order of writes only, so clean slots count as older than dirty ones. */
static void
adopt_all(struct buffer *buffer)
{
	cachessd_list_init(&buffer->partition);
	slots_sort(buffer);
	for (uint32_t i = 0; i < buffer->used; i++) {
		if (buffer->slots[buffer->sorted[i]].dirty == 0) {
			adopt(buffer, buffer->sorted[i]);
		}
	}
	CACHESSD_LIST_FOREACH (slot, &buffer->dirty, buffer->links) {
		adopt(buffer, slot);
	}
}

void
buffer_install(struct buffer *buffer, struct policy *policies[CACHESSD_POLICY_KINDS])
{
	uint32_t orphaned = 0;

	buffer->announcing = buffer->config->charge_space || buffer->usable != buffer->slot_count;
	ftl_watch_dies(buffer->ftl, NULL, NULL);
	for (int kind = 0; kind < CACHESSD_POLICY_KINDS; kind++) {
		struct policy *policy = policies[kind];

		if (policy != NULL) {
			buffer_free_policy(buffer->policies[kind]);
			buffer->policies[kind] = policy;
			policy->active = true;
			orphaned |= SLOT_ORPHAN(kind);
			if (policy->timer_set) {
				event_schedule(buffer->events, &policy->timer,
					       policy->timer.time_ns, on_timer);
			}
		}
		buffer->announcing |= buffer->policies[kind]->ops.request != NULL;
		if (buffer->policies[kind]->ops.die_idle != NULL) {
			ftl_watch_dies(buffer->ftl, on_die_idle, buffer);
		}
	}

	buffer->predicting =
		buffer->slot_count > 0 &&
		buffer->policies[CACHESSD_POLICY_PREFETCH]->ops.prefetch.predict != NULL;

	/* A new policy must not hear of prefetches, and tags, that it knows nothing about. */
	for (uint32_t slot = 0;
	     orphaned != 0 && buffer->prefetched > 0 && slot < buffer->slot_count; slot++) {
		buffer->slots[slot].flags |= orphaned;
	}
	if (policies[CACHESSD_POLICY_REPLACE] != NULL) {
		adopt_all(buffer);
	}
	eager_restart(buffer);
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
	const struct buffer *buffer = buffer_of(view);

	return slot < buffer->slot_count && buffer->slots[slot].dirty != 0;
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
		event_schedule(policy->buffer->events, &policy->timer, delay_ns, on_timer);
	}
	policy->timer_set = true;
}

void
cachessd_charge(const struct cachessd_view *view, uint64_t time_ns)
{
	struct policy *policy = policy_of(view);
	struct buffer *buffer = policy->buffer;

	if (buffer->config->charge_time && policy->active) {
		policy->charged_ns += time_ns;
		buffer->charged_ns += time_ns;
		buffer->busy_until_ns =
			MAX(buffer->busy_until_ns, buffer->events->now_ns) + time_ns;
	}
}

static bool
may(const struct cachessd_view *view, unsigned what, const char *call)
{
	const struct policy *policy = policy_of(view);

	if (likely(policy->buffer->allowed & what)) {
		return true;
	}
	buffer_fail(policy->buffer, "policy %s called %s() from a hook that may not; see policy.h",
		    policy->ops.name, call);
	return false;
}

static bool
may_act_on(const struct cachessd_view *view, uint32_t slot, const char *call)
{
	if (unlikely(cachessd_slot_unit(view, slot) == CACHESSD_NONE)) {
		buffer_fail(buffer_of(view), "policy %s gave %s() slot %u, which is not in use",
			    policy_of(view)->ops.name, call, slot);
		return false;
	}
	return may(view, MAY_EVICT, call);
}

void
cachessd_evict(const struct cachessd_view *view, uint32_t slot, uint32_t channel)
{
	if (may_act_on(view, slot, __func__)) {
		slot_drop(buffer_of(view), slot, CACHESSD_REASON_EVICTED,
			  channel < view->channels ? channel : CACHESSD_NONE);
	}
}

void
cachessd_clean(const struct cachessd_view *view, uint32_t slot, uint32_t die)
{
	if (may_act_on(view, slot, __func__) && cachessd_slot_dirty(view, slot)) {
		slot_clean(buffer_of(view), slot, die < view->dies ? die : CACHESSD_NONE);
	}
}

int
cachessd_prefetch(const struct cachessd_view *view, uint64_t unit, uint32_t tag)
{
	if (!may(view, MAY_PREFETCH, __func__)) {
		return -ENOSPC;
	}
	return unit < view->units ? fetch_early(buffer_of(view), (uint32_t)unit, tag) : -ENOENT;
}
