/* SPDX-License-Identifier: BSD-3-Clause */

#include "read_patterns.h"

#define ROP "scheme=rop " ROOMY
#define PU_BYTES (1024 * 8)

static void
a_repeated_chain_is_learnt_in_one_pass(void)
{
	struct cachessd_device *device = drive_open("%s", ROP);

	UT_NEAR(read_chain(device, 2000), MISS_NS, 0);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 0);
	UT_NEAR(read_chain(device, 2000), (MISS_NS + 1999.0 * HIT_NS) / 2000, 1e-6);
	UT_NEAR(read_chain(device, 2000), HIT_NS, 0);
	UT_EQUAL(drive_result(device, "prefetch.unused"), 0);
	drive_close(device);
}

static void
or_in_as_many_as_are_asked_for(void)
{
	struct cachessd_device *device = drive_open("%s rop.min_observations=2", ROP);

	read_chain(device, 500);
	UT_NEAR(read_chain(device, 500), MISS_NS, 0);
	UT_NEAR(read_chain(device, 500), (MISS_NS + 499.0 * HIT_NS) / 500, 1e-6);
	drive_close(device);
}

/* The paper's example leaves unit 1000 with the candidate 100 and a score of 2 in 6. */
static bool
example_fetches_its_candidate(const char *threshold)
{
	static const uint32_t successors[] = {100, 200, 200, 300, 100, 100};
	struct cachessd_device *device =
		drive_open("%s ftl.unwritten=map rop.threshold=%s", ROP, threshold);
	bool fetched;

	for (size_t i = 0; i < COUNT_OF(successors); i++) {
		read_and_think(device, 1000, 1);
		read_and_think(device, successors[i], 1);
	}
	/* Forget the copy from earlier predictions. The unit can still be fetched. */
	drive_io(device, CACHESSD_OP_TRIM, 100 * DRIVE_UNIT, DRIVE_UNIT);
	read_and_think(device, 1000, 1);
	fetched = buffer_has(device, 100);
	drive_close(device);
	return fetched;
}

static void
the_threshold_decides_the_papers_example(void)
{
	CU_ASSERT(example_fetches_its_candidate("20%"));
	CU_ASSERT(!example_fetches_its_candidate("50%"));
}

static void
a_sequential_read_fetches_its_length_within_limits(void)
{
	static const uint32_t cases[][2] = {{1, 4}, {7, 7}, {40, 16}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_device *device = drive_open("%s", ROP);
		uint32_t units = cases[i][0];

		read_and_think(device, 30, units);
		UT_EQUAL(drive_result(device, "prefetch.issued"), 0);
		read_and_think(device, 30 + units, units);
		UT_EQUAL(drive_result(device, "prefetch.issued"), cases[i][1]);
		drive_read(device, 30 + 2 * units, cases[i][1]);
		UT_EQUAL(drive_result(device, "prefetch.used"), cases[i][1]);
		drive_close(device);
	}
}

static void
a_run_needs_its_observations_too(void)
{
	struct cachessd_device *device = drive_open("%s rop.min_observations=2", ROP);

	read_and_think(device, 30, 8);
	read_and_think(device, 38, 8);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 0);
	read_and_think(device, 46, 8);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 8);
	drive_close(device);
}

static void
sequential_reads_are_kept_from_the_learner(void)
{
	struct cachessd_device *device = drive_open("%s", ROP);

	for (uint32_t unit = 1000; unit < 1010; unit++) {
		read_and_think(device, unit, 1);
	}
	read_and_think(device, 5000, 2);
	UT_EQUAL(drive_result(device, "policy.prefetch.sequential_reads"), 9);
	UT_EQUAL(drive_result(device, "policy.prefetch.votes"), 1);
	read_and_think(device, 1000, 1);
	UT_EQUAL(drive_read(device, 5000, 2), HIT_NS);
	drive_close(device);
}

