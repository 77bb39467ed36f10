/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A request's way through the drive: validation, any faults, the queue outside, firmware time, the
 * host link for a write, the buffer, the host link for a read, and out. A stage that takes no time
 * makes no event.
 */

#include "ssd/device.h"
#include "ssd/link.h"

static inline struct command *
command_in(struct event *event)
{
	return CONTAINER_OF(event, struct command, event);
}

static NOINLINE void
schedule(struct cachessd_device *device, struct command *command, uint64_t delay_ns, event_fn next)
{
	event_schedule(&device->events, &command->event, delay_ns, next);
}

/* Go on with `next` after `delay_ns`. */
static ALWAYS_INLINE void
after(struct cachessd_device *device, struct command *command, uint64_t delay_ns, event_fn next)
{
	if (delay_ns == 0) {
		next(&command->event);
	} else {
		schedule(device, command, delay_ns, next);
	}
}

static inline void
restore_op(struct cachessd_request *request)
{
	if (command_of(request)->marks & COMMAND_VERIFIES) {
		request->op = CACHESSD_OP_VERIFY;
	}
}

inline void
controller_restore_request(const struct cachessd_device *device, struct cachessd_request *request)
{
	restore_op(request);
	if (device->namespaces.divided) {
		request->offset =
			namespace_table_offset(&device->namespaces, request->nsid, request->offset);
	}
}

static inline void
let_out(struct cachessd_device *device, struct command *command)
{
	device->past.busy_ns += device->events.now_ns - device->busy_since_ns;
	device->busy_since_ns = device->events.now_ns;
	device->inside--;
	STAILQ_INSERT_TAIL(&device->finished, command, link);
}

static NOINLINE void
let_out_amended(struct cachessd_device *device, struct command *command)
{
	restore_op(request_of(command));
	host_stats_add_any(&device->stats, request_of(command));
	if (device->faults.active) {
		faults_finish(device, command);
	}
	controller_restore_request(device, request_of(command));
	streams_finish(&device->streams, command);
	if (device->namespaces.divided) {
		namespace_count(device, request_of(command));
	}
	if (device->fdp != NULL) {
		fdp_finish(device, request_of(command));
	}
	if (device->settings.check && device->failure.message[0] != '\0') {
		request_of(command)->status = -EIO;
	}
	if (device->explainer != NULL) {
		explainer_completed(device->explainer, command);
	}
	let_out(device, command);
}

static void
complete(struct event *event)
{
	struct command *command = command_in(event);
	struct cachessd_device *device = command->device;

	request_of(command)->complete_ns = device->events.now_ns;
	if (unlikely(device->amends_requests)) {
		let_out_amended(device, command);
	} else {
		host_stats_add(&device->stats, request_of(command));
		let_out(device, command);
	}
}

static NOINLINE void
send_to_host(struct event *event)
{
	struct command *command = command_in(event);

	after(command->device, command, link_send_rest(command), complete);
}

void
controller_buffer_done(struct command *command, uint64_t delay_ns)
{
	struct cachessd_device *device = command->device;

	if (unlikely(device->settings.host_bandwidth != 0) && link_sends_data(command)) {
		after(device, command, delay_ns, send_to_host);
	} else {
		after(device, command, delay_ns, complete);
	}
}

void
controller_buffer_done_explained(struct command *command, uint64_t delay_ns)
{
	struct cachessd_device *device = command->device;

	explainer_buffer_done(device->explainer, command, delay_ns);
	controller_buffer_done(command, delay_ns);
}

static inline uint64_t
policy_work_left(const struct cachessd_device *device)
{
	return MAX(device->buffer.busy_until_ns, device->events.now_ns) - device->events.now_ns;
}

static void
unblock(struct event *event)
{
	struct cachessd_device *device = CONTAINER_OF(event, struct cachessd_device, unblock);

	while (!STAILQ_EMPTY(&device->blocked) && policy_work_left(device) == 0) {
		if (device->explainer != NULL) {
			explainer_unblocked(device->explainer, STAILQ_FIRST(&device->blocked));
		}
		buffer_submit(&device->buffer, command_pop(&device->blocked));
	}
	if (!STAILQ_EMPTY(&device->blocked)) {
		event_schedule(&device->events, event, policy_work_left(device), unblock);
	}
}

