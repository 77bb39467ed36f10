/* SPDX-License-Identifier: BSD-3-Clause */

/* The fields of a line of text, and the numbers in them. */

#ifndef TRACE_COMMON_FIELD_H
#define TRACE_COMMON_FIELD_H

#include "base/util.h"

#include <string.h>

#define MAX_FIELDS 64

/* A line without blanks at either end. The byte at `end` can be read, and is no digit. */
struct line {
	char *text;
	char *end;
};

/* A field without its quotes and the blanks around it. */
struct field {
	const char *text;
	uint32_t length;
	bool whole; /* it is up to 19 digits, which make `value` */
	uint64_t value;
};

static inline bool
is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline char
lower(char c)
{
	return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static inline bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/*
 * Split a line into at most MAX_FIELDS, and return how many there are without the empty ones at
 * the end. The delimiter ' ' stands for any run of blanks.
 */
unsigned split_fields(const struct line *line, char delimiter, struct field *fields);

/* Whether it starts with '#', other than as a spreadsheet's #N/A or #VALUE! does. */
bool is_comment(const char *text, const char *end);

struct field field_of(const char *text, size_t length);

/* Compare in any letter case. */
bool field_is(const struct field *field, const char *word);

/* The same for any of several `words`, which have bars between them. */
bool field_is_among(const struct field *field, const struct field *words);

/* Whether it is one of `names` ("lba|offset"), going by letters and digits alone. */
bool field_is_named(const struct field *field, const char *names);

/* Whether it is a number of any sort, even one that the parsers refuse. */
bool field_is_numeric(const struct field *field);

/* The length of the mark between thousands at `at`, or 0 if there is none. */
size_t thousands_mark(const char *at, const char *end);

/* Whether it starts as 4,096 or 1.048.576 does. */
bool field_has_thousands(const struct field *field);

/* How many bytes to quote: `most` at most, and no part of a UTF-8 character. */
int field_prefix(const struct field *field, uint32_t most);

/* Equal for names that differ only in letter case, unless they are paths. */
static inline uint64_t
field_hash(const struct field *name)
{
	uint64_t hash = 0xcbf29ce484222325ULL; /* FNV-1a */
	bool any_case = memchr(name->text, '/', name->length) == NULL;

	for (uint32_t i = 0; i < name->length; i++) {
		hash = (hash ^ (uint8_t)(any_case ? lower(name->text[i]) : name->text[i])) *
		       0x100000001b3ULL;
	}
	return hash;
}

static inline bool
field_has_0x(const struct field *field)
{
	return field->length > 2 && field->text[0] == '0' && lower(field->text[1]) == 'x';
}

/* These return NULL, or what is wrong with the field, such as "is negative". */
const char *field_decimal(const struct field *field, uint64_t unit, bool fractions,
			  uint64_t *value);
const char *field_hex(const struct field *field, uint64_t unit, uint64_t *value); /* 0x or not */
const char *field_device(const struct field *field, uint64_t *value); /* "8,16" or "8:16" */
const char *field_major_minor(const struct field *major, const struct field *minor,
			      uint64_t *value);

/* A number of `unit`s, exactly. */
static inline const char *
field_number(const struct field *field, uint64_t unit, bool fractions, uint64_t *value)
{
	if (likely(field->whole)) {
		return __builtin_mul_overflow(field->value, unit, value) ? "is too large" : NULL;
	}
	return field_decimal(field, unit, fractions, value);
}

#endif
