/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/reference.h"
#include "ssd/device.h"
#include "ftl/page/page.h"

#define PAGE_NS (DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS)

static uint32_t g_clean_percent, g_hot_percent, g_ghost_percent;

struct model {
	struct reference_queue clean, cold, hot, ghosts;
	bool written[REFERENCE_UNITS];
};

static uint32_t
share(const struct reference *ref, uint32_t percent)
{
	return (ref->slots * percent + 50) / 100;
}

static bool
miss(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;

	m->written[access->unit] = reference_take(&m->ghosts, access->unit);
	return true;
}

static void
evict(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;
	uint32_t unit = reference_pop(m->clean.count > 0  ? &m->clean
				      : m->cold.count > 0 ? &m->cold
							  : &m->hot);

	reference_evict(ref, unit);
	if (m->written[unit]) {
		reference_push(&m->ghosts, unit);
	}
	if (m->ghosts.count > share(ref, g_ghost_percent)) {
		reference_pop(&m->ghosts);
	}
}

/* Returns the queue that it was in; the clean one if none. */
static struct reference_queue *
take(struct model *m, uint32_t unit)
{
	reference_take(&m->clean, unit);
	return reference_take(&m->cold, unit)  ? &m->cold
	       : reference_take(&m->hot, unit) ? &m->hot
					       : &m->clean;
}

static void
use(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;
	struct reference_queue *queue = take(m, access->unit);

	if (access->cause == CACHESSD_CAUSE_WRITE) {
		queue = m->written[access->unit] ? &m->hot : &m->cold;
		m->written[access->unit] = true;
	}
	reference_push(queue, access->unit);
	if (m->hot.count > share(ref, g_hot_percent)) {
		reference_push(&m->cold, reference_pop(&m->hot));
	}
}

static void
trimmed(struct reference *ref, uint32_t unit)
{
	take(ref->state, unit);
}

static void
idle(struct reference *ref)
{
	struct model *m = ref->state;

	while (m->cold.count > 0 && m->clean.count < share(ref, g_clean_percent)) {
		ref->units[m->cold.units[0]].dirty = false;
		reference_push(&m->clean, reference_pop(&m->cold));
	}
}

static void
it_matches_its_model(void)
{
	const struct reference_model model = {
		sizeof(struct model), miss, evict, use, use, trimmed, idle};

	g_clean_percent = 10;
	g_hot_percent = 90;
	g_ghost_percent = 100;
	reference_check(&model, "co-active", "");
	g_clean_percent = 50;
	g_hot_percent = 100;
	g_ghost_percent = 25;
	reference_check(&model, "co-active",
			"co-active.clean_share=50% co-active.hot_share=100% "
			"co-active.ghost_share=25% co-active.pages_per_die=3");
}

static uint32_t
write_backs(const struct cachessd_device *device)
{
	return (uint32_t)drive_result(device, "policy.replace.write_backs");
}

static uint32_t
die_of(const struct cachessd_device *device, uint32_t unit)
{
	const struct ftl_tables *ftl = page_tables(device->ftl);

	return ftl->planes[tables_address(ftl, unit) / ftl->units_per_plane].die;
}

static void
each_idle_die_takes_one_page_at_a_time(void)
{
	struct cachessd_device *device = reference_open("co-active", 100, "");

	UT_EQUAL(drive_write(device, 0, 12), 1000);
	UT_EQUAL(write_backs(device), 4);

	/* The first die of each channel is done one transfer before the second. */
	cachessd_device_advance(device, PAGE_NS);
	UT_EQUAL(write_backs(device), 4);
	cachessd_device_advance(device, PAGE_NS + 1);
	UT_EQUAL(write_backs(device), 6);
	cachessd_device_advance(device, PAGE_NS + 1 + DRIVE_TRANSFER_NS);
	UT_EQUAL(write_backs(device), 8);

	drive_idle(device, NS_PER_S);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "0c 1c 2c 3c 4c 5c 6c 7c 8c 9c 10 11");
	UT_EQUAL(drive_result(device, "nand.programs"), 10);
	drive_close(device);
}

