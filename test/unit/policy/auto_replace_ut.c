/* SPDX-License-Identifier: BSD-3-Clause */

/* The replacement policy `auto`: each part alone, and then what each is for. */

#include "policy/replace/auto/holds.h"
#include "policy/replace/auto/interest.h"
#include "policy/replace/auto/labeler.h"
#include "policy/replace/auto/lulls.h"
#include "policy/replace/auto/reuse.h"
#include "probe.h"
#include "read_patterns.h"

/* 256 slots, and four dies that program a stripe in about 0.6 ms. */
#define DRIVE ROOMY "buffer.size=1MiB buffer.read_allocate=on buffer.destage=eager "
#define AUTO DRIVE "buffer.replace=auto "
#define SLOTS 256

static double
counter(const struct cachessd_device *device, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "policy.replace.%s", name);
	return drive_result(device, path);
}

/* Every other use is of a loop of 50 units, which so come back after 100 ticks. */
static void
worth_is_hits_for_the_time_held(void)
{
	struct cachessd_device *device = drive_open(DRIVE "prefetch.policy=probe");
	struct reuse reuse;

	reuse_init(&reuse, &g_arena, 2, 0.5F);
	CU_ASSERT(reuse_worth(&reuse, 0, reuse.now) > reuse_worth(&reuse, 0, reuse.now - SLOTS));
	for (uint32_t i = 0; i < 20000; i++) {
		reuse.now++;
		reuse_enter(&reuse, reuse_touch(&reuse, i % 2 ? i / 2 % 50 : 1000 + i, true),
			    i % 2);
	}
	UT_NEAR(reuse_worth(&reuse, 1, reuse.now), SLOTS / 100.0, 0.5);
	CU_ASSERT(reuse_worth(&reuse, 1, reuse.now - 80) > 2 * reuse_worth(&reuse, 1, reuse.now));
	CU_ASSERT(reuse_worth(&reuse, 0, reuse.now) < 0.01);
	drive_close(device);
}

/* A buffer of over 262,144 slots counts further than a float can. */
static void
large_counts_go_on_rising(void)
{
	struct cachessd_device *device = probe_open();
	struct reuse reuse;

	reuse_init(&reuse, &g_arena, 1, 0.5F);
	reuse.kinds->entered = reuse.kinds->hits[0] = 1 << 24;
	for (int i = 0; i < 3; i++) {
		reuse_enter(&reuse, reuse_touch(&reuse, 7, true), 0);
	}
	UT_EQUAL(reuse.kinds->entered, (1 << 24) + 3);
	UT_EQUAL(reuse.kinds->hits[0], (1 << 24) + 2);
	drive_close(device);
}

static void
a_read_between_the_pieces_of_a_write_leaves_its_kind_alone(void)
{
	struct cachessd_device *device = probe_open();
	const struct cachessd_request write = {.op = CACHESSD_OP_WRITE,
					       .offset = 100 * DRIVE_UNIT,
					       .length = 32 * DRIVE_UNIT,
					       .first_unit = 100,
					       .units = 32};
	const struct cachessd_request read = {
		.op = CACHESSD_OP_READ, .length = DRIVE_UNIT, .units = 1};
	const struct cachessd_access access = {120, CACHESSD_CAUSE_WRITE, &write};
	struct labeler labeler = {0};
	struct interest interest = {0};
	struct stock stock;

	stock_init(&stock, &g_arena);
	labeler_request(&labeler, &stock, &write);
	labeler_request(&labeler, &stock, &read);
	labeler_write(&labeler, &stock, 0, &access, &interest, true);
	UT_EQUAL(stock.kept.kinds[0], kinds_of_use(0, SHAPE_LARGE, false));
	drive_close(device);
}