static void
start(struct event *event)
{
	struct command *command = command_in(event);
	struct cachessd_device *device = command->device;

	if (likely(STAILQ_EMPTY(&device->blocked))) {
		if (likely(policy_work_left(device) == 0)) {
			buffer_submit(&device->buffer, command);
			return;
		}
		event_schedule(&device->events, &device->unblock, policy_work_left(device),
			       unblock);
	}
	device->stats.blocked[request_of(command)->op]++;
	STAILQ_INSERT_TAIL(&device->blocked, command, link);
}

/* A long write goes on into the buffer while the rest of it crosses the link. */
static void
receive_piece(struct event *event)
{
	struct command *command = command_in(event);
	struct cachessd_device *device = command->device;
	bool first = command->units_to_come == request_of(command)->units;
	bool caught_up = buffer_awaits_data(command);

	command->units_to_come = link_units_after_piece(command);
	if (command->units_to_come > 0) {
		schedule(device, command, link_piece_time(command), receive_piece);
	} else if (device->explainer != NULL) {
		explainer_received(device->explainer, command);
	}
	if (first) {
		start(event);
	} else if (caught_up) {
		buffer_resume_write(&device->buffer, command);
	}
}

static ALWAYS_INLINE void
settle(struct cachessd_device *device)
{
	buffer_settle(&device->buffer);
	nand_dispatch(&device->nand);
}

NOINLINE void
controller_settle(struct cachessd_device *device)
{
	settle(device);
}

static NOINLINE void
start_at_once(struct command *command)
{
	start(&command->event);
	controller_settle(command->device);
}

static inline uint64_t
firmware_time(const struct cachessd_device *device, struct command *command)
{
	return request_of(command)->op == CACHESSD_OP_READ ? device->settings.read_ns
							   : device->settings.write_ns;
}

/* Count the command as inside, and run `next` after `delay_ns`. */
static ALWAYS_INLINE void
let_in(struct cachessd_device *device, struct command *command, uint64_t delay_ns, event_fn next)
{
	const uint64_t now_ns = device->events.now_ns, busy_since_ns = device->busy_since_ns;

	if (unlikely(!device->stats.begun)) {
		device->stats.begun = true;
		device->stats.first_ns = now_ns;
	}
	device->busy_since_ns = unpredictable(device->inside++ == 0) ? now_ns : busy_since_ns;
	if (likely(delay_ns > 0)) {
		event_schedule(&device->events, &command->event, delay_ns, next);
	} else {
		start_at_once(command);
	}
}

/* For a fault, or on a read-only drive: answer after the firmware's time, and move no data. */
static void
turn_away(struct cachessd_device *device, struct command *command, uint64_t turn_ns,
	  uint64_t firmware_ns)
{
	firmware_ns = MAX(firmware_ns, 1U); /* with no time at all, let_in() would start it */
	if (device->explainer != NULL) {
		explainer_admitted(device->explainer, command, turn_ns, firmware_ns, 0);
	}
	let_in(device, command, turn_ns + firmware_ns, complete);
}

/* Give the command a status if the drive will not carry it out. */
static inline void
judge(struct cachessd_device *device, struct command *command)
{
	if (device->zones != NULL) {
		zones_judge(device, command);
	} else if (unlikely(device->may_refuse) && health_refuses(device, request_of(command))) {
		command_note_status(command, CACHESSD_STATUS_READ_ONLY_RANGE);
	}
}

/* With every stage that a drive may have. A plain one has only firmware time, and skips this. */
static NOINLINE void
admit(struct cachessd_device *device, struct command *command)
{
	const struct cachessd_request *request = request_of(command);
	const struct settings *settings = &device->settings;
	uint64_t turn_ns, firmware_ns, delay_ns;

	judge(device, command);
	turn_ns = turns_book(&device->turns, settings, request, device->events.now_ns);
	firmware_ns = turns_core_time(settings, request) + firmware_time(device, command);
	delay_ns = turn_ns + firmware_ns;
	if (request->status != 0 || command->marks & COMMAND_UNSERVED) {
		turn_away(device, command, turn_ns, firmware_ns);
		return;
	}
	if (request->op == CACHESSD_OP_WRITE) {
		delay_ns = link_receive(command, delay_ns);
	}
	if (device->zones != NULL) {
		uint64_t wait_ns = zones_book(device, request, delay_ns);

		turn_ns += wait_ns;
		delay_ns += wait_ns;
	}
	if (device->explainer != NULL) {
		explainer_admitted(device->explainer, command, turn_ns, firmware_ns,
				   delay_ns - turn_ns - firmware_ns);
	}
	command->begun = false;
	let_in(device, command, delay_ns, command->units_to_come > 0 ? receive_piece : start);
}

