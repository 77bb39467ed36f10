/* SPDX-License-Identifier: BSD-3-Clause */

/* Files that are cut off, joined, or of another format than they seem. */

#include "trace/reading.h"

#define HEADER "time_ns,op,offset,length\n"
#define ALIBABA "0,W,0,4096,1577808000000" /* and three more digits of microseconds */

static char g_text[1 << 20];

static void
refuses_a_last_line_that_is_cut_inside_a_number(void)
{
	static const struct refusal cases[] = {
		{HEADER "0,R,0,131072\n1000,W,4096,13",
		 "line 3: the file seems cut off inside the length"},
		{ALIBABA "100\n" ALIBABA "200\n0,W,0,4096,15778",
		 "line 3: the file seems cut off inside the time"},
		{"0,8,512,r,12.345\n0,8,512,r,12.3",
		 "line 2: the file seems cut off inside the time"},
		{"R,512,1048576\nR,512,2097",
		 "line 2: the file seems cut off inside the offset",
		 {.columns = "op,length,offset"}},
		{"fio version 2 iolog\nf read 0 4096\nf read 0 40",
		 "line 3: the file seems cut off inside the length"},
	};

	expect_refusals(cases, COUNT_OF(cases));
}

static void
doubts_one_that_may_be_whole(void)
{
	static const struct reading cases[] = {
		{HEADER "0,R,0,40960\n1,W,0,4096", "0 R 0+40960, 1 W 0+4096",
		 "line 3: the file may be cut off inside the length"},
		{"1538323200,8,8,0,1063\n1538323200,8,8,0,10", "0 R 4096+4096, 0 R 4096+4096",
		 "line 2: the file may be cut off inside the device"},
		{HEADER "0,R,0,131072\n1,W,0,13\n", "0 R 0+131072, 1 W 0+13"},
		{HEADER "0,R,0,131072\n1,W,0,13", "0 R 0+131072", "line 3", {.skip_bad = true}},
	};

	expect_readings(cases, COUNT_OF(cases));
	UT_EQUAL(read_bytes(text(HEADER "0,R,0,4096\n1,W,0,4096"), OPTIONS()), 0);
	CU_ASSERT_STRING_EQUAL(g.notices, "");
}

/* Rows a microsecond apart, of which the one at `wild` has a time of its own. */
static struct bytes
with_wild_time(unsigned rows, unsigned wild, uint64_t time_ns)
{
	char *at = stpcpy(g_text, HEADER);

	for (unsigned i = 0; i < rows; i++) {
		at += sprintf(at, "%llu,R,%u,512\n",
			      i == wild ? time_ns : 1577808000 * NS_PER_S + i * NS_PER_US, i);
	}
	return text(g_text);
}

static void
names_the_line_of_a_wild_time(void)
{
	const unsigned rows = 6000, places[] = {0, 1, 2, 3000, 5000, rows - 2, rows - 1};
	const uint64_t times_ns[] = {15778, 2577808000 * NS_PER_S};

	for (size_t i = 0; i < COUNT_OF(places) * 2; i++) {
		struct bytes file = with_wild_time(rows, places[i / 2], times_ns[i % 2]);
		char message[64];

		snprintf(message, sizeof(message), "line %u: the time is %s", places[i / 2] + 2,
			 i % 2 ? "31.7 years after" : "50.0 years before");
		UT_EQUAL(read_bytes(file, OPTIONS()), -EINVAL);
		UT_CONTAINS(g.error.message, message);
		UT_EQUAL(read_bytes(file, OPTIONS(.skip_bad = true)), 0);
		UT_CONTAINS(g.notices, message);
		UT_REQUIRE(g.count == rows - 1);
		CU_ASSERT(g.records[rows - 2].time_ns < rows * NS_PER_US);
	}
}

static void
keeps_a_long_pause(void)
{
	static const struct reading cases[] = {
		{HEADER "0,R,1,1\n1,R,2,1\n36000000000000,R,3,1\n36000000000001,R,4,1\n",
		 "0 R 1+1, 1 R 2+1, 36000000000000 R 3+1, 36000000000001 R 4+1",
		 "line 4: time leaps by 10.0 hours"},
		{HEADER "0,R,1,1\n7200000000000,R,2,1\n14400000000000,R,3,1\n",
		 "0 R 1+1, 7200000000000 R 2+1, 14400000000000 R 3+1"},
	};

	expect_readings(cases, COUNT_OF(cases));
}

static void
joined_files_keep_their_gaps(void)
{
	const unsigned rows = 6000;
	char *at = g_text;

	for (unsigned i = 0; i < 3 * rows; i++) {
		at += sprintf(at, "%u %u 8 8 1\n", 500 + i % rows * 10, i / rows);
	}
	UT_EQUAL(read_bytes(text(g_text), OPTIONS()), 0);
	UT_CONTAINS(g.notices, "line 6001: time starts again, so the trace plays as 3 parts");
	UT_CONTAINS(g.notices, "--combine parts");
	UT_REQUIRE(g.count == 3 * rows);
	for (unsigned i = 0; i < 3 * rows; i++) {
		UT_REQUIRE(g.records[i].time_ns == (i - i / rows) * 10ULL &&
			   g.records[i].device == i / rows);
	}
}

static struct bytes
with_bad_lines(unsigned good, unsigned bad)
{
	char *at = g_text;

	for (unsigned i = 0; i < good + bad; i++) {
		at += sprintf(at, "%u,%s,0,512\n", i, i < good ? "R" : "GET");
	}
	return text(g_text);
}

static void
blames_the_format_for_mostly_bad_lines(void)
{
	for (unsigned good = 5; good <= 500; good *= 10) {
		struct bytes file = with_bad_lines(good, 19 * good);

		UT_EQUAL(read_bytes(file, OPTIONS()), -EINVAL);
		UT_CONTAINS(g.error.message, "the format is probably wrong");
		CU_ASSERT(strstr(g.error.message, "--skip-bad") == NULL);
		UT_EQUAL(read_bytes(file, OPTIONS(.skip_bad = true)), -EINVAL);
		UT_CONTAINS(g.error.message, "the format is probably wrong");
		UT_EQUAL(read_bytes(file, OPTIONS(.skip_bad = true, .format = "native")), 0);
		UT_CONTAINS(g.notices, "the format is probably wrong");
		UT_EQUAL(g.count, good);
	}
	UT_EQUAL(read_bytes(with_bad_lines(500, 10), OPTIONS()), -EINVAL);
	UT_CONTAINS(g.error.message, "--skip-bad skips such lines");
}

UT_MAIN(UT_TEST(refuses_a_last_line_that_is_cut_inside_a_number),
	UT_TEST(doubts_one_that_may_be_whole), UT_TEST(names_the_line_of_a_wild_time),
	UT_TEST(keeps_a_long_pause), UT_TEST(joined_files_keep_their_gaps),
	UT_TEST(blames_the_format_for_mostly_bad_lines))
