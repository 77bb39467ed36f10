/* SPDX-License-Identifier: BSD-3-Clause */

/* What a flash operation carries: its block, its cell mode, and a status back. */

#include "drive.h"
#include "ssd/device.h"

#define ONE_DIE DRIVE_SMALL "nand.channels=1 nand.chips=1 nand.bus=0 "
#define BLOCKS 32
#define PAGES 16

struct probe {
	struct nand_op op;
	enum cachessd_status status;
	bool done;
};

static void
on_start(struct nand_op *op)
{
}

static void
on_done(struct nand_op *op, enum cachessd_status status)
{
	struct probe *probe = CONTAINER_OF(op, struct probe, op);

	probe->status = status;
	probe->done = true;
}

/* Returns how long it took. */
static uint64_t
run(struct cachessd_device *device, struct probe *probe, struct nand_op op)
{
	uint64_t start_ns = cachessd_device_now(device);

	*probe = (struct probe){op};
	probe->op.start = on_start;
	probe->op.done = on_done;
	nand_submit(&device->nand, &probe->op);
	nand_dispatch(&device->nand);
	cachessd_device_advance(device, cachessd_device_next_event(device));
	CU_ASSERT(probe->done);
	return cachessd_device_now(device) - start_ns;
}

static void
an_slc_page_has_times_of_its_own(void)
{
	struct cachessd_device *device = drive_open(
		ONE_DIE
		"nand.read=10us,20us nand.program=100us,300us nand.slc_read=7us nand.slc_program=60us");
	struct nand_op read = {.kind = NAND_READ, .page = 1};
	struct nand_op program = {.kind = NAND_PROGRAM, .page = 1};
	struct probe probe;

	UT_EQUAL(run(device, &probe, read), 20000);
	UT_EQUAL(run(device, &probe, program), 300000);
	read.cell = program.cell = NAND_CELL_SLC;
	UT_EQUAL(run(device, &probe, read), 7000);
	UT_EQUAL(run(device, &probe, program), 60000);
	drive_close(device);
}

static enum cachessd_status
block_3_is_bad(void *arg, const struct nand_op *op)
{
	return op->block == 3 ? CACHESSD_STATUS_UNRECOVERED_READ : CACHESSD_STATUS_OK;
}

static void
a_status_comes_back_with_its_operation(void)
{
	struct cachessd_device *device = drive_open(ONE_DIE);
	struct probe probe;

	device->nand.status_of = block_3_is_bad;
	run(device, &probe, (struct nand_op){.kind = NAND_READ, .block = 3});
	UT_EQUAL(probe.status, CACHESSD_STATUS_UNRECOVERED_READ);
	run(device, &probe, (struct nand_op){.kind = NAND_READ, .block = 4});
	UT_EQUAL(probe.status, CACHESSD_STATUS_OK);
	drive_close(device);
}

/* Follows how many pages of each block are programmed, from the operations alone. */
static enum cachessd_status
follow(void *arg, const struct nand_op *op)
{
	uint32_t *programmed = arg;

	UT_REQUIRE(op->block < BLOCKS);
	if (op->kind == NAND_PROGRAM) {
		UT_REQUIRE(op->page == programmed[op->block]++);
	} else if (op->kind == NAND_READ) {
		UT_REQUIRE(op->page < programmed[op->block]);
	} else {
		UT_EQUAL(programmed[op->block], PAGES);
		programmed[op->block] = 0;
	}
	return CACHESSD_STATUS_OK;
}

static void
the_ftl_names_the_block_of_each(void)
{
	struct cachessd_device *device =
		drive_open(ONE_DIE "ftl.precondition=none ftl.wear_leveling=off");
	uint32_t programmed[BLOCKS] = {0};

	device->nand.status_of = follow;
	device->nand.status_arg = programmed;
	for (uint32_t i = 0; i < 2000; i++) {
		uint32_t unit = i < 384 ? i : i * i % 383;

		drive_write(device, unit, 1);
		drive_read(device, unit / 2, 1);
	}
	CU_ASSERT(drive_result(device, "ftl.gc_moved") > 0);
	drive_close(device);
}

UT_MAIN(UT_TEST(an_slc_page_has_times_of_its_own), UT_TEST(a_status_comes_back_with_its_operation),
	UT_TEST(the_ftl_names_the_block_of_each))
