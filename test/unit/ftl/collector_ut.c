/* SPDX-License-Identifier: BSD-3-Clause */

/* Superblocks, the modes of GC, and early and idle GC. */

#include "base/random.h"
#include "cachessd/explain.h"
#include "drive.h"
#include "ftl/collector/collector.h"
#include "ftl/page/page.h"
#include "ssd/device.h"

/* 384 units in 24 of its 32 blocks, so that 7 blocks, or 112 pages, are room. */
#define ONE_DIE DRIVE_SMALL "nand.channels=1 nand.chips=1 "

#define READ_NS (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define WRITE_NS (DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS)
#define ERASE_NS (3 * NS_PER_MS)

static const char *const g_modes[] = {"preemptive", "blocking", "paced"};

static uint32_t
unit_count(const struct cachessd_device *device)
{
	return device->ftl->config->units;
}

/* `hot_share` of the writes go to the first fifth of the units, and the others to the rest. */
static void
overwrite(struct cachessd_device *device, uint32_t writes, double hot_share, uint64_t seed)
{
	uint32_t units = unit_count(device), hot = units / 5;

	for (uint32_t i = 0; i < writes; i++) {
		drive_write(device,
			    random_share(&seed) < hot_share
				    ? random_below(&seed, hot)
				    : hot + random_below(&seed, units - hot),
			    1);
	}
}

static void
a_superblock_fills_one_die_after_another(void)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "nand.planes=2 ftl.gc_unit=superblock");
	const struct collector *collector = page_tables(device->ftl)->collector;
	/* Address, plane, block and page. Superblock 1 starts at 128, and plane p is in die p % 4.
	 */
	const uint32_t expected[][4] = {
		{0, 0, 0, 0}, {1, 4, 128, 0}, {2, 1, 32, 0}, {8, 0, 0, 1}, {255, 7, 225, 15},
	};
	struct nand_op op;

	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		collector_aim(collector, &op, expected[i][0]);
		UT_EQUAL(op.plane, expected[i][1]);
		UT_EQUAL(op.block, expected[i][2]);
		UT_EQUAL(op.page, expected[i][3]);
	}
	for (uint32_t address = 0; address < 8 * 32 * 16; address++) {
		collector_aim(collector, &op, address);
		UT_EQUAL(collector_address(collector, &op), address);
	}
	/* One operation of each die, and four transfers on each channel. */
	UT_EQUAL(drive_read(device, 0, 8), DRIVE_READ_NS + 4 * DRIVE_TRANSFER_NS);
	UT_EQUAL(drive_write(device, 0, 8), 4 * DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS);
	drive_close(device);
}

static void
a_superblock_is_erased_as_one(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "ftl.gc_unit=superblock");

	/* Room is 7 superblocks of 64 pages. GC begins with less than one. */
	drive_write(device, 0, 6 * 64);
	UT_EQUAL(drive_result(device, "nand.erases"), 0);
	drive_write(device, 6 * 64, 1);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "nand.erases"), 4);
	UT_EQUAL(drive_result(device, "ftl.gc_moved"), 0);
	UT_NEAR(drive_result(device, "ftl.erase_mean"), 1.0 / 32, 1e-4);
	drive_close(device);
}

static double
waf_of_fifo(const char *settings, const char *mode, double hot_share)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "check=off nand.blocks=640 nand.pages=4 ftl.spare=20%% "
				       "ftl.precondition=steady ftl.wear_leveling=off ftl.gc=fifo "
				       "ftl.gc_mode=%s %s",
			   mode, settings);
	double waf;

	overwrite(device, hot_share > 0.2 ? 3 * unit_count(device) : 0, hot_share, 1);
	cachessd_device_reset_results(device, 0);
	overwrite(device, unit_count(device), hot_share, 2);
	waf = drive_result(device, "ftl.waf");
	drive_close(device);
	return waf;
}

/*
 * The closed forms for one frontier, at 20% spare (Desnoyers 2012). With a = 1.25, and a share r of
 * the writes going to a share f of the units, A = 1 + sum of r / (exp(r a / f A) - 1).
 */
