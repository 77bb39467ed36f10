/* SPDX-License-Identifier: BSD-3-Clause */

/* Numbers with units, to and from text. Parsing is exact and ignores the locale. */

#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stddef.h>
#include <stdint.h>

/* Shares and reals are kept in billionths while they are text. */
#define UNITS_ONE 1000000000ULL

enum units {
	UNITS_COUNT,
	UNITS_SIZE,	 /* bytes */
	UNITS_RATE,	 /* bytes a second */
	UNITS_TIME,	 /* nanoseconds */
	UNITS_FINE_TIME, /* picoseconds */
	UNITS_SHARE,	 /* billionths */
	UNITS_REAL,	 /* billionths */
};

/* A value, so that a call can stand in a printf argument list. */
struct units_text {
	char text[24];
};

/* Returns NULL, or what is wrong with the text, such as "has no unit". */
const char *units_parse(enum units units, const char *text, size_t length, uint64_t *value);

struct units_text units_format(enum units units, uint64_t value);

/* A size for people, to a tenth of its largest unit: "8 GiB", "119.2 GiB", "512 bytes". */
struct units_text units_round_size(uint64_t bytes);

/* How to write such a value, such as "a time such as 75us (ns, us, ms or s)". */
const char *units_example(enum units units);

#endif
