/* SPDX-License-Identifier: BSD-3-Clause */

/* The rows of a table, as requests. */

#ifndef TRACE_TABLE_ROW_H
#define TRACE_TABLE_ROW_H

#include "trace/table/layout.h"

#define TITLE_ROWS 20 /* at most, above the requests */
#define THOUSANDS_ADVICE "if numbers have thousands separators, save the file without them"

/* Whether a row that does not parse is a title or header, and not a damaged request. */
bool table_is_title(const struct table *table, const struct field *fields, unsigned count);

/* How many of a row's fields are wrong; all, if their number is. Fills in its time and length. */
unsigned table_try_row(struct reader *reader, const struct field *fields, unsigned count,
		       struct cachessd_record *record);

/* Returns NULL, or what is wrong with the field. */
const char *table_parse_op(const struct table *table, const struct field *field,
			   struct cachessd_record *record);

/* A format's parse_line. */
int table_parse_line(struct reader *reader, struct line *line);

#endif
