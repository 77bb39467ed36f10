/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An account for each request inside the drive, to which every nanosecond of it is booked. The
 * controller reports its own stages, the buffer the waits that are not for a request's own data,
 * and path.c splits what is left. It only watches, so the model runs the same without it.
 */

#ifndef EXPLAIN_EXPLAINER_H
#define EXPLAIN_EXPLAINER_H

#include "buffer/buffer.h"
#include "explain/summary.h"
#include "explain/timeline.h"

struct explainer {
	struct history history;
	struct pool accounts;
	TAILQ_HEAD(, account) open; /* oldest first */
	cachessd_explained_fn explained;
	void *explained_arg;
	struct timeline timeline;
	struct summary summary;
};

/* For a drive with no request inside. NULL for lack of memory. */
struct explainer *explainer_create(struct nand *nand, struct buffer *buffer, uint32_t queue_depth);
void explainer_destroy(struct explainer *explainer);

/* The stages of a command, in order. */

/* It will be ready for the buffer after these three times, or at least its first piece will. */
void explainer_admitted(struct explainer *explainer, struct command *command, uint64_t turn_ns,
			uint64_t firmware_ns, uint64_t link_ns);

/* Only for a write of several pieces: the last is here. Until now, no other wait counts. */
void explainer_received(struct explainer *explainer, const struct command *command);

/* Only if a policy's compute time has held it up. */
void explainer_unblocked(struct explainer *explainer, const struct command *command);

void explainer_buffer_done(struct explainer *explainer, struct command *command, uint64_t delay_ns);
void explainer_completed(struct explainer *explainer, struct command *command);

/* Every command was cancelled. */
void explainer_power_cut(struct explainer *explainer);

static inline void
explainer_before_event(struct explainer *explainer, struct event *event)
{
	if (event->run == nand_on_event) {
		history_catch_up(&explainer->history, CONTAINER_OF(event, struct nand_die, event));
	}
}

/* The event has run and the buffer has settled, so nothing more follows from it. */
static inline void
explainer_after_event(struct explainer *explainer)
{
	explainer->history.cause = CAUSE_NONE;
}

#endif