static void
amplification_agrees_with_theory(void)
{
	const char *shared = "ftl.gc_unit=superblock ftl.gc_frontier=shared";

	for (size_t i = 0; i < COUNT_OF(g_modes); i++) {
		UT_NEAR(waf_of_fifo("ftl.gc_unit=superblock", g_modes[i], 0.2), 2.69, 0.11);
		UT_NEAR(waf_of_fifo("ftl.gc_frontier=shared", g_modes[i], 0.2), 2.69, 0.11);
	}
	UT_NEAR(waf_of_fifo(shared, "paced", 0.8), 3.03, 0.12);
}

/* Leave each block of ONE_DIE with 12 valid units, and it with just one block of room. */
static struct cachessd_device *
open_on_the_brink(const char *settings)
{
	struct cachessd_device *device = drive_open(ONE_DIE "%s", settings);

	for (uint32_t i = 0; i < 96; i++) {
		UT_EQUAL(drive_write(device, 4 * i, 1), WRITE_NS);
	}
	return device;
}

static void
keep_gc_time(void *arg, struct cachessd_request *request, const uint64_t *spent_ns)
{
	*(uint64_t *)arg = spent_ns[CACHESSD_PART_GC];
}

static void
a_read_waits_for_one_operation_or_for_the_whole_collection(void)
{
	const uint64_t collection_ns = 12 * (READ_NS + WRITE_NS) + ERASE_NS;
	const struct {
		const char *settings;
		uint32_t unit;
		uint64_t gc_ns;
	} cases[] = {
		{"ftl.gc_frontier=shared", 201, READ_NS},
		{"ftl.gc_mode=blocking", 201, collection_ns},
		{"ftl.gc_mode=blocking nand.suspend=on", 201, collection_ns},
		{"ftl.gc_mode=blocking", 15, collection_ns}, /* which is in the victim */
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_device *device = open_on_the_brink(cases[i].settings);
		struct cachessd_error error;
		uint64_t gc_ns = 0;

		UT_REQUIRE(cachessd_device_explain(device, keep_gc_time, &gc_ns, &error) == 0);
		UT_EQUAL(drive_write(device, 383, 1), WRITE_NS);
		UT_EQUAL(drive_read(device, cases[i].unit, 1), cases[i].gc_ns + READ_NS);
		UT_EQUAL(gc_ns, cases[i].gc_ns);
		drive_close(device);
	}
}

static void
blocking_gc_holds_only_the_dies_of_its_victim(void)
{
	for (int superblock = 0; superblock < 2; superblock++) {
		struct cachessd_device *device =
			drive_open(DRIVE_SMALL "ftl.gc_mode=blocking ftl.gc_unit=%s",
				   superblock ? "superblock" : "block");

		/* The last of these is on die 0, and sets off the erase of an empty victim. */
		drive_write(device, 0, 6 * 64);
		drive_write(device, 6 * 64, 1);
		UT_EQUAL(drive_read(device, 1001, 1), superblock * ERASE_NS + READ_NS);
		drive_close(device);
	}
}

/*
 * The victim gives back a quarter of its pages, and room is 15 where it should be 16. So for each
 * page of the host GC passes 64 / 15 pages, and every fourth of those is stale.
 */
static void
paced_gc_keeps_step_with_the_host(void)
{
	struct cachessd_device *device =
		open_on_the_brink("ftl.gc_mode=paced ftl.gc_frontier=shared");
	const uint32_t moved[] = {0, 3, 6, 9, 12};

	for (uint32_t i = 0; i < COUNT_OF(moved); i++) {
		UT_EQUAL(drive_result(device, "nand.erases"), 0);
		UT_EQUAL(drive_write(device, 383 - 4 * i, 1), WRITE_NS);
		drive_idle(device, NS_PER_S);
		UT_EQUAL(drive_result(device, "ftl.gc_moved"), moved[i]);
	}
	UT_EQUAL(drive_result(device, "nand.erases"), 1);
	drive_close(device);
}

