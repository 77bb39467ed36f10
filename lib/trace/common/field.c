/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/common/field.h"

#include "trace/common/digits.h"

#include <strings.h>

#define MAX_DIGITS 28 /* times the largest unit, a second, these fit 128 */
#define MINOR_BITS 20 /* in the kernel's device numbers */

static const char g_no_device[] = "is not MAJOR,MINOR";

struct field
field_of(const char *text, size_t length)
{
	struct field field;

	for (; length > 0 && is_blank(*text); length--) {
		text++;
	}
	while (length > 0 && is_blank(text[length - 1])) {
		length--;
	}
	field = (struct field){text, (uint32_t)length, length > 0 && length <= MAX_WHOLE_DIGITS};
	for (size_t i = 0; i < length && field.whole; i++) {
		field.whole = is_digit(text[i]);
		field.value = field.value * 10 + (uint8_t)(text[i] - '0');
	}
	return field;
}

bool
is_comment(const char *text, const char *end)
{
	static const char *const errors[] = {"#DIV/0!", "#N/A",	 "#NAME?", "#NULL!",
					     "#NUM!",	"#REF!", "#VALUE!"};

	if (text == end || *text != '#') {
		return false;
	}
	for (size_t i = 0; i < COUNT_OF(errors); i++) {
		if ((size_t)(end - text) >= strlen(errors[i]) &&
		    memcmp(text, errors[i], strlen(errors[i])) == 0) {
			return false;
		}
	}
	return true;
}

static bool
is_delimiter(char c, char delimiter)
{
	return c == delimiter || (delimiter == ' ' && c == '\t');
}

/* Any field but bare digits. Returns where it ends. */
static NOINLINE const char *
take_field(const char *at, const char *end, char delimiter, struct field *field)
{
	const char *start;

	while (at < end && is_blank(*at) && (*at != delimiter || delimiter == ' ')) {
		at++;
	}
	start = at;
	if (at < end && (*at == '"' || *at == '\'')) {
		const char *close = memchr(at + 1, *at, end - at - 1);

		at = close != NULL ? close : at;
	}
	while (at < end && !is_delimiter(*at, delimiter)) {
		at++;
	}
	*field = field_of(start, at - start);
	if (field->length >= 2 && (*start == '"' || *start == '\'') &&
	    start[field->length - 1] == *start) {
		*field = field_of(start + 1, field->length - 2);
	}
	return at;
}

/* Take the field at `at`, and return where it ends. Most are one character, or bare digits. */
static inline const char *
next_field(const char *at, const char *end, char delimiter, struct field *field)
{
	const char *start = at;
	uint64_t value = 0, digit;

	if (at < end && (at[1] == delimiter || at + 1 == end)) {
		if (is_digit(*at)) {
			*field = (struct field){at, 1, true, (uint64_t)(*at - '0')};
			return at + 1;
		}
		if (*at >= 'A' && at + 1 < end) {
			*field = (struct field){at, 1};
			return at + 1;
		}
	}
	if (end - at >= 8 && is_digit(*at)) {
		at += take_eight_digits(at, &value);
	}
	for (; (digit = (uint8_t)*at - (uint64_t)'0') < 10; at++) {
		value = value * 10 + digit;
	}
	if (likely((size_t)(at - start) - 1 < MAX_WHOLE_DIGITS &&
		   (*at == delimiter || at == end))) {
		*field = (struct field){start, (uint32_t)(at - start), true, value};
		return at;
	}
	return take_field(start, end, delimiter, field);
}

unsigned
split_fields(const struct line *line, char delimiter, struct field *fields)
{
	const char *at = line->text, *end = line->end;
	struct field *field = fields;

	do {
		at = next_field(at, end, delimiter, field++);
	} while (at++ < end && field < fields + MAX_FIELDS);

	while (field > fields && field[-1].length == 0) {
		field--;
	}
	return (unsigned)(field - fields);
}

bool
field_is(const struct field *field, const char *word)
{
	for (uint32_t i = 0; i < field->length; i++) {
		if (word[i] == '\0' || lower(field->text[i]) != lower(word[i])) {
			return false;
		}
	}
	return word[field->length] == '\0';
}

bool
field_is_among(const struct field *field, const struct field *words)
{
	const char *at = words->text, *end = at + words->length;

	while (at < end) {
		const char *bar = memchr(at, '|', end - at);
		struct field word = field_of(at, (bar != NULL ? bar : end) - at);

		if (word.length == field->length && word.length > 0 &&
		    strncasecmp(word.text, field->text, word.length) == 0) {
			return true;
		}
		at = bar != NULL ? bar + 1 : end;
	}
	return false;
}

static const char *
skip_punctuation(const char *at, const char *end)
{
	while (at < end && !is_digit(*at) && (lower(*at) < 'a' || lower(*at) > 'z')) {
		at++;
	}
	return at;
}

bool
field_is_named(const struct field *field, const char *names)
{
	for (;;) {
		const char *name_end = strchrnul(names, '|'), *end = field->text + field->length;
		const char *name = skip_punctuation(names, name_end);
		const char *at = skip_punctuation(field->text, end);

		while (at < end && name < name_end && lower(*at) == lower(*name)) {
			at = skip_punctuation(at + 1, end);
			name = skip_punctuation(name + 1, name_end);
		}
		if (at == end && name == name_end) {
			return true;
		}
		if (*name_end == '\0') {
			return false;
		}
		names = name_end + 1;
	}
}

