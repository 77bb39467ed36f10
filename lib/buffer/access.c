/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's requests, a unit at a time. */

#include "buffer/buffer_internal.h"
#include "buffer/check.h"

void
command_wait(struct buffer *buffer, struct command *command, struct waiter **waiters)
{
	struct waiter *waiter = pool_get(&buffer->waiters);

	*waiter = (struct waiter){.next = *waiters, .command = command};
	*waiters = waiter;
	command->pending++;
}

void
command_release(struct buffer *buffer, struct command *command)
{
	uint64_t now_ns = buffer->events->now_ns, delay_ns = command->charged_ns;

	if (--command->pending > 0) {
		return;
	}
	if (request_of(command)->op == CACHESSD_OP_READ) {
		delay_ns += MAX(command->ready_ns, now_ns) - now_ns;
	} else if (command->buffered) {
		delay_ns += buffer_write_access_ns(buffer->config);
	}
	buffer->done(command, delay_ns);
}

void
waiters_release(struct buffer *buffer, struct waiter *waiters)
{
	struct waiter *oldest = NULL, *next;

	for (; waiters != NULL; waiters = next) {
		next = waiters->next;
		waiters->next = oldest;
		oldest = waiters;
	}
	for (; oldest != NULL; oldest = next) {
		next = oldest->next;
		command_release(buffer, oldest->command);
		pool_put(&buffer->waiters, oldest);
	}
}

/* The sectors of `unit` that the request touches. */
static inline uint64_t
sector_mask(const struct buffer *buffer, const struct cachessd_request *request, uint32_t unit)
{
	uint64_t start = (uint64_t)unit << buffer->unit_shift;
	uint64_t first = (MAX(request->offset, start) - start) / SECTOR_BYTES;
	uint64_t last = (request->offset + request->length - 1 - start) / SECTOR_BYTES;

	return buffer->full_mask & UINT64_MAX << first & UINT64_MAX >> (63 - MIN(last, 63U));
}

static inline struct cachessd_access
describe(const struct cachessd_request *request, uint32_t unit, enum cachessd_cause cause)
{
	struct cachessd_access access = {unit, cause, request, {CACHESSD_NEVER, CACHESSD_NEVER}};

	if (unlikely(request->labels != NULL)) {
		access.label = request->labels[unit - request->first_unit];
	}
	return access;
}

static inline void
read_flash(struct buffer *buffer, struct command *command, uint32_t unit, uint32_t slot)
{
	buffer->ftl->stats.unmapped_reads += ftl_address(buffer->ftl, unit) == CACHESSD_NONE;
	if (likely(ftl_on_flash(buffer->ftl, unit))) {
		fetch_for_host(buffer, unit, slot, command);
	}
}

/* Get the sectors in `mask` for a read, and into `slot` unless that is CACHESSD_NONE. */
static inline void
gather(struct buffer *buffer, struct command *command, uint32_t unit, uint64_t mask, uint32_t index)
{
	struct slot *slot = index == CACHESSD_NONE ? NULL : &buffer->slots[index];
	const struct destage *destage = slot == NULL ? find_destage(buffer, unit) : NULL;
	uint64_t valid = slot != NULL ? slot->valid : destage != NULL ? destage->valid : 0;

	if (unlikely(buffer->check != NULL)) {
		check_read(buffer, unit, mask);
	}
	if (valid != 0) {
		command->ready_ns = buffer->events->now_ns + buffer->config->access_ns;
	}
	if ((mask & ~valid) == 0) {
		return;
	}
	if (slot != NULL && slot->fetch != NULL) {
		fetch_wait(slot->fetch, command);
		return;
	}
	read_flash(buffer, command, unit, index);
}

static void
read_resident(struct buffer *buffer, struct command *command, uint32_t unit, uint64_t mask,
	      uint32_t index)
{
	const struct cachessd_access access =
		describe(request_of(command), unit, CACHESSD_CAUSE_READ);
	const struct slot *slot = &buffer->slots[index];

	buffer->stats.read_hits++;
	if (slot->flags & SLOT_PREFETCHED) {
		buffer->stats.prefetch_hits++;
		slot_judge(buffer, index,
			   slot->fetch != NULL ? CACHESSD_OUTCOME_LATE : CACHESSD_OUTCOME_USED);
	}
	gather(buffer, command, unit, mask, index);
	slot_hit(buffer, index, &access);
}

