/* SPDX-License-Identifier: BSD-3-Clause */

/* Putting the text of a fio option's value into a job. options.c says which call takes which. */

#ifndef REPLAY_JOBS_TAKE_H
#define REPLAY_JOBS_TAKE_H

#include "replay/jobs/job.h"

struct option;

/* It may cut `text` up. Returns whether the value will do. */
typedef bool take_fn(struct job *job, const struct option *option, void *field, char *text);

struct option {
	const char *names; /* with a space before and after each */
	take_fn *take;
	size_t offset;
	const char *example;
	uint64_t least;
	uint64_t most;
	size_t stride; /* if it has a field for each direction */
};

take_fn take_number, take_filename, take_flag, take_choice, take_unless_none, take_amount,
	take_share, take_zone_mode, take_time, take_delay, take_kb_base, take_seed,
	take_other_percent, take_rw, take_range, take_block_split, take_distribution, take_steady,
	take_interface, take_handles;

/* For an option with a `stride`, in place of its `take`. */
bool take_directions(struct job *job, const struct option *option, char *text);

/* The place of `word` among `words`, each of which has a space before and after it; or -1. */
int take_find_word(const char *words, const char *word);

#endif
