/* SPDX-License-Identifier: BSD-3-Clause */

/* A blank at its end means nothing, but keeps a row from the quick way. Both must agree. */

#include "base/random.h"
#include "trace/reader/reader.h"
#include "trace/reading.h"

#define CLEAN_ROWS 64 /* from which the format is found */

/* In a pattern, T is a time, N any number, D a small one, and O one of the ops. */
static const struct sample {
	const char *format;
	const char *pattern;
	const char *ops[4];
} g_samples[] = {
	{"five-column", "T D N D O", {"0", "1", "0", "1"}},
	{"five-column", "T.D\tD\tN\tD\tO", {"0", "1", "0", "1"}},
	{"native", "T,O,N,D,D", {"R", "W", "F", "u"}},
	{"native", "T;O;N;D", {"R", "W", "T", "write"}},
	{"msr", "12816T,hostD,D,O,N,D,N", {"Read", "Write", "R", "W"}},
	{"spc", "D,N,D,O,T.D,more", {"r", "w", "R", "W"}},
	{"cloudphysics", "1,T,O,D,N", {"28", "2a", "8", "12"}},
};

static char g_text[2][1 << 20];
static struct cachessd_record g_first[MAX_RECORDS];

static void
make_row(const struct sample *sample, uint64_t time, uint64_t *seed, char *row)
{
	for (const char *at = sample->pattern; *at != '\0'; at++) {
		if (*at == 'T') {
			row += sprintf(row, "%013" PRIu64, time);
		} else if (*at == 'N' || *at == 'D') {
			uint64_t range = *at == 'D' ? 12 : 1ULL << random_below(seed, 50);

			row += sprintf(row, "%" PRIu64, random_below(seed, range));
		} else if (*at == 'O') {
			row = stpcpy(row, sample->ops[random_below(seed, 4)]);
		} else {
			*row++ = *at;
		}
	}
	*row = '\0';
}

/* Put something odd in place of up to two bytes. */
static void
damage(char *row, uint64_t *seed)
{
	static const char *const odd[] = {
		"",  " ", "\t", ",", ";",  "\"",   "'",		 "#",	       "x",
		".", "-", "/",	":", "\r", "\xb1", "4294967296", "1073741825", "99999999999999",
	};
	size_t at = random_below(seed, strlen(row)), cut = random_below(seed, 3);
	char rest[128];

	snprintf(rest, sizeof(rest), "%s", row + MIN(at + cut, strlen(row)));
	sprintf(row + at, "%s%s", odd[random_below(seed, COUNT_OF(odd))], rest);
}

static void
make_texts(const struct sample *sample, size_t rows, uint64_t seed)
{
	const char *ending = seed % 2 ? "\r\n" : "\n";
	char *plain = g_text[0], *padded = g_text[1], row[256];

	for (size_t i = 0; i < rows; i++) {
		bool odd = i >= CLEAN_ROWS && random_below(&seed, 8) == 0;

		/* An odd time is a little early, or too early to be put in order. */
		make_row(sample,
			 i * 10 - (odd ? random_below(&seed, 2) * random_below(&seed, i * 10) : 0),
			 &seed, row);
		if (odd) {
			damage(row, &seed);
		}
		plain += sprintf(plain, "%s%s", row, ending);
		padded += sprintf(padded, "%s %s", row, ending);
	}
}

static bool
same_record(const struct cachessd_record *a, const struct cachessd_record *b)
{
	return a->kind == b->kind && a->op == b->op && a->fua == b->fua && a->stream == b->stream &&
	       a->time_ns == b->time_ns && a->device == b->device && a->offset == b->offset &&
	       a->length == b->length;
}

static size_t
compare(struct cachessd_trace_options *options)
{
	char notices[sizeof(g.notices)];
	struct cachessd_error error;
	size_t count;

	read_bytes(text(g_text[0]), options);
	count = g.count;
	error = g.error;
	memcpy(notices, g.notices, sizeof(notices));
	memcpy(g_first, g.records, count * sizeof(*g_first));

	read_bytes(text(g_text[1]), options);
	CU_ASSERT_STRING_EQUAL(g.error.message, error.message);
	CU_ASSERT_STRING_EQUAL(g.notices, notices);
	UT_REQUIRE(g.count == count);
	for (size_t i = 0; i < count; i++) {
		UT_REQUIRE(same_record(&g.records[i], &g_first[i]));
	}
	return count;
}