/* Returns false if the unit gets no slot. Zeros that come from nowhere are not worth one. */
static bool
read_allocating(struct buffer *buffer, struct command *command, uint32_t unit, uint64_t mask)
{
	const struct cachessd_access access =
		describe(request_of(command), unit, CACHESSD_CAUSE_READ);
	uint32_t slot;

	if (buffer->slot_count == 0 ||
	    (!ftl_on_flash(buffer->ftl, unit) && find_destage(buffer, unit) == NULL) ||
	    !slot_wanted(buffer, &access)) {
		return false;
	}
	slot = slot_take(buffer, &access);
	gather(buffer, command, unit, mask, slot);
	slot_insert(buffer, slot, &access);
	return true;
}

static inline void
count_read_miss(struct buffer *buffer, struct command *command)
{
	buffer->stats.read_misses++;
	request_of(command)->misses++;
}

static NOINLINE void
read_through_buffer(struct buffer *buffer, struct command *command, uint32_t unit)
{
	uint64_t mask = sector_mask(buffer, request_of(command), unit);
	uint32_t slot = find_slot(buffer, unit);

	if (slot != CACHESSD_NONE) {
		read_resident(buffer, command, unit, mask, slot);
		return;
	}
	count_read_miss(buffer, command);
	if (!buffer->config->read_allocate || !read_allocating(buffer, command, unit, mask)) {
		gather(buffer, command, unit, mask, CACHESSD_NONE);
	}
}

/* Most reads are of a unit that the buffer has nothing of, and does not want. */
static ALWAYS_INLINE void
read_unit(struct buffer *buffer, struct command *command, uint32_t unit)
{
	const struct unit_bits *bits = bits_of(buffer, unit);

	if (unlikely((bits->resident | bits->destaging) & unit_bit(unit) ||
		     buffer->config->read_allocate || buffer->check != NULL)) {
		read_through_buffer(buffer, command, unit);
		return;
	}
	count_read_miss(buffer, command);
	read_flash(buffer, command, unit, CACHESSD_NONE);
}

static inline void
report_written(const struct buffer *buffer, const struct cachessd_request *request, uint32_t unit)
{
	if (unlikely(buffer->observer.written != NULL) && request->op == CACHESSD_OP_WRITE) {
		buffer->observer.written(buffer->observer.arg, request, unit);
	}
}

static NOINLINE void
write_bypassing(struct buffer *buffer, struct command *command, uint32_t unit, uint64_t mask,
		uint32_t slot)
{
	struct destage *destage = destage_bypass(buffer, unit, slot);

	if (slot != CACHESSD_NONE) {
		slot_drop(buffer, slot, CACHESSD_REASON_BYPASSED, CACHESSD_NONE);
	}
	destage->valid |= mask;
	if (unlikely(buffer->check != NULL)) {
		check_write(buffer, unit, check_destage_tags(destage), mask);
	}
	destage_wait(destage, command);
	destage_launch(destage);
}

static inline void
write_slot(struct buffer *buffer, struct command *command, uint32_t index, uint64_t mask)
{
	struct slot *slot = &buffer->slots[index];

	if (slot->flags & SLOT_PREFETCHED) {
		slot_end_prefetch(buffer, index);
	}
	if (slot->dirty != 0) {
		cachessd_list_remove(&buffer->dirty, buffer->links, index);
	}
	cachessd_list_append(&buffer->dirty, buffer->links, index);
	slot->valid |= mask;
	slot->dirty |= mask;
	command->buffered = true;
	if (unlikely(buffer->check != NULL)) {
		check_write(buffer, slot->unit, check_slot_tags(buffer, index), mask);
	}
}

