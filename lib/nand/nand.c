/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A read holds its die while it senses and until its data has crossed the channel. A program
 * holds its die from when it asks for the channel until the array is done.
 */

#include "nand/die.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How far down a queue a die looks for multi-plane partners, in operations a plane. */
#define PARTNER_WINDOW 4

int
nand_init(struct nand *nand, const struct nand_config *config, struct event_queue *events)
{
	*nand = (struct nand){
		.config = config,
		.events = events,
		.die_count = nand_die_count(config),
		.dies = calloc(nand_die_count(config), sizeof(struct nand_die)),
		.channels = calloc(config->channels, sizeof(struct nand_channel)),
		.ready_tail = &nand->ready,
	};
	if (nand->dies == NULL || nand->channels == NULL) {
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < nand->die_count; i++) {
		struct nand_die *die = &nand->dies[i];

		die->nand = nand;
		die->channel = &nand->channels[i % config->channels];
		for (int priority = 0; priority < NAND_PRIORITIES; priority++) {
			TAILQ_INIT(&die->queues[priority]);
		}
	}
	return 0;
}

void
nand_fini(struct nand *nand)
{
	free(nand->die_modes);
	free(nand->dies);
	free(nand->channels);
}

static inline uint64_t
page_time(const struct cachessd_times *times, const uint64_t *slc_ns, const struct nand_op *op)
{
	if (unlikely(op->cell == NAND_CELL_SLC)) {
		return *slc_ns;
	}
	return times->ns[times->count == 1 ? 0 : op->page % times->count];
}

/* Book the die's channel, and return how long from now the transfer ends. */
static inline uint64_t
book_channel(struct nand *nand, struct nand_die *die, uint64_t bytes)
{
	uint64_t now_ns = nand->events->now_ns, time_ns = nand_transfer_time(nand->config, bytes);

	if (time_ns == 0) {
		return 0;
	}
	nand->stats.channel_busy_ns += time_ns;
	die->channel->free_ns = MAX(die->channel->free_ns, now_ns) + time_ns;
	return die->channel->free_ns - now_ns;
}

/* Put the die in `state`, which ends after `delay_ns`. */
static ALWAYS_INLINE void
occupy(struct nand *nand, struct nand_die *die, enum nand_die_state state, uint64_t delay_ns)
{
	event_schedule(nand->events, &die->event, delay_ns, nand_on_event);
	die->state = state;
}

static inline void
make_ready(struct nand *nand, struct nand_die *die)
{
	struct nand_die **tail = nand->ready_tail;

	die->state = NAND_DIE_READY;
	die->next_ready = NULL;
	nand->ready_tail = &die->next_ready;
	*tail = die;
}

static inline void
finish_first(struct nand *nand, struct nand_die *die)
{
	struct nand_op *op = die->running;

	die->running = op->partner;
	nand->stats.ops[op->kind]++;
	if (unlikely(nand->watcher != NULL)) {
		nand->watcher->ended(nand->watcher, op);
	}
	op->done(op, likely(nand->status_of == NULL) ? CACHESSD_STATUS_OK
						     : nand->status_of(nand->status_arg, op));
}

/* Send the sensed pages over the channel, one after another. */
static ALWAYS_INLINE void
send_pages(struct nand *nand, struct nand_die *die)
{
	while (die->running != NULL) {
		uint64_t delay_ns = book_channel(nand, die, die->running->bytes);

		if (likely(delay_ns != 0)) {
			occupy(nand, die, NAND_DIE_SENDING, delay_ns);
			return;
		}
		finish_first(nand, die);
	}
	make_ready(nand, die);
}

inline void
nand_on_event(struct event *event)
{
	struct nand_die *die = CONTAINER_OF(event, struct nand_die, event);
	struct nand *nand = die->nand;

	if (die->state == NAND_DIE_SENSING) {
		send_pages(nand, die);
	} else if (die->state == NAND_DIE_SENDING) {
		finish_first(nand, die);
		send_pages(nand, die);
	} else {
		/* A write has ended, or has been suspended and so is not running. */
		make_ready(nand, die);
		while (die->running != NULL) {
			finish_first(nand, die);
		}
	}
}