/* The same for a zoned drive that has no other stage. */
static NOINLINE void
admit_to_zones(struct cachessd_device *device, struct command *command)
{
	uint64_t delay_ns = firmware_time(device, command);

	zones_judge(device, command);
	if (unlikely(request_of(command)->status != 0)) {
		turn_away(device, command, 0, delay_ns);
	} else {
		let_in(device, command,
		       delay_ns + zones_book(device, request_of(command), delay_ns), start);
	}
}

void
controller_take_settings(struct cachessd_device *device)
{
	const struct settings *settings = &device->settings;

	/* Neither is ever undone, since turns may be booked far ahead. */
	if (settings->host_bandwidth != 0) {
		device->buffer.on_progress = link_send_ready;
	}
	if (settings->host_bandwidth != 0 || turns_are_taken(settings)) {
		device->plain_depth = 0;
	}
	if (settings->aging.on || settings->health.read_only) {
		device->may_refuse = device->amends_requests = true;
		device->plain_depth = 0;
	}
}

static inline bool
has_place(const struct cachessd_device *device)
{
	return device->inside < device->settings.queue_depth;
}

/* The two commonest are named, since a CPU foresees a branch better than a call by pointer. */
static ALWAYS_INLINE void
run_event(struct event *event)
{
	if (event->run == nand_on_event) {
		nand_on_event(event);
	} else if (event->run == start) {
		start(event);
	} else {
		event->run(event);
	}
}

static inline void
run_explained(struct cachessd_device *device, struct event *event)
{
	explainer_before_event(device->explainer, event);
	run_event(event);
	buffer_settle(&device->buffer);
	explainer_after_event(device->explainer);
	nand_dispatch(&device->nand);
}

/* Run up to `now_ns`, or with `waiting` only to the time at which a request finishes. */
static ALWAYS_INLINE void
run_until(struct cachessd_device *device, uint64_t now_ns, bool waiting, bool explained)
{
	struct event_queue *events = &device->events;

	now_ns = MIN(MAX(now_ns, events->now_ns), EVENT_NEVER - 1);
	for (;;) {
		if (waiting &&
		    (!STAILQ_EMPTY(&device->finished) || events->next_ns == EVENT_NEVER)) {
			now_ns = events->now_ns;
		}
		/* A waiting request enters after the events of its time, as a new one would. */
		if (unlikely(device->arbiter.waiting > 0) && has_place(device) &&
		    events->next_ns > events->now_ns) {
			admit(device, arbiter_take(device));
		} else if (events->next_ns > now_ns) {
			break;
		} else if (explained) {
			run_explained(device, event_take(events));
		} else {
			run_event(event_take(events));
			settle(device);
		}
	}
	events->now_ns = now_ns;
}

/* A loop of its own, so that the plain one has no test for each event. */
static NOINLINE FLATTEN void
run_explained_until(struct cachessd_device *device, uint64_t now_ns, bool waiting)
{
	run_until(device, now_ns, waiting, true);
}

NOINLINE FLATTEN void
cachessd_device_advance(struct cachessd_device *device, uint64_t now_ns)
{
	if (unlikely(device->explainer != NULL)) {
		run_explained_until(device, now_ns, false);
	} else {
		run_until(device, now_ns, false, false);
	}
}

NOINLINE FLATTEN void
cachessd_device_wait(struct cachessd_device *device, uint64_t limit_ns)
{
	if (unlikely(device->explainer != NULL)) {
		run_explained_until(device, limit_ns, true);
	} else {
		run_until(device, limit_ns, true, false);
	}
}

/* A valid command, at `offset` of the whole drive, gets a place or waits for one. Zones see only
 * one that is to be `judged`. */
