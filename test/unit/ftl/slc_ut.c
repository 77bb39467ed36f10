/* SPDX-License-Identifier: BSD-3-Clause */

/* The SLC cache, and saving a drive that has a collector. */

#include "cachessd/verify.h"
#include "state/saved.h"

/* A block holds 4 of its 16 pages. Each of the four planes has 24 blocks of data, and 8 more. */
#define CACHED DRIVE_SMALL "slc.bits=4 nand.slc_read=20us nand.slc_program=100us "

#define SLC_READ_NS (20000 + DRIVE_TRANSFER_NS)
#define SLC_WRITE_NS (DRIVE_TRANSFER_NS + 100000)
#define READ_NS (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define WRITE_NS (DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS)

static const char *const g_kinds[] = {
	"slc.mode=dynamic",
	"slc.mode=static ftl.gc_mode=blocking",
	"slc.mode=dynamic ftl.gc_unit=superblock ftl.gc_mode=paced",
	"slc.mode=static ftl.gc_unit=superblock ftl.gc_frontier=shared",
};

/* Write in order from `unit` until one is slow, and return how many were quick. */
static uint32_t
cliff(struct cachessd_device *device, uint32_t unit)
{
	uint32_t quick = 0;
	uint64_t latency_ns;

	while ((latency_ns = drive_write(device, unit + quick, 1)) == SLC_WRITE_NS) {
		quick++;
	}
	UT_EQUAL(latency_ns, WRITE_NS);
	return quick;
}

/* 40 pages are two and a half blocks of each plane. */
static void
the_cliff_is_where_the_size_says_and_comes_back_after_a_rest(void)
{
	for (size_t i = 0; i < COUNT_OF(g_kinds); i++) {
		struct cachessd_device *device =
			drive_open(CACHED "slc.size=160k ftl.precondition=none %s", g_kinds[i]);

		UT_EQUAL(cliff(device, 0), 40);
		UT_EQUAL(drive_read(device, 39, 1), SLC_READ_NS);
		UT_EQUAL(drive_read(device, 40, 1), READ_NS);
		drive_io(device, CACHESSD_OP_TRIM, 0, 5 * DRIVE_UNIT);

		drive_idle(device, 9 * NS_PER_MS);
		UT_EQUAL(drive_result(device, "ftl.slc_folded"), 0);
		drive_idle(device, NS_PER_S);
		UT_EQUAL(drive_result(device, "ftl.slc_programs"), 40);
		UT_EQUAL(drive_result(device, "ftl.slc_folded"), 35);
		UT_EQUAL(drive_result(device, "nand.erases"), 3 * 4);
		UT_NEAR(drive_result(device, "ftl.waf"), (41.0 + 35) / 41, 1e-4);
		UT_EQUAL(drive_read(device, 39, 1), READ_NS);
		UT_EQUAL(cliff(device, 100), 40);
		drive_close(device);
	}
}

static void
a_pause_erases_no_block_that_is_being_filled(void)
{
	struct cachessd_device *device = drive_open(CACHED "slc.size=160k");

	drive_write(device, 0, 20);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "ftl.slc_folded"), 16);
	UT_EQUAL(drive_read(device, 16, 1), SLC_READ_NS);
	drive_close(device);
}

/* The cache leaves GC its reserve and one block of room. */
static void
a_dynamic_cache_shrinks_as_the_drive_fills_and_grows_after_a_trim(void)
{
	struct cachessd_device *device = drive_open(CACHED "slc.size=1GiB ftl.precondition=none");

	UT_EQUAL(cliff(device, 0), 4 * 30 * 4);
	drive_close(device);

	device = drive_open(CACHED "slc.size=1GiB ftl.precondition=fill");
	UT_EQUAL(cliff(device, 0), 4 * 6 * 4);

	/* With no rest, it gives its blocks back. */
	churn(device, 1, 1500);
	CU_ASSERT(drive_result(device, "ftl.slc_programs") <
		  0.1 * drive_result(device, "nand.programs"));
	CU_ASSERT(drive_result(device, "ftl.slc_folded") > 0);

	drive_io(device, CACHESSD_OP_TRIM, 0, cachessd_device_info(device)->capacity_bytes);
	drive_idle(device, 10 * NS_PER_S);
	CU_ASSERT(cliff(device, 0) >= 4 * 28 * 4);
	drive_close(device);
}