static void
the_sequential_fetch_can_be_turned_off(void)
{
	struct cachessd_device *device = drive_open("scheme=rop-learner %s", ROOMY);

	for (uint32_t unit = 1000; unit < 1010; unit++) {
		read_and_think(device, unit, 1);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.sequential_reads"), 9);
	UT_EQUAL(drive_result(device, "prefetch.issued"), 0);
	read_chain(device, 500);
	UT_NEAR(read_chain(device, 500), (MISS_NS + 499.0 * HIT_NS) / 500, 1e-6);
	drive_close(device);
}

/* Like a program's launch: runs of three reads of 20 units, far apart. Returns the reads that hit.
 */
static uint32_t
read_runs(struct cachessd_device *device)
{
	uint32_t hits = 0;

	for (uint32_t i = 0; i < 3 * 100; i++) {
		hits += read_and_think(device, i / 3 * 1000 + i % 3 * 20, 20) < DRIVE_READ_NS;
	}
	return hits;
}

static void
a_learner_that_sees_every_read_follows_runs_and_jumps(void)
{
	struct cachessd_device *paper = drive_open("%s", ROP);
	struct cachessd_device *all = drive_open("scheme=rop-all %s", ROOMY);

	/* With nothing learnt, each run's second and third reads fall back on fetching 16 ahead. */
	read_runs(all);
	UT_EQUAL(drive_result(all, "policy.prefetch.votes"), 299);
	UT_EQUAL(drive_result(all, "prefetch.issued"), 200 * 16);

	/* Then each read fetches its successor in place of that. */
	UT_EQUAL(read_runs(all), 299);
	read_runs(paper);
	UT_EQUAL(read_runs(paper), 99);
	drive_close(paper);
	drive_close(all);
}

/* Reads near the first keep its word of the bitmap up to date; far ones leave it behind. */
static void
a_mark_lasts_until_the_next_generation_ends(void)
{
	for (uint32_t between = 0; between < 12; between++) {
		for (uint32_t other = 10; other <= 1000; other *= 100) {
			struct cachessd_device *device =
				drive_open("scheme=rop %s buffer.size=64k rop.generation_reads=4",
					   DRIVE_SMALL);

			drive_read(device, 2, 1);
			for (uint32_t i = 0; i < between; i++) {
				drive_read(device, other, 1);
			}
			drive_read(device, 3, 1);
			UT_EQUAL(drive_result(device, "policy.prefetch.sequential_reads"),
				 between < 7);
			drive_close(device);
		}
	}
}

static void
units_are_allocated_on_first_touch(void)
{
	struct cachessd_device *device = drive_open("%s", ROP);
	double empty = drive_result(device, "policy.prefetch.metadata_bytes");

	drive_write(device, 9000, 1);
	drive_read(device, 0, 1);
	drive_read(device, 1023, 1);
	UT_EQUAL(drive_result(device, "policy.prefetch.predicting_units"), 1);
	drive_read(device, 2048, 1);
	UT_EQUAL(drive_result(device, "policy.prefetch.record_bytes"), 2 * PU_BYTES);
	UT_EQUAL(drive_result(device, "policy.prefetch.metadata_bytes") - empty,
		 2 * (PU_BYTES + 4));
	drive_close(device);
}

static void
frozen_records_predict_but_do_not_learn(void)
{
	struct cachessd_device *device = drive_open("%s rop.training_reads=500", ROP);
	double pus;

	read_chain(device, 500);
	pus = drive_result(device, "policy.prefetch.predicting_units");
	UT_EQUAL(drive_result(device, "policy.prefetch.record_bytes"), pus * 1024 * 5);
	for (int pass = 0; pass < 2; pass++) {
		UT_NEAR(read_chain(device, 1000), (499.0 * HIT_NS + 501.0 * MISS_NS) / 1000, 1e-6);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.votes"), 499);
	drive_close(device);
}

/* Cold reads take every unit first. A chain within two blocks then has to win them. */
static void
the_hot_region_follows_the_reads(void)
{
	struct cachessd_device *device =
		drive_open("%s rop.hot_share=1%% rop.generation_reads=8", ROP);
	uint32_t hits = 0;

	read_at_random(device, 5000);
	UT_EQUAL(drive_result(device, "policy.prefetch.predicting_units"), 3);
	for (uint32_t i = 0; i < 5 * 512; i++) {
		hits += buffer_has(device, 100 * 1024 + i * 37 % 512 * 4) && i >= 4 * 512;
	}
	UT_EQUAL(hits, 512);
	UT_EQUAL(drive_result(device, "policy.prefetch.record_bytes"), 3 * PU_BYTES);
	CU_ASSERT(drive_result(device, "policy.prefetch.reassigned") >= 2);
	drive_close(device);
}

static void
old_heat_fades(void)
{
	struct cachessd_device *device = drive_open("%s rop.memory=8k rop.heat_half_life=100", ROP);

	for (uint32_t i = 0; i < 1200; i++) {
		drive_read(device, i < 1000 ? 10 : 5000, 1);
	}
	UT_EQUAL(drive_result(device, "policy.prefetch.reassigned"), 1);
	drive_close(device);
}

static void
memory_is_bounded(void)
{
	struct cachessd_device *device = drive_open("%s rop.memory=100k", ROP);

	read_at_random(device, 20000);
	UT_EQUAL(drive_result(device, "policy.prefetch.record_bytes"), 12 * PU_BYTES);
	drive_close(device);
}

/*
 * As printed, Algorithm 1 trusts one observation, so the second read of any page fetches in vain.
 * Of n = 100,000 reads of 262,144 pages, (1 - (1 + x) exp(-x)) / x, or 14.9%, are second reads,
 * where x = n / 262,144. Another 0.6% chance upon a mark and fetch four pages.
 */
static void
random_reads_fool_one_observation_but_not_two(void)
{
	struct cachessd_device *paper = drive_open("%s", ROP);
	struct cachessd_device *wary = drive_open("%s rop.min_observations=2", ROP);

	UT_NEAR(read_at_random(paper, 100000), 0.149 + 4 * 0.006, 0.01);
	CU_ASSERT(read_at_random(wary, 100000) < 0.02);
	drive_close(paper);
	drive_close(wary);
}

static void
compute_time_delays_each_read(void)
{
	struct cachessd_device *device = drive_open("%s rop.compute_time=3us", ROP);

	UT_EQUAL(drive_read(device, 0, 1), MISS_NS + 3000);
	drive_close(device);
}

static void
options_that_conflict_are_refused(void)
{
	expect_refusal(ROP "rop.pu_records=1000", "try 512");
	expect_refusal(ROP "rop.memory=4k", "raise it to 8192");
	expect_refusal(ROP "rop.sequential_min=17", "lower it to 16");
	expect_refusal(ROP "rop.min_observations=9 rop.max_observations=8", "lower it to 8");
}

static void
random_drives_hold_every_property(void)
{
	drive_verify(10, 3000, "scheme=rop");
	drive_verify(5, 3000, "scheme=rop-all");
	drive_verify(10, 3000,
		     "scheme=rop buffer.partition=shared rop.pu_records=4 rop.hot_share=10% "
		     "rop.generation_reads=8 rop.heat_half_life=50 rop.max_observations=3");
}

UT_MAIN(UT_TEST(a_repeated_chain_is_learnt_in_one_pass), UT_TEST(or_in_as_many_as_are_asked_for),
	UT_TEST(the_threshold_decides_the_papers_example),
	UT_TEST(a_sequential_read_fetches_its_length_within_limits),
	UT_TEST(a_run_needs_its_observations_too),
	UT_TEST(sequential_reads_are_kept_from_the_learner),
	UT_TEST(the_sequential_fetch_can_be_turned_off),
	UT_TEST(a_learner_that_sees_every_read_follows_runs_and_jumps),
	UT_TEST(a_mark_lasts_until_the_next_generation_ends),
	UT_TEST(units_are_allocated_on_first_touch),
	UT_TEST(frozen_records_predict_but_do_not_learn), UT_TEST(the_hot_region_follows_the_reads),
	UT_TEST(old_heat_fades), UT_TEST(memory_is_bounded),
	UT_TEST(random_reads_fool_one_observation_but_not_two),
	UT_TEST(compute_time_delays_each_read), UT_TEST(options_that_conflict_are_refused),
	UT_TEST(random_drives_hold_every_property))
