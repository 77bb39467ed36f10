/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Dropping the whole units of a trim or Write Zeroes.
 *
 * The work follows what the drive holds: regions that have had nothing since they were last
 * trimmed are stepped over, and each unit that is found takes ftl.trim_time. A short trim is done
 * at once. Long ones take turns, a step to an event, so that other requests are served between
 * steps, both in the model and on the reactor that runs it.
 */

#include "buffer/buffer_internal.h"
#include "buffer/check.h"

/* What a step may cost, and what looking through a whole region does, both in units found. */
#define STEP_COST 256
#define REGION_COST 16

static uint32_t
whole_units_end(const struct buffer *buffer, struct command *command)
{
	const struct cachessd_request *request = request_of(command);

	return (uint32_t)((request->offset + request->length) >> buffer->unit_shift);
}

/* Returns how many units it found. */
static uint32_t
trim_units(struct buffer *buffer, uint32_t unit, uint32_t end)
{
	uint32_t found = 0;

	for (uint32_t ahead = unit; ahead < end; ahead++) {
		ftl_expect_trim(buffer->ftl, ahead);
	}
	for (; unit < end; unit++) {
		const struct unit_bits *bits = bits_of(buffer, unit);

		if ((bits->resident | bits->destaging) & unit_bit(unit)) {
			unit_discard(buffer, unit);
		} else if (ftl_address(buffer->ftl, unit) == CACHESSD_NONE) {
			continue;
		}
		ftl_trim(buffer->ftl, unit);
		if (unlikely(buffer->check != NULL)) {
			check_trim(buffer, unit);
		}
		found++;
	}
	return found;
}

/* The first unit from `unit` on whose region may hold something, or `end`. */
static uint32_t
skip_empty(const struct buffer *buffer, uint32_t unit, uint32_t end)
{
	uint64_t at = unit;

	while (at < end && !bit_test(buffer->trims.occupied, at / REGION_UNITS)) {
		uint64_t region = at / REGION_UNITS;
		uint64_t later = buffer->trims.occupied[region / 64] >> region % 64;

		at = (region + (later != 0 ? (uint64_t)__builtin_ctzll(later) : 64 - region % 64)) *
		     REGION_UNITS;
	}
	return (uint32_t)MIN(at, end);
}

/* Go on for about a step, and return the time that it took. */
static uint64_t
advance(struct buffer *buffer, struct command *command)
{
	uint32_t end = whole_units_end(buffer, command), unit, cost = 0;

	while ((unit = skip_empty(buffer, command->next_unit, end)) < end && cost < STEP_COST) {
		uint32_t stop = (uint32_t)MIN(roundup(unit + 1ULL, REGION_UNITS), end);

		cost += trim_units(buffer, unit, stop);
		if (stop - unit == REGION_UNITS) {
			bit_clear(buffer->trims.occupied, unit / REGION_UNITS);
			cost += REGION_COST;
		}
		command->next_unit = stop;
	}
	command->next_unit = MAX(command->next_unit, unit);
	return cost * buffer->ftl->config->trim_ns;
}

static void
finish(struct buffer *buffer, struct command *command)
{
	command->next_unit = request_of(command)->first_unit + request_of(command)->units;
	command_release(buffer, command);
}

/* The step that was under way has taken its time. */
static void
step(struct event *event)
{
	struct buffer *buffer = CONTAINER_OF(event, struct buffer, trims.event);
	struct command *command;

	while ((command = STAILQ_FIRST(&buffer->trims.queue)) != NULL) {
		if (command->next_unit < whole_units_end(buffer, command)) {
			event_schedule(buffer->events, event, advance(buffer, command), step);
			return;
		}
		finish(buffer, command_pop(&buffer->trims.queue));
	}
}

void
trim_begin(struct buffer *buffer, struct command *command)
{
	const struct cachessd_request *request = request_of(command);
	bool idle = STAILQ_EMPTY(&buffer->trims.queue);

	command->next_unit = (uint32_t)DIV_ROUND_UP(request->offset, 1ULL << buffer->unit_shift);
	if (request->units <= REGION_UNITS) {
		while (command->next_unit < whole_units_end(buffer, command)) {
			command->charged_ns += advance(buffer, command);
		}
		finish(buffer, command);
		return;
	}
	STAILQ_INSERT_TAIL(&buffer->trims.queue, command, link);
	if (idle) {
		step(&buffer->trims.event);
	}
}

bool
trim_precedes(struct buffer *buffer, const struct cachessd_request *request)
{
	struct command *command;

	STAILQ_FOREACH (command, &buffer->trims.queue, link) {
		if (MAX(command->next_unit, request->first_unit) <
		    MIN(whole_units_end(buffer, command), request->first_unit + request->units)) {
			return true;
		}
	}
	return false;
}

void
trim_cancel_all(struct buffer *buffer, struct command_queue *cancelled)
{
	if (!STAILQ_EMPTY(&buffer->trims.queue)) {
		event_cancel(buffer->events, &buffer->trims.event);
	}
	command_cancel_all(&buffer->trims.queue, cancelled);
}
