/* SPDX-License-Identifier: BSD-3-Clause */

/* The prefetcher `auto`: each part alone, and then each pattern that it should find. */

#include "policy/prefetch/auto/fallow.h"
#include "policy/prefetch/auto/history.h"
#include "policy/prefetch/auto/judge.h"
#include "policy/prefetch/auto/nap.h"
#include "policy/prefetch/auto/zones.h"
#include "probe.h"
#include "read_patterns.h"

#define AUTO "scheme=auto " ROOMY

static double
counter(const struct cachessd_device *device, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "policy.prefetch.%s", name);
	return drive_result(device, path);
}

static void
zones_tell_this_visit_from_earlier_ones(void)
{
	struct cachessd_device *device = probe_open();
	struct zones zones;

	zones_init(&zones, &g_arena, 4096);
	zones_mark(&zones, 62, 4); /* across two zones */
	UT_EQUAL(zones_look(&zones, 60).now, 0x3c);
	UT_EQUAL(zones_look(&zones, -1).now, 1ULL << 63);
	UT_EQUAL(zones_look(&zones, 60).before, 0);

	zones_mark(&zones, 1000, zones.visit_units + 1);
	zones_mark(&zones, 60, 1);
	UT_EQUAL(zones_look(&zones, 60).now, 1);
	UT_EQUAL(zones_look(&zones, 60).before, 0x3c);
	drive_close(device);
}

static void
the_history_chains_a_units_requests_and_forgets_the_oldest(void)
{
	struct cachessd_device *device = probe_open();
	struct cachessd_request request = {.first_unit = 7, .units = 1000};
	struct history history;

	history_init(&history, &g_arena, 900);
	UT_EQUAL(history.capacity, 100);
	history.newest = UINT32_MAX - 50; /* so that its numbers wrap */
	UT_EQUAL(history_add(&history, &request)->older, 0);
	UT_EQUAL(history_add(&history, &request)->older, 1);
	UT_EQUAL(history_at(&history, history.newest)->units, HISTORY_MOST_UNITS);
	UT_EQUAL(history_spare_bytes(&history), 98 * sizeof(struct history_entry));

	for (request.first_unit = 100; request.first_unit < 250; request.first_unit++) {
		history_add(&history, &request);
	}
	UT_EQUAL(history_at(&history, history.newest - 99)->unit, 150);
	CU_ASSERT(history_has(&history, history.newest - 99));
	CU_ASSERT(!history_has(&history, history.newest - 100));
	CU_ASSERT(!history_has(&history, history.newest + 1));
	drive_close(device);
}

/* Guesses with one clue come true three times in four, and with another once in eight. */
static void
the_judge_learns_the_odds_of_each_clue(void)
{
	struct cachessd_device *device = probe_open();
	struct run run = {.reads = 2};
	struct judge judge;
	uint64_t random = 1;
	double sums[2] = {0};

	judge_init(&judge, &g_arena, 65536);
	for (uint32_t i = 0; i < 8000; i++) {
		const struct guess guess = {GUESS_AHEAD, i, 1, 1, 1, {i % 2}};
		int32_t odds = judge_weigh(&judge, &guess);
		bool comes_true = random_share(&random) < (i % 2 ? 0.75 : 0.125);
		const struct seen_read read = {
			.first = comes_true ? i : ~i, .units = 1, .run = &run};

		judge_read(&judge, &read, g_arena.view);
		sums[i % 2] += i < 4000 ? 0 : (double)judge_chance(odds) / JUDGE_SURE;
	}
	UT_NEAR(sums[0] / 2000, 0.125, 0.04);
	UT_NEAR(sums[1] / 2000, 0.75, 0.04);
	drive_close(device);
}

static void
naps_grow_to_a_limit_and_end_with_the_first_fruit(void)
{
	struct nap nap = {0};

	for (uint32_t reads = 0; reads < NAP_PATIENCE; reads += NAP_WINDOW) {
		CU_ASSERT(nap.left == 0 && !nap_resigned(&nap));
		nap_decide(&nap, NAP_FRUIT - 1);
	}
	UT_EQUAL(nap.left, NAP_PATIENCE / 2);
	for (int i = 0; i < 20; i++) {
		nap_decide(&nap, 0);
	}
	UT_EQUAL(nap.left, NAP_LONGEST);

	nap.left = 0;
	nap_decide(&nap, NAP_FRUIT);
	CU_ASSERT(nap.left == 0 && !nap_resigned(&nap));
}

static uint32_t
tries_in(struct fallow *fallow, uint32_t field, uint32_t reads)
{
	uint32_t tries = 0;

	while (reads-- > 0) {
		tries += fallow_tries(fallow, field);
	}
	return tries;
}

