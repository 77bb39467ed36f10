/* SPDX-License-Identifier: BSD-3-Clause */

/* Long trims: their time, their steps, and what happens around them. */

#include "base/random.h"
#include "cachessd/power.h"
#include "drive.h"

#include <errno.h>

#define UNITS 16384
#define DRIVE DRIVE_SMALL "nand.blocks=342 capacity=64MiB buffer.size=64k "

#define UNIT_NS 100
#define REGION_NS (16 * UNIT_NS) /* for looking through 512 units */

static uint64_t
trim(struct cachessd_device *device, uint32_t unit, uint32_t units)
{
	return drive_io(device, CACHESSD_OP_TRIM, unit * DRIVE_UNIT, units * DRIVE_UNIT);
}

static void
its_time_follows_what_is_there(void)
{
	struct cachessd_device *device = drive_open(DRIVE);

	UT_EQUAL(trim(device, 5, 10), 10 * UNIT_NS);
	UT_EQUAL(trim(device, 0, UNITS), (UNITS - 10) * UNIT_NS + UNITS / 512 * REGION_NS);
	UT_EQUAL(drive_result(device, "ftl.trimmed"), UNITS);
	UT_EQUAL(trim(device, 0, UNITS), 0);
	drive_write(device, 9000, 1); /* which only the buffer has */
	UT_EQUAL(trim(device, 0, UNITS), UNIT_NS + REGION_NS);
	UT_EQUAL(drive_result(device, "buffer.used_slots"), 0);
	drive_close(device);

	device = drive_open(DRIVE "ftl.precondition=none");
	UT_EQUAL(trim(device, 0, UNITS), 0);
	drive_close(device);
}

static void
it_goes_in_steps_and_others_are_served_between(void)
{
	struct cachessd_device *device = drive_open(DRIVE);
	struct cachessd_request whole;
	double trimmed = 0;

	drive_submit(device, &whole, CACHESSD_OP_TRIM, 0, UNITS * DRIVE_UNIT);
	UT_EQUAL(drive_write(device, 0, 1), 1000);
	while (whole.complete_ns == CACHESSD_NEVER) {
		UT_REQUIRE(drive_result(device, "ftl.trimmed") - trimmed <= 512);
		trimmed = drive_result(device, "ftl.trimmed");
		cachessd_device_advance(device, cachessd_device_next_event(device));
	}
	UT_EQUAL(trimmed, UNITS);
	drive_close(device);
}

static void
a_later_write_outlives_it(void)
{
	struct cachessd_device *device = drive_open(DRIVE);
	struct cachessd_request whole;

	drive_submit(device, &whole, CACHESSD_OP_TRIM, 0, UNITS * DRIVE_UNIT);
	drive_write(device, UNITS - 1, 1);
	drive_wait(device, &whole);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 1);
	drive_close(device);
}

static void
a_power_cut_stops_it_where_it_is(void)
{
	struct cachessd_device *device = drive_open(DRIVE "controller.queue_depth=2");
	struct cachessd_request first, second, outside;

	drive_submit(device, &first, CACHESSD_OP_TRIM, 512 * DRIVE_UNIT, 8000 * DRIVE_UNIT);
	drive_submit(device, &second, CACHESSD_OP_TRIM, 9000 * DRIVE_UNIT, 1000 * DRIVE_UNIT);
	drive_submit(device, &outside, CACHESSD_OP_TRIM, 12000 * DRIVE_UNIT, DRIVE_UNIT);
	cachessd_device_power_cut(device, 1500 * UNIT_NS);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(-first.status, ECANCELED);
	UT_EQUAL(cachessd_request_progress(&first), 3 * 512);
	UT_EQUAL(cachessd_request_progress(&second), 0);
	UT_EQUAL(cachessd_request_progress(&outside), 0);
	UT_EQUAL(drive_result(device, "ftl.trimmed"), 3 * 512);
	drive_close(device);
}

/* All are submitted at once, and the drive ends as if each had waited for the one before. */
static void
overlapping_trims_and_writes_take_effect_in_order(void)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct cachessd_device *device = drive_open(DRIVE);
		static struct cachessd_request requests[60];
		static bool empty[UNITS];
		uint64_t random = seed, expected = 0;

		memset(empty, 0, sizeof(empty));
		for (size_t i = 0; i < COUNT_OF(requests); i++) {
			bool trimming = random_below(&random, 4) == 0;
			uint64_t units = 1 + random_below(&random, trimming ? 2000 : 40);
			uint64_t first = random_below(&random, UNITS - units);

			drive_submit(device, &requests[i],
				     !trimming	  ? CACHESSD_OP_WRITE
				     : i % 2 == 0 ? CACHESSD_OP_TRIM
						  : CACHESSD_OP_WRITE_ZEROES,
				     first * DRIVE_UNIT, units * DRIVE_UNIT);
			memset(&empty[first], trimming, units);
		}
		for (size_t i = 0; i < COUNT_OF(requests); i++) {
			drive_wait(device, &requests[i]);
		}
		cachessd_device_drain(device, 0);
		drive_read(device, 0, UNITS);
		for (uint32_t unit = 0; unit < UNITS; unit++) {
			expected += empty[unit];
		}
		UT_EQUAL(drive_result(device, "ftl.unmapped_reads"), expected);
		drive_close(device);
	}
}

UT_MAIN(UT_TEST(its_time_follows_what_is_there),
	UT_TEST(it_goes_in_steps_and_others_are_served_between), UT_TEST(a_later_write_outlives_it),
	UT_TEST(a_power_cut_stops_it_where_it_is),
	UT_TEST(overlapping_trims_and_writes_take_effect_in_order))