/* A host read waits at a die that is programming or erasing. */
static NOINLINE void
try_suspend(struct nand *nand, struct nand_die *die)
{
	uint64_t now_ns = nand->events->now_ns, from_ns = MAX(now_ns, die->array_start_ns);
	uint64_t remaining_ns = die->event.time_ns - from_ns;

	if (nand->config->suspend_step_ns != 0 && remaining_ns != 0) {
		uint64_t rest_of_step_ns = (remaining_ns - 1) % nand->config->suspend_step_ns + 1;

		from_ns += rest_of_step_ns;
		remaining_ns -= rest_of_step_ns;
	}
	if (die->suspends >= nand->config->max_suspends ||
	    remaining_ns <= nand->config->suspend_ns) {
		return;
	}
	if (nand->watcher != NULL) {
		nand->watcher->suspending(nand->watcher, die);
	}
	event_cancel(nand->events, &die->event);
	die->suspended = die->running;
	die->special = true;
	die->running = NULL;
	die->remaining_ns = remaining_ns;
	die->reads_while_suspended = 0;
	die->suspends++;
	nand->stats.suspends++;
	occupy(nand, die, NAND_DIE_SUSPENDING, from_ns - now_ns + nand->config->suspend_ns);
}

void
die_yield_after_step(struct nand_die *die)
{
	struct nand *nand = die->nand;

	if (nand->config->suspend_step_ns != 0 && nand->config->suspend &&
	    !TAILQ_EMPTY(&die->queues[NAND_HOST_READ])) {
		try_suspend(nand, die);
	}
}

static inline void
dequeue(struct nand_die *die, unsigned priority, struct nand_op *op)
{
	struct nand_ops *queue = &die->queues[priority];

	TAILQ_REMOVE(queue, op, link);
	if (TAILQ_EMPTY(queue)) {
		die->waiting ^= 1U << priority;
	}
	op->queued = false;
	op->partner = NULL;
}

static ALWAYS_INLINE void
enqueue(struct nand *nand, struct nand_op *op)
{
	uint32_t index = op->plane % nand->die_count, in_die = op->plane / nand->die_count;
	struct nand_die *die = &nand->dies[index];
	unsigned priority = op->priority;

	op->die = index;
	op->plane_bit = 1U << in_die;
	op->queued = true;
	TAILQ_INSERT_TAIL(&die->queues[priority], op, link);
	die->waiting |= 1U << priority;
	if (die->state == NAND_DIE_IDLE) {
		die->channel->busy_dies++;
		make_ready(nand, die);
	} else if (priority == NAND_HOST_READ && nand->config->suspend &&
		   die->state == NAND_DIE_WRITING) {
		try_suspend(nand, die);
	}
}

NOINLINE void
die_enqueue(struct nand *nand, struct nand_op *op)
{
	if (nand->watcher != NULL) {
		op->die = op->plane % nand->die_count;
		nand->watcher->queued(nand->watcher, op);
	}
	enqueue(nand, op);
}

static NOINLINE void
submit_special(struct nand *nand, struct nand_op *op)
{
	(nand->modes != NULL ? nand->modes->submit : die_enqueue)(nand, op);
}

inline void
nand_submit(struct nand *nand, struct nand_op *op)
{
	if (unlikely(nand->special)) {
		submit_special(nand, op);
	} else {
		enqueue(nand, op);
	}
}

void
nand_promote(struct nand *nand, struct nand_op *op, enum nand_priority priority)
{
	if (priority >= op->priority) {
		return;
	}
	if (!op->queued) {
		op->priority = priority;
		return;
	}
	if (unlikely(nand->modes != NULL)) {
		nand->modes->hurry(nand, op);
	}
	dequeue(&nand->dies[op->die], op->priority, op);
	op->priority = priority;
	enqueue(nand, op);
}

