/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "cachessd/units.h"
#include "ut.h"

static void
reads_what_people_write(void)
{
	const struct {
		enum cachessd_units units;
		const char *text;
		uint64_t value;
	} cases[] = {
		{CACHESSD_UNITS_SIZE, "4k", 4096},
		{CACHESSD_UNITS_SIZE, "32M", 33554432},
		{CACHESSD_UNITS_SIZE, "1.5 GiB", 1610612736},
		{CACHESSD_UNITS_SIZE, "512", 512},
		{CACHESSD_UNITS_TIME, "0", 0},
		{CACHESSD_UNITS_TIME, "0.8us", 800},
		{CACHESSD_UNITS_TIME, "1.5ms", 1500000},
		{CACHESSD_UNITS_FINE_TIME, "1.25ns", 1250},
		{CACHESSD_UNITS_SHARE, "12.5%", 125000000},
		{CACHESSD_UNITS_SHARE, ".2", 200000000},
		{CACHESSD_UNITS_RATE, "3360MB/s", 3360000000},
		{CACHESSD_UNITS_RATE, "1g", 1073741824},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t value = 1;

		CU_ASSERT_PTR_NULL(cachessd_units_parse(cases[i].units, cases[i].text,
							strlen(cases[i].text), &value));
		UT_EQUAL(value, cases[i].value);
	}
}

static void
says_what_is_wrong(void)
{
	const struct {
		enum cachessd_units units;
		const char *text, *fault;
	} cases[] = {
		{CACHESSD_UNITS_TIME, "75", "no unit"},
		{CACHESSD_UNITS_SIZE, "32MB", "unknown unit"},
		{CACHESSD_UNITS_SIZE, "", "not a number"},
		{CACHESSD_UNITS_SIZE, "-1", "negative"},
		{CACHESSD_UNITS_COUNT, "1.5", "whole"},
		{CACHESSD_UNITS_COUNT, "1e3", "unknown unit"},
		{CACHESSD_UNITS_TIME, "0.1ns", "too small"},
		{CACHESSD_UNITS_SIZE, "99999999999TiB", "too large"},
		{CACHESSD_UNITS_SHARE, "0,2", "unknown unit"},
		{CACHESSD_UNITS_REAL, "nan", "not a number"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t value;

		UT_CONTAINS(cachessd_units_parse(cases[i].units, cases[i].text,
						 strlen(cases[i].text), &value),
			    cases[i].fault);
	}
}

static void
formatting_round_trips(void)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		enum cachessd_units units = random_below(&seed, CACHESSD_UNITS_REAL + 1);
		uint64_t value = random_below(&seed, 2000) << random_below(&seed, 40), back = 1;
		struct cachessd_units_text out = cachessd_units_format(units, value);

		CU_ASSERT_PTR_NULL(cachessd_units_parse(units, out.text, strlen(out.text), &back));
		UT_EQUAL(back, value);
	}
	CU_ASSERT_STRING_EQUAL(cachessd_units_format(CACHESSD_UNITS_SIZE, 8 * GiB).text, "8GiB");
	CU_ASSERT_STRING_EQUAL(cachessd_units_format(CACHESSD_UNITS_FINE_TIME, 1250).text,
			       "1.25ns");
}

static void
rounds_sizes_for_people(void)
{
	CU_ASSERT_STRING_EQUAL(cachessd_units_round_size(0).text, "0 bytes");
	CU_ASSERT_STRING_EQUAL(cachessd_units_round_size(64 * MiB).text, "64 MiB");
	CU_ASSERT_STRING_EQUAL(cachessd_units_round_size(128000000000).text, "119.2 GiB");
	CU_ASSERT_STRING_EQUAL(cachessd_units_round_size(64 * TiB).text, "64 TiB");
	CU_ASSERT_STRING_EQUAL(cachessd_units_round_size(UINT64_MAX).text, "16777216 TiB");
}

UT_MAIN(UT_TEST(reads_what_people_write), UT_TEST(says_what_is_wrong),
	UT_TEST(formatting_round_trips), UT_TEST(rounds_sizes_for_people))
