/* SPDX-License-Identifier: BSD-3-Clause */

/* A fill that is only implied, against one that was written unit by unit. */

#include "../state/saved.h"
#include "ftl/common/blocks.h"
#include "ftl/page/page.h"

/* The same drive, with tables in which nothing is implied. */
static struct cachessd_device *
open_written(const char *settings)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "%s", settings);
	struct ftl *old = device->ftl;
	struct ftl_tables *tables;

	device->ftl = device->buffer.ftl = ftl_create(old->config, old->nand, true, old->failure);
	UT_REQUIRE(device->ftl != NULL);
	tables = page_tables(device->ftl);
	tables->gc_policy = page_tables(old)->gc_policy;
	old->ops->destroy(old);
	for (uint32_t unit = 0; unit < tables->config->units;) {
		struct ftl_plane *plane = blocks_claim(tables, 0);
		uint32_t first = blocks_next_page(plane, &plane->host[0]);
		uint32_t end = MIN(unit + tables->units_per_page, tables->config->units);

		for (uint32_t address = first; unit < end; address++) {
			blocks_map(tables, unit++, address);
		}
		blocks_page_done(tables, first);
	}
	device->ftl->ops->start_gc(device->ftl);
	return device;
}

static void
expect_same_image(struct cachessd_device *a, struct cachessd_device *b)
{
	struct image x = image_of(a), y = image_of(b);

	UT_REQUIRE(x.size == y.size && memcmp(x.bytes, y.bytes, x.size) == 0);
	free(x.bytes);
	free(y.bytes);
}

static void
an_implied_fill_behaves_as_a_written_one(void)
{
	static const char *const shapes[] = {
		"",
		"ftl.gc=fifo ftl.wear_spread=1",
		"ftl.gc=cost-benefit nand.channels=3 nand.pages=5 capacity=2404KiB",
		"nand.page_size=16KiB ftl.unit=4KiB nand.pages=6 capacity=5004KiB",
		"nand.channels=1 nand.chips=1 ftl.wear_leveling=off",
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		for (uint32_t requests = 0; requests < 2000; requests = 10 * requests + 10) {
			char settings[128];
			struct cachessd_device *implied, *written;

			/* Where a shape gives the capacity, the blocks follow from that. */
			snprintf(settings, sizeof(settings), "%s %s", shapes[i],
				 strstr(shapes[i], "capacity") != NULL ? "nand.blocks=0" : "");
			implied = drive_open(DRIVE_SMALL "%s", settings);
			written = open_written(settings);
			UT_REQUIRE(page_tables(implied->ftl)->filled_rows > 0);
			churn(implied, i, requests);
			churn(written, i, requests);
			expect_same_image(implied, written);
			CU_ASSERT(requests < 1000 ||
				  page_tables(implied->ftl)->planes[0].most_erases > 0);
			drive_close(implied);
			drive_close(written);
		}
	}
}

static uint32_t
count_entries(const struct ftl_tables *tables)
{
	uint32_t count = 0;

	for (uint32_t unit = 0; unit < tables->config->units; unit++) {
		count += tables->map[unit] != 0;
	}
	for (uint32_t block = 0; block < tables->plane_count * tables->blocks_per_plane; block++) {
		count += tables->blocks[block].state != FTL_BLOCK_UNTOUCHED;
	}
	return count;
}

static void
only_what_changed_is_written_down_even_after_a_restart(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL), *next;
	struct image image;

	drive_read(device, 0, 1536);
	UT_EQUAL(count_entries(page_tables(device->ftl)), 0);

	/* A unit, with its old block and its new one; and the block of a trimmed unit. */
	drive_write(device, 700, 1);
	drive_io(device, CACHESSD_OP_TRIM, 1200 * DRIVE_UNIT, DRIVE_UNIT);
	UT_EQUAL(count_entries(page_tables(device->ftl)), 4);

	image = image_of(device);
	next = reopen(image, 0, "");
	UT_EQUAL(count_entries(page_tables(next->ftl)), 4);
	UT_EQUAL(tables_address(page_tables(next->ftl), 1200), CACHESSD_NONE);
	churn(next, 1, 1000);
	free(image.bytes);
	drive_close(next);
	drive_close(device);
}

static void
a_sparse_table_gets_huge_pages_only_where_it_is_dense(void)
{
	char *table = table_alloc_sparse(64, MiB);

	UT_REQUIRE(table != NULL);
	for (size_t at = 0; at < 64 * MiB; at += MiB) {
		table[at] = 1;
	}
	UT_EQUAL(table_gather(table, SIZE_MAX), 0);
	memset(table + 4 * MiB, 2, MiB + MiB / 2);
	UT_EQUAL(table_gather(table, 2), 0);
	UT_EQUAL(table_gather(table, 1), 1);
	CU_ASSERT(table[4 * MiB] == 2 && table[6 * MiB - 1] == 0);
	table_free(table);
}

UT_MAIN(UT_TEST(an_implied_fill_behaves_as_a_written_one),
	UT_TEST(only_what_changed_is_written_down_even_after_a_restart),
	UT_TEST(a_sparse_table_gets_huge_pages_only_where_it_is_dense))
