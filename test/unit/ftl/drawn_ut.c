/* SPDX-License-Identifier: BSD-3-Clause */

/* ftl.precondition=drawn, against the steady state that is reached by writing. */

#include "base/random.h"
#include "drive.h"
#include "ftl/page/page.h"
#include "ssd/device.h"

#define SHAPE "nand.channels=2 nand.chips=1 nand.planes=1 nand.blocks=256 nand.pages=32 "
#define MOST_VALID 512

/* The share of closed blocks that hold at most each count of units. */
static void
cumulate(const struct cachessd_device *device, double shares[MOST_VALID + 1])
{
	const struct ftl_tables *tables = page_tables(device->ftl);
	uint32_t closed = 0, seen = 0;

	for (uint32_t i = 0; i < tables->plane_count; i++) {
		closed += tables->planes[i].by_age.count;
	}
	for (uint32_t valid = 0; valid <= MOST_VALID; valid++) {
		for (uint32_t i = 0; i < tables->plane_count && valid <= tables->units_per_block;
		     i++) {
			seen += tables->planes[i].by_valid[valid].count;
		}
		shares[valid] = ratio(seen, closed);
	}
}

/* Of the very first writes: a fifth of the capacity. */
static double
first_waf(struct cachessd_device *device)
{
	uint32_t units = device->ftl->config->units;
	uint64_t seed = 7; /* not the drive's, whose writes these would repeat */
	double waf;

	for (uint32_t i = 0; i < units / 5; i++) {
		drive_write(device, (uint32_t)random_below(&seed, units), 1);
	}
	waf = drive_result(device, "ftl.waf");
	drive_close(device);
	return waf;
}

static void
it_agrees_with_the_simulated_state(void)
{
	static const char *const cases[] = {
		"ftl.spare=10% buffer.size=0",
		"ftl.spare=30% buffer.size=0 ftl.gc_threshold=10%",
		"ftl.spare=20% buffer.size=0 ftl.gc=fifo",
		"ftl.spare=20% buffer.size=0 ftl.gc=cost-benefit",
		"ftl.spare=30% buffer.size=0 ftl.gc_early=20%",
		"ftl.spare=30% buffer.size=0 ftl.gc_early=28% ftl.gc_cheap=30%",
		"ftl.spare=25% buffer.size=64KiB nand.page_size=16KiB ftl.unit=4KiB nand.channels=4 "
		"ftl.gc_unit=superblock ftl.gc_mode=paced ftl.gc_frontier=shared",
		"ftl.spare=15% buffer.size=64KiB nand.page_size=16KiB ftl.unit=4KiB "
		"nand.blocks=128 nand.pages=128",
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_device *steady =
			drive_open(SHAPE "ftl.precondition=steady %s", cases[i]);
		struct cachessd_device *drawn =
			drive_open(SHAPE "ftl.precondition=drawn %s", cases[i]);
		double wanted[MOST_VALID + 1], got[MOST_VALID + 1], apart = 0, waf, drawn_waf;

		cumulate(steady, wanted);
		cumulate(drawn, got);
		for (uint32_t valid = 0; valid <= MOST_VALID; valid++) {
			apart = MAX(apart, fabs(got[valid] - wanted[valid]));
		}
		waf = first_waf(steady);
		drawn_waf = first_waf(drawn);
		printf("\n%s: amplification %.2f and %.2f, blocks %.3f apart", cases[i], waf,
		       drawn_waf, apart);
		CU_ASSERT(apart < 0.1);
		UT_NEAR(drawn_waf, waf, 0.06 * waf);
	}
}

static void
every_unit_is_mapped_and_scattered(void)
{
	static const char *const cases[] = {"", "ftl.spare=85% nand.channels=3 nand.pages=5",
					    "ftl.spare=9.375%",
					    "nand.page_size=32KiB ftl.unit=512 nand.blocks=16"};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cachessd_device *device =
			drive_open(DRIVE_SMALL "check=off ftl.precondition=drawn %s", cases[i]);
		const struct ftl_tables *tables = page_tables(device->ftl);
		uint32_t units = tables->config->units, same_plane = 0;

		for (uint32_t unit = 0; unit < units; unit++) {
			uint32_t address = tables_address(tables, unit);

			UT_REQUIRE(address != CACHESSD_NONE);
			same_plane += address / tables->units_per_plane ==
				      tables_address(tables, (unit + 1) % units) /
					      tables->units_per_plane;
		}
		UT_NEAR(ratio(same_plane, units), 1.0 / tables->plane_count, 0.08);
		UT_EQUAL(drive_result(device, "ftl.erase_max"), 0);
		drive_close(device);
	}
}

struct heard {
	uint32_t calls;
	double share;
};

static void
hear(void *arg, double share)
{
	struct heard *heard = arg;

	CU_ASSERT(heard->share < 1 && share >= heard->share && share <= 1);
	heard->calls++;
	heard->share = share;
}

static void
long_work_says_how_far_it_is(void)
{
	static const char *const starts[] = {"steady", "drawn", "aged:80%"};

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		struct cachessd_config *config = drive_config(
			"capacity=320MiB ftl.spare=50%% buffer.size=0 ftl.aged_valid=20%% "
			"ftl.precondition=%s",
			starts[i]);
		struct cachessd_device *device = NULL;
		struct cachessd_error error;
		struct heard heard = {0};

		cachessd_config_watch_start(config, hear, &heard);
		UT_REQUIRE(cachessd_device_create(config, &device, &error) == 0);
		CU_ASSERT(heard.calls >= 3 && heard.share == 1);
		cachessd_device_destroy(device);
		cachessd_config_destroy(config);
	}
}

UT_MAIN(UT_TEST(it_agrees_with_the_simulated_state), UT_TEST(every_unit_is_mapped_and_scattered),
	UT_TEST(long_work_says_how_far_it_is))
