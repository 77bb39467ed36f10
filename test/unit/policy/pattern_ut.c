/* SPDX-License-Identifier: BSD-3-Clause */

/* Pattern and Pattern+, through the device. */

#include "groups.h"

#define PLUS "scheme=pattern-plus " GROUPS_DRIVE
#define MINING PLUS "pattern-plus.preload=off "

static void
repeat(struct cachessd_device *device, enum cachessd_op op, uint32_t unit, uint32_t times)
{
	for (uint32_t i = 0; i < times; i++) {
		drive_io(device, op, unit * DRIVE_UNIT, DRIVE_UNIT);
	}
}

/* One request more, which ends a full window: the quota that follows. */
static uint32_t
next_quota(struct cachessd_device *device)
{
	drive_read(device, 60000, 1);
	return (uint32_t)drive_result(device, "buffer.prefetch_quota");
}

/* Figure 5 again, with the pattern mined from three transactions that are just that. */
static void
a_mined_pattern_is_completed(void)
{
	const uint32_t units[] = {0, 50, 51, 99, 1, 3};
	struct cachessd_device *device = drive_open(PLUS "pattern.sample=18 pattern.transaction=6");

	for (uint32_t i = 0; i < 18 + 3; i++) {
		drive_read(device, units[i % 6], 1);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.patterns"), 1);
	UT_EQUAL(drive_result(device, "policy.prefetch.mean_pattern_size"), 6);
	UT_EQUAL(drive_result(device, "policy.prefetch.compute_ns"), 18 * 1000);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 0);
	drive_read(device, 99, 1);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 2);
	drive_read(device, 1, 1);
	repeat(device, CACHESSD_OP_READ, 3, 4);
	UT_EQUAL(drive_result(device, "prefetch.used"), 2);
	UT_EQUAL(drive_result(device, "prefetch.repeat_hits"), 3);
	drive_close(device);
}

static void
a_long_member_is_fetched_in_bursts(void)
{
	struct cachessd_device *device =
		drive_open(PLUS "pattern.sample=6 pattern.transaction=2 pattern.max_units=100");
	struct cachessd_request request;

	for (uint32_t i = 0; i < 3; i++) {
		drive_read(device, 0, 1);
		drive_read(device, 1000, 120);
	}
	drive_submit(device, &request, CACHESSD_OP_READ, 0, DRIVE_UNIT);
	drive_idle(device, 6 * NS_PER_US);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 32);
	drive_wait(device, &request);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 100);
	drive_close(device);
}

/* A pair that is read twice, late in the first window, among reads that never recur. */
static void
the_whole_window_is_mined_at_a_support_of_two(void)
{
	struct cachessd_device *device = drive_open(MINING);

	for (uint32_t i = 0; i < 1100; i++) {
		bool paired = i / 2 == 450 || i / 2 == 500;

		drive_read(device, paired ? 10 + i % 2 * 10 : 1000 + 2 * i, 1);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.patterns"), 1);
	drive_read(device, 10, 1);
	drive_read(device, 20, 1);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 1);
	UT_EQUAL(drive_result(device, "prefetch.used"), 1);
	drive_close(device);
}

