/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/reference.h"

static uint32_t g_size;
static bool g_compensation, g_read_refresh;

struct model {
	struct reference_queue blocks;
	struct reference_queue units;	  /* in order of arrival */
	uint32_t writes[REFERENCE_UNITS]; /* by block, since it came */
	bool shuffled[REFERENCE_UNITS];
};

static uint32_t
residents(const struct reference *ref, uint32_t block)
{
	uint32_t count = 0;

	for (uint32_t unit = block * g_size; unit < MIN((block + 1) * g_size, REFERENCE_UNITS);
	     unit++) {
		count += ref->units[unit].resident;
	}
	return count;
}

static void
forget(struct reference *ref, uint32_t unit)
{
	struct model *m = ref->state;
	uint32_t block = unit / g_size;

	reference_take(&m->units, unit);
	if (residents(ref, block) == 0) {
		reference_take(&m->blocks, block);
		m->writes[block] = 0;
		m->shuffled[block] = false;
	}
}

static void
evict(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;
	const struct reference_queue units = m->units;
	uint32_t block = m->blocks.units[0];

	for (uint32_t i = 0; i < units.count; i++) {
		if (units.units[i] / g_size == block) {
			reference_evict(ref, units.units[i]);
			forget(ref, units.units[i]);
		}
	}
}

static void
hit(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;
	uint32_t block = access->unit / g_size;
	bool writing = access->cause == CACHESSD_CAUSE_WRITE;

	if (writing || g_read_refresh) {
		reference_take(&m->blocks, block);
		reference_push(&m->blocks, block);
	}
	if (!writing) {
		return;
	}
	m->shuffled[block] |= access->unit % g_size != m->writes[block]++;
	if (g_compensation && !m->shuffled[block] && m->writes[block] == g_size &&
	    residents(ref, block) == g_size) {
		/* It is last, so this puts all the others behind it. */
		while (m->blocks.units[0] != block) {
			reference_push(&m->blocks, reference_pop(&m->blocks));
		}
	}
}

static void
insert(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;

	reference_push(&m->units, access->unit);
	if (residents(ref, access->unit / g_size) == 1) {
		reference_push(&m->blocks, access->unit / g_size);
	}
	hit(ref, access);
}

static void
it_matches_its_model(void)
{
	const struct reference_model model = {
		sizeof(struct model), NULL, evict, insert, hit, forget};

	g_size = 16;
	g_compensation = true;
	reference_check(&model, "bplru", "");
	g_size = 3;
	reference_check(&model, "bplru", "bplru.block_size=12k");
	g_compensation = false;
	g_read_refresh = true;
	reference_compare(&model, "bplru", 30, 1,
			  "bplru.block_size=12k bplru.compensation=off bplru.read_refresh=on");
}

static void
a_block_filled_by_small_sequential_writes_goes_first(void)
{
	struct cachessd_device *device = reference_open("bplru", 17, "");

	drive_write(device, 100, 1);
	for (uint64_t offset = 0; offset < 16 * DRIVE_UNIT; offset += 1024) {
		drive_io(device, CACHESSD_OP_WRITE, offset, 1024);
	}
	drive_write(device, 200, 1);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "100 200");
	UT_EQUAL(drive_result(device, "policy.replace.compensations"), 1);
	UT_EQUAL(drive_result(device, "policy.replace.flushes"), 1);
	UT_EQUAL(drive_result(device, "policy.replace.flushed"), 16);
	drive_close(device);
}

static void
a_block_with_a_hole_is_not_full(void)
{
	struct cachessd_device *device = reference_open("bplru", 17, "");

	drive_write(device, 0, 15);
	drive_io(device, CACHESSD_OP_TRIM, 0, DRIVE_UNIT);
	drive_write(device, 15, 1);
	UT_EQUAL(drive_result(device, "policy.replace.compensations"), 0);
	drive_close(device);
}

static void
a_block_of_part_of_a_unit_is_refused(void)
{
	struct cachessd_config *config =
		drive_config("scheme=bplru %s bplru.block_size=6k", DRIVE_SMALL);
	struct cachessd_device *device;
	struct cachessd_error error = {""};

	CU_ASSERT(cachessd_device_create(config, &device, &error) != 0);
	UT_CONTAINS(error.message, "use a multiple of 4096");
	cachessd_config_destroy(config);
}

static void
it_holds_every_property(void)
{
	drive_verify(10, 3000, "scheme=bplru");
}

static uint64_t
flush_ns(const char *flush)
{
	struct cachessd_device *device =
		drive_open("scheme=bplru " DRIVE_SMALL
			   "nand.bus=0 buffer.size=32k buffer.memory=evictor bplru.flush=%s",
			   flush);
	uint64_t latency_ns;

	drive_write(device, 0, 8);
	latency_ns = drive_write(device, 100, 1);
	drive_close(device);
	return latency_ns;
}

static void
a_flush_takes_all_four_dies_or_one(void)
{
	UT_EQUAL(flush_ns("striped"), 2 * DRIVE_PROGRAM_NS + 1000);
	UT_EQUAL(flush_ns("one-die"), 8 * DRIVE_PROGRAM_NS + 1000);
}

UT_MAIN(UT_TEST(a_flush_takes_all_four_dies_or_one), UT_TEST(it_matches_its_model),
	UT_TEST(a_block_filled_by_small_sequential_writes_goes_first),
	UT_TEST(a_block_with_a_hole_is_not_full), UT_TEST(a_block_of_part_of_a_unit_is_refused),
	UT_TEST(it_holds_every_property))
