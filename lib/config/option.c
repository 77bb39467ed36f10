/* SPDX-License-Identifier: BSD-3-Clause */

#include "cachessd/option.h"

#include "cachessd/units.h"
#include "base/util.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name;
	enum cachessd_units units;
} g_types[] = {
	[CACHESSD_OPTION_SWITCH] = {"switch", CACHESSD_UNITS_COUNT},
	[CACHESSD_OPTION_COUNT] = {"count", CACHESSD_UNITS_COUNT},
	[CACHESSD_OPTION_SIZE] = {"size", CACHESSD_UNITS_SIZE},
	[CACHESSD_OPTION_TIME] = {"time", CACHESSD_UNITS_TIME},
	[CACHESSD_OPTION_SHARE] = {"share", CACHESSD_UNITS_SHARE},
	[CACHESSD_OPTION_REAL] = {"number", CACHESSD_UNITS_REAL},
	[CACHESSD_OPTION_CHOICE] = {"choice", CACHESSD_UNITS_COUNT},
	[CACHESSD_OPTION_RATE] = {"rate", CACHESSD_UNITS_RATE},
	[CACHESSD_OPTION_FINE_TIME] = {"time", CACHESSD_UNITS_FINE_TIME},
	[CACHESSD_OPTION_TIMES] = {"times", CACHESSD_UNITS_TIME},
	[CACHESSD_OPTION_SHARES] = {"shares", CACHESSD_UNITS_SHARE},
	[CACHESSD_OPTION_WORD] = {"word", CACHESSD_UNITS_COUNT},
	[CACHESSD_OPTION_POLICY] = {"choice", CACHESSD_UNITS_COUNT},
};

const char *
cachessd_option_type_name(enum cachessd_option_type type)
{
	return g_types[type].name;
}

/* The index of `text` in "a|b|c", or -1. */
static int
find_choice(const char *choices, const char *text)
{
	for (int index = 0; *choices != '\0'; index++) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(text) && strncasecmp(choices, text, length) == 0) {
			return index;
		}
		choices += length + (choices[length] == '|');
	}
	return -1;
}

/* Parse one number of the value `whole`, and check its range. */
static int
parse_number(const struct cachessd_option *option, const char *whole, const char *text,
	     size_t length, uint64_t *value, struct cachessd_error *error)
{
	enum cachessd_units units = g_types[option->type].units;
	const char *dots = option->range == NULL ? NULL : strstr(option->range, "..");
	const char *fault = cachessd_units_parse(units, text, length, value);
	uint64_t min = 0, max = UINT64_MAX;

	if (fault != NULL) {
		return CACHESSD_FAIL(error, -EINVAL, "%s: '%.60s' %s; write %s", option->name,
				     whole, fault, cachessd_units_example(units));
	}
	if (units == CACHESSD_UNITS_COUNT || units == CACHESSD_UNITS_SHARE) {
		max = units == CACHESSD_UNITS_COUNT ? UINT32_MAX : CACHESSD_UNITS_ONE;
	}
	if (dots != NULL) {
		/* An end that is left out does not parse, and keeps the type's limit. */
		cachessd_units_parse(units, option->range, dots - option->range, &min);
		cachessd_units_parse(units, dots + 2, strlen(dots + 2), &max);
	}
	if (*value >= min && *value <= max) {
		return 0;
	}
	cachessd_error_set(error, "%s: '%.60s' is out of range; use %s", option->name, whole,
			   cachessd_units_format(units, min).text);
	if (max == UINT64_MAX) {
		cachessd_error_append(error, " or more");
	} else {
		cachessd_error_append(error, " to %s", cachessd_units_format(units, max).text);
	}
	if (units == CACHESSD_UNITS_SHARE && max <= CACHESSD_UNITS_ONE) {
		cachessd_error_append(error, ", or a percentage with %%");
	}
	return -EINVAL;
}

static int
parse_list(const struct cachessd_option *option, const char *whole, void *field,
	   struct cachessd_error *error)
{
	struct cachessd_times times = {0};
	struct cachessd_shares shares = {0};
	const char *text = whole;

	do {
		size_t length;
		int rc;

		if (times.count == CACHESSD_LIST_MAX) {
			return CACHESSD_FAIL(error, -EINVAL, "%s: too many values; give at most %d",
					     option->name, CACHESSD_LIST_MAX);
		}
		text += strspn(text, " ");
		length = strcspn(text, ",");
		rc = parse_number(option, whole, text, length, &times.ns[times.count], error);
		if (rc != 0) {
			return rc;
		}
		shares.share[shares.count++] = ratio(times.ns[times.count++], CACHESSD_UNITS_ONE);
		text += length;
	} while (*text++ == ',');

	if (option->type == CACHESSD_OPTION_TIMES) {
		*(struct cachessd_times *)field = times;
	} else {
		*(struct cachessd_shares *)field = shares;
	}
	return 0;
}