static void
a_static_cache_keeps_its_size_on_a_full_drive(void)
{
	struct cachessd_device *device =
		drive_open(CACHED "slc.size=192k slc.mode=static ftl.precondition=steady");

	drive_write(device, 0, 1000);
	UT_EQUAL(drive_result(device, "ftl.slc_programs"), 48);
	UT_EQUAL(drive_result(device, "ftl.slc_folded"), 0);
	drive_idle(device, 10 * NS_PER_S);
	UT_EQUAL(cliff(device, 0), 48);
	drive_close(device);
}

static void
a_static_cache_must_fit_in_the_spare(void)
{
	struct cachessd_config *config = drive_config(CACHED "slc.size=512k slc.mode=static");
	struct cachessd_error error;

	CU_ASSERT(cachessd_config_resolve(config, NULL, NULL, &error) != 0);
	UT_CONTAINS(error.message, "slc.size: a static cache of 512KiB takes 2MiB of flash");
	UT_CONTAINS(error.message, "ftl.spare=34.4%"); /* 8 + 3 of 32 blocks */
	cachessd_config_destroy(config);
}

static void
the_cache_outlasts_a_power_cut_and_a_save(void)
{
	for (size_t i = 0; i < COUNT_OF(g_kinds); i++) {
		struct cachessd_device *device = drive_open(CACHED "slc.size=160k %s", g_kinds[i]);
		struct image image;

		drive_write(device, 0, 22);
		cachessd_device_power_cut(device, 0);
		UT_EQUAL(drive_read(device, 21, 1), SLC_READ_NS);
		image = image_of(device);
		drive_close(device);
		CU_ASSERT_PTR_NOT_NULL(memmem(image.bytes, image.size, "PSLC", 4));
		expect_refusal(image, "slc.size=0", "slc.size=0 conflicts with the saved drive");

		device = reopen(image, 0, "");
		UT_EQUAL(drive_read(device, 0, 1), SLC_READ_NS);
		UT_EQUAL(cliff(device, 22), 40 - 22);
		drive_close(device);
		free(image.bytes);
	}
}

/* Whatever GC is in the middle of, even paused, it finishes, and no unit loses its place. */
static void
any_drive_can_be_saved_at_any_time(void)
{
	struct cachessd_config *config = drive_config("seed=1");
	struct cachessd_error settings, error;

	for (uint32_t seed = 0; seed < 150; seed++) {
		struct cachessd_device *device, *next;
		struct image image, again;

		UT_REQUIRE(cachessd_verify_drive(config, seed, &settings, &error) == 0);
		if (strstr(settings.message, "slc.size") == NULL) {
			continue;
		}
		device = drive_open("%s", settings.message);
		churn(device, seed, 200);
		drive_idle(device, seed % 8 * NS_PER_MS);
		churn(device, seed + 1, 2);
		image = image_of(device);
		next = reopen(image, 0, "");
		for (uint32_t unit = 0; unit < device->ftl->config->units; unit++) {
			CU_ASSERT(next->ftl->ops->next_mapped(next->ftl, unit) ==
				  device->ftl->ops->next_mapped(device->ftl, unit));
		}
		churn(next, seed + 2, 200);
		again = image_of(next);
		drive_close(reopen(again, 0, ""));
		drive_close(device);
		drive_close(next);
		free(image.bytes);
		free(again.bytes);
	}
	cachessd_config_destroy(config);
}

UT_MAIN(UT_TEST(the_cliff_is_where_the_size_says_and_comes_back_after_a_rest),
	UT_TEST(a_pause_erases_no_block_that_is_being_filled),
	UT_TEST(a_dynamic_cache_shrinks_as_the_drive_fills_and_grows_after_a_trim),
	UT_TEST(a_static_cache_keeps_its_size_on_a_full_drive),
	UT_TEST(a_static_cache_must_fit_in_the_spare),
	UT_TEST(the_cache_outlasts_a_power_cut_and_a_save),
	UT_TEST(any_drive_can_be_saved_at_any_time))
