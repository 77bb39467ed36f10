/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TRACE_COMMON_DIGITS_H
#define TRACE_COMMON_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define MAX_WHOLE_DIGITS 19 /* always fit 64 bits */

/* Above 9 if it is no digit. */
static inline uint64_t
digit_value(char c)
{
	return (uint8_t)c - (uint64_t)'0';
}

/* Take the digits among the next eight bytes, of which the first is one. Returns how many. */
static inline size_t
take_eight_digits(const char *at, uint64_t *value)
{
	const uint64_t each = 0x0101010101010101ULL;
	uint64_t word, others;
	size_t bits;

	memcpy(&word, at, sizeof(word));
	word = le64toh(word) ^ '0' * each;
	/* The top bit of each byte that is over 9; one more than the lowest is 8 for each digit. */
	others = (word | (word + 0x76 * each)) & 0x80 * each;
	bits = __builtin_ctzll(others >> 8 | 1ULL << 63) + 1;

	/* Put zeros before them, and join neighbours into pairs, fours and all eight. */
	word <<= -bits % 64;
	word = word * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ffULL;
	word = word * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffffULL;
	*value = word * (10000ULL << 32 | 1) >> 32;
	return bits / 8;
}

#endif
