/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "trace/reading.h"

#define HEADER "time_ns,op,offset,length\n"

static struct cachessd_record g_made[MAX_RECORDS];
static char g_text[2 << 20];
static size_t g_used;

static int
append(void *arg, const char *piece, size_t length)
{
	UT_REQUIRE(g_used + length < sizeof(g_text));
	memcpy(g_text + g_used, piece, length);
	g_text[g_used += length] = '\0';
	return 0;
}

static struct bytes
as_native(size_t count)
{
	g_used = sprintf(g_text, HEADER);
	for (size_t i = 0; i < count; i++) {
		g_used += cachessd_record_format(&g_made[i], g_text + g_used, CACHESSD_RECORD_SIZE);
	}
	return (struct bytes){g_text, g_used};
}

static void
cuts_and_combines(void)
{
	const struct bytes files[] = {text(HEADER "100,R,1,1\n110,R,2,1\n130,R,3,1\n"),
				      text(HEADER "105,W,1,1\n120,W,2,1\n")};
	const struct {
		struct cachessd_trace_options options;
		const char *outcome;
		bool one_device;
	} cases[] = {
		{{0}, "0 R 1+1, 10 R 2+1, 30 R 3+1, 30 W 1+1, 45 W 2+1"},
		{{.combine = CACHESSD_COMBINE_MERGE},
		 "0 R 1+1, 0 W 1+1, 10 R 2+1, 15 W 2+1, 30 R 3+1"},
		{{.combine = CACHESSD_COMBINE_PARTS},
		 "0 R 1+1, 5 W 1+1, 10 R 2+1, 20 W 2+1, 30 R 3+1",
		 true},
		{{.from_ns = 10, .until_ns = 45}, "0 R 2+1, 20 R 3+1, 20 W 1+1"},
		{{.skip = 2, .limit = 2}, "0 R 3+1, 0 W 1+1"},
		{{.from_ns = 1, .skip = 1}, "0 R 3+1, 0 W 1+1, 15 W 2+1"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_trace_options options = cases[i].options;

		UT_REQUIRE(open_files(files, 2, &options) == 0);
		for (int pass = 0; pass < 2; pass++) {
			read_rest();
			EXPECT_OUTCOME(cases[i].outcome);
			UT_EQUAL(cachessd_trace_rewind(g.trace, &g.error), 0);
		}
		for (size_t j = 1; j < g.count; j++) {
			UT_EQUAL(g.records[j].device == g.records[0].device,
				 cases[i].one_device || g.records[j].op == g.records[0].op);
		}
	}
}

static void
merged_files_take_turns_where_times_do_not_decide(void)
{
	static const char *const pairs[][2] = {
		{"#!untimed\n0,R,1,1\n0,R,2,1\n0,R,3,1\n", "#!untimed\n0,W,1,1\n0,W,2,1\n"},
		{HEADER "7,R,1,1\n7,R,2,1\n7,R,3,1\n", HEADER "9,W,1,1\n9,W,2,1\n"},
		{"#!untimed\n0,R,1,1\n0,R,2,1\n0,R,3,1\n", HEADER "1,W,1,1\n900,W,2,1\n"},
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		open_files((struct bytes[]){text(pairs[i][0]), text(pairs[i][1])}, 2,
			   OPTIONS(.combine = CACHESSD_COMBINE_MERGE));
		UT_REQUIRE(read_rest() == 0 && g.count == 5);
		for (size_t j = 0; j < g.count; j++) {
			UT_EQUAL(g.records[j].op, j % 2 ? CACHESSD_OP_WRITE : CACHESSD_OP_READ);
			UT_EQUAL(g.records[j].offset, j / 2 + 1);
		}
	}
}

/* Past the window that puts records in order, they are taken in runs. */
static void
cuts_a_long_trace_at_the_very_request(void)
{
	for (size_t i = 0; i < 10000; i++) {
		g_made[i] =
			(struct cachessd_record){.time_ns = 7 + i * 10, .offset = i, .length = 1};
	}
	as_native(10000);
	for (uint64_t end = 5000; end < 5300; end += 23) {
		read_bytes(text(g_text), OPTIONS(.skip = 3, .limit = end - 3));
		UT_EQUAL(g.count, end - 3);
		read_bytes(text(g_text), OPTIONS(.from_ns = 30, .until_ns = end * 10));
		UT_EQUAL(g.count, end - 3);
		for (size_t i = 0; i < g.count; i++) {
			UT_REQUIRE(g.records[i].offset == i + 3 && g.records[i].time_ns == i * 10);
		}
	}
}

static void
orders_what_it_can_and_clamps_the_rest(void)
{
	uint64_t seed = 1, sum = 0;

	for (size_t i = 0; i < 10000; i++) {
		g_made[i] = (struct cachessd_record){.time_ns = i * 10 + random_below(&seed, 500),
						     .length = 1};
		g_made[i].offset = g_made[i].time_ns;
	}
	g_made[0].time_ns = g_made[0].offset = 0;
	g_made[9000].time_ns = 1;
	read_bytes(as_native(10000), OPTIONS());
	UT_EQUAL(g.count, 10000);
	UT_CONTAINS(g.notices, "1 request too far out of order");
	for (size_t i = 1; i < g.count; i++) {
		CU_ASSERT(g.records[i].time_ns >= g.records[i - 1].time_ns);
		CU_ASSERT(g.records[i].time_ns == g.records[i].offset ||
			  g.records[i].offset == g_made[9000].offset);
		sum += g.records[i].offset - g_made[i].offset;
	}
	UT_EQUAL(sum, 0);
}

/* Random requests of the first `ops` kinds, in multiples of `grain` bytes and `tick` nanoseconds.
 */
static void
make_requests(uint64_t *seed, size_t count, unsigned ops, uint64_t grain, uint64_t tick,
	      uint64_t range)
{
	for (size_t i = 0; i < count; i++) {
		struct cachessd_record *record = &g_made[i];

		*record = (struct cachessd_record){.op = random_below(seed, ops)};
		if (i > 0) {
			record->time_ns = record[-1].time_ns +
					  tick * random_below(seed, 1ULL << random_below(seed, 30));
		}
		if (record->op != CACHESSD_OP_FLUSH) {
			record->offset = random_below(seed, range / grain) * grain;
			record->length = (1 + random_below(seed, 40)) * grain;
		}
	}
}

static void
round_trips_through_every_writer(void)
{
	const struct {
		const char *format;
		unsigned ops;
		uint64_t grain, tick;
	} writers[] = {{"native", 5, 1, 1}, {"fio", 4, 1, 1000}, {"five-column", 2, 512, 1}};

	for (uint64_t round = 0, seed = 7; round < 150; round++) {
		size_t count = round < 3 ? 9000 : 1 + random_below(&seed, 20), writer = round % 3;

		make_requests(&seed, count, writers[writer].ops, writers[writer].grain,
			      writers[writer].tick, 1ULL << (10 + random_below(&seed, 50)));
		for (size_t i = 0; i < count && writer == 0; i++) {
			g_made[i].stream = (uint32_t)random_next(&seed);
			g_made[i].fua = g_made[i].op != CACHESSD_OP_FLUSH &&
					g_made[i].op != CACHESSD_OP_TRIM && i % 2 == 0;
		}
		UT_REQUIRE(open_files((struct bytes[]){as_native(count)}, 1, OPTIONS()) == 0);
		g_used = 0;
		UT_EQUAL(cachessd_trace_convert(g.trace, writers[writer].format, "f", append, NULL,
						&g.error),
			 0);
		UT_EQUAL(read_bytes(text(g_text), OPTIONS()), 0);
		UT_REQUIRE(g.count == count);
		UT_CONTAINS(cachessd_trace_info(g.trace)->format, writers[writer].format);
		for (size_t i = 0; i < count; i++) {
			const struct cachessd_record *a = &g.records[i], *b = &g_made[i];

			CU_ASSERT(a->time_ns == b->time_ns && a->op == b->op && a->fua == b->fua &&
				  a->offset == b->offset && a->length == b->length &&
				  a->stream == b->stream);
		}
	}
}

static void
says_what_a_writer_cannot_keep(void)
{
	open_files((struct bytes[]){text(HEADER "0,T,0,512\n1,U,511,2\n")}, 1, OPTIONS());
	g_used = 0;
	UT_EQUAL(cachessd_trace_convert(g.trace, "five-column", NULL, append, NULL, &g.error), 0);
	CU_ASSERT_STRING_EQUAL(g_text, "1 0 0 2 0\n");
	UT_CONTAINS(g.notices, "left out 1");
	UT_CONTAINS(g.notices, "made 1 plain write");
	UT_CONTAINS(g.notices, "widened 1 request");

	open_files((struct bytes[]){text("0 0 0 8 1\n1 1 0 8 1\n")}, 1, OPTIONS());
	UT_EQUAL(cachessd_trace_convert(g.trace, "native", NULL, append, NULL, &g.error), -ERANGE);
}

static int
read_fitted(struct bytes file, enum cachessd_fit fit, uint64_t capacity)
{
	UT_REQUIRE(open_files(&file, 1, OPTIONS()) == 0);
	g.rc = cachessd_trace_fit(g.trace, fit, capacity, 4096, &g.error);
	return read_rest();
}

static void
keeps_wraps_or_names_the_capacity(void)
{
	const struct bytes file = text(HEADER "0,R,3145728,4096\n1,W,2097000,1048576\n");

	read_fitted(file, CACHESSD_FIT_AUTO, 3145728 + 4096);
	EXPECT_OUTCOME("0 R 3145728+4096, 1 W 2097000+1048576");
	UT_EQUAL(strlen(g.notices), 0);
	read_fitted(file, CACHESSD_FIT_AUTO, 3 * MiB);
	EXPECT_OUTCOME("0 R 2097152+4096, 1 W 1048424+1048576");
	UT_CONTAINS(g.notices, "packed 1 device");
	read_fitted(file, CACHESSD_FIT_WRAP, 2 * MiB);
	EXPECT_OUTCOME("0 R 1048576+4096, 1 W 1048576+1048576");
	UT_EQUAL(read_fitted(file, CACHESSD_FIT_KEEP, 3 * MiB), -ERANGE);
	UT_EQUAL(read_fitted(file, CACHESSD_FIT_AUTO, MiB), -EINVAL);
	UT_CONTAINS(g.error.message, "capacity=2MiB");
	UT_EQUAL(read_fitted(file, CACHESSD_FIT_AUTO, 2 * MiB), 0);
}

/* Two requests overlap or touch after packing as they did before, and overlap in no other case. */
static void
packing_keeps_neighbours_and_never_aliases(void)
{
	for (uint64_t round = 0, seed = 3; round < 40; round++) {
		uint64_t capacity = 8 * MiB << round % 8;

		make_requests(&seed, 300, 2, 512, 1, MiB << random_below(&seed, 24));
		g_used = 0;
		for (size_t i = 0; i < 300; i++) {
			struct cachessd_record *made = &g_made[i];

			made->device = random_below(&seed, 3);
			if (i % 3 == 1) {
				made->offset = made[-1].offset + made[-1].length * (i % 2);
			}
			g_used += sprintf(g_text + g_used,
					  "%zu %" PRIu64 " %" PRIu64 " %" PRIu64 " 1\n", i,
					  made->device, made->offset / 512, made->length / 512);
		}
		UT_REQUIRE(read_fitted(text(g_text), CACHESSD_FIT_AUTO, capacity) == 0 &&
			   g.count == 300);
		for (size_t i = 0; i < 300; i++) {
			const struct cachessd_record *a = &g_made[i], *packed = &g.records[i];
			bool sound = packed->length == a->length &&
				     packed->offset % 4096 == a->offset % 4096 &&
				     packed->offset + packed->length <= capacity;

			for (size_t j = 0; j < 300; j++) {
				uint64_t before = g_made[j].offset - a->offset;
				uint64_t after = g.records[j].offset - packed->offset;
				bool touch = g_made[j].device == a->device && before <= a->length;

				sound &= touch ? after == before : after >= a->length;
			}
			CU_ASSERT(sound);
		}
	}
}

/* The labels of one access, by searching ahead through `passes` of the `count` requests made. */
static struct cachessd_label
search_label(size_t count, size_t passes, size_t request, uint64_t unit)
{
	struct cachessd_label label = {CACHESSD_NEVER, CACHESSD_NEVER};
	uint64_t now = 0;

	for (size_t i = 0; i < count * passes; i++) {
		const struct cachessd_record *made = &g_made[i % count];
		uint64_t end = made->offset + made->length;

		if (made->op > CACHESSD_OP_WRITE) {
			if (i > request && made->offset <= unit * 4096 &&
			    end >= (unit + 1) * 4096) {
				break;
			}
			continue;
		}
		for (uint64_t other = made->offset / 4096; other * 4096 < end; other++) {
			now++;
			if (i > request && other == unit) {
				label.next_use = MIN(label.next_use, now);
				label.next_write =
					MIN(label.next_write,
					    made->op == CACHESSD_OP_WRITE ? now : CACHESSD_NEVER);
			}
		}
	}
	return label;
}

static void
labels_match_a_search_ahead(void)
{
	struct cachessd_labels *labels;
	uint64_t seed = 5;

	make_requests(&seed, 120, 5, 512, 1, 512 * KiB);
	UT_REQUIRE(open_files((struct bytes[]){as_native(120)}, 1, OPTIONS()) == 0);
	UT_REQUIRE(cachessd_trace_fit(g.trace, CACHESSD_FIT_KEEP, MiB, 4096, &g.error) == 0);
	UT_REQUIRE(cachessd_labels_create(g.trace, 4096, &labels, &g.error) == 0);
	for (size_t i = 0; i < 360; i++) {
		const struct cachessd_record *made = &g_made[i % 120];
		const struct cachessd_label *label;

		if (i % 120 == 0) {
			cachessd_labels_begin_pass(labels, i == 240);
		}
		label = cachessd_labels_next(labels, made);
		UT_EQUAL(label == NULL, made->op > CACHESSD_OP_WRITE);
		for (uint64_t unit = made->offset / 4096;
		     label != NULL && unit * 4096 < made->offset + made->length; unit++, label++) {
			struct cachessd_label found = search_label(120, 3, i, unit);

			UT_EQUAL(label->next_use, found.next_use);
			UT_EQUAL(label->next_write, found.next_write);
		}
	}
	cachessd_labels_destroy(labels);
}

UT_MAIN(UT_TEST(cuts_and_combines), UT_TEST(merged_files_take_turns_where_times_do_not_decide),
	UT_TEST(cuts_a_long_trace_at_the_very_request),
	UT_TEST(orders_what_it_can_and_clamps_the_rest), UT_TEST(round_trips_through_every_writer),
	UT_TEST(says_what_a_writer_cannot_keep), UT_TEST(keeps_wraps_or_names_the_capacity),
	UT_TEST(packing_keeps_neighbours_and_never_aliases), UT_TEST(labels_match_a_search_ahead))
