/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A larger LRU buffer holds all that a smaller one does (Mattson et al. 1970), so one rank says
 * which of them have a unit. That is true of a write buffer too, where a read refreshes a unit
 * only if it is there; but its hits do not follow from reuse distances.
 *
 * So all the buffers share one log of uses. Each has a hand that runs along the log, and evicts the
 * first entry that is in that buffer. No hand goes back, so a use costs a step for each size.
 */

#include "trace/passes/lru_stack.h"

#include "base/util.h"
#include "trace/common/index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int
add_places(struct lru_stack *stack, uint32_t unit)
{
	size_t before = stack->place_room;

	if (array_grow(&stack->places, &stack->place_room, unit, sizeof(uint32_t)) != 0) {
		return -ENOMEM;
	}
	memset(stack->places + before, 0, (stack->place_room - before) * sizeof(uint32_t));
	return 0;
}

/* Close up the full log, and enlarge it unless that frees half. */
static int
make_room(struct lru_stack *stack)
{
	size_t kept = 0, room = stack->room;

	for (size_t i = 0; i < stack->length; i++) {
		if (stack->ranks[i] < stack->count) {
			stack->ranks[kept] = stack->ranks[i];
			stack->units[kept] = stack->units[i];
			stack->places[stack->units[i]] = (uint32_t)++kept;
		}
	}
	stack->length = kept;
	for (unsigned rank = 0; rank < stack->count; rank++) {
		stack->buffers[rank].hand = 0;
	}
	if (kept < room / 2) {
		return 0;
	}
	if (room > UINT32_MAX / 2 ||
	    array_grow(&stack->units, &room, stack->room, sizeof(uint32_t)) != 0) {
		return -ENOMEM;
	}
	return array_grow(&stack->ranks, &stack->room, stack->room, sizeof(uint8_t));
}

/* The smaller buffers have had their turn, so none of them has this one's victim. */
static void
take_slot(struct lru_stack *stack, unsigned rank)
{
	struct lru_buffer *buffer = &stack->buffers[rank];
	uint8_t *victim;

	if (buffer->free_slots > 0) {
		buffer->free_slots--;
		return;
	}
	victim = memchr(stack->ranks + buffer->hand, (int)rank, stack->length - buffer->hand);
	buffer->hand = (size_t)(victim - stack->ranks);
	if (++*victim == stack->count) {
		stack->places[stack->units[buffer->hand]] = 0;
	}
}

/* End the unit's entry, and return the rank that it had. */
static unsigned
lapse(struct lru_stack *stack, uint32_t unit)
{
	uint32_t place = unit < stack->place_room ? stack->places[unit] : 0;
	unsigned rank;

	if (place == 0) {
		return stack->count;
	}
	rank = stack->ranks[place - 1];
	stack->ranks[place - 1] = (uint8_t)stack->count;
	stack->places[unit] = 0;
	return rank;
}

int
lru_stack_use(struct lru_stack *stack, uint32_t unit, bool write)
{
	unsigned rank = lapse(stack, unit);

	if (rank < stack->count) {
		stack->buffers[rank].hits[write]++;
	}
	if (write || stack->reads_enter) {
		for (unsigned smaller = 0; smaller < rank; smaller++) {
			take_slot(stack, smaller);
		}
		rank = 0;
	}
	if (rank == stack->count) {
		return 0;
	}
	if ((unit >= stack->place_room && add_places(stack, unit) != 0) ||
	    (stack->length == stack->room && make_room(stack) != 0)) {
		return -ENOMEM;
	}
	stack->units[stack->length] = unit;
	stack->ranks[stack->length] = (uint8_t)rank;
	stack->places[unit] = (uint32_t)++stack->length;
	return 0;
}

void
lru_stack_drop(struct lru_stack *stack, uint32_t unit)
{
	for (unsigned rank = lapse(stack, unit); rank < stack->count; rank++) {
		stack->buffers[rank].free_slots++;
	}
}

void
lru_stack_fini(struct lru_stack *stack)
{
	free(stack->places);
	free(stack->units);
	free(stack->ranks);
}
