/* SPDX-License-Identifier: BSD-3-Clause */

#include "drive.h"

#define ACCESS 1000
#define READ (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define PROGRAM (DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS)
#define FOUR_SLOTS DRIVE_SMALL "buffer.size=16k "

static void
a_write_waits_only_for_a_dirty_victim(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS);

	UT_EQUAL(drive_write(device, 0, 4), ACCESS);
	UT_EQUAL(drive_read(device, 0, 1), ACCESS);
	UT_EQUAL(drive_write(device, 2, 1), ACCESS);
	UT_EQUAL(drive_write(device, 9, 1), PROGRAM + ACCESS);
	UT_EQUAL(drive_read(device, 1, 1), READ); /* the least recent */
	UT_EQUAL(drive_result(device, "buffer.read_hits"), 1);
	UT_EQUAL(drive_result(device, "buffer.read_misses"), 1);
	UT_EQUAL(drive_result(device, "buffer.write_hits"), 1);
	UT_EQUAL(drive_result(device, "buffer.write_misses"), 5);
	UT_EQUAL(drive_result(device, "buffer.destaged"), 1);
	drive_close(device);
}

static void
a_victim_stays_readable_until_it_is_programmed(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS);
	struct cachessd_request evicting, rewrite;

	drive_write(device, 0, 4);
	drive_submit(device, &evicting, CACHESSD_OP_WRITE, 9 * DRIVE_UNIT, DRIVE_UNIT);
	drive_submit(device, &rewrite, CACHESSD_OP_WRITE, 9 * DRIVE_UNIT, DRIVE_UNIT);
	UT_EQUAL(drive_read(device, 0, 1), ACCESS);
	UT_EQUAL(drive_wait(device, &evicting), PROGRAM + ACCESS);
	UT_EQUAL(drive_wait(device, &rewrite), PROGRAM + ACCESS); /* a hit, with no room yet */
	UT_EQUAL(drive_read(device, 0, 1), READ);
	drive_close(device);
}

static void
sector_masks_decide_what_flash_must_give(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "buffer.size=4k");

	UT_EQUAL(drive_io(device, CACHESSD_OP_WRITE, 512, 1024), ACCESS);
	UT_EQUAL(drive_io(device, CACHESSD_OP_READ, 1024, 512), ACCESS);
	UT_EQUAL(drive_io(device, CACHESSD_OP_WRITE, DRIVE_UNIT, 512), READ + PROGRAM + ACCESS);
	UT_EQUAL(drive_io(device, CACHESSD_OP_READ, DRIVE_UNIT, 1024), READ);
	UT_EQUAL(drive_write(device, 2, 1), PROGRAM + ACCESS); /* that read made it whole */
	drive_close(device);

	device = drive_open(DRIVE_SMALL "ftl.precondition=none");
	UT_EQUAL(drive_io(device, CACHESSD_OP_WRITE, 512, 512), PROGRAM);
	UT_EQUAL(drive_io(device, CACHESSD_OP_WRITE, 0, 512), READ + PROGRAM);
	UT_EQUAL(drive_result(device, "buffer.bypassed"), 2);
	drive_close(device);
}

static uint64_t
fua(struct cachessd_device *device, enum cachessd_op op)
{
	struct cachessd_request request = {
		.op = op,
		.fua = true,
		.length = DRIVE_UNIT,
		.arrival_ns = cachessd_device_now(device),
		.complete_ns = CACHESSD_NEVER,
	};

	cachessd_device_submit(device, &request, 0);
	return drive_wait(device, &request);
}

static void
a_protected_buffer_needs_no_flush(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS);

	UT_EQUAL(fua(device, CACHESSD_OP_WRITE), ACCESS);
	UT_EQUAL(fua(device, CACHESSD_OP_READ), ACCESS);
	UT_EQUAL(drive_io(device, CACHESSD_OP_FLUSH, 0, 0), 0);
	UT_EQUAL(drive_result(device, "nand.programs"), 0);
	drive_close(device);
}

static void
a_volatile_buffer_destages_and_keeps_the_data(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS "buffer.volatile=on");

	UT_EQUAL(fua(device, CACHESSD_OP_WRITE), PROGRAM + ACCESS);
	drive_write(device, 1, 3);
	/* Two of the three share a channel. */
	UT_EQUAL(drive_io(device, CACHESSD_OP_FLUSH, 0, 0), DRIVE_TRANSFER_NS + PROGRAM);
	UT_EQUAL(drive_io(device, CACHESSD_OP_FLUSH, 0, 0), 0);
	UT_EQUAL(drive_result(device, "nand.programs"), 4);
	UT_EQUAL(drive_read(device, 0, 4), ACCESS);
	drive_close(device);
}

static void
a_fua_read_commits_what_it_reads(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS "buffer.volatile=on");

	drive_write(device, 0, 2);
	UT_EQUAL(fua(device, CACHESSD_OP_READ), PROGRAM);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 1);
	UT_EQUAL(fua(device, CACHESSD_OP_READ), ACCESS);
	drive_close(device);
}

