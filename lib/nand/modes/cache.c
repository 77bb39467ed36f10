/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Cache reads and cache programs. A second register lets a die sense its next read while the last
 * one's data crosses the channel, and load its next program while the array programs. What it has
 * begun so comes next, and nothing overtakes it.
 */

#include "nand/modes/modes.h"

#include <string.h>

static bool
may_work_ahead(const struct nand_die *die)
{
	const struct nand_config *config = die->nand->config;
	const struct nand_op *op = die->running;

	return op != NULL && die->waiting != 0 && die->ahead == NULL && die->suspended == NULL &&
	       (op->kind == NAND_READ ? config->cache_read
				      : op->kind == NAND_PROGRAM && config->cache_program);
}

/* Only if the operation whose turn is next is of the running one's kind. */
static void
work_ahead(struct nand_die *die)
{
	struct nand *nand = die->nand;
	struct die_modes *modes = modes_of(die);
	uint32_t overtaken[NAND_PRIORITIES];
	struct die_work work;
	unsigned priority;

	memcpy(overtaken, die->overtaken, sizeof(overtaken));
	priority = die_choose_queue(die);
	if (TAILQ_FIRST(&die->queues[priority])->kind != die->running->kind) {
		memcpy(die->overtaken, overtaken, sizeof(overtaken));
		return;
	}
	work = work_begin(die, priority);
	die->ahead = work.ops;
	modes->ahead_ready_ns = nand->events->now_ns + work.first_ns;
	modes->ahead_array_ns = work.array_ns;
	if (nand->watcher != NULL) {
		nand->watcher->working_ahead(nand->watcher, die, modes->ahead_ready_ns);
	}
}

static void
look(struct event *event)
{
	struct die_modes *modes = CONTAINER_OF(event, struct die_modes, look);

	modes->look_set = false;
	if (modes->cache_free_ns > modes->die->nand->events->now_ns) {
		cache_consider(modes->die);
	} else if (may_work_ahead(modes->die)) {
		work_ahead(modes->die);
	}
}

/* By an event even if the register is free, so that all that is submitted at once competes. */
void
cache_consider(struct nand_die *die)
{
	struct event_queue *events = die->nand->events;
	struct die_modes *modes = modes_of(die);

	if (!modes->look_set && may_work_ahead(die)) {
		modes->look_set = true;
		event_schedule(events, &modes->look,
			       MAX(modes->cache_free_ns, events->now_ns) - events->now_ns, look);
	}
}
