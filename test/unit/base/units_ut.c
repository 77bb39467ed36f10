/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "base/units.h"
#include "ut.h"

static void
reads_what_people_write(void)
{
	const struct {
		enum units units;
		const char *text;
		uint64_t value;
	} cases[] = {
		{UNITS_SIZE, "4k", 4096},
		{UNITS_SIZE, "32M", 33554432},
		{UNITS_SIZE, "1.5 GiB", 1610612736},
		{UNITS_SIZE, "512", 512},
		{UNITS_TIME, "0", 0},
		{UNITS_TIME, "0.8us", 800},
		{UNITS_TIME, "1.5ms", 1500000},
		{UNITS_FINE_TIME, "1.25ns", 1250},
		{UNITS_SHARE, "12.5%", 125000000},
		{UNITS_SHARE, ".2", 200000000},
		{UNITS_RATE, "3360MB/s", 3360000000},
		{UNITS_RATE, "1g", 1073741824},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t value = 1;

		CU_ASSERT_PTR_NULL(
			units_parse(cases[i].units, cases[i].text, strlen(cases[i].text), &value));
		UT_EQUAL(value, cases[i].value);
	}
}

static void
says_what_is_wrong(void)
{
	const struct {
		enum units units;
		const char *text, *fault;
	} cases[] = {
		{UNITS_TIME, "75", "no unit"},	      {UNITS_SIZE, "32MB", "unknown unit"},
		{UNITS_SIZE, "", "not a number"},     {UNITS_SIZE, "-1", "negative"},
		{UNITS_COUNT, "1.5", "whole"},	      {UNITS_COUNT, "1e3", "unknown unit"},
		{UNITS_TIME, "0.1ns", "too small"},   {UNITS_SIZE, "99999999999TiB", "too large"},
		{UNITS_SHARE, "0,2", "unknown unit"}, {UNITS_REAL, "nan", "not a number"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t value;

		UT_CONTAINS(
			units_parse(cases[i].units, cases[i].text, strlen(cases[i].text), &value),
			cases[i].fault);
	}
}

static void
formatting_round_trips(void)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		enum units units = random_below(&seed, UNITS_REAL + 1);
		uint64_t value = random_below(&seed, 2000) << random_below(&seed, 40), back = 1;
		struct units_text out = units_format(units, value);

		CU_ASSERT_PTR_NULL(units_parse(units, out.text, strlen(out.text), &back));
		UT_EQUAL(back, value);
	}
	CU_ASSERT_STRING_EQUAL(units_format(UNITS_SIZE, 8 * GiB).text, "8GiB");
	CU_ASSERT_STRING_EQUAL(units_format(UNITS_FINE_TIME, 1250).text, "1.25ns");
}

static void
rounds_sizes_for_people(void)
{
	CU_ASSERT_STRING_EQUAL(units_round_size(0).text, "0 bytes");
	CU_ASSERT_STRING_EQUAL(units_round_size(64 * MiB).text, "64 MiB");
	CU_ASSERT_STRING_EQUAL(units_round_size(128000000000).text, "119.2 GiB");
	CU_ASSERT_STRING_EQUAL(units_round_size(64 * TiB).text, "64 TiB");
	CU_ASSERT_STRING_EQUAL(units_round_size(UINT64_MAX).text, "16777216 TiB");
}

UT_MAIN(UT_TEST(reads_what_people_write), UT_TEST(says_what_is_wrong),
	UT_TEST(formatting_round_trips), UT_TEST(rounds_sizes_for_people))