/* 128 hot units fit the quota, so every read after the first window finds its own. */
static void
preloading_serves_hot_units_that_form_no_pattern(void)
{
	struct cachessd_device *device = drive_open(PLUS "pattern.support=60");
	uint64_t random = 1;

	for (uint32_t i = 0; i < 4096; i++) {
		drive_read(device, random_below(&random, 128) * 100, 1);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.patterns"), 0);
	UT_EQUAL(drive_result(device, "policy.partition.preloaded"), 128);
	UT_NEAR(share_served(device), 0.75, 0.01);
	drive_close(device);
}

/* Section 4.1's reading learns within the window, and so keeps up with groups that last only one.
 */
static void
a_sample_covers_groups_that_change_every_window(void)
{
	struct cachessd_device *plus = drive_open(MINING "pattern.sample=256 pattern.support=3");
	struct cachessd_device *readahead = drive_open("scheme=readahead " GROUPS_DRIVE);

	read_recurring_groups(plus, 8192);
	read_recurring_groups(readahead, 8192);

	/* Each window's groups are new, so its first quarter, the sample, cannot be served. */
	CU_ASSERT(share_served(plus) > 0.4);
	CU_ASSERT(drive_result(plus, "prefetch.accuracy") > 0.95);
	CU_ASSERT(share_served(readahead) < 0.02);
	CU_ASSERT(drive_result(plus, "latency_us.read.mean") <
		  0.7 * drive_result(readahead, "latency_us.read.mean"));
	drive_close(plus);
	drive_close(readahead);
}

static void
random_reads_cost_a_quota_of_preloads_a_window(void)
{
	struct cachessd_device *device = drive_open(PLUS);
	double preloaded;

	read_at_random(device, 20000);
	preloaded = drive_result(device, "policy.partition.preloaded");
	UT_EQUAL(drive_result(device, "policy.prefetch.minings"), 19);
	UT_NEAR(preloaded, 19 * 160, 19 * 4);
	CU_ASSERT(drive_result(device, "prefetch.issued") - preloaded < 20);
	drive_close(device);
}

static void
a_write_heavy_phase_gets_the_room_back(void)
{
	struct cachessd_device *device = drive_open(PLUS);
	double issued;

	read_recurring_groups(device, 4096);
	CU_ASSERT(drive_result(device, "buffer.prefetched_slots") > 50);
	for (uint32_t i = 0; i < 3072; i++) {
		(i % 4 == 0 ? drive_read : drive_write)(device, i * 17, 1);
	}
	UT_EQUAL(drive_result(device, "buffer.prefetch_quota"), 0);
	UT_EQUAL(drive_result(device, "buffer.prefetched_slots"), 0);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 1000);

	/* It takes a window of reads to turn prefetching on again. */
	issued = drive_result(device, "prefetch.issued");
	read_recurring_groups(device, 1024);
	UT_EQUAL(drive_result(device, "prefetch.issued"), issued);
	read_recurring_groups(device, 1024);
	CU_ASSERT(drive_result(device, "buffer.prefetched_slots") > 20);
	UT_EQUAL(drive_result(device, "policy.partition.windows_off"), 3);
	drive_close(device);
}

/* A window of 100, with this many writes to distinct units and reads of others. */
static uint32_t
quota_after(const char *settings, uint32_t writes, uint32_t read_units)
{
	struct cachessd_device *device =
		drive_open(GROUPS_DRIVE "pattern.window=100 buffer.partition=%s", settings);
	uint32_t quota;

	drive_write(device, 50000, 1);
	UT_EQUAL(drive_result(device, "buffer.prefetch_quota"), 80);
	for (uint32_t i = 1; i < 200; i++) {
		if (i >= 200 - writes) {
			drive_write(device, 50000 + i, 1);
		} else {
			drive_read(device, i * read_units, read_units);
		}
	}
	quota = next_quota(device);
	drive_close(device);
	return quota;
}

static void
patterns_quota_follows_the_share_of_reads(void)
{
	UT_EQUAL(quota_after("pattern", 0, 1), 160);
	UT_EQUAL(quota_after("pattern", 75, 1), 40);
	UT_EQUAL(quota_after("pattern", 100, 1), 0);
}

static void
the_quota_is_the_footprint_under_the_cap_and_the_switch(void)
{
	UT_EQUAL(quota_after("pattern-plus", 0, 1), 100);
	UT_EQUAL(quota_after("pattern-plus", 0, 2), 160);
	UT_EQUAL(quota_after("pattern-plus pattern-plus.tracked=10", 0, 1), 100);
	UT_EQUAL(quota_after("pattern-plus pattern.max_share=50%", 0, 300), 500);
	UT_EQUAL(quota_after("pattern-plus", 49, 1), 51);
	UT_EQUAL(quota_after("pattern-plus", 50, 2), 0);
	UT_EQUAL(quota_after("pattern-plus pattern-plus.measure=units", 50, 2), 100);
	UT_EQUAL(quota_after("pattern-plus pattern-plus.tau=3", 74, 1), 26);
}

/* 1,999 / 74 is 27.01. */
static void
a_write_is_worth_more_than_27_reads(void)
{
	for (uint32_t w_min = 1; w_min <= 2; w_min++) {
		struct cachessd_device *device =
			drive_open(GROUPS_DRIVE "buffer.partition=pattern-plus pattern.window=%u",
				   5 + w_min + 2 * 27 * w_min + 1);

		repeat(device, CACHESSD_OP_WRITE, 1, 5);
		repeat(device, CACHESSD_OP_WRITE, 2, w_min);
		repeat(device, CACHESSD_OP_READ, 10, 27 * w_min);
		repeat(device, CACHESSD_OP_READ, 11, 27 * w_min + 1);
		UT_EQUAL(next_quota(device), 1);
		drive_close(device);
	}
}

