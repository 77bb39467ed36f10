/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TRACE_COMMON_DIGITS_H
#define TRACE_COMMON_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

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

#define DIGITS_AT_ONCE 16

/* The same among up to DIGITS_AT_ONCE bytes, all of which it may read. */
static inline size_t
take_many_digits(const char *at, uint64_t *value)
{
#ifdef __x86_64__
	static const char keep[2 * DIGITS_AT_ONCE] = {[0 ... DIGITS_AT_ONCE - 1] = -1};
	static const uint64_t padding[DIGITS_AT_ONCE + 1] = {1e16, 1e15, 1e14, 1e13, 1e12, 1e11,
							     1e10, 1e9,	 1e8,  1e7,  1e6,  1e5,
							     1e4,  1e3,	 100,  10,   1};
	__m128i digits = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
	unsigned others = _mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x76)));
	size_t count = (unsigned)__builtin_ctz(others | 1U << DIGITS_AT_ONCE);
	uint64_t halves;

	/* Put zeros after them, join neighbours into pairs, fours and eights, and divide. */
	digits &= _mm_loadu_si128((const __m128i *)(keep + DIGITS_AT_ONCE - count));
	digits = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
	digits = _mm_madd_epi16(digits, _mm_set1_epi32(1 << 16 | 100));
	digits = _mm_madd_epi16(_mm_packs_epi32(digits, digits), _mm_set1_epi32(1 << 16 | 10000));
	halves = _mm_cvtsi128_si64(digits);
	*value = ((halves & UINT32_MAX) * 100000000 + (halves >> 32)) / padding[count];
	return count;
#else
	return take_eight_digits(at, value);
#endif
}

#endif
