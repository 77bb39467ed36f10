/* SPDX-License-Identifier: BSD-3-Clause */

/* A reader's buffer, as lines or as bytes. Errors go to reader->error. */

#ifndef TRACE_READER_INPUT_H
#define TRACE_READER_INPUT_H

#include "trace/reader/state.h"

/* Fill the buffer from the start of the file. Returns 0 or an error. */
int input_begin(struct reader *reader);

/* From here on the file is text in UTF-8, whatever ends its lines. Returns 0 or an error. */
int input_as_text(struct reader *reader);

/* Take the line at `*cursor` out of what is in the buffer now. False if there is no whole one. */
bool input_sample(const struct reader *reader, char **cursor, struct line *line);

/* Whether one of the first lines, split at blanks, is of the shape that `fits` knows. */
bool input_starts_with(const struct reader *reader,
		       bool (*fits)(const struct field *fields, unsigned count));

/* Take the next line, or count the next binary record. Returns 0, 1 at the end, or an error. */
int input_line(struct reader *reader, struct line *line);
int input_record(struct reader *reader);

/* Take up to 64 KiB of a binary record. They last until the next call. Returns 0 or an error. */
int input_take(struct reader *reader, size_t size, const char **bytes);

#endif