/* The most urgent queue with work, unless another has been overtaken too often. */
static inline unsigned
choose_queue(const struct nand *nand, struct nand_die *die)
{
	unsigned chosen = __builtin_ctz(die->waiting);

	if (likely((die->waiting & (die->waiting - 1)) == 0)) {
		memset(die->overtaken, 0, sizeof(die->overtaken));
		return chosen;
	}
	for (unsigned priority = NAND_HOST_WRITE; priority < NAND_PRIORITIES; priority++) {
		if (!(die->waiting >> priority & 1)) {
			die->overtaken[priority] = 0;
		} else if (priority > chosen &&
			   die->overtaken[priority]++ >= nand->config->max_overtakes) {
			chosen = priority;
			break;
		}
	}
	die->overtaken[chosen] = 0;
	return chosen;
}

/* Add operations like `last` on other planes. None overtakes one on its own plane. */
static inline void
take_partners(struct nand *nand, struct nand_die *die, unsigned priority, struct nand_op *last)
{
	uint32_t planes = nand->config->planes, window = PARTNER_WINDOW * planes;
	struct nand_op *op = TAILQ_FIRST(&die->queues[priority]), *next;
	uint32_t unseen = (1U << planes) - 1 - last->plane_bit;

	for (; op != NULL && unseen != 0 && window-- > 0; op = next) {
		uint32_t bit = op->plane_bit;

		next = TAILQ_NEXT(op, link);
		if (unseen & bit && op->kind == last->kind && op->cell == last->cell) {
			dequeue(die, priority, op);
			last = last->partner = op;
			nand->stats.multiplane++;
		}
		unseen &= ~bit;
	}
}

static ALWAYS_INLINE struct nand_op *
take(struct nand *nand, struct nand_die *die, unsigned priority)
{
	struct nand_op *op = TAILQ_FIRST(&die->queues[priority]);

	dequeue(die, priority, op);
	if (!TAILQ_EMPTY(&die->queues[priority]) && nand->config->multiplane) {
		take_partners(nand, die, priority, op);
	}
	return op;
}

static NOINLINE void
start_writing(struct nand *nand, struct nand_die *die)
{
	uint64_t array_ns = 0, transfer_ns = 0;

	if (unlikely(die->running->kind == NAND_ERASE)) {
		array_ns = nand->config->erase_ns;
	} else {
		for (struct nand_op *op = die->running; op != NULL; op = op->partner) {
			op->start(op);
			transfer_ns = book_channel(nand, die, op->bytes);
			array_ns = MAX(array_ns, page_time(&nand->config->program,
							   &nand->config->slc_program_ns, op));
		}
	}
	die->suspends = 0;
	die->array_start_ns = nand->events->now_ns + transfer_ns;
	occupy(nand, die, NAND_DIE_WRITING, transfer_ns + array_ns);
	die_yield_after_step(die);
}

static ALWAYS_INLINE void
start(struct nand *nand, struct nand_die *die, unsigned priority)
{
	const struct nand_config *config = nand->config;
	struct nand_op *op = take(nand, die, priority);
	uint64_t array_ns;

	die->running = op;
	if (op->kind != NAND_READ) {
		start_writing(nand, die);
		return;
	}
	array_ns = page_time(&config->read, &config->slc_read_ns, op);
	while (unlikely(config->read.count > 1) && (op = op->partner) != NULL) {
		array_ns = MAX(array_ns, page_time(&config->read, &config->slc_read_ns, op));
	}
	occupy(nand, die, NAND_DIE_SENSING, array_ns);
}