static inline bool
admitted(struct buffer *buffer, const struct cachessd_access *access, bool resident)
{
	const struct policy *policy = buffer->policies[CACHESSD_POLICY_ADMIT];

	return buffer->slot_count > 0 && (policy->ops.admit.admit == NULL ||
					  policy->ops.admit.admit(policy->self, access, resident));
}

static void
write_unit(struct buffer *buffer, struct command *command, uint32_t unit, uint64_t mask)
{
	struct cachessd_request *request = request_of(command);
	const struct cachessd_access access = describe(request, unit, CACHESSD_CAUSE_WRITE);
	uint32_t slot = find_slot(buffer, unit);
	bool enters = admitted(buffer, &access, slot != CACHESSD_NONE);
	bool new_to_policy = slot == CACHESSD_NONE || in_partition(buffer, slot);

	if (enters && new_to_policy) {
		enters = slot_wanted(buffer, &access);
		slot = find_slot(buffer, unit); /* which the policy may have evicted */
	}
	if (enters && slot != CACHESSD_NONE) {
		buffer->stats.write_hits++;
	} else {
		buffer->stats.write_misses++;
		request->misses++;
	}
	if (!enters) {
		report_written(buffer, request, unit);
		write_bypassing(buffer, command, unit, mask, slot);
		return;
	}

	if (slot == CACHESSD_NONE) {
		slot = slot_take(buffer, &access);
	}
	report_written(buffer, request, unit);
	write_slot(buffer, command, slot, mask);
	if (new_to_policy) {
		slot_insert(buffer, slot, &access);
	} else {
		slot_hit(buffer, slot, &access);
	}

	if (unlikely(request->fua) && buffer->config->is_volatile) {
		destage_wait(slot_clean(buffer, slot, CACHESSD_NONE), command);
	} else if (buffer->slots[slot].gate != NULL) {
		destage_wait(buffer->slots[slot].gate, command);
	}
}

bool
unit_forget(struct buffer *buffer, uint32_t unit)
{
	uint32_t slot = find_slot(buffer, unit);

	if (slot != CACHESSD_NONE) {
		slot_drop(buffer, slot, CACHESSD_REASON_TRIMMED, CACHESSD_NONE);
	}
	return destage_forget(buffer, unit) || slot != CACHESSD_NONE;
}

void
unit_discard(struct buffer *buffer, uint32_t unit)
{
	if (unit_forget(buffer, unit)) {
		uint64_t serial = buffer->destage_serial++;

		report_captured(buffer, unit, serial);
		report_durable(buffer, unit, serial);
	}
}

static NOINLINE void
trim_unit(struct buffer *buffer, uint32_t unit)
{
	unit_discard(buffer, unit);
	ftl_trim(buffer->ftl, unit);
	if (unlikely(buffer->check != NULL)) {
		check_trim(buffer, unit);
	}
}

/* With policy.charge_space, slots go to metadata as it grows. One is always left. */
static void
measure_metadata(struct buffer *buffer)
{
	uint64_t bytes = 0;

	for (int kind = 0; buffer->config->charge_space && kind < CACHESSD_POLICY_KINDS; kind++) {
		bytes += policy_metadata_bytes(buffer->policies[kind]);
	}
	buffer->usable = buffer->slot_count - MIN(DIV_ROUND_UP(bytes, 1ULL << buffer->unit_shift),
						  buffer->slot_count - 1);
	destage_set_watermarks(buffer);
}

static NOINLINE void
announce(struct buffer *buffer, const struct cachessd_request *request)
{
	if (buffer->usable != buffer->slot_count ||
	    (buffer->config->charge_space && buffer->slot_count > 0)) {
		measure_metadata(buffer);
	}
	for (int kind = 0; kind < CACHESSD_POLICY_KINDS; kind++) {
		const struct policy *policy = buffer->policies[kind];

		if (policy->ops.request != NULL) {
			WITH_HOOK(buffer, MAY_EVICT | MAY_PREFETCH,
				  policy->ops.request(policy->self, request));
		}
	}
}