/* Reads come in bursts of ten, 0.3 ms apart, and programs take 1 ms. */
static void
a_lull_begins_once_the_next_read_is_overdue(void)
{
	struct lulls lulls = {.program_ns = NS_PER_MS};
	uint64_t now_ns = 0;

	for (int i = 0; i < 300; i++) {
		now_ns += i % 10 == 0 ? 50 * NS_PER_MS : 300 * NS_PER_US;
		lulls_note(&lulls, now_ns, true);
	}
	UT_NEAR(lulls_risk_at_once(&lulls), 0.9 * 0.7, 0.05);
	UT_EQUAL(lulls_wait(&lulls, LULLS_AFTER_READ, 0.01F), 500 * NS_PER_US);
	UT_EQUAL(lulls_wait(&lulls, LULLS_AFTER_READ, 0.9F), 0);
}

/* A program takes ten read times, and reads would have waited for half of it. */
static void
holds_spend_a_share_of_the_waits_and_stop_if_reads_come_anyway(void)
{
	struct holds holds = {.allowed = true, .program = 10};
	uint32_t held = 0;

	for (uint64_t now_ns = 0; now_ns < 5000; now_ns++) {
		holds_note_read(&holds, now_ns);
		holds_earn(&holds, 1);
		if (holds_afforded(&holds)) {
			holds_begin(&holds, 0.5F, now_ns + 1);
			held++;
		}
	}
	UT_NEAR(held * (5 + 1), 5000 * HOLDS_SHARE, 7);

	holds_earn(&holds, 1000);
	holds_begin(&holds, 0.5F, 6000);
	CU_ASSERT(holds_afforded(&holds));
	holds_note_read(&holds, 5999);
	CU_ASSERT(!holds_afforded(&holds));
}

static void
its_time_delays_the_next_command_and_not_the_write(void)
{
	struct cachessd_device *device = drive_open(AUTO "auto.step_time=1ms");

	UT_EQUAL(drive_write(device, 0, 1), HIT_NS);
	CU_ASSERT(drive_write(device, 9, 1) > 0.9 * NS_PER_MS);
	UT_EQUAL(counter(device, "compute_ns"), 2 * NS_PER_MS);
	drive_close(device);
}

static void
interest_is_lost_slowly_and_regained_at_once(void)
{
	struct interest interest = {0};

	for (int window = 0; window < 5; window++) {
		CU_ASSERT(!interest.lost);
		interest_hit(&interest);
		interest_miss(&interest, INTEREST_WINDOW, 2 * INTEREST_WINDOW);
	}
	for (int hit = 0; hit < INTEREST_HITS; hit++) {
		CU_ASSERT(interest.lost);
		interest_hit(&interest);
	}
	CU_ASSERT(!interest.lost);
}

/* 150 hot units, between which a scan reads four times as much. Returns the units that hit. */
static double
hits_amid_a_scan(const char *settings)
{
	struct cachessd_device *device = drive_open("%s", settings);
	double hits;

	for (uint32_t i = 0; i < 3000; i++) {
		drive_read(device, i * 7 % 150 * 3, 1);
		drive_read(device, 1000 + 4 * i, 4);
	}
	hits = drive_result(device, "buffer.read_hits");
	drive_close(device);
	return hits;
}

static void
a_scan_displaces_nothing_hot(void)
{
	UT_EQUAL(hits_amid_a_scan(DRIVE), 0);
	CU_ASSERT(hits_amid_a_scan(AUTO) > 2400);
}

static void
hot_writes_stay_dirty_while_a_stream_is_programmed(void)
{
	struct cachessd_device *device = drive_open(AUTO);

	for (uint32_t i = 0; i < 3000; i++) {
		drive_write(device, i * 7 % 100 * 3, 1);
		drive_write(device, 1000 + 3 * i, 3);
		drive_idle(device, NS_PER_MS);
	}
	/* LRU would program all 12,000. */
	UT_NEAR(drive_result(device, "buffer.destaged"), 9000, 400);
	UT_NEAR(counter(device, "kept_slots"), 100, 30);
	UT_EQUAL(counter(device, "overflows"), 0);
	drive_close(device);
}

