/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "drive.h"

#define THEORY                                                                                     \
	"nand.channels=1 nand.chips=1 nand.planes=1 nand.blocks=1024 nand.pages=64 nand.bus=0 "    \
	"buffer.size=0 ftl.wear_leveling=off ftl.gc_threshold=0 "

static uint32_t
unit_count(const struct cachessd_device *device)
{
	const struct cachessd_device_info *info = cachessd_device_info(device);

	return (uint32_t)(info->capacity_bytes / info->unit_bytes);
}

/* Write the capacity `times` over, `hot_share` of it to the first tenth and the rest anywhere. */
static void
overwrite(struct cachessd_device *device, uint32_t times, double hot_share, uint64_t *seed)
{
	uint32_t units = unit_count(device);

	for (uint32_t i = 0; i < times * units; i++) {
		bool hot = random_share(seed) < hot_share;

		drive_write(device, random_below(seed, hot ? units / 10 : units), 1);
	}
}

static double
settled_waf(struct cachessd_device *device, uint32_t warm_up, double hot_share)
{
	uint64_t seed = 1;
	double waf;

	overwrite(device, warm_up, hot_share, &seed);
	cachessd_device_reset_results(device, 0);
	overwrite(device, 2, hot_share, &seed);
	waf = drive_result(device, "ftl.waf");
	drive_close(device);
	return waf;
}

/* FIFO's figures are the closed form; greedy's come from a separate simulation. */
static void
write_amplification_agrees_with_theory(void)
{
	const struct {
		int spare;
		double fifo, greedy;
	} cases[] = {{10, 5.18, 4.82}, {20, 2.69, 2.60}, {30, 1.88, 1.84}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		double fifo = settled_waf(
			drive_open(THEORY "ftl.gc=fifo ftl.spare=%d%%", cases[i].spare), 3, 0);
		double greedy = settled_waf(
			drive_open(THEORY "ftl.gc=greedy ftl.spare=%d%%", cases[i].spare), 3, 0);

		printf("\nspare %d%%: FIFO %.2f, greedy %.2f", cases[i].spare, fifo, greedy);
		UT_NEAR(fifo, cases[i].fifo, 0.05 * cases[i].fifo);
		UT_NEAR(greedy, cases[i].greedy, 0.05 * cases[i].greedy);
		CU_ASSERT(greedy < fifo);
	}
}

static void
a_steady_drive_needs_no_warm_up(void)
{
	struct cachessd_device *device =
		drive_open(THEORY "ftl.spare=20%% ftl.precondition=steady");
	uint64_t seed = 7;

	UT_EQUAL(drive_result(device, "ftl.erase_max"), 0);
	for (uint32_t i = 0; i < 5000; i++) {
		drive_write(device, random_below(&seed, unit_count(device)), 1);
	}
	UT_NEAR(drive_result(device, "ftl.waf"), 2.60, 0.13);
	drive_close(device);
}

static void
cost_benefit_beats_greedy_under_skew(void)
{
	const char *shape = THEORY "nand.blocks=256 nand.pages=32 ftl.spare=15%";

	CU_ASSERT(settled_waf(drive_open("%s ftl.gc=cost-benefit", shape), 10, 0.9) <
		  0.95 * settled_waf(drive_open("%s ftl.gc=greedy", shape), 10, 0.9));
}

/* In tenths of a percent. */
static unsigned
smallest_spare(const char *shape)
{
	for (unsigned spare = 0;; spare++) {
		struct cachessd_config *config = drive_config("%s ftl.spare=0.%03u", shape, spare);
		struct cachessd_error error;
		int rc = cachessd_config_resolve(config, NULL, NULL, &error);

		cachessd_config_destroy(config);
		if (rc == 0) {
			return spare;
		}
	}
}

static void
the_smallest_spare_survives_five_overwrites(void)
{
	static const char *const shapes[] = {
		DRIVE_SMALL "ftl.gc=greedy",
		DRIVE_SMALL "ftl.gc=fifo ftl.wear_spread=1",
		DRIVE_SMALL "ftl.gc=cost-benefit nand.planes=2 nand.blocks=8 buffer.size=32k",
		DRIVE_SMALL "nand.page_size=16k ftl.unit=4k nand.pages=4",
		DRIVE_SMALL "ftl.gc_threshold=20%",
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		unsigned spare = smallest_spare(shapes[i]);
		struct cachessd_device *device =
			drive_open("%s ftl.spare=0.%03u", shapes[i], spare);
		uint64_t seed = i;

		CU_ASSERT(spare > 0);
		overwrite(device, 5, 0, &seed);
		UT_EQUAL(drive_result(device, "host.writes"), 5 * unit_count(device));
		CU_ASSERT(drive_result(device, "ftl.gc_moved") > 0);
		drive_close(device);
	}
}