/* Dies 0 and 2 share a channel. While they serve a long queue of reads, 1 and 3 do the cleaning. */
static void
busy_dies_get_no_pages_and_their_reads_lose_no_time(void)
{
	enum {
		READS = 120
	};
	static struct cachessd_request reads[READS];
	uint64_t last_ns[2];

	for (int writing = 0; writing < 2; writing++) {
		struct cachessd_device *device =
			reference_open("co-active", 100, "nand.max_overtakes=1");

		for (uint32_t i = 0; i < READS; i++) {
			drive_submit(device, &reads[i], CACHESSD_OP_READ,
				     (200 + 2 * i) * DRIVE_UNIT, DRIVE_UNIT);
		}
		if (writing) {
			drive_write(device, 0, 10);
		}
		last_ns[writing] = drive_wait(device, &reads[READS - 1]);
		UT_EQUAL(drive_result(device, "buffer.destaged"), writing ? 10 : 0);
		for (uint32_t unit = 0; writing && unit < 10; unit++) {
			UT_EQUAL(die_of(device, unit) % 2, 1);
		}
		drive_close(device);
	}
	UT_EQUAL(last_ns[1], last_ns[0]);
}

static void
nothing_is_cleaned_until_a_die_falls_idle(void)
{
	struct cachessd_device *device = reference_open("co-active", 100, "nand.bus=0");
	struct cachessd_request reads[2];

	/* Each die has ten reads, and all but die 3 have one more. */
	drive_submit(device, &reads[0], CACHESSD_OP_READ, 200 * DRIVE_UNIT, 40 * DRIVE_UNIT);
	drive_submit(device, &reads[1], CACHESSD_OP_READ, 300 * DRIVE_UNIT, 3 * DRIVE_UNIT);
	drive_write(device, 0, 10);
	cachessd_device_advance(device, 10 * DRIVE_READ_NS - 1);
	UT_EQUAL(write_backs(device), 0);
	cachessd_device_advance(device, 10 * DRIVE_READ_NS);
	UT_EQUAL(write_backs(device), 1);
	UT_EQUAL(drive_wait(device, &reads[1]), 11 * DRIVE_READ_NS);

	drive_idle(device, NS_PER_S);
	UT_EQUAL(die_of(device, 0), 3);
	drive_close(device);
}

static void
a_burst_after_idle_time_waits_for_no_program(void)
{
	for (int co_active = 0; co_active < 2; co_active++) {
		struct cachessd_device *device =
			reference_open(co_active ? "co-active" : "lru", 20, "");

		drive_write(device, 0, 20);
		drive_idle(device, NS_PER_S);
		UT_EQUAL(drive_write(device, 100, 2), co_active ? 1000 : PAGE_NS + 1000);
		drive_close(device);
	}
}

static void
small_units_are_cleaned_in_whole_pages(void)
{
	struct cachessd_device *device =
		reference_open("co-active", 100, "nand.page_size=16k ftl.unit=4k");

	drive_write(device, 0, 7);
	drive_idle(device, NS_PER_S);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "0c 1c 2c 3c 4 5 6");
	UT_EQUAL(drive_result(device, "nand.programs"), 1);
	UT_EQUAL(drive_result(device, "ftl.padding"), 0);
	drive_close(device);
}

static void
it_holds_every_property(void)
{
	drive_verify(10, 3000, "scheme=co-active");
}

UT_MAIN(UT_TEST(it_matches_its_model), UT_TEST(each_idle_die_takes_one_page_at_a_time),
	UT_TEST(busy_dies_get_no_pages_and_their_reads_lose_no_time),
	UT_TEST(nothing_is_cleaned_until_a_die_falls_idle),
	UT_TEST(a_burst_after_idle_time_waits_for_no_program),
	UT_TEST(small_units_are_cleaned_in_whole_pages), UT_TEST(it_holds_every_property))