static inline bool
can_go_on(const struct buffer *buffer, bool reading)
{
	return buffer->waiters.used < BUFFER_MAX_IN_FLIGHT &&
	       (reading ? buffer->fetches.used : buffer->destages.used) < BUFFER_MAX_IN_FLIGHT;
}

/* A trim leaves a partly covered unit alone; Write Zeroes has to write it. */
static NOINLINE FLATTEN void
change_unit(struct buffer *buffer, struct command *command, uint32_t unit)
{
	const struct cachessd_request *request = request_of(command);
	uint64_t mask = sector_mask(buffer, request, unit);

	if (unlikely(request->op != CACHESSD_OP_WRITE) && mask == buffer->full_mask) {
		trim_unit(buffer, unit);
	} else if (request->op != CACHESSD_OP_TRIM) {
		write_unit(buffer, command, unit, mask);
	}
}

/* Take the command as far as it goes. Returns true once every unit is issued. */
static ALWAYS_INLINE bool
proceed(struct buffer *buffer, struct command *command, bool reading)
{
	struct cachessd_request *request = request_of(command);
	uint32_t unit = command->next_unit, end = request->first_unit + request->units;
	uint64_t charged_ns = buffer->charged_ns;

	if (!command->begun) {
		command->begun = true;
		if (unlikely(buffer->announcing)) {
			announce(buffer, request);
		}
	}
	for (; unit < end && can_go_on(buffer, reading); unit++) {
		(reading ? read_unit : change_unit)(buffer, command, unit);
	}
	if (unlikely(buffer->predicting) && unit == end) {
		const struct policy *prefetcher = buffer->policies[CACHESSD_POLICY_PREFETCH];

		WITH_HOOK(buffer, MAY_EVICT | MAY_PREFETCH,
			  prefetcher->ops.prefetch.predict(prefetcher->self, request));
	}
	command->next_unit = unit;
	command->charged_ns += buffer->charged_ns - charged_ns;
	return unit == end;
}

static NOINLINE void
flush(struct buffer *buffer, struct command *command)
{
	proceed(buffer, command, false);
	if (buffer->config->is_volatile) {
		destage_flush(buffer, command);
	}
	command_release(buffer, command);
}

static ALWAYS_INLINE void
transfer(struct buffer *buffer, struct command *command, bool reading)
{
	struct command_queue *stalled = reading ? &buffer->stalled_reads : &buffer->stalled_writes;

	if (likely(STAILQ_EMPTY(stalled) && proceed(buffer, command, reading))) {
		command_release(buffer, command);
	} else {
		STAILQ_INSERT_TAIL(stalled, command, link);
	}
}

inline void
buffer_submit(struct buffer *buffer, struct command *command)
{
	enum cachessd_op op = request_of(command)->op;

	command->next_unit = request_of(command)->first_unit;
	command->pending = 1;
	command->ready_ns = command->charged_ns = 0;
	command->begun = command->buffered = false;

	if (op == CACHESSD_OP_READ) {
		transfer(buffer, command, true);
	} else if (likely(op != CACHESSD_OP_FLUSH)) {
		transfer(buffer, command, false);
	} else {
		flush(buffer, command);
	}
}

static NOINLINE void
resume(struct buffer *buffer, struct command_queue *stalled)
{
	while (!STAILQ_EMPTY(stalled) &&
	       proceed(buffer, STAILQ_FIRST(stalled), stalled == &buffer->stalled_reads)) {
		command_release(buffer, command_pop(stalled));
	}
}

inline void
buffer_settle(struct buffer *buffer)
{
	if (unlikely(!STAILQ_EMPTY(&buffer->stalled_reads) ||
		     !STAILQ_EMPTY(&buffer->stalled_writes))) {
		resume(buffer, &buffer->stalled_reads);
		resume(buffer, &buffer->stalled_writes);
	}
	if (unlikely(buffer->dirty.count > buffer->dirty_high)) {
		buffer->cleaning = true;
	}
	if (buffer->cleaning && buffer->destages.used < buffer->clean_depth) {
		destage_eagerly(buffer);
	}
}
