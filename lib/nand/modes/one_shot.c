/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One-shot programs: the array writes a word line of every plane in one program time.
 *
 * Host pages that nobody waits for are held until they fill a shot, or for nand.one_shot_wait.
 * Any other goes at once with what there is, and takes the whole time.
 *
 * GC cannot be held so, since it may read its next page only once this one is done. Its data is
 * safe in the victim meanwhile. So its pages end once they are loaded, and the one that fills a
 * shot waits for the array.
 *
 * A word line in SLC mode is one page, and waits for nothing.
 */

#include "nand/modes/modes.h"

/* How far down a queue a die looks for the rest of a shot, in shots. */
#define WINDOW_SHOTS 4

static inline bool
is_gathered_kind(const struct nand_op *op)
{
	return op->kind == NAND_PROGRAM && op->cell == NAND_CELL_NATIVE &&
	       op->purpose != NAND_FOR_GC;
}

static void
release(struct die_modes *modes, struct nand_op *op)
{
	TAILQ_REMOVE(&modes->gathered, op, link);
	modes->gathered_count--;
	die_enqueue(modes->die->nand, op);
}

static void
release_all(struct die_modes *modes)
{
	while (modes->gathered_count > 0) {
		release(modes, TAILQ_FIRST(&modes->gathered));
	}
}

static void
on_timeout(struct event *event)
{
	struct die_modes *modes = CONTAINER_OF(event, struct die_modes, timeout);
	struct nand *nand = modes->die->nand;
	uint64_t due_ns = modes->gathered_ns + nand->config->one_shot_wait_ns;

	modes->timeout_set = modes->gathered_count > 0 && due_ns > nand->events->now_ns;
	if (modes->timeout_set) {
		event_schedule(nand->events, event, due_ns - nand->events->now_ns, on_timeout);
	} else {
		release_all(modes);
	}
}

bool
one_shot_gather(struct nand_die *die, struct nand_op *op)
{
	struct nand *nand = die->nand;
	struct die_modes *modes = modes_of(die);

	if (nand->config->one_shot == 0 || !is_gathered_kind(op) ||
	    op->priority != NAND_BACKGROUND) {
		return false;
	}
	op->die = (uint32_t)(die - nand->dies);
	op->queued = true;
	TAILQ_INSERT_TAIL(&modes->gathered, op, link);
	if (modes->gathered_count++ == 0) {
		modes->gathered_ns = nand->events->now_ns;
	}
	if (modes->gathered_count >= nand_shot_pages(nand->config)) {
		release_all(modes);
	} else if (!modes->timeout_set) {
		modes->timeout_set = true;
		event_schedule(nand->events, &modes->timeout, nand->config->one_shot_wait_ns,
			       on_timeout);
	}
	return true;
}

void
one_shot_release(struct nand_die *die, struct nand_op *op)
{
	struct die_modes *modes = modes_of(die);
	struct nand_op *each;

	TAILQ_FOREACH (each, &modes->gathered, link) {
		if (each == op) {
			release(modes, op);
			return;
		}
	}
}

/* The programs that have been taken so far. */
struct shot {
	struct nand_op *first, *last;
	uint32_t room; /* in pages */
};

static void
add(struct nand_die *die, struct shot *shot, struct nand_op *op)
{
	die_dequeue(die, op);
	die->nand->stats.multiplane += op->plane_bit != shot->first->plane_bit;
	shot->last = shot->last->partner = op;
	shot->room--;
}

static void
add_queued(struct nand_die *die, struct shot *shot, unsigned priority)
{
	uint32_t window = WINDOW_SHOTS * nand_shot_pages(die->nand->config);
	struct nand_op *op = TAILQ_FIRST(&die->queues[priority]), *next;

	for (; op != NULL && shot->room > 0 && window-- > 0; op = next) {
		next = TAILQ_NEXT(op, link);
		if (op->kind == NAND_PROGRAM && op->cell == shot->first->cell &&
		    is_gathered_kind(op) == is_gathered_kind(shot->first)) {
			add(die, shot, op);
		}
	}
}

struct nand_op *
one_shot_take(struct nand_die *die, unsigned priority)
{
	const struct nand_config *config = die->nand->config;
	struct die_modes *modes = modes_of(die);
	struct nand_op *op = TAILQ_FIRST(&die->queues[priority]);
	struct shot shot = {op, op, nand_shot_pages(config) - 1};

	if (op->cell == NAND_CELL_SLC) {
		return die_take(die, priority);
	}
	die_dequeue(die, op);
	add_queued(die, &shot, NAND_HOST_WRITE);
	add_queued(die, &shot, NAND_BACKGROUND);
	while (is_gathered_kind(shot.first) && shot.room > 0 && modes->gathered_count > 0) {
		op = TAILQ_FIRST(&modes->gathered);
		release(modes, op);
		add(die, &shot, op);
	}
	return shot.first;
}

bool
one_shot_fires(struct nand_die *die, const struct nand_op *ops)
{
	const uint32_t pages = nand_shot_pages(die->nand->config);
	struct die_modes *modes = modes_of(die);

	if (ops->cell == NAND_CELL_SLC || is_gathered_kind(ops)) {
		return true;
	}
	for (; ops != NULL; ops = ops->partner) {
		modes->moved_count++;
	}
	if (modes->moved_count < pages) {
		return false;
	}
	modes->moved_count -= pages;
	return true;
}
