/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's requests, a unit at a time. */

#include "buffer/tables/tables.h"
#include "buffer/tables/check.h"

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
	} else if (command->buffered > 0) {
		delay_ns += likely(!buffer_is_nvm(buffer->config))
				    ? buffer->config->access_ns
				    : nvm_book(buffer, request_of(command)->first_unit,
					       command->buffered, buffer->config->write_access_ns);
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

void
waiters_note_status(const struct waiter *waiters, enum cachessd_status status)
{
	for (; waiters != NULL; waiters = waiters->next) {
		command_note_status(waiters->command, status);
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
		uint64_t delay_ns = buffer->config->access_ns;

		if (unlikely(buffer_is_nvm(buffer->config))) {
			delay_ns = nvm_book(buffer, unit, 1, delay_ns);
		}
		command->ready_ns = MAX(command->ready_ns, buffer->events->now_ns + delay_ns);
	}
	if ((mask & ~valid) == 0) {
		return;
	}
	if (slot != NULL && slot->fetch != NULL) {
		fetch_wait(slot->fetch, command);
		return;
	}
	fetch_for_host(buffer, unit, index, command);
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

/* Under buffer.memory=evictor, `command` waits for whatever is evicted from here on. */
static inline void
begin_evicting(struct buffer *buffer, struct command *command)
{
	buffer->memory.evictor = buffer->config->memory == BUFFER_EVICTOR ? command : NULL;
}

static inline void
end_evicting(struct buffer *buffer)
{
	buffer->memory.evictor = NULL;
}

static inline void
wait_for_memory(struct buffer *buffer, struct command *command, uint32_t slot)
{
	if (buffer->slots[slot].flags & SLOT_WAITS) {
		memory_wait(buffer, slot, command);
	}
}

/* Returns false if the unit gets no slot. Zeros that come from nowhere are not worth one. */
static bool
read_allocating(struct buffer *buffer, struct command *command, uint32_t unit, uint64_t mask)
{
	const struct cachessd_access access =
		describe(request_of(command), unit, CACHESSD_CAUSE_READ);
	uint32_t slot;

	if (buffer->slot_count == 0 ||
	    (known_unmapped(buffer, unit) && find_destage(buffer, unit) == NULL)) {
		return false;
	}
	begin_evicting(buffer, command);
	slot = slot_wanted(buffer, &access) ? slot_take(buffer, &access) : CACHESSD_NONE;
	end_evicting(buffer);
	if (slot == CACHESSD_NONE) {
		return false;
	}
	gather(buffer, command, unit, mask, slot);
	slot_insert(buffer, slot, &access);
	wait_for_memory(buffer, command, slot);
	return true;
}

static inline void
count_read_miss(struct buffer *buffer, struct command *command)
{
	buffer->stats.read_misses++;
	request_of(command)->misses++;
}

/* Hold a FUA command until all that the buffer has of `unit` is on flash. */
static NOINLINE void
commit(struct buffer *buffer, struct command *command, uint32_t unit, uint32_t slot)
{
	struct destage *destage = slot != CACHESSD_NONE && buffer->slots[slot].dirty != 0
					  ? slot_clean(buffer, slot, CACHESSD_NONE)
					  : find_destage(buffer, unit);

	if (destage != NULL) {
		destage_wait(destage, command);
	}
}

static inline bool
must_commit(const struct buffer *buffer, const struct cachessd_request *request)
{
	return unlikely(request->fua) && buffer->config->is_volatile;
}

static NOINLINE void
read_through_buffer(struct buffer *buffer, struct command *command, uint32_t unit)
{
	uint64_t mask = sector_mask(buffer, request_of(command), unit);
	uint32_t slot = find_slot(buffer, unit);

	if (must_commit(buffer, request_of(command))) {
		commit(buffer, command, unit, slot);
	}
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
	fetch_for_host(buffer, unit, CACHESSD_NONE, command);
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
	destage->io.handle = request_of(command)->handle;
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
	slot->handle = request_of(command)->handle;
	command->buffered++;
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
	bool new_to_policy = slot == CACHESSD_NONE || in_partition(buffer, slot), hit = true;

	if (enters && new_to_policy) {
		begin_evicting(buffer, command);
		enters = slot_wanted(buffer, &access);
		slot = find_slot(buffer, unit); /* which the policy may have evicted */
		if (enters && slot == CACHESSD_NONE) {
			slot = slot_take(buffer, &access);
			hit = false;
		}
		end_evicting(buffer);
	}
	if (enters && hit) {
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

	report_written(buffer, request, unit);
	write_slot(buffer, command, slot, mask);
	if (new_to_policy) {
		slot_insert(buffer, slot, &access);
	} else {
		slot_hit(buffer, slot, &access);
	}

	if (must_commit(buffer, request)) {
		commit(buffer, command, unit, slot);
	} else {
		wait_for_memory(buffer, command, slot);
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

/* With policy.charge_space, slots go to metadata as it grows. One is always left. */
static void
measure_metadata(struct buffer *buffer, const struct cachessd_request *request)
{
	/* To the policy, this is like making room for the request's first unit. */
	const struct cachessd_access access = {
		.unit = request->first_unit,
		.cause = request->op == CACHESSD_OP_READ ? CACHESSD_CAUSE_READ
							 : CACHESSD_CAUSE_WRITE,
		.request = request,
		.label = {CACHESSD_NEVER, CACHESSD_NEVER},
	};
	uint64_t bytes = 0;

	for (int kind = 0; buffer->config->charge_space && kind < CACHESSD_POLICY_KINDS; kind++) {
		bytes += policy_metadata_bytes(buffer->policies[kind]);
	}
	buffer->usable = buffer->slot_count - MIN(DIV_ROUND_UP(bytes, 1ULL << buffer->unit_shift),
						  buffer->slot_count - 1);
	eager_set_watermarks(buffer);
	slots_shrink(buffer, &access);
}

static NOINLINE void
announce(struct buffer *buffer, const struct cachessd_request *request)
{
	if (buffer->usable != buffer->slot_count ||
	    (buffer->config->charge_space && buffer->slot_count > 0)) {
		measure_metadata(buffer, request);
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

static NOINLINE FLATTEN void
write_part(struct buffer *buffer, struct command *command, uint32_t unit)
{
	write_unit(buffer, command, unit, sector_mask(buffer, request_of(command), unit));
}

/* A trim leaves a partly covered unit alone; Write Zeroes has to write it. */
static NOINLINE void
zero_edges(struct buffer *buffer, struct command *command)
{
	const struct cachessd_request *request = request_of(command);

	for (uint32_t i = 0; i < MIN(request->units, 2U); i++) {
		uint32_t unit = request->first_unit + i * (request->units - 1);

		if (sector_mask(buffer, request, unit) != buffer->full_mask) {
			write_part(buffer, command, unit);
		}
	}
}

/* Whether a command that changes units may begin. A write must not fall to an earlier trim. */
static NOINLINE bool
may_change(struct buffer *buffer, const struct cachessd_request *request)
{
	return request->op == CACHESSD_OP_TRIM || request->op == CACHESSD_OP_FLUSH ||
	       (can_go_on(buffer, false) && !trim_precedes(buffer, request));
}

/* Take the command as far as it goes. Returns true once it is ready for issued(). */
static ALWAYS_INLINE bool
proceed(struct buffer *buffer, struct command *command, bool reading)
{
	struct cachessd_request *request = request_of(command);
	uint32_t unit = command->next_unit, end = request->first_unit + request->units;
	uint64_t charged_ns = buffer->charged_ns;

	if (!command->begun) {
		if (!reading &&
		    unlikely(request->op != CACHESSD_OP_WRITE ||
			     !STAILQ_EMPTY(&buffer->trims.queue)) &&
		    !may_change(buffer, request)) {
			return false;
		}
		command->begun = true;
		if (unlikely(buffer->announcing)) {
			announce(buffer, request);
		}
	}
	if (!reading && unlikely(request->op != CACHESSD_OP_WRITE)) {
		if (request->op == CACHESSD_OP_WRITE_ZEROES) {
			zero_edges(buffer, command);
		}
		unit = end;
	}
	for (; unit < end && can_go_on(buffer, reading); unit++) {
		(reading ? read_unit : write_part)(buffer, command, unit);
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

/* The command has been through proceed(), and is in no queue. */
static ALWAYS_INLINE void
issued(struct buffer *buffer, struct command *command, bool reading)
{
	if (reading || likely(request_of(command)->op == CACHESSD_OP_WRITE)) {
		command_release(buffer, command);
	} else {
		trim_begin(buffer, command);
	}
}

static NOINLINE void
flush(struct buffer *buffer, struct command *command)
{
	proceed(buffer, command, false);
	command_note_status(command, buffer->unreported);
	buffer->unreported = CACHESSD_STATUS_OK;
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
		issued(buffer, command, reading);
	} else {
		STAILQ_INSERT_TAIL(stalled, command, link);
	}
}

inline void
buffer_submit(struct buffer *buffer, struct command *command)
{
	enum cachessd_op op = request_of(command)->op;

	command->pending = 1;
	command->ready_ns = command->charged_ns = 0;
	command->buffered = 0;
	command->begun = false;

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
	bool reading = stalled == &buffer->stalled_reads;

	while (!STAILQ_EMPTY(stalled) && proceed(buffer, STAILQ_FIRST(stalled), reading)) {
		issued(buffer, command_pop(stalled), reading);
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
	if (buffer->memory.waiting > 0) {
		memory_grant(buffer);
	}
	if ((buffer->eager.busy || unlikely(buffer->dirty.count > buffer->eager.high)) &&
	    buffer->destages.used < buffer->eager.depth) {
		eager_work(buffer);
	}
}