static ALWAYS_INLINE void
enter(struct cachessd_device *device, struct command *command, uint64_t offset, bool judged)
{
	struct cachessd_request *request = request_of(command);
	const unsigned shift = device->buffer.unit_shift;

	if (likely(request->length > 0 && request->op != CACHESSD_OP_FLUSH)) {
		request->first_unit = (uint32_t)(offset >> shift);
		request->units = (uint32_t)((offset + request->length - 1) >> shift) + 1 -
				 request->first_unit;
	}
	command->next_unit = request->first_unit;
	command->units_to_come = 0;
	if (unlikely(request->stream != device->streams.sole)) {
		streams_arrive(device, command);
	}
	if (likely(!judged && device->inside < device->plain_depth)) {
		let_in(device, command, firmware_time(device, command), start);
	} else if (device->inside < device->plain_depth) {
		admit_to_zones(device, command);
	} else if (has_place(device)) {
		admit(device, command);
	} else {
		arbiter_add(device, command);
	}
}

void
controller_resume(struct cachessd_device *device, struct command *command)
{
	enter(device, command, request_of(command)->offset, device->zones != NULL);
}

void
controller_abort(struct cachessd_device *device, struct command *command)
{
	struct cachessd_request *request = request_of(command);

	command_cancel(command, &device->finished);
	request->drive_status = CACHESSD_STATUS_ABORTED;
	request->complete_ns = device->events.now_ns;
	controller_restore_request(device, request);
}

/*
 * Make the request's offset the whole drive's. Returns false if it is not valid, and so finished,
 * or if a fault holds it.
 */
static NOINLINE bool
translate(struct cachessd_device *device, struct cachessd_request *request)
{
	request->status = cachessd_device_validate(device, request, &request->offset);
	if (request->status != 0) {
		request->complete_ns = device->events.now_ns;
		STAILQ_INSERT_TAIL(&device->finished, command_of(request), link);
	} else if (request->op == CACHESSD_OP_VERIFY) {
		request->op = CACHESSD_OP_READ;
		command_of(request)->marks |= COMMAND_VERIFIES;
		device->amends_requests = true;
	}
	return request->status == 0 && faults_judge(device, command_of(request));
}

inline void
cachessd_device_submit(struct cachessd_device *device, struct cachessd_request *request,
		       uint64_t now_ns)
{
	struct command *command = command_of(request);
	uint64_t direct, offset = request->offset;
	bool judged = false;

	/* The caller has often just brought the device to this time. */
	if (unlikely(now_ns != device->events.now_ns || device->events.next_ns <= now_ns ||
		     device->arbiter.waiting > 0)) {
		cachessd_device_advance(device, now_ns);
	}
	direct = device->direct_bytes;
	command->device = device;
	command->row = command->marks = 0;
	request->arrival_ns = MIN(request->arrival_ns, device->events.now_ns);
	request->status = 0;
	request->drive_status = CACHESSD_STATUS_OK;
	request->first_unit = request->units = request->misses = 0;

	if (unlikely(request->op > device->direct_op || offset >= direct ||
		     request->length > direct - offset)) {
		if (!translate(device, request)) {
			return;
		}
		offset = request->offset;
		judged = device->zones != NULL;
	}
	enter(device, command, offset, judged);
}

static void
cancel_if_command(struct event *event, void *timed)
{
	if (event->run == start || event->run == receive_piece || event->run == send_to_host ||
	    event->run == complete) {
		command_cancel(command_in(event), timed);
	}
}

void
controller_cancel_timed(struct event_queue *events, struct command_queue *cancelled)
{
	struct command_queue timed = STAILQ_HEAD_INITIALIZER(timed);
	struct command *command;

	/* A write that is still arriving has an event, even if it was found elsewhere. */
	STAILQ_FOREACH (command, cancelled, link) {
		if (command->units_to_come > 0) {
			event_cancel(events, &command->event);
		}
	}
	event_each(events, cancel_if_command, &timed);
	STAILQ_FOREACH (command, &timed, link) {
		event_cancel(events, &command->event);
	}
	STAILQ_CONCAT(cancelled, &timed);
}

struct cachessd_request *
cachessd_device_reap(struct cachessd_device *device)
{
	struct command *command = command_pop(&device->finished);

	return command == NULL ? NULL : request_of(command);
}

uint64_t
cachessd_device_now(const struct cachessd_device *device)
{
	return device->events.now_ns;
}

uint64_t
cachessd_device_next_event(const struct cachessd_device *device)
{
	return device->events.next_ns;
}

bool
cachessd_device_full(const struct cachessd_device *device)
{
	return !has_place(device);
}

void
cachessd_device_expect(const struct cachessd_device *device, uint64_t offset)
{
	if (offset < device->info.capacity_bytes) {
		buffer_warm(&device->buffer, (uint32_t)(offset >> device->buffer.unit_shift));
	}
}