bool
field_is_numeric(const struct field *field)
{
	bool digits = false;

	for (uint32_t i = 0; i < field->length; i++) {
		char c = lower(field->text[i]);
		bool sign = (c == '-' || c == '+') && (i == 0 || lower(field->text[i - 1]) == 'e');

		if (!is_digit(c) && !sign && c != '.' && c != ',' && (c != 'e' || !digits)) {
			return false;
		}
		digits |= is_digit(c);
	}
	return digits;
}

size_t
thousands_mark(const char *at, const char *end)
{
	/* Then no-break spaces, wide and narrow, and the curly apostrophe. */
	static const char *const marks[] = {
		",", ".", " ", "'", "\xc2\xa0", "\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		size_t length = strlen(marks[i]);
		const char *after = at + length + 3;

		if ((size_t)(end - at) >= length + 3 && memcmp(at, marks[i], length) == 0 &&
		    field_of(at + length, 3).whole && (after == end || !is_digit(*after))) {
			return length;
		}
	}
	return 0;
}

bool
field_has_thousands(const struct field *field)
{
	const char *at = field->text, *end = at + field->length;

	while (at < end && at - field->text < 3 && is_digit(*at)) {
		at++;
	}
	return at > field->text && *field->text != '0' && thousands_mark(at, end) > 0;
}

int
field_prefix(const struct field *field, uint32_t most)
{
	uint32_t length = MIN(field->length, most);

	while (length > 0 && length < field->length && (field->text[length] & 0xc0) == 0x80) {
		length--;
	}
	return (int)length;
}

/* What follows the digits. It may move the point, but not past the last digit. */
static const char *
take_exponent(const char *at, const char *end, unsigned *decimals)
{
	struct field exponent;
	bool sign;

	if (lower(*at++) != 'e' || at == end) {
		return "is not a number";
	}
	sign = *at == '-' || *at == '+';
	exponent = field_of(at + sign, end - at - sign);
	if (!exponent.whole) {
		return "is not a number";
	}
	if (*at != '-' && exponent.value > *decimals) {
		return "has lost digits to a spreadsheet's rounding; use the original trace";
	}
	*decimals = *at == '-' ? *decimals + (unsigned)MIN(exponent.value, 99U)
			       : *decimals - (unsigned)exponent.value;
	return NULL;
}

const char *
field_decimal(const struct field *field, uint64_t unit, bool fractions, uint64_t *value)
{
	const char *at = field->text, *end = at + field->length, *fault;
	unsigned __int128 number = 0, divisor = 1;
	unsigned digits = 0, decimals = 0;
	bool point = false;

	if (at == end) {
		return "is missing";
	}
	if (*at == '-' && field_is_numeric(field)) {
		return "is negative";
	}
	for (at += *at == '+'; at < end; at++) {
		if ((*at == '.' || *at == ',') && !point) {
			point = true;
		} else if (!is_digit(*at)) {
			break;
		} else if (++digits <= MAX_DIGITS) {
			number = number * 10 + (unsigned)(*at - '0');
			decimals += point;
		} else if (!point) {
			return "is too large";
		}
	}
	if (digits == 0) {
		return "is not a number";
	}
	if (at < end && (fault = take_exponent(at, end, &decimals)) != NULL) {
		return fault;
	}
	for (unsigned i = 0; i < MIN(decimals, 38U); i++) {
		divisor *= 10;
	}
	/* 4096.0 is whole, but 4.000 may mean four thousand. */
	if (!fractions && ((decimals > 2 && at == end) || number % divisor != 0)) {
		return "is not a whole number";
	}
	number = (number * unit + divisor / 2) / divisor;
	if (number > UINT64_MAX) {
		return "is too large";
	}
	*value = (uint64_t)number;
	return NULL;
}

const char *
field_hex(const struct field *field, uint64_t unit, uint64_t *value)
{
	uint64_t number = 0;

	if (field->length == 0) {
		return "is missing";
	}
	for (uint32_t i = field_has_0x(field) ? 2 : 0; i < field->length; i++) {
		char c = lower(field->text[i]);

		if (!is_digit(c) && (c < 'a' || c > 'f')) {
			return "is not a hexadecimal number";
		}
		if (number >> 60 != 0) {
			return "is too large";
		}
		number = number << 4 | (unsigned)(is_digit(c) ? c - '0' : c - 'a' + 10);
	}
	return __builtin_mul_overflow(number, unit, value) ? "is too large" : NULL;
}

const char *
field_major_minor(const struct field *major, const struct field *minor, uint64_t *value)
{
	if (!major->whole || major->value >> (32 - MINOR_BITS) != 0 || !minor->whole ||
	    minor->value >> MINOR_BITS != 0) {
		return g_no_device;
	}
	*value = major->value << MINOR_BITS | minor->value;
	return NULL;
}

const char *
field_device(const struct field *field, uint64_t *value)
{
	for (uint32_t i = 0; i < field->length; i++) {
		if (field->text[i] == ',' || field->text[i] == ':') {
			struct field major = field_of(field->text, i);
			struct field minor = field_of(field->text + i + 1, field->length - i - 1);

			return field_major_minor(&major, &minor, value);
		}
	}
	return g_no_device;
}
