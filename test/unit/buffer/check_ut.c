/* SPDX-License-Identifier: BSD-3-Clause */

/* check=on must be able to fail, so these tests break the model from inside. */

#include "buffer/tables/tables.h"
#include "drive.h"
#include "ftl/page/page.h"
#include "ssd/device.h"

static void
expect_failed_read(struct cachessd_device *device, uint32_t unit, const char *why)
{
	struct cachessd_request read;

	drive_submit(device, &read, CACHESSD_OP_READ, unit * DRIVE_UNIT, DRIVE_UNIT);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(-read.status, EIO);
	UT_CONTAINS(cachessd_device_failure(device), why);
	cachessd_device_destroy(device);
}

static void
a_mapping_that_goes_back_is_stale(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);
	uint32_t old;

	drive_write(device, 7, 1);
	old = page_tables(device->ftl)->map[7];
	drive_write(device, 7, 1);
	page_tables(device->ftl)->map[7] = old;
	expect_failed_read(device, 7, "unit 7 found stale data");
}

static void
a_lost_dirty_bit_is_stale(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "buffer.size=4k");

	drive_write(device, 7, 1);
	device->buffer.slots[0].dirty = 0;
	cachessd_list_init(&device->buffer.dirty);
	drive_write(device, 8, 1);
	expect_failed_read(device, 7, "stale");
}

static void
an_erase_under_a_read_is_noticed(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);
	struct cachessd_request read;

	drive_submit(device, &read, CACHESSD_OP_READ, 0, DRIVE_UNIT);
	page_tables(device->ftl)->blocks[0].erases++;
	expect_failed_read(device, 1, "erased under a read");
}

static void
the_audit_finds_broken_tables(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);

	CU_ASSERT_PTR_NULL(cachessd_device_audit(device));
	page_tables(device->ftl)->blocks[3].valid--;
	UT_CONTAINS(cachessd_device_audit(device), "miscounts");
	cachessd_device_destroy(device);
}

UT_MAIN(UT_TEST(a_mapping_that_goes_back_is_stale), UT_TEST(a_lost_dirty_bit_is_stale),
	UT_TEST(an_erase_under_a_read_is_noticed), UT_TEST(the_audit_finds_broken_tables))