static int
parse_scalar(const struct cachessd_option *option, const char *text, void *field,
	     struct cachessd_error *error)
{
	uint64_t value = CACHESSD_AUTO;

	if (!(option->flags & CACHESSD_OPTION_AUTO) || strcasecmp(text, "auto") != 0) {
		int rc = parse_number(option, text, text, strlen(text), &value, error);

		if (rc != 0) {
			return rc;
		}
	}
	if (option->type == CACHESSD_OPTION_COUNT) {
		*(uint32_t *)field = (uint32_t)value;
	} else if (option->type == CACHESSD_OPTION_SHARE || option->type == CACHESSD_OPTION_REAL) {
		*(double *)field = ratio(value, CACHESSD_UNITS_ONE);
	} else {
		*(uint64_t *)field = value;
	}
	return 0;
}

int
cachessd_option_parse(const struct cachessd_option *option, const char *text, void *fields,
		      struct cachessd_error *error)
{
	void *field = (char *)fields + option->offset;
	int index;

	switch (option->type) {
	case CACHESSD_OPTION_SWITCH:
		index = find_choice("off|on|false|true|no|yes|0|1", text);
		if (index < 0) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "%s: '%.60s' is not a switch; use on or off",
					     option->name, text);
		}
		*(bool *)field = index % 2;
		return 0;
	case CACHESSD_OPTION_CHOICE:
		index = find_choice(option->range, text);
		if (index < 0) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "%s: '%.60s' is unknown; use one of %s", option->name,
					     text, option->range);
		}
		*(uint32_t *)field = index;
		return 0;
	case CACHESSD_OPTION_WORD:
	case CACHESSD_OPTION_POLICY:
		if (*text == '\0' || strlen(text) >= CACHESSD_WORD_SIZE) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "%s: '%.60s' will not do; write a word such as %s",
					     option->name, text, option->fallback);
		}
		snprintf(field, CACHESSD_WORD_SIZE, "%s", text);
		return 0;
	case CACHESSD_OPTION_TIMES:
	case CACHESSD_OPTION_SHARES:
		return parse_list(option, text, field, error);
	default:
		return parse_scalar(option, text, field, error);
	}
}

static uint64_t
billionths(double value)
{
	return (uint64_t)llround(value * CACHESSD_UNITS_ONE);
}

/* Get the numbers that a field holds, and return how many there are. */
static uint32_t
field_numbers(enum cachessd_option_type type, const void *field, uint64_t *values)
{
	const struct cachessd_times *times = field;
	const struct cachessd_shares *shares = field;

	switch (type) {
	case CACHESSD_OPTION_TIMES:
		memcpy(values, times->ns, sizeof(times->ns));
		return times->count;
	case CACHESSD_OPTION_SHARES:
		for (uint32_t i = 0; i < shares->count; i++) {
			values[i] = billionths(shares->share[i]);
		}
		return shares->count;
	case CACHESSD_OPTION_SHARE:
	case CACHESSD_OPTION_REAL:
		values[0] = billionths(*(const double *)field);
		return 1;
	case CACHESSD_OPTION_COUNT:
		values[0] = *(const uint32_t *)field;
		return 1;
	default:
		values[0] = *(const uint64_t *)field;
		return 1;
	}
}

void
cachessd_option_format(const struct cachessd_option *option, const void *fields,
		       char text[CACHESSD_VALUE_SIZE])
{
	const void *field = (const char *)fields + option->offset;
	const char *choice = option->range;
	uint64_t values[CACHESSD_LIST_MAX];
	uint32_t count;

	switch (option->type) {
	case CACHESSD_OPTION_SWITCH:
		snprintf(text, CACHESSD_VALUE_SIZE, "%s", *(const bool *)field ? "on" : "off");
		break;
	case CACHESSD_OPTION_CHOICE:
		for (uint32_t i = 0; i < *(const uint32_t *)field; i++) {
			choice = strchr(choice, '|') + 1;
		}
		snprintf(text, CACHESSD_VALUE_SIZE, "%.*s", (int)strcspn(choice, "|"), choice);
		break;
	case CACHESSD_OPTION_WORD:
	case CACHESSD_OPTION_POLICY:
		snprintf(text, CACHESSD_VALUE_SIZE, "%s", (const char *)field);
		break;
	default:
		count = field_numbers(option->type, field, values);
		for (uint32_t i = 0, at = 0; i < count; i++) {
			struct cachessd_units_text number =
				cachessd_units_format(g_types[option->type].units, values[i]);

			at += snprintf(text + at, CACHESSD_VALUE_SIZE - at, "%s%s",
				       i == 0 ? "" : ",",
				       values[i] == CACHESSD_AUTO ? "auto" : number.text);
		}
	}
}