/* The long ones outlast the buffer and go round the ring. */
static void
plain_rows_read_like_any_others(void)
{
	for (const struct sample *sample = g_samples; sample < g_samples + COUNT_OF(g_samples);
	     sample++) {
		size_t compared = 0;

		for (uint64_t seed = 0; seed < 12; seed++) {
			make_texts(sample, seed < 2 ? 10000 : 300, seed);
			/* In nanoseconds, few damaged times are so late that they end the reading.
			 */
			compared += compare(OPTIONS(.format = sample->format, .skip_bad = true,
						    .time_unit_ns = 1));
			compare(OPTIONS(.format = sample->format, .skip_bad = true, .device = "3"));
			compare(OPTIONS(.format = sample->format));
		}
		CU_ASSERT(compared > 10000);
	}
}

#define COLUMNS "time,op,offset,length"

/* Each has rows that only just fail to be plain, after one that is sound. */
static void
odd_rows_read_like_any_others(void)
{
	static const struct {
		const char *rows;
		const char *columns;
		uint64_t time_unit_ns;
	} cases[] = {
		{"x,1,R,0,512\n#x,2,R,0,512\n", "-," COLUMNS, 0},
		{"x,1,R,0,512\n\"x,2,R,0,512,y\",3,W,0,512\n", "-," COLUMNS, 0},
		{"x,1,R,0,512\n'x,2,R,0,512,y',3,W,0,512\n", "-," COLUMNS, 0},
		{"1,R,0,512,0,0\n2,R,0,512,sda,0\n3,R,0,512,sdb,0\n", COLUMNS ",device,stream", 0},
		{"1,R,0,512\n2,R,4611686018427387904,512\n", NULL, 0},
		{"0,R,0,512\n18446744074,R,0,512\n", NULL, 1000000000},
		{"#!recording 1\n1,R,0,512,0\n#!end 2\n3,R,0,512,0\n", NULL, 0},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *padded = g_text[1];

		snprintf(g_text[0], sizeof(g_text[0]), "%s", cases[i].rows);
		for (const char *at = cases[i].rows; *at != '\0'; at++) {
			padded += sprintf(padded, *at == '\n' ? " %c" : "%c", *at);
		}
		compare(OPTIONS(.columns = cases[i].columns,
				.time_unit_ns = cases[i].time_unit_ns));
	}
}

/* The last row of `start`, with `more` added `times` times. */
static struct bytes
lengthen(const char *start, const char *more, size_t times)
{
	char *end = stpcpy(g_text[0], start);

	while (times-- > 0) {
		end = stpcpy(end, more);
	}
	stpcpy(end, "\n");
	return text(g_text[0]);
}

static void
a_plain_row_has_the_limits_of_any_other(void)
{
	read_bytes(lengthen("1,R,0,512\n2,R,0,512", ",1", 1000), OPTIONS(0));
	UT_CONTAINS(outcome(), "line 2: there are at least 64 fields, not 5");
	read_bytes(lengthen("1,R,0,512,a\n2,R,0,512,", "a", CACHESSD_TRACE_MAX_LINE),
		   OPTIONS(.columns = COLUMNS ",-"));
	UT_CONTAINS(outcome(), "line 2: the line is over the limit");
}

static void
a_step_back_is_from_the_row_before(void)
{
	read_bytes(text("100,R,0,512\n50,R,0,512\n60,R,0,512\n"), OPTIONS(0));
	UT_CONTAINS(g.notices, "backwards 1 time");
}

/* Packing goes by these numbers. Host c comes just after the rows that must be read to start. */
static void
hosts_are_numbered_as_they_are_needed(void)
{
	struct bytes files[2];

	for (unsigned file = 0; file < 2; file++) {
		char *end = g_text[file];

		for (unsigned i = 0; i < READER_WINDOW + READER_AHEAD; i++) {
			end += sprintf(end, "%u,R,0,512,%c\n", 2 * i + file,
				       i < READER_WINDOW + 4 ? "ab"[file] : 'c');
		}
		files[file] = text(g_text[file]);
	}
	open_files(files, 2,
		   OPTIONS(.columns = COLUMNS ",host", .combine = CACHESSD_COMBINE_PARTS));
	UT_REQUIRE(read_rest() == 0 && g.count == 2 * (READER_WINDOW + READER_AHEAD));
	CU_ASSERT(g.records[0].device < g.records[1].device);
	CU_ASSERT(g.records[1].device < g.records[g.count - 1].device);
}

UT_MAIN(UT_TEST(plain_rows_read_like_any_others), UT_TEST(odd_rows_read_like_any_others),
	UT_TEST(a_plain_row_has_the_limits_of_any_other),
	UT_TEST(a_step_back_is_from_the_row_before), UT_TEST(hosts_are_numbered_as_they_are_needed))