static void
pacing_cuts_the_longest_write_and_costs_no_throughput(void)
{
	double longest_us[3], mean_us[3];

	for (size_t i = 0; i < COUNT_OF(g_modes); i++) {
		struct cachessd_device *device = drive_open(
			DRIVE_SMALL "check=off nand.blocks=64 nand.pages=64 ftl.gc_unit=superblock "
				    "ftl.precondition=steady ftl.gc_mode=%s",
			g_modes[i]);
		uint64_t seed = 1;

		for (int write = 0; write < 300; write++) {
			drive_write(device, random_below(&seed, unit_count(device) / 8) * 8, 8);
		}
		longest_us[i] = drive_result(device, "latency_us.write.max");
		mean_us[i] = drive_result(device, "latency_us.write.mean");
		drive_close(device);
	}
	CU_ASSERT(longest_us[2] < longest_us[0] / 2 && longest_us[2] < longest_us[1] / 2);
	CU_ASSERT(mean_us[2] < 1.2 * mean_us[0]);
}

static void
early_gc_waits_for_a_cheap_victim(void)
{
	struct cachessd_device *device = drive_open(ONE_DIE "ftl.gc_early=50%% ftl.gc_cheap=25%%");

	drive_write(device, 0, 3);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "nand.erases"), 0);
	drive_io(device, CACHESSD_OP_TRIM, 3 * DRIVE_UNIT, DRIVE_UNIT);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "nand.erases"), 1);
	UT_EQUAL(drive_result(device, "ftl.gc_moved"), 12);
	drive_close(device);

	/* A steady drive has taken them all. */
	device = drive_open(ONE_DIE "ftl.gc_early=50%% ftl.precondition=steady");
	UT_EQUAL(cachessd_device_next_event(device), CACHESSD_NEVER);
	drive_close(device);
}

static void
idle_gc_waits_for_quiet_and_makes_way_for_the_host(void)
{
	/* Five free blocks, of which there are two. */
	struct cachessd_device *device =
		open_on_the_brink("ftl.gc_idle=15.625% ftl.idle_time=20ms");

	drive_idle(device, 20 * NS_PER_MS + READ_NS - 1);
	UT_EQUAL(drive_result(device, "nand.reads"), 0);
	drive_idle(device, 1);
	UT_EQUAL(drive_result(device, "nand.reads"), 1);

	/* It finishes the three pages that it has begun. */
	for (int i = 0; i < 10; i++) {
		drive_read(device, 201, 1);
		drive_idle(device, 19 * NS_PER_MS);
	}
	UT_EQUAL(drive_result(device, "ftl.gc_moved"), 3);

	/* Twelve victims of 12 units fill nine blocks. */
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "nand.erases"), 12);
	UT_EQUAL(cachessd_device_next_event(device), CACHESSD_NEVER);
	drive_close(device);
}

static void
wear_is_levelled_by_superblock(void)
{
	for (size_t i = 0; i < COUNT_OF(g_modes); i++) {
		struct cachessd_device *device =
			drive_open(DRIVE_SMALL "nand.pages=4 ftl.wear_spread=4 "
					       "ftl.gc_unit=superblock ftl.gc_mode=%s",
				   g_modes[i]);

		overwrite(device, 15 * unit_count(device), 1, 1);
		CU_ASSERT(drive_result(device, "ftl.wear_moved") > 0);
		CU_ASSERT(drive_result(device, "ftl.erase_min") > 0);
		CU_ASSERT(drive_result(device, "ftl.erase_max") <=
			  drive_result(device, "ftl.erase_min") + 10);
		drive_close(device);
	}
}

UT_MAIN(UT_TEST(a_superblock_fills_one_die_after_another), UT_TEST(a_superblock_is_erased_as_one),
	UT_TEST(amplification_agrees_with_theory),
	UT_TEST(a_read_waits_for_one_operation_or_for_the_whole_collection),
	UT_TEST(blocking_gc_holds_only_the_dies_of_its_victim),
	UT_TEST(paced_gc_keeps_step_with_the_host),
	UT_TEST(pacing_cuts_the_longest_write_and_costs_no_throughput),
	UT_TEST(early_gc_waits_for_a_cheap_victim),
	UT_TEST(idle_gc_waits_for_quiet_and_makes_way_for_the_host),
	UT_TEST(wear_is_levelled_by_superblock))
