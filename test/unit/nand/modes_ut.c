/* SPDX-License-Identifier: BSD-3-Clause */

/* One-shot programs, the cache register and spread, on paper. */

#include "drive.h"

#define READ ((uint64_t)DRIVE_READ_NS)
#define PROGRAM ((uint64_t)DRIVE_PROGRAM_NS)
#define TRANSFER ((uint64_t)DRIVE_TRANSFER_NS)
#define ONE_DIE DRIVE_SMALL "nand.channels=1 nand.chips=1 "
#define SHOTS_OF_SIX "nand.planes=2 nand.one_shot=3 "
#define AT_ONCE "buffer.size=256k buffer.destage=eager buffer.dirty_high=0 buffer.dirty_low=0 "

static uint64_t
lone(const char *settings, enum cachessd_op op, uint32_t units)
{
	struct cachessd_device *device = drive_open("%s", settings);
	uint64_t latency_ns = drive_io(device, op, 0, units * DRIVE_UNIT);

	drive_close(device);
	return latency_ns;
}

static void
a_shot_takes_one_program_time_however_full(void)
{
	UT_EQUAL(lone(ONE_DIE SHOTS_OF_SIX, CACHESSD_OP_WRITE, 1), TRANSFER + PROGRAM);
	UT_EQUAL(lone(ONE_DIE SHOTS_OF_SIX, CACHESSD_OP_WRITE, 6), 6 * TRANSFER + PROGRAM);
	UT_EQUAL(lone(ONE_DIE SHOTS_OF_SIX, CACHESSD_OP_WRITE, 7), 7 * TRANSFER + 2 * PROGRAM);

	/* Of four dies, the first gets six pages, and the next the rest. */
	UT_EQUAL(lone(DRIVE_SMALL SHOTS_OF_SIX, CACHESSD_OP_WRITE, 7), 6 * TRANSFER + PROGRAM);
}

static void
pages_wait_for_their_shot_a_host_or_the_time_limit(void)
{
	struct cachessd_device *device =
		drive_open(ONE_DIE SHOTS_OF_SIX AT_ONCE "buffer.volatile=on");

	drive_write(device, 0, 5);
	drive_idle(device, 10 * NS_PER_MS);
	UT_EQUAL(drive_result(device, "nand.programs"), 0);
	drive_write(device, 5, 1);
	drive_idle(device, 6 * TRANSFER + PROGRAM);
	UT_EQUAL(drive_result(device, "nand.programs"), 6);

	drive_write(device, 6, 2);
	UT_EQUAL(drive_io(device, CACHESSD_OP_FLUSH, 0, 0), 2 * TRANSFER + PROGRAM);

	drive_write(device, 8, 1);
	drive_idle(device, 100 * NS_PER_MS);
	UT_EQUAL(drive_result(device, "nand.programs"), 8);
	drive_idle(device, TRANSFER + PROGRAM);
	UT_EQUAL(drive_result(device, "nand.programs"), 9);
	drive_close(device);
}

/* Only programs take time, and the one die is never free, so the time counts the shots. */
static void
gc_pays_one_program_time_for_each_shot(void)
{
	struct cachessd_device *device =
		drive_open(ONE_DIE "nand.one_shot=3 nand.read=0 nand.erase=0 nand.bus=0 "
				   "ftl.precondition=steady");
	uint64_t moved;

	for (uint32_t i = 0; i < 300; i++) {
		drive_write(device, i * 37 % 384, 1);
	}
	moved = (uint64_t)drive_result(device, "ftl.gc_moved");
	CU_ASSERT(moved > 100);
	UT_EQUAL(cachessd_device_now(device), (300 + moved / 3) * PROGRAM);
	drive_close(device);
}

static void
a_cache_hides_the_shorter_of_array_and_channel(void)
{
	UT_EQUAL(lone(ONE_DIE, CACHESSD_OP_READ, 4), 4 * (READ + TRANSFER));
	UT_EQUAL(lone(ONE_DIE "nand.cache_read=on", CACHESSD_OP_READ, 4), 4 * READ + TRANSFER);
	UT_EQUAL(lone(ONE_DIE "nand.cache_read=on nand.bus=20ns", CACHESSD_OP_READ, 4),
		 READ + 8 * TRANSFER);
	UT_EQUAL(lone(ONE_DIE "nand.cache_program=on", CACHESSD_OP_WRITE, 4),
		 TRANSFER + 4 * PROGRAM);
	UT_EQUAL(lone(ONE_DIE SHOTS_OF_SIX "nand.cache_program=on", CACHESSD_OP_WRITE, 12),
		 6 * TRANSFER + 2 * PROGRAM);
}

/* A read comes 200 us into two programs, when the second is loaded. */
static uint64_t
read_behind_two_programs(const char *settings, uint64_t *write_ns)
{
	struct cachessd_device *device = drive_open(ONE_DIE "nand.cache_program=on %s", settings);
	struct cachessd_request write;
	uint64_t read_ns;

	drive_submit(device, &write, CACHESSD_OP_WRITE, 0, 2 * DRIVE_UNIT);
	drive_idle(device, 200000);
	read_ns = drive_read(device, 9, 1);
	*write_ns = drive_wait(device, &write);
	drive_close(device);
	return read_ns;
}

static void
a_loaded_program_goes_first_unless_it_is_suspended(void)
{
	uint64_t write_ns;

	UT_EQUAL(read_behind_two_programs("", &write_ns),
		 TRANSFER + 2 * PROGRAM - 200000 + READ + TRANSFER);
	UT_EQUAL(read_behind_two_programs("nand.suspend=on", &write_ns), 20000 + READ + TRANSFER);
	UT_EQUAL(write_ns, TRANSFER + 2 * PROGRAM + 20000 + READ + TRANSFER);
}

static void
spread_keeps_its_bounds_and_the_mean_and_follows_the_seed(void)
{
	struct cachessd_device *device = drive_open(ONE_DIE "nand.bus=0 nand.read_spread=20%%");
	uint64_t least_ns = UINT64_MAX, most_ns = 0;

	for (int i = 0; i < 1000; i++) {
		uint64_t time_ns = drive_read(device, 0, 1);

		least_ns = MIN(least_ns, time_ns);
		most_ns = MAX(most_ns, time_ns);
	}
	UT_NEAR(least_ns, 40100, 100);
	UT_NEAR(most_ns, 59900, 100);
	UT_NEAR(drive_result(device, "latency_us.read.mean"), 50, 0.6);
	UT_EQUAL(drive_write(device, 0, 1), PROGRAM);
	drive_close(device);

	most_ns = lone(ONE_DIE "nand.program_spread=20%", CACHESSD_OP_WRITE, 1);
	UT_NEAR(most_ns, TRANSFER + PROGRAM, 100000);
	UT_EQUAL(lone(ONE_DIE "nand.program_spread=20%", CACHESSD_OP_WRITE, 1), most_ns);
	CU_ASSERT(lone(ONE_DIE "nand.program_spread=20% seed=2", CACHESSD_OP_WRITE, 1) != most_ns);
}

UT_MAIN(UT_TEST(a_shot_takes_one_program_time_however_full),
	UT_TEST(pages_wait_for_their_shot_a_host_or_the_time_limit),
	UT_TEST(gc_pays_one_program_time_for_each_shot),
	UT_TEST(a_cache_hides_the_shorter_of_array_and_channel),
	UT_TEST(a_loaded_program_goes_first_unless_it_is_suspended),
	UT_TEST(spread_keeps_its_bounds_and_the_mean_and_follows_the_seed))
