/* SPDX-License-Identifier: BSD-3-Clause */

/* A look at the rows in the buffer, which leaves them unread. */

#ifndef TRACE_TABLE_SAMPLE_H
#define TRACE_TABLE_SAMPLE_H

#include "trace/table/layout.h"

/* Split the next line of the buffer that is not blank or a comment. Returns 0 if there is none. */
unsigned table_sample(const struct reader *reader, char **cursor, char delimiter,
		      struct field *fields);

/* The same, with the line. */
unsigned table_sample_line(const struct reader *reader, char **cursor, char delimiter,
			   struct line *line, struct field *fields);

/* Whether nine in ten of the first requests pass a `test` that is also given the one before. */
bool table_mostly(const struct reader *reader,
		  bool (*test)(const struct field *row, const struct field *before));

#endif
