/* SPDX-License-Identifier: BSD-3-Clause */

/* The page FTL with a frontier for each of several placement handles. */

#include "base/random.h"
#include "base/stream.h"
#include "drive.h"
#include "ftl/page/page.h"
#include "ssd/device.h"

#define DEPTH 8

/* Give a drive that has had no request a new, empty FTL. No option sets max_handle. */
static void
renew_ftl(struct cachessd_device *device, uint16_t max_handle)
{
	struct ftl *old = device->ftl;

	device->settings.ftl.max_handle = max_handle;
	device->ftl = device->buffer.ftl = ftl_create(old->config, old->nand, true, old->failure);
	UT_REQUIRE(device->ftl != NULL);
	device->ftl->ops->use_gc_policy(device->ftl, page_tables(old)->gc_policy);
	old->ops->stop_gc(old);
	old->ops->destroy(old);
	device->ftl->ops->start_gc(device->ftl);
}

static struct cachessd_device *
open_with(uint16_t max_handle, const char *settings)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "ftl.precondition=none %s", settings);

	renew_ftl(device, max_handle);
	return device;
}

static void
submit(struct cachessd_device *device, struct cachessd_request *request, uint32_t unit,
       uint16_t handle)
{
	*request = (struct cachessd_request){
		.op = CACHESSD_OP_WRITE,
		.handle = handle,
		.offset = unit * DRIVE_UNIT,
		.length = DRIVE_UNIT,
		.complete_ns = CACHESSD_NEVER,
	};
	cachessd_device_submit(device, request, cachessd_device_now(device));
}

/* Write each of `units` once, and then at random. Unit u has handle u % handles. */
static void
overwrite(struct cachessd_device *device, uint32_t units, uint32_t writes, uint32_t handles)
{
	struct cachessd_request requests[DEPTH];
	uint64_t random = 1;

	for (uint32_t done = 0; done < writes;) {
		for (int i = 0; i < DEPTH; i++, done++) {
			uint32_t unit =
				done < units ? done : (uint32_t)random_below(&random, units);

			submit(device, &requests[i], unit, (uint16_t)(unit % handles));
		}
		for (int i = 0; i < DEPTH; i++) {
			drive_wait(device, &requests[i]);
		}
	}
	cachessd_device_drain(device, 0);
}

/* Blocks that hold units of more than one of the handles that overwrite() gave. */
static uint32_t
mixed_blocks(const struct cachessd_device *device, uint32_t handles)
{
	const struct ftl_tables *tables = page_tables(device->ftl);
	uint32_t mixed = 0;

	for (uint32_t block = 0; block < tables->plane_count * tables->blocks_per_plane; block++) {
		uint32_t first = block * tables->units_per_block, seen = 0;

		for (uint32_t address = first; address < first + tables->units_per_block;
		     address++) {
			if (bit_test(tables->valid, address)) {
				seen |= 1U << tables->owner[address] % handles;
			}
		}
		mixed += __builtin_popcount(seen) > 1;
	}
	return mixed;
}

static void
handles_share_no_block(void)
{
	static const char *const shapes[] = {
		"",
		"buffer.size=64k",
		"nand.page_size=16k ftl.unit=4k",
		"nand.page_size=16k ftl.unit=4k buffer.size=64k buffer.destage=eager",
		"ftl.gc_unit=superblock ftl.gc_mode=paced",
		"slc.size=256k ftl.idle_time=10s",
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		for (uint16_t max_handle = 0; max_handle <= 2; max_handle += 2) {
			struct cachessd_device *device = open_with(max_handle, shapes[i]);

			overwrite(device, 600, 600, 3);
			UT_EQUAL(drive_result(device, "nand.erases"), 0);
			UT_EQUAL(mixed_blocks(device, 3) == 0, max_handle == 2);
			drive_close(device);
		}
	}
}

/* Two sequential writers, the first five times as quick as the second. */
static double
waf_of_two_writers(uint16_t max_handle)
{
	struct cachessd_device *device =
		open_with(max_handle, "nand.blocks=64 ftl.wear_leveling=off");
	uint32_t half = device->ftl->config->units / 2, next[2] = {0};
	struct cachessd_request request;
	double waf;

	for (uint32_t i = 0; i < 24 * half; i++) {
		uint16_t writer = i % 6 == 5;

		submit(device, &request, writer * half + next[writer]++ % half, writer);
		drive_wait(device, &request);
	}
	waf = drive_result(device, "ftl.waf");
	drive_close(device);
	return waf;
}

static void
writers_that_are_kept_apart_cost_no_copying(void)
{
	UT_NEAR(waf_of_two_writers(1), 1, 0);
	CU_ASSERT(waf_of_two_writers(0) > 1.2);
}

static void
the_fullest_drive_never_hangs(void)
{
	static const char *const shapes[] = {
		"ftl.spare=10%",
		"ftl.spare=10% ftl.gc=fifo ftl.wear_spread=1 buffer.size=32k",
		"ftl.spare=27% nand.page_size=16k ftl.unit=4k nand.pages=4",
		"ftl.spare=13% ftl.gc_unit=superblock ftl.gc_mode=paced nand.pages=4",
		"ftl.spare=20% ftl.gc_mode=blocking ftl.gc_frontier=shared nand.pages=4 slc.size=64k",
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct cachessd_device *device =
			drive_open(DRIVE_SMALL "ftl.precondition=none %s", shapes[i]);
		struct settings *settings = &device->settings;
		uint32_t units;

		renew_ftl(device, 4);
		units = (uint32_t)ftl_max_units(&settings->ftl, &settings->nand);
		UT_REQUIRE(units > 0 && units < settings->ftl.units);
		overwrite(device, units, 8 * units, 5);
		CU_ASSERT(drive_result(device, "ftl.gc_moved") > units);
		drive_close(device);
	}
}

static void
every_frontier_is_saved(void)
{
	struct cachessd_device *device = open_with(2, ""), *next = open_with(2, "");
	const struct ftl_tables *saved = page_tables(device->ftl), *loaded = page_tables(next->ftl);
	struct stream stream;
	FILE *file = tmpfile();

	UT_REQUIRE(file != NULL);
	overwrite(device, 1000, 4000, 3);
	device_shut_down(device);
	stream_init(&stream, file);
	device->ftl->ops->save(device->ftl, &stream);
	stream_drain(&stream);
	rewind(file);
	stream_init(&stream, file);
	CU_ASSERT_PTR_NULL(next->ftl->ops->load(next->ftl, &stream));
	fclose(file);

	for (uint32_t i = 0; i < saved->plane_count; i++) {
		UT_EQUAL(loaded->planes[i].room, saved->planes[i].room);
		for (int handle = 0; handle < 3; handle++) {
			UT_EQUAL(loaded->planes[i].host[handle].block,
				 saved->planes[i].host[handle].block);
		}
	}
	next->ftl->ops->start_gc(next->ftl);
	overwrite(next, 1000, 4000, 3);
	drive_close(device);
	drive_close(next);
}

UT_MAIN(UT_TEST(handles_share_no_block), UT_TEST(writers_that_are_kept_apart_cost_no_copying),
	UT_TEST(the_fullest_drive_never_hangs), UT_TEST(every_frontier_is_saved))