static void
eager_destaging_works_between_the_watermarks(void)
{
	struct cachessd_device *device = drive_open(
		DRIVE_SMALL
		"buffer.size=400k buffer.destage=eager buffer.dirty_high=0.8 buffer.dirty_low=0.3");

	drive_write(device, 0, 80);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "buffer.destaged"), 0);
	drive_write(device, 80, 1);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 30);
	UT_EQUAL(drive_result(device, "buffer.destaged"), 51);
	UT_EQUAL(drive_write(device, 200, 40), ACCESS); /* its victims are clean */
	drive_close(device);
}

static void
a_drain_programs_all_that_is_dirty_and_keeps_it(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS "nand.page_size=8k ftl.unit=4k");

	drive_write(device, 0, 3);
	cachessd_device_drain(device, 0);
	UT_EQUAL(drive_result(device, "nand.programs"), 2);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 0);
	UT_EQUAL(drive_read(device, 0, 3), ACCESS);
	drive_close(device);
}

static void
read_allocation_makes_the_second_read_a_hit(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS "buffer.read_allocate=on");

	UT_EQUAL(drive_read(device, 7, 1), READ);
	UT_EQUAL(drive_read(device, 7, 1), ACCESS);
	UT_EQUAL(drive_write(device, 0, 4), ACCESS);
	UT_EQUAL(drive_result(device, "nand.programs"), 0);
	drive_close(device);
}

static void
trim_drops_whole_units_and_write_zeroes_writes_the_edges(void)
{
	struct cachessd_device *device = drive_open(FOUR_SLOTS);

	drive_write(device, 0, 3);
	drive_io(device, CACHESSD_OP_TRIM, 512, 2 * DRIVE_UNIT);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 2);
	UT_EQUAL(drive_read(device, 1, 1), 0);
	drive_io(device, CACHESSD_OP_WRITE_ZEROES, 10 * DRIVE_UNIT + 512, 2 * DRIVE_UNIT);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 4);
	UT_EQUAL(drive_result(device, "ftl.trimmed"), 2);
	drive_close(device);
}

static double
thrashes_after(const char *path, const uint32_t *units, size_t count)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "buffer.size=8k");
	double thrashes;

	for (size_t i = 0; i < count; i++) {
		drive_write(device, units[i], 1);
	}
	thrashes = drive_result(device, path);
	drive_close(device);
	return thrashes;
}

#define THRASHES(path, ...)                                                                        \
	thrashes_after(path, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

static void
a_thrash_is_a_return_to_a_neighbour_that_stayed(void)
{
	UT_EQUAL(THRASHES("buffer.thrashes", 62, 66, 500, 66, 62), 1);
	UT_EQUAL(THRASHES("buffer.thrashes", 61, 66, 500, 66, 61), 0);
	UT_EQUAL(THRASHES("buffer.thrashes", 62, 66, 500, 600, 66, 62), 0);
	UT_EQUAL(THRASHES("buffer.frequent_thrashes", 1, 1, 40, 500, 40, 1), 1);
	UT_EQUAL(THRASHES("buffer.frequent_thrashes", 1, 40, 500, 40, 1), 0);
}

static void
requests_larger_than_the_pools_get_through(void)
{
	struct cachessd_device *device = drive_open(
		"capacity=64MiB nand.page_size=512 nand.channels=2 nand.chips=1 buffer.size=8k check=on");
	struct cachessd_request read, write;

	drive_submit(device, &write, CACHESSD_OP_WRITE, 0, 40 * MiB);
	drive_submit(device, &read, CACHESSD_OP_READ, 0, 64 * MiB);
	drive_wait(device, &read);
	drive_wait(device, &write);
	drive_read(device, 0, 131072);
	UT_EQUAL(drive_result(device, "buffer.write_misses"), 81920);
	UT_EQUAL(drive_result(device, "buffer.read_misses") +
			 drive_result(device, "buffer.read_hits"),
		 2 * 131072);
	drive_close(device);
}

UT_MAIN(UT_TEST(a_write_waits_only_for_a_dirty_victim),
	UT_TEST(a_victim_stays_readable_until_it_is_programmed),
	UT_TEST(sector_masks_decide_what_flash_must_give),
	UT_TEST(a_protected_buffer_needs_no_flush),
	UT_TEST(a_volatile_buffer_destages_and_keeps_the_data),
	UT_TEST(a_fua_read_commits_what_it_reads),
	UT_TEST(eager_destaging_works_between_the_watermarks),
	UT_TEST(a_drain_programs_all_that_is_dirty_and_keeps_it),
	UT_TEST(read_allocation_makes_the_second_read_a_hit),
	UT_TEST(trim_drops_whole_units_and_write_zeroes_writes_the_edges),
	UT_TEST(a_thrash_is_a_return_to_a_neighbour_that_stayed),
	UT_TEST(requests_larger_than_the_pools_get_through))