static double
erase_spread(const char *leveling)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "ftl.wear_spread=4 ftl.wear_leveling=%s", leveling);
	uint64_t seed = 1;
	double spread;

	overwrite(device, 40, 1, &seed);
	spread = drive_result(device, "ftl.erase_max") - drive_result(device, "ftl.erase_min");
	UT_EQUAL(drive_result(device, "ftl.wear_moved") > 0, strcmp(leveling, "on") == 0);
	UT_NEAR(drive_result(device, "ftl.life_used"),
		drive_result(device, "nand.erases") / (4 * 32) / 3000, 1e-6);
	drive_close(device);
	return spread;
}

static void
wear_levelling_narrows_the_spread(void)
{
	CU_ASSERT(erase_spread("off") > 80);
	CU_ASSERT(erase_spread("on") <= 10);
}

/* A twelfth of the units get all the writes. Unlevelled, a few blocks take 328 erases at 1.25. */
static void
wear_levelling_moves_cold_data_once(void)
{
	struct cachessd_device *device = drive_open(
		"nand.channels=1 nand.chips=1 nand.planes=1 nand.blocks=64 buffer.size=0");
	uint64_t seed = 3;

	for (int i = 0; i < 400000; i++) {
		drive_write(device, (uint32_t)random_below(&seed, 600), 1);
	}
	CU_ASSERT(drive_result(device, "ftl.waf") < 1.5);
	CU_ASSERT(drive_result(device, "ftl.erase_max") <= 82);
	drive_close(device);
}

static void
trimmed_data_is_not_moved(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "ftl.precondition=steady");

	drive_io(device, CACHESSD_OP_TRIM, 0, cachessd_device_info(device)->capacity_bytes);
	UT_EQUAL(drive_result(device, "ftl.trimmed"), unit_count(device));
	UT_EQUAL(drive_read(device, 3, 1), 0);
	UT_EQUAL(drive_result(device, "ftl.unmapped_reads"), 1);
	drive_write(device, 0, unit_count(device));
	UT_EQUAL(drive_result(device, "ftl.gc_moved"), 0);
	CU_ASSERT(drive_result(device, "nand.erases") > 0);
	drive_close(device);
}

static void
preconditioning_maps_what_it_says(void)
{
	const struct {
		const char *settings;
		uint32_t mapped;
	} cases[] = {
		{"ftl.precondition=none", 0},
		{"ftl.precondition=fill", 1536},
		{"ftl.precondition=steady", 1536},
		{"ftl.precondition=aged:50% ftl.aged_valid=25%", 256}, /* of 2048 raw */
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_device *zero = drive_open(DRIVE_SMALL "%s", cases[i].settings);
		struct cachessd_device *map =
			drive_open(DRIVE_SMALL "%s ftl.unwritten=map", cases[i].settings);

		drive_read(zero, 0, 1536);
		drive_read(map, 0, 1536);
		UT_EQUAL(drive_result(zero, "nand.reads"), cases[i].mapped);
		UT_EQUAL(drive_result(map, "nand.reads"), 1536);
		UT_EQUAL(drive_result(map, "ftl.unmapped_reads"), 1536 - cases[i].mapped);
		drive_close(zero);
		drive_close(map);
	}
}

static void
units_are_packed_and_padded_only_when_forced(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "nand.page_size=16k ftl.unit=4k");
	uint64_t seed = 1;

	drive_write(device, 1, 9);
	UT_EQUAL(drive_result(device, "nand.programs"), 3);
	UT_EQUAL(drive_result(device, "ftl.padding"), 3);
	drive_close(device);

	device = drive_open(DRIVE_SMALL "nand.page_size=16k ftl.unit=4k buffer.size=64k");
	for (int i = 0; i < 200; i++) {
		drive_write(device, random_below(&seed, 4096), 1);
	}
	CU_ASSERT(drive_result(device, "nand.programs") > 40);
	UT_EQUAL(drive_result(device, "ftl.padding"), 0);
	drive_close(device);
}

UT_MAIN(UT_TEST(write_amplification_agrees_with_theory), UT_TEST(a_steady_drive_needs_no_warm_up),
	UT_TEST(cost_benefit_beats_greedy_under_skew),
	UT_TEST(the_smallest_spare_survives_five_overwrites),
	UT_TEST(wear_levelling_narrows_the_spread), UT_TEST(wear_levelling_moves_cold_data_once),
	UT_TEST(trimmed_data_is_not_moved), UT_TEST(preconditioning_maps_what_it_says),
	UT_TEST(units_are_packed_and_padded_only_when_forced))
