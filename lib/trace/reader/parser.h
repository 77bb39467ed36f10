/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All that a format may call. Its parser takes lines or bytes from the buffer, and hands records to
 * reader_add().
 */

#ifndef TRACE_READER_PARSER_H
#define TRACE_READER_PARSER_H

#include "trace/reader/damage.h"
#include "trace/reader/input.h"
#include "trace/reader/report.h"

/* Parse a field as field_number() does. Returns 0, or READER_BAD with the field's `name`. */
int reader_number(struct reader *reader, const char *name, const struct field *field, uint64_t unit,
		  bool fractions, uint64_t *value);

/* For a line that is not the `shape` of a request: 0 if it is a comment or title, or READER_BAD. */
int reader_other_line(struct reader *reader, const struct line *line, const char *shape);

/* Set the units to these, apart from those that the user gave. */
void reader_set_units(struct reader *reader, uint64_t time, uint32_t offset, uint32_t length);

/* The bits of `device` for a named one. Returns 0 or an error. */
int reader_name(struct reader *reader, const struct field *name, uint64_t *device);

/* The number of a name that reader_name() has seen, or -1. */
int64_t reader_find_name(const struct reader *reader, const struct field *name);

static inline uint64_t
name_bits(int64_t number)
{
	return (uint64_t)(number + 1) << DEVICE_NAME_SHIFT;
}

static inline void
reader_add_lost(struct reader *reader, uint64_t count)
{
	reader->pass.lost += MIN(count, UINT64_MAX - reader->pass.lost);
}

/* Check a record and put it in the window. Returns 0 or an error. */
int reader_add(struct reader *reader, const struct cachessd_record *record);

/* Multiply a request's time, offset and length by the units. Returns 0 or an error. */
int reader_scale(struct reader *reader, struct cachessd_record *record);

#endif
