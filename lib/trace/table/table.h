/* SPDX-License-Identifier: BSD-3-Clause */

/* The formats that are tables of text, with a request a row. They differ only in their layout. */

#ifndef TRACE_TABLE_H
#define TRACE_TABLE_H

#include "trace/reader/reader.h"

#define TITLE_ROWS 20 /* at most, above the requests */
#define THOUSANDS_ADVICE "if numbers have thousands separators, save the file without them"

/* Rows may have further columns. */
#define LAYOUT_OPEN 0x1
/* The op is a SCSI operation code in hexadecimal. */
#define LAYOUT_SCSI 0x2
/* The op may be blank. */
#define LAYOUT_BLANK_OP 0x4
/* Lines that start with "#!" are control records. */
#define LAYOUT_CONTROLS 0x8
/* A stream may be a name. */
#define LAYOUT_NAMED_STREAMS 0x10
/* The columns are found only by its header, which may leave out the device. */
#define LAYOUT_HEADED 0x20

struct layout {
	const char *name;
	const char *columns; /* as --columns takes them */
	const char *header;  /* the names of the same columns, in its own description */
	uint64_t time_unit;
	uint32_t offset_unit;
	uint32_t length_unit;
	char delimiter; /* the usual one, or 0 if it has none */
	unsigned flags;
	const char *ops;   /* as --ops takes them, or NULL for the usual words */
	uint64_t earliest; /* if not 0, the first time lies between this and four times this */

	/* Any of these may be NULL. */

	/* For columns that other tables might have too: whether the first rows are its own. */
	bool (*recognize)(const struct reader *reader);
	/* Refines the units from the rows in the buffer, and says what it assumed. */
	void (*guess)(struct reader *reader);
	/* Stands in for field_decimal(). */
	const char *(*parse_number)(const struct field *field, uint64_t unit, bool fractions,
				    uint64_t *value);
	/* Given the column table->checked of a sound row. Returns 0 or an error. */
	int (*check)(struct reader *reader, const struct field *field);
};

extern const struct layout g_arc_layout, g_biotracer_layout, g_diskmon_layout, g_wpa_layout;

/* It ends with the layout of --columns, and then NULL. */
extern const struct layout *const g_layouts[];

bool layout_exists(const char *name);

/* Append the names, with commas between. */
void layout_list(struct cachessd_error *error);

/* Set the units of the table that was chosen, and say what is a guess. */
void layout_choose_units(struct reader *reader);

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

/* Choose the layout, the delimiter and the columns. Returns 1 or an error. */
int table_start(struct reader *reader, bool forced);

/* Split the next line of the buffer that is not blank or a comment. Returns 0 if there is none. */
unsigned table_sample(const struct reader *reader, char **cursor, char delimiter,
		      struct field *fields);

/* Whether nine in ten of the first requests pass a `test` that is also given the one before. */
bool table_mostly(const struct reader *reader,
		  bool (*test)(const struct field *row, const struct field *before));

/* Whether a row that does not parse is a title or header, and not a damaged request. */
bool table_is_title(const struct table *table, const struct field *fields, unsigned count);

/* How many of a row's fields are wrong; all, if their number is. Fills in its time and length. */
unsigned table_try_row(struct reader *reader, const struct field *fields, unsigned count,
		       struct cachessd_record *record);

/* Returns NULL, or what is wrong with the field. */
const char *table_parse_op(const struct table *table, const struct field *field,
			   struct cachessd_record *record);

/* A format's parse_ahead, in plain.c. */
void table_parse_ahead(struct reader *reader);

/* Take the control records at the top of a native file. Returns how many, or an error. */
int native_start(struct reader *reader);

/* Parse a line that starts with "#!". Returns 0 or an error. */
int native_control(struct reader *reader, struct line *line);

/* The op of a SCSI operation code. False if it is no block I/O. */
bool scsi_op(unsigned code, enum cachessd_op *op);

#endif