/* Bursts of 60% of the buffer, which is more than the watermarks leave. */
static void
bursts_find_room_after_the_first(void)
{
	struct cachessd_device *device = drive_open(AUTO);
	uint64_t slowest_ns = 0;

	for (uint32_t i = 0; i < 20 * 150; i++) {
		uint64_t latency_ns = drive_write(device, 2 * i, 1);

		slowest_ns = i < 4 * 150 ? 0 : MAX(slowest_ns, latency_ns);
		drive_idle(device, i % 150 == 149 ? NS_PER_S : 0);
	}
	CU_ASSERT(slowest_ns < 2 * HIT_NS);
	CU_ASSERT(counter(device, "room_price") > 0.02);
	drive_close(device);
}

/*
 * Rounds of four writes and then eight reads, half of them of one unit, with `pause_ns` after each
 * round. Returns the mean latency of the reads, in microseconds.
 */
static double
read_after_writes(struct cachessd_device *device, uint64_t pause_ns)
{
	uint64_t random = 1;

	for (int round = 0; round < 400; round++) {
		for (int i = 0; i < 12; i++) {
			uint32_t unit = i >= 4 && i % 2 ? 0 : random_below(&random, ROOMY_UNITS);

			(i < 4 ? drive_write : drive_read)(device, unit, 1);
		}
		drive_idle(device, pause_ns);
	}
	return drive_result(device, "latency_us.read.mean");
}

static void
programs_wait_for_a_lull(void)
{
	struct cachessd_device *with = drive_open(AUTO),
			       *without = drive_open(AUTO "auto.lulls=off");

	UT_NEAR(read_after_writes(with, 20 * NS_PER_MS), MISS_NS / 2000.0, 2);
	CU_ASSERT(counter(with, "cleaned_in_lulls") > 1300);
	CU_ASSERT(read_after_writes(without, 20 * NS_PER_MS) > MISS_NS / 1000.0);
	drive_close(with);
	drive_close(without);
}

static void
with_no_lulls_a_write_takes_the_wait(void)
{
	struct cachessd_device *with = drive_open(AUTO),
			       *without = drive_open(AUTO "auto.hold=off");

	CU_ASSERT(read_after_writes(with, 0) < 0.95 * read_after_writes(without, 0));
	CU_ASSERT(counter(with, "cleaned_with_holds") > 0);
	UT_EQUAL(counter(without, "cleaned_with_holds"), 0);
	CU_ASSERT(drive_result(with, "latency_us.all.mean") <
		  1.1 * drive_result(without, "latency_us.all.mean"));
	drive_close(with);
	drive_close(without);
}

/* Nothing can be foreseen, and reads come just often enough for holds to seem worth their cost. */
static double
mix_at_random(const char *settings)
{
	struct cachessd_device *device = drive_open("%s", settings);
	uint64_t random = 1;
	double mean;

	for (int i = 0; i < 6000; i++) {
		bool reading = random_below(&random, 10) < 3;
		uint32_t units = reading && random_below(&random, 20) == 0 ? 4 : ROOMY_UNITS;

		(reading ? drive_read : drive_write)(device, random_below(&random, units), 1);
		drive_idle(device, random_below(&random, 100 * NS_PER_US));
	}
	mean = drive_result(device, "latency_us.all.mean");
	drive_close(device);
	return mean;
}

static void
holds_add_under_a_tenth_to_all_waits(void)
{
	UT_NEAR(mix_at_random(AUTO) / mix_at_random(AUTO "auto.hold=off"), 1.055, 0.045);
}

/* Emptying the buffer at each bout would only program data sooner than LRU does. */
static void
amid_random_reads_a_bout_leaves_much_dirty(void)
{
	struct cachessd_device *device = drive_open(AUTO);
	uint64_t random = 1;
	double least = SLOTS;

	for (int i = 0; i < 20000; i++) {
		(i % 3 ? drive_read : drive_write)(device, random_below(&random, ROOMY_UNITS), 1);
		if (i > 15000 && i % 50 == 0) {
			least = MIN(least, drive_result(device, "buffer.dirty_slots"));
		}
	}
	UT_EQUAL(counter(device, "buffering_reads"), 0);
	CU_ASSERT(least > 0.45 * SLOTS);
	drive_close(device);
}