static void
a_barren_field_is_seldom_tried_until_it_bears_fruit(void)
{
	struct fallow fallow = {0};

	UT_EQUAL(tries_in(&fallow, 1, FALLOW_PATIENCE), FALLOW_PATIENCE);
	UT_NEAR(tries_in(&fallow, 1, 100 * FALLOW_SAMPLE), 100, 2);
	UT_EQUAL(tries_in(&fallow, 2, 100), 100);
	fallow_note_fruit(&fallow, 1);
	UT_EQUAL(tries_in(&fallow, 1, FALLOW_FRUIT), FALLOW_FRUIT);
	UT_NEAR(tries_in(&fallow, 1, 10 * FALLOW_SAMPLE), 10, 2);
}

/* The mean latency of 300 reads of one unit at equal gaps. */
static double
read_at_gaps(struct cachessd_device *device, int32_t gap)
{
	uint64_t sum_ns = 0;

	for (int32_t i = 0; i < 300; i++) {
		sum_ns += read_and_think(device, (uint32_t)(140000 + i * gap), 1);
	}
	return ratio(sum_ns, 300);
}

static void
each_predictor_finds_its_own_pattern(void)
{
	static const struct {
		int32_t gap;
		const char *counter;
		const char *without;
	} cases[] = {
		{1, "ahead_used", "auto.nearby=off"},
		{-1, "behind_used", "auto.nearby=off"},
		{19, "stride_used", "auto.strides=off"},
		{-19, "stride_used", "auto.strides=off"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_device *device = drive_open(AUTO);

		CU_ASSERT(read_at_gaps(device, cases[i].gap) < MISS_NS / 10.0);
		CU_ASSERT(counter(device, cases[i].counter) > 270);
		drive_close(device);

		device = drive_open(AUTO "%s", cases[i].without);
		CU_ASSERT(read_at_gaps(device, cases[i].gap) > 0.95 * MISS_NS);
		drive_close(device);
	}
}

/* The chain is four times the buffer, and looks random for long enough that it naps. */
static void
a_chain_is_known_the_second_time_round(void)
{
	struct cachessd_device *device = drive_open(AUTO "auto.strides=off");

	CU_ASSERT(read_chain(device, 4096) > 0.95 * MISS_NS);
	UT_EQUAL(counter(device, "prefetching"), 0);
	CU_ASSERT(read_chain(device, 4096) < 0.5 * MISS_NS);
	CU_ASSERT(read_chain(device, 4096) < 0.05 * MISS_NS);
	CU_ASSERT(counter(device, "successor_used") > 4000);
	drive_close(device);
}

/* The first pass leaves only its landmarks in the history. They end the nap in the second. */
static void
a_chain_that_begins_in_a_deep_nap_is_known_the_third_time(void)
{
	struct cachessd_device *device = drive_open(AUTO "auto.strides=off");
	double bytes;

	read_at_random(device, NAP_DEEP + 1000);
	bytes = counter(device, "metadata_bytes");
	CU_ASSERT(read_chain(device, 4096) > 0.95 * MISS_NS);
	CU_ASSERT(counter(device, "metadata_bytes") - bytes < 400 * sizeof(struct history_entry));
	read_chain(device, 4096);
	CU_ASSERT(read_chain(device, 4096) < 0.3 * MISS_NS);
	drive_close(device);
}

static void
a_long_run_is_topped_up_several_reads_at_a_time(void)
{
	struct cachessd_device *device = drive_open(AUTO);
	double guesses = 0;

	for (uint32_t unit = 0; unit < 2000; unit++) {
		uint64_t latency_ns = read_and_think(device, unit, 1);

		guesses = unit == 1000 ? counter(device, "guesses") : guesses;
		CU_ASSERT(unit < 100 || latency_ns < MISS_NS / 10);
	}
	UT_NEAR(counter(device, "guesses") - guesses, 1000.0 / RUNS_PACE_UNITS, 5);
	drive_close(device);
}

static void
hot_reads_cost_it_nothing(void)
{
	struct cachessd_device *device = drive_open(AUTO);
	double spent_ns = 0;

	for (uint32_t i = 0; i < 200; i++) {
		spent_ns = i == 10 ? counter(device, "compute_ns") : spent_ns;
		read_and_think(device, i % 10 * (i % 10) * 1000, 1);
	}
	CU_ASSERT(spent_ns > 0);
	UT_EQUAL(counter(device, "compute_ns"), spent_ns);
	drive_close(device);
}

static void
data_is_fetched_in_the_order_of_writing(void)
{
	struct cachessd_device *device = drive_open(AUTO "buffer.size=1MiB");
	uint64_t writing = 1, reading = 1;

	drive_read(device, 0, 1);
	for (int i = 0; i < 1000; i++) {
		drive_write(device, random_below(&writing, ROOMY_UNITS), 1);
	}
	drive_idle(device, NS_PER_S);
	for (int i = 0; i < 500; i++) {
		read_and_think(device, random_below(&reading, ROOMY_UNITS), 1);
	}
	CU_ASSERT(counter(device, "successor_used") > 400);
	drive_close(device);
}

/* A read is followed by its neighbour one time in five, so each fetch wastes 0.8 of a unit. */
static double
waste_with_an_allowance(const char *allowance)
{
	struct cachessd_device *device = drive_open(AUTO "auto.waste=%s", allowance);
	uint64_t random = 1;
	uint32_t unit = 0;
	double waste;

	for (int i = 0; i < 4000; i++) {
		unit = random_below(&random, 5) == 0 ? unit + 1
						     : random_below(&random, ROOMY_UNITS - 64);
		read_and_think(device, unit, 1);
	}
	waste = (drive_result(device, "prefetch.issued") - drive_result(device, "prefetch.used")) /
		4000;
	UT_NEAR(counter(device, "recent_waste"), waste, 1e-4);
	drive_close(device);
	return waste;
}

static void
waste_stays_near_its_allowance(void)
{
	UT_NEAR(waste_with_an_allowance("0.15"), 0.15, 0.02);
	UT_NEAR(waste_with_an_allowance("0.5"), 0.5, 0.05);
}

static void
it_switches_off_on_random_reads_and_on_again_for_a_run(void)
{
	struct cachessd_device *device = drive_open(AUTO "policy.charge_space=on");

	CU_ASSERT(read_at_random(device, 20000) < 0.01);
	UT_NEAR(drive_result(device, "latency_us.read.mean"), MISS_NS / 1000.0, MISS_NS / 100000.0);
	UT_EQUAL(counter(device, "prefetching"), 0);
	UT_EQUAL(drive_result(device, "policy.replace.buffering_reads"), 0);
	CU_ASSERT(counter(device, "reads_ignored") > 15000);

	CU_ASSERT(read_at_gaps(device, 1) < MISS_NS / 5.0);
	UT_EQUAL(counter(device, "prefetching"), 1);
	UT_EQUAL(drive_result(device, "policy.replace.buffering_reads"), 1);
	drive_close(device);
}

/* On a small drive, random reads soon come back to each landmark. */
static void
landmarks_that_recur_in_no_order_leave_it_asleep(void)
{
	struct cachessd_device *device = drive_open(AUTO "buffer.size=1MiB");
	uint64_t random = 1;

	for (int i = 0; i < 100000; i++) {
		drive_read(device, 2 * random_below(&random, 20000), 1);
	}
	CU_ASSERT(counter(device, "reads_ignored") > 95000);
	drive_close(device);
}

static void
its_time_delays_the_next_command_and_not_the_read(void)
{
	struct cachessd_device *device =
		drive_open(AUTO "buffer.replace=lru buffer.read_allocate=off auto.step_time=1ms");

	UT_EQUAL(drive_read(device, 1000, 1), MISS_NS);
	CU_ASSERT(drive_read(device, 5000, 1) > 3 * NS_PER_MS);
	drive_close(device);
}

static void
its_tables_fit_in_an_eighth_of_the_buffer(void)
{
	static const uint32_t sizes_kib[] = {512, 1024};

	for (size_t i = 0; i < COUNT_OF(sizes_kib); i++) {
		struct cachessd_device *device = drive_open(AUTO "buffer.size=%uk", sizes_kib[i]);
		double eighth = sizes_kib[i] * 1024.0 / 8;

		read_at_random(device, 12000); /* which fills the history */
		CU_ASSERT(drive_result(device, "policy.metadata_bytes") <= eighth);
		CU_ASSERT(drive_result(device, "policy.metadata_bytes") > 0.9 * eighth);
		drive_close(device);
	}
}

UT_MAIN(UT_TEST(zones_tell_this_visit_from_earlier_ones),
	UT_TEST(the_history_chains_a_units_requests_and_forgets_the_oldest),
	UT_TEST(the_judge_learns_the_odds_of_each_clue),
	UT_TEST(naps_grow_to_a_limit_and_end_with_the_first_fruit),
	UT_TEST(a_barren_field_is_seldom_tried_until_it_bears_fruit),
	UT_TEST(each_predictor_finds_its_own_pattern),
	UT_TEST(a_chain_is_known_the_second_time_round),
	UT_TEST(a_chain_that_begins_in_a_deep_nap_is_known_the_third_time),
	UT_TEST(a_long_run_is_topped_up_several_reads_at_a_time),
	UT_TEST(hot_reads_cost_it_nothing), UT_TEST(data_is_fetched_in_the_order_of_writing),
	UT_TEST(waste_stays_near_its_allowance),
	UT_TEST(it_switches_off_on_random_reads_and_on_again_for_a_run),
	UT_TEST(landmarks_that_recur_in_no_order_leave_it_asleep),
	UT_TEST(its_time_delays_the_next_command_and_not_the_read),
	UT_TEST(its_tables_fit_in_an_eighth_of_the_buffer))
