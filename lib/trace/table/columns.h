/* SPDX-License-Identifier: BSD-3-Clause */

/* Which column of a table holds what, going by --columns, --ops and the names in a header. */

#ifndef TRACE_TABLE_COLUMNS_H
#define TRACE_TABLE_COLUMNS_H

#include "trace/table/layout.h"

/* The columns that a layout or --columns asks for: by place, or by a name in a header. */
struct wishes {
	uint8_t column[ROLE_COUNT];
	struct field name[ROLE_COUNT];
	unsigned count;
	bool needs_header;
};

/* Prepare a table that has only its layout from that and the options. Returns 0 or an error. */
int columns_parse(const struct cachessd_trace_options *options, struct table *table,
		  struct wishes *wishes, struct cachessd_error *error);

/* If `row` has every name that is wished for, take the columns from it. */
bool columns_adopt(const struct wishes *wishes, const struct field *row, unsigned count,
		   struct table *table);

/* Whether a header that is not the layout's own puts a column elsewhere. */
bool columns_contradict(const struct table *table, const struct field *row, unsigned count);

/* The place in `header` of one of `names` ("lba|offset"), or NO_COLUMN. */
uint8_t columns_find(const char *names, const struct field *header, unsigned count);

/* Split the table's header. Returns how many fields, or 0 if it has none. */
unsigned columns_header(const struct table *table, struct field *fields);

/* The unit that a heading such as "time_us" or "Size (KiB)" gives a column, or 0. */
uint64_t columns_unit(const struct table *table, enum role role);

#endif