/* A die with a suspended write serves some host reads, and then goes back to it. */
bool
die_try_resume(struct nand_die *die)
{
	struct nand *nand = die->nand;

	if (!TAILQ_EMPTY(&die->queues[NAND_HOST_READ]) &&
	    die->reads_while_suspended++ < nand->config->max_overtakes) {
		return false;
	}
	die->running = die->suspended;
	die->suspended = NULL;
	die->special = nand->modes != NULL;
	occupy(nand, die, NAND_DIE_WRITING, die->remaining_ns);
	die_yield_after_step(die);
	return true;
}

static inline void
rest(struct nand *nand, struct nand_die *die)
{
	memset(die->overtaken, 0, sizeof(die->overtaken));
	die->state = NAND_DIE_IDLE;
	die->channel->busy_dies--;
	if (unlikely(nand->on_idle != NULL)) {
		nand->on_idle(nand->on_idle_arg, (uint32_t)(die - nand->dies));
	}
}

static NOINLINE void
dispatch_special(struct nand *nand, struct nand_die *die)
{
	if (nand->modes != NULL) {
		if (!nand->modes->dispatch(die)) {
			rest(nand, die);
		}
	} else if (!die_try_resume(die)) {
		start(nand, die, NAND_HOST_READ);
	}
}

inline void
nand_dispatch(struct nand *nand)
{
	struct nand_die *die;

	while ((die = nand->ready) != NULL) {
		nand->ready = die->next_ready;
		if (likely(die->next_ready == NULL)) {
			nand->ready_tail = &nand->ready;
		}
		if (unlikely(die->special)) {
			dispatch_special(nand, die);
		} else if (die->waiting != 0) {
			start(nand, die, choose_queue(nand, die));
		} else {
			rest(nand, die);
		}
	}
}

uint64_t
nand_read_bandwidth(const struct nand_config *config)
{
	uint32_t together = config->multiplane ? config->planes : 1;
	double bytes = (double)(together * config->page_bytes), sense_ns = 0, die_ns;
	double transfer_ns = (double)(together * nand_transfer_time(config, config->page_bytes));

	for (uint32_t type = 0; type < config->read.count; type++) {
		sense_ns += (double)config->read.ns[type] / config->read.count;
	}
	/* Each die of a channel delivers once in this time, whichever of the two is the limit. */
	die_ns = MAX(sense_ns + (config->cache_read ? 0 : transfer_ns),
		     transfer_ns * config->chips * config->dies);
	return (uint64_t)MIN(bytes * nand_die_count(config) * NS_PER_S / MAX(die_ns, 1), 0x1p63);
}

uint64_t
nand_mean_time(const struct nand_config *config, const struct cachessd_times *times, uint64_t bytes)
{
	uint64_t sum_ns = 0;

	for (uint32_t type = 0; type < times->count; type++) {
		sum_ns += times->ns[type];
	}
	return sum_ns / MAX(times->count, 1U) + nand_transfer_time(config, bytes);
}

/* The other steps of die.h, which are inlined above. */

void
die_dequeue(struct nand_die *die, struct nand_op *op)
{
	dequeue(die, op->priority, op);
}

unsigned
die_choose_queue(struct nand_die *die)
{
	return choose_queue(die->nand, die);
}

struct nand_op *
die_take(struct nand_die *die, unsigned priority)
{
	return take(die->nand, die, priority);
}

uint64_t
die_page_time(const struct nand_die *die, const struct nand_op *op)
{
	const struct nand_config *config = die->nand->config;

	return op->kind == NAND_READ ? page_time(&config->read, &config->slc_read_ns, op)
				     : page_time(&config->program, &config->slc_program_ns, op);
}

uint64_t
die_book_channel(struct nand_die *die, uint64_t bytes)
{
	return book_channel(die->nand, die, bytes);
}

void
die_occupy(struct nand_die *die, enum nand_die_state state, uint64_t delay_ns)
{
	occupy(die->nand, die, state, delay_ns);
}

void
die_try_suspend(struct nand_die *die)
{
	try_suspend(die->nand, die);
}