static void
a_write_that_comes_in_pieces_is_programmed_as_it_comes(void)
{
	struct cachessd_device *device = drive_open(AUTO "host.bandwidth=10MB/s");

	drive_write(device, 0, 2 * SLOTS);
	UT_EQUAL(counter(device, "overflows"), 0);
	CU_ASSERT(drive_result(device, "buffer.destaged") > SLOTS);
	drive_close(device);
}

static void
its_timer_stops_when_nothing_is_due(void)
{
	/* One plane, whose pages hold four units: the last page may stay unfilled. */
	struct cachessd_device *device = drive_open(
		AUTO "nand.channels=1 nand.chips=1 nand.page_size=16k ftl.unit=4k check=on");

	for (uint32_t i = 0; i < 1001; i++) {
		drive_io(device, CACHESSD_OP_WRITE, i * 2 * DRIVE_UNIT, i % 3 ? DRIVE_UNIT : 512);
	}
	drive_idle(device, NS_PER_S);
	CU_ASSERT(counter(device, "due_slots") < 4);
	UT_EQUAL(cachessd_device_next_event(device), CACHESSD_NEVER);
	drive_close(device);
}

static void
it_takes_over_a_running_drive_and_gives_it_back(void)
{
	struct cachessd_device *device = drive_open(DRIVE "check=on capacity=64MiB nand.pages=32");
	static const char *const changes[] = {"buffer.replace=auto prefetch.policy=auto",
					      "buffer.replace=lru prefetch.policy=none"};
	uint64_t random = 1;

	for (size_t change = 0; change < COUNT_OF(changes); change++) {
		struct cachessd_config *config = drive_config(
			DRIVE "check=on capacity=64MiB nand.pages=32 %s", changes[change]);
		struct cachessd_error error;

		for (int i = 0; i < 3000; i++) {
			(i < 2700 ? drive_read : drive_write)(device, random_below(&random, 16384),
							      1);
		}
		UT_REQUIRE(cachessd_device_reconfigure(device, config, cachessd_device_now(device),
						       &error) == 0);
		cachessd_config_destroy(config);
		if (change == 0) {
			UT_EQUAL(counter(device, "kept_slots"),
				 drive_result(device, "buffer.dirty_slots"));
		}
	}
	/* `auto` had stopped buffering reads, which LRU must not inherit. */
	for (uint32_t unit = 20; unit < 24; unit++) {
		drive_read(device, unit, 1);
		CU_ASSERT(buffer_has(device, unit));
	}
	drive_close(device);
}

static void
it_is_right_on_any_drive(void)
{
	struct cachessd_device *device = drive_open("scheme=auto " DRIVE_SMALL);

	for (uint32_t unit = 0; unit < 50; unit++) {
		UT_EQUAL(drive_read(device, unit, 1), MISS_NS); /* with no buffer at all */
	}
	drive_write(device, 0, 1);
	drive_close(device);
	drive_verify(8, 1500, "scheme=auto ");
}

UT_MAIN(UT_TEST(worth_is_hits_for_the_time_held), UT_TEST(large_counts_go_on_rising),
	UT_TEST(a_read_between_the_pieces_of_a_write_leaves_its_kind_alone),
	UT_TEST(a_lull_begins_once_the_next_read_is_overdue),
	UT_TEST(holds_spend_a_share_of_the_waits_and_stop_if_reads_come_anyway),
	UT_TEST(its_time_delays_the_next_command_and_not_the_write),
	UT_TEST(interest_is_lost_slowly_and_regained_at_once),
	UT_TEST(a_scan_displaces_nothing_hot),
	UT_TEST(hot_writes_stay_dirty_while_a_stream_is_programmed),
	UT_TEST(bursts_find_room_after_the_first), UT_TEST(programs_wait_for_a_lull),
	UT_TEST(with_no_lulls_a_write_takes_the_wait),
	UT_TEST(holds_add_under_a_tenth_to_all_waits),
	UT_TEST(amid_random_reads_a_bout_leaves_much_dirty),
	UT_TEST(a_write_that_comes_in_pieces_is_programmed_as_it_comes),
	UT_TEST(its_timer_stops_when_nothing_is_due),
	UT_TEST(it_takes_over_a_running_drive_and_gives_it_back), UT_TEST(it_is_right_on_any_drive))