static void
preloading_takes_the_most_read_and_tau_weighs_their_use(void)
{
	struct cachessd_device *device =
		drive_open(GROUPS_DRIVE "buffer.partition=pattern-plus pattern.window=20 "
					"pattern.max_share=0.4%%");
	const uint32_t reads[] = {1, 2, 5, 2, 4, 2, 3, 1};

	for (uint32_t unit = 0; unit < COUNT_OF(reads); unit++) {
		repeat(device, CACHESSD_OP_READ, unit, reads[unit]);
	}
	repeat(device, CACHESSD_OP_WRITE, 100, 15);
	UT_EQUAL(drive_result(device, "policy.partition.preloaded"), 4);

	/* Units 2, 4 and 6 came, and 1 as the first of those read twice. */
	cachessd_device_reset_results(device, cachessd_device_now(device));
	drive_read(device, 0, 1);
	drive_read(device, 2, 1);
	drive_read(device, 3, 1);
	drive_read(device, 4, 1);
	drive_read(device, 5, 2);
	UT_EQUAL(drive_result(device, "prefetch.used"), 3);

	/* Three writes to a read, but only one prefetch in four was wasted. */
	next_quota(device);
	UT_NEAR(drive_result(device, "policy.partition.tau"), 0.75, 1e-6);
	drive_close(device);
}

/* With too little effort for its sample, a mining still yields what it has found. */
static void
a_mining_that_runs_out_of_time_is_cut(void)
{
	struct cachessd_device *device = drive_open(MINING "pattern.effort=30");
	uint64_t random = 1;

	for (uint32_t i = 0; i < 2000; i++) {
		drive_read(device, random_below(&random, 24) * 100, 1);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.minings_cut"), 1);
	CU_ASSERT(drive_result(device, "prefetch.used") > 0);
	drive_close(device);
}

static void
sizes_that_contradict_are_refused(void)
{
	struct cachessd_config *config = drive_config(PLUS "pattern.min_size=11");
	struct cachessd_device *device = NULL;
	struct cachessd_error error;

	CU_ASSERT(cachessd_device_create(config, &device, &error) != 0);
	UT_CONTAINS(error.message, "at most pattern.max_size, 10");
	cachessd_config_destroy(config);
}

static void
random_drives_hold_every_property(void)
{
	drive_verify(10, 3000, "scheme=pattern");
	drive_verify(10, 3000, "scheme=pattern-plus");
	drive_verify(10, 3000,
		     "scheme=pattern-plus pattern.window=64 pattern.support=2 pattern.maximal=off "
		     "pattern.max_sets=20 pattern.columns=12 pattern.fire_on_hits=on "
		     "pattern.clear_fired=off pattern-plus.tracked=40");
	drive_verify(5, 3000, "scheme=pattern-plus pattern.sample=256 pattern-plus.preload=off");
	drive_verify(10, 3000, "scheme=pattern buffer.partition=shared pattern.window=1");
}

UT_MAIN(UT_TEST(a_mined_pattern_is_completed), UT_TEST(a_long_member_is_fetched_in_bursts),
	UT_TEST(the_whole_window_is_mined_at_a_support_of_two),
	UT_TEST(preloading_serves_hot_units_that_form_no_pattern),
	UT_TEST(a_sample_covers_groups_that_change_every_window),
	UT_TEST(random_reads_cost_a_quota_of_preloads_a_window),
	UT_TEST(a_write_heavy_phase_gets_the_room_back),
	UT_TEST(patterns_quota_follows_the_share_of_reads),
	UT_TEST(the_quota_is_the_footprint_under_the_cap_and_the_switch),
	UT_TEST(a_write_is_worth_more_than_27_reads),
	UT_TEST(preloading_takes_the_most_read_and_tau_weighs_their_use),
	UT_TEST(a_mining_that_runs_out_of_time_is_cut), UT_TEST(sizes_that_contradict_are_refused),
	UT_TEST(random_drives_hold_every_property))
