/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The bytes of a file or pipe, decompressed if need be. It has one member, unless it is a tar or
 * zip archive. Messages here leave the file unnamed.
 */

#ifndef TRACE_SOURCE_SOURCE_H
#define TRACE_SOURCE_SOURCE_H

#include "cachessd/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct source;

/* Later calls describe their errors in `error` too. */
int source_open(const char *path, bool rewindable, struct source **source,
		struct cachessd_error *error);
void source_close(struct source *source);

/* Step to the first member, or the next. Returns 1, 0 if there is none, or a negative errno. */
int source_next(struct source *source);

/* Its name in an archive, or NULL. */
const char *source_member(const struct source *source);

/* Returns how many bytes it read, 0 at the member's end, or a negative errno. */
ssize_t source_read(struct source *source, char *buffer, size_t size);

/* Go back to before the first member. */
int source_rewind(struct source *source);

/* How many members can be reached, from 1 to `most`. A pipe is left unread, and counts as 1. */
size_t source_count(const char *path, size_t most);

/* Add the stored bytes read so far, and all of them, to the sums. False for a pipe. */
bool source_progress(const struct source *source, uint64_t *done, uint64_t *total);

#endif
