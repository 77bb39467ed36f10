/* SPDX-License-Identifier: BSD-3-Clause */

/* The host link beside the flash, on paper. Four dies work at once, and the bus takes no time. */

#include "cachessd/power.h"
#include "drive.h"

#include <errno.h>

#define FAST_LINK DRIVE_SMALL "nand.bus=0 host.bandwidth=1000MB/s "
#define SLOW_LINK DRIVE_SMALL "nand.bus=0 host.bandwidth=10MB/s "
#define FAST_NS 4096ULL /* for a unit */
#define SLOW_NS 409600ULL

static uint64_t
lone(const char *settings, enum cachessd_op op, uint64_t offset, uint64_t length)
{
	struct cachessd_device *device = drive_open("%s", settings);
	uint64_t latency_ns = drive_io(device, op, offset, length);

	drive_close(device);
	return latency_ns;
}

static void
a_read_takes_the_slower_of_the_two_and_one_round_of_the_other(void)
{
	UT_EQUAL(lone(FAST_LINK, CACHESSD_OP_READ, 0, 16 * DRIVE_UNIT),
		 4 * DRIVE_READ_NS + 4 * FAST_NS);
	UT_EQUAL(lone(SLOW_LINK, CACHESSD_OP_READ, 0, 16 * DRIVE_UNIT),
		 DRIVE_READ_NS + 16 * SLOW_NS);
	UT_EQUAL(lone(SLOW_LINK, CACHESSD_OP_READ, 512, 15 * DRIVE_UNIT),
		 DRIVE_READ_NS + 15 * SLOW_NS);
}

static void
hits_leave_while_a_miss_is_sensed(void)
{
	struct cachessd_device *device = drive_open(FAST_LINK "buffer.size=64k");

	drive_write(device, 0, 7);
	UT_EQUAL(drive_read(device, 0, 8), DRIVE_READ_NS + FAST_NS);
	drive_close(device);
}

static void
a_write_is_programmed_as_it_arrives_and_no_sooner(void)
{
	/* A piece is eight units, and so two programs on each die. */
	UT_EQUAL(lone(FAST_LINK, CACHESSD_OP_WRITE, 0, 32 * DRIVE_UNIT),
		 8 * FAST_NS + 8ULL * DRIVE_PROGRAM_NS);
	UT_EQUAL(lone(SLOW_LINK, CACHESSD_OP_WRITE, 0, 32 * DRIVE_UNIT),
		 32 * SLOW_NS + 2ULL * DRIVE_PROGRAM_NS);
	UT_EQUAL(lone(SLOW_LINK "buffer.size=1MiB", CACHESSD_OP_WRITE, 512, 32 * DRIVE_UNIT),
		 32 * SLOW_NS + 1000);
}

static void
a_flush_does_not_wait_for_a_write_that_is_arriving(void)
{
	struct cachessd_device *device = drive_open(SLOW_LINK "buffer.size=1MiB");
	struct cachessd_request write;

	drive_submit(device, &write, CACHESSD_OP_WRITE, 0, 32 * DRIVE_UNIT);
	drive_idle(device, 9 * SLOW_NS);
	UT_EQUAL(drive_io(device, CACHESSD_OP_FLUSH, 0, 0), 0);
	UT_EQUAL(drive_wait(device, &write), 32 * SLOW_NS + 1000);
	drive_close(device);
}

static void
a_power_cut_ends_a_write_between_its_pieces(void)
{
	/* Before its first piece, while that is programmed, and when it waits only for the link. */
	const uint64_t cuts[][2] = {{SLOW_NS, 0}, {9 * SLOW_NS, 8}, {15 * SLOW_NS, 8}};

	for (size_t i = 0; i < COUNT_OF(cuts); i++) {
		struct cachessd_device *device = drive_open(SLOW_LINK);
		struct cachessd_request write;

		drive_submit(device, &write, CACHESSD_OP_WRITE, 0, 32 * DRIVE_UNIT);
		cachessd_device_power_cut(device, cuts[i][0]);
		CU_ASSERT_PTR_EQUAL(cachessd_device_reap(device), &write);
		UT_EQUAL(-write.status, ECANCELED);
		drive_idle(device, NS_PER_S);
		CU_ASSERT_PTR_NULL(cachessd_device_reap(device));
		UT_EQUAL(drive_result(device, "nand.programs"), cuts[i][1]);
		drive_close(device);
	}
}

UT_MAIN(UT_TEST(a_read_takes_the_slower_of_the_two_and_one_round_of_the_other),
	UT_TEST(hits_leave_while_a_miss_is_sensed),
	UT_TEST(a_write_is_programmed_as_it_arrives_and_no_sooner),
	UT_TEST(a_flush_does_not_wait_for_a_write_that_is_arriving),
	UT_TEST(a_power_cut_ends_a_write_between_its_pieces))
