/* SPDX-License-Identifier: BSD-3-Clause */

/* One file of a trace, as records in order of time. A call that fails fills in reader->error. */

#ifndef TRACE_READER_READER_H
#define TRACE_READER_READER_H

#include "trace/reader/state.h"

/*
 * `reader` is all zeros, apart from `first_member`, and must be closed even on failure.
 * `choose_format` sets reader->format at the start of each member, and returns 0 or an error.
 */
int reader_open(struct reader *reader, const char *path,
		const struct cachessd_trace_options *options, struct index *names,
		int (*choose_format)(struct reader *reader));
int reader_next_member(struct reader *reader); /* returns 1, 0 if there is none, or an error */
int reader_rewind(struct reader *reader);
void reader_close(struct reader *reader);

/* Parse until the window is full. */
void reader_advance(struct reader *reader);

/* The earliest record, or NULL: then pass.status says why. */
static inline const struct cachessd_record *
reader_peek(struct reader *reader)
{
	if (reader->pass.count <= reader->pass.window) {
		reader_advance(reader);
	}
	return reader->pass.count == 0 ? NULL : &reader->ring[reader->pass.head];
}

/* How many records from the earliest on lie side by side, and can no longer be overtaken. */
static inline uint32_t
reader_settled(const struct reader *reader)
{
	const struct reader_pass *pass = &reader->pass;

	return MIN(pass->count - MIN(pass->count, pass->window), READER_RING - pass->head);
}

/* Drop the earliest record, or up to reader_settled() of them. */
static inline void
reader_pop(struct reader *reader, uint32_t count)
{
	struct reader_pass *pass = &reader->pass;

	pass->floor_ns = reader->ring[pass->head + count - 1].time_ns;
	pass->head = (pass->head + count) % READER_RING;
	pass->count -= count;
}

/*
 * No more of this member is wanted. Tell the user, once, what was skipped, moved or lost. Returns
 * 0, or an error if most of it was skipped.
 */
int reader_account(struct reader *reader);

#endif
