/* SPDX-License-Identifier: BSD-3-Clause */

/* Times worked out on paper, for the drive that drive.h describes. */

#include "drive.h"

#define READ (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define PROGRAM (DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS)
#define ONE_DIE DRIVE_SMALL "nand.channels=1 nand.chips=1 "

static void
submit_unit(struct cachessd_device *device, struct cachessd_request *request, enum cachessd_op op,
	    uint32_t unit)
{
	drive_submit(device, request, op, unit * DRIVE_UNIT, DRIVE_UNIT);
}

/* The latency of the second of two reads that arrive together. */
static uint64_t
second_read(const char *settings, uint32_t first, uint32_t second)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "%s", settings);
	struct cachessd_request a, b;
	uint64_t latency_ns;

	submit_unit(device, &a, CACHESSD_OP_READ, first);
	submit_unit(device, &b, CACHESSD_OP_READ, second);
	UT_EQUAL(drive_wait(device, &a), READ);
	latency_ns = drive_wait(device, &b);
	drive_close(device);
	return latency_ns;
}

static void
a_lone_read_is_controller_sense_and_transfer(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "controller.read=7us");

	UT_EQUAL(drive_read(device, 5, 1), 7000 + 50000 + 40960);
	UT_EQUAL(drive_io(device, CACHESSD_OP_READ, 512, 512), 97960);
	UT_NEAR(drive_result(device, "latency_us.read.p50"), 97.96, 0);
	drive_close(device);
}

static void
a_lone_write_is_controller_transfer_and_program(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "controller.write=3us");

	UT_EQUAL(drive_write(device, 5, 1), 3000 + 40960 + 500000);
	drive_close(device);
}

static void
channels_overlap_and_dies_queue(void)
{
	UT_EQUAL(second_read("", 0, 1), READ);
	UT_EQUAL(second_read("", 0, 2), READ + DRIVE_TRANSFER_NS); /* one channel, two dies */
	UT_EQUAL(second_read("", 0, 4), 2 * READ);		   /* one die */
}

static void
page_types_have_their_own_times(void)
{
	struct cachessd_device *device =
		drive_open(ONE_DIE "nand.bus=0 nand.read=10us,20us,30us nand.program=100us,300us");

	for (uint32_t page = 0; page < 7; page++) {
		UT_EQUAL(drive_read(device, page, 1), 10000 * (page % 3 + 1));
		UT_EQUAL(drive_write(device, 100 + page, 1), page % 2 == 0 ? 100000 : 300000);
	}
	drive_close(device);
}

static void
planes_of_a_die_go_together(void)
{
	struct cachessd_device *on = drive_open(ONE_DIE "nand.planes=2");
	struct cachessd_device *off = drive_open(ONE_DIE "nand.planes=2 nand.multiplane=off");

	UT_EQUAL(drive_read(on, 0, 2), READ + DRIVE_TRANSFER_NS);
	UT_EQUAL(drive_read(off, 0, 2), 2 * READ);
	UT_EQUAL(drive_write(on, 0, 2), DRIVE_TRANSFER_NS + PROGRAM);
	UT_EQUAL(drive_write(off, 0, 2), 2 * PROGRAM);
	UT_EQUAL(drive_result(on, "nand.multiplane"), 2);
	drive_close(on);
	drive_close(off);
}

static void
a_read_moves_only_the_units_asked_for(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "nand.page_size=16k ftl.unit=4k");

	UT_EQUAL(drive_read(device, 1, 1), READ);
	UT_EQUAL(drive_read(device, 0, 3), DRIVE_READ_NS + 3 * DRIVE_TRANSFER_NS);
	UT_EQUAL(drive_result(device, "nand.reads"), 2);
	drive_close(device);
}

static void
a_read_overtakes_a_queued_program(void)
{
	struct cachessd_device *device = drive_open(ONE_DIE);
	struct cachessd_request running, queued, read;

	submit_unit(device, &running, CACHESSD_OP_WRITE, 1);
	submit_unit(device, &queued, CACHESSD_OP_WRITE, 2);
	submit_unit(device, &read, CACHESSD_OP_READ, 3);
	UT_EQUAL(drive_wait(device, &running), PROGRAM);
	UT_EQUAL(drive_wait(device, &read), PROGRAM + READ);
	UT_EQUAL(drive_wait(device, &queued), PROGRAM + READ + PROGRAM);
	drive_close(device);
}

static void
but_only_so_often(void)
{
	struct cachessd_device *device = drive_open(ONE_DIE "nand.max_overtakes=3");
	struct cachessd_request reads, write;

	drive_submit(device, &reads, CACHESSD_OP_READ, 0, 20 * DRIVE_UNIT);
	submit_unit(device, &write, CACHESSD_OP_WRITE, 50);
	UT_EQUAL(drive_wait(device, &write), (1 + 3) * READ + PROGRAM);
	UT_EQUAL(drive_wait(device, &reads), 20 * READ + PROGRAM);
	drive_close(device);
}

/* Overwrite in order until GC has a block to erase, which starts as the last write ends. */
static struct cachessd_device *
erasing_drive(const char *settings)
{
	struct cachessd_device *device = drive_open(ONE_DIE "%s", settings);

	for (uint32_t unit = 0; cachessd_device_next_event(device) == CACHESSD_NEVER; unit++) {
		drive_write(device, unit, 1);
	}
	UT_EQUAL(cachessd_device_next_event(device) - cachessd_device_now(device), 3000000);
	return device;
}

static void
suspend_shortens_a_read_behind_an_erase(void)
{
	struct cachessd_device *off = erasing_drive("");
	struct cachessd_device *on = erasing_drive("nand.suspend=on nand.suspend_time=20us");

	drive_idle(off, 1000000);
	UT_EQUAL(drive_read(off, 300, 1), 2000000 + READ);

	drive_idle(on, 1000000);
	UT_EQUAL(drive_read(on, 300, 1), 20000 + READ);
	UT_EQUAL(cachessd_device_next_event(on) - cachessd_device_now(on), 2000000);
	UT_EQUAL(drive_result(on, "nand.suspends"), 1);
	drive_close(off);
	drive_close(on);
}

static void
an_erase_is_suspended_only_so_often(void)
{
	struct cachessd_device *device = erasing_drive("nand.suspend=on nand.max_suspends=2");

	UT_EQUAL(drive_read(device, 300, 1), 20000 + READ);
	UT_EQUAL(drive_read(device, 300, 1), 20000 + READ);
	UT_EQUAL(drive_read(device, 300, 1), 3000000 + READ);
	drive_close(device);
}

static void
a_program_is_suspended_once_it_has_its_data(void)
{
	struct cachessd_device *device =
		drive_open(ONE_DIE "nand.suspend=on nand.suspend_time=20us");
	struct cachessd_request write;

	submit_unit(device, &write, CACHESSD_OP_WRITE, 1);
	UT_EQUAL(drive_read(device, 2, 1), DRIVE_TRANSFER_NS + 20000 + READ);
	UT_EQUAL(drive_wait(device, &write), PROGRAM + 20000 + READ);
	drive_close(device);
}

static void
reads_and_steps_take_turns(void)
{
	struct cachessd_device *device =
		erasing_drive("nand.suspend=on nand.suspend_step=300us nand.max_overtakes=2");
	uint64_t start_ns = cachessd_device_now(device);
	struct cachessd_request reads[3];

	drive_idle(device, 100000);
	for (int i = 0; i < 3; i++) {
		submit_unit(device, &reads[i], CACHESSD_OP_READ, 300 + i);
	}
	drive_idle(device, 1000000);
	UT_EQUAL(reads[0].complete_ns - start_ns, 320000 + READ);
	UT_EQUAL(reads[1].complete_ns - start_ns, 320000 + 2 * READ);
	UT_EQUAL(reads[2].complete_ns - start_ns, 2 * 320000 + 3 * READ);
	/* The erase has lost none of its steps. */
	UT_EQUAL(cachessd_device_next_event(device) - start_ns, 3000000 + 2 * 20000 + 3 * READ);
	drive_close(device);
}

UT_MAIN(UT_TEST(a_lone_read_is_controller_sense_and_transfer),
	UT_TEST(a_lone_write_is_controller_transfer_and_program),
	UT_TEST(channels_overlap_and_dies_queue), UT_TEST(page_types_have_their_own_times),
	UT_TEST(planes_of_a_die_go_together), UT_TEST(a_read_moves_only_the_units_asked_for),
	UT_TEST(a_read_overtakes_a_queued_program), UT_TEST(but_only_so_often),
	UT_TEST(suspend_shortens_a_read_behind_an_erase),
	UT_TEST(an_erase_is_suspended_only_so_often),
	UT_TEST(a_program_is_suspended_once_it_has_its_data), UT_TEST(reads_and_steps_take_turns))
