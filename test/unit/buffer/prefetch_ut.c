/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a prefetch costs, with times worked out on paper. The prefetcher is read-ahead, so a miss
 * on unit u fetches u + 1 and on. Unit u is on die u % 4 and channel u % 2.
 */

#include "drive.h"

#define DRIVE "scheme=readahead " DRIVE_SMALL "buffer.size=128k fixed.share=100% "

#define SENSE DRIVE_READ_NS
#define TRANSFER DRIVE_TRANSFER_NS
#define MISS (SENSE + TRANSFER)
#define HIT 1000

static void
start_read(struct cachessd_device *device, struct cachessd_request *request, uint32_t unit)
{
	drive_submit(device, request, CACHESSD_OP_READ, unit * DRIVE_UNIT, DRIVE_UNIT);
}

static void
expect_counts(const struct cachessd_device *device, uint64_t issued, uint64_t used, uint64_t late,
	      uint64_t unused)
{
	UT_EQUAL(drive_result(device, "prefetch.issued"), issued);
	UT_EQUAL(drive_result(device, "prefetch.used"), used);
	UT_EQUAL(drive_result(device, "prefetch.late"), late);
	UT_EQUAL(drive_result(device, "prefetch.unused"), unused);
}

static void
one_that_has_landed_makes_a_hit(void)
{
	struct cachessd_device *device = drive_open("%s readahead.units=1", DRIVE);

	UT_EQUAL(drive_read(device, 0, 1), MISS);
	drive_idle(device, NS_PER_MS);
	UT_EQUAL(drive_result(device, "nand.reads"), 2);
	UT_EQUAL(drive_result(device, "nand.channel_busy_ns"), 2 * TRANSFER);
	UT_EQUAL(drive_result(device, "buffer.used_slots"), 1);
	UT_EQUAL(drive_result(device, "buffer.prefetched_slots"), 1);
	UT_EQUAL(drive_read(device, 1, 1), HIT);
	UT_EQUAL(drive_result(device, "nand.reads"), 2);
	expect_counts(device, 1, 1, 0, 0);
	drive_close(device);
}

/* Unit 1 is being fetched when, 10 us later, the host asks for `unit`. Returns that latency. */
static uint64_t
read_beside_a_prefetch(uint32_t unit)
{
	struct cachessd_device *device = drive_open("%s readahead.units=1", DRIVE);
	struct cachessd_request first;
	uint64_t latency_ns;

	start_read(device, &first, 0);
	drive_idle(device, 10000);
	latency_ns = drive_read(device, unit, 1);
	drive_wait(device, &first);
	expect_counts(device, unit == 1 ? 1 : 2, unit == 1, unit == 1, 0);
	drive_close(device);
	return latency_ns;
}

static void
it_holds_its_die(void)
{
	UT_EQUAL(read_beside_a_prefetch(101), MISS - 10000 + MISS);
}

static void
it_holds_its_channel(void)
{
	UT_EQUAL(read_beside_a_prefetch(103), MISS - 10000 + TRANSFER);
}

static void
a_read_that_meets_it_waits_for_the_rest(void)
{
	UT_EQUAL(read_beside_a_prefetch(1), MISS - 10000);
}

/*
 * On one die, unit 0 is being read and the prefetches of 1, 2 and 3 are queued when the host asks
 * for `unit`. Returns that latency.
 */
static uint64_t
read_behind_a_queue(uint32_t unit, uint64_t issued, uint64_t late)
{
	struct cachessd_device *device = drive_open("%s nand.channels=1 nand.chips=1", DRIVE);
	struct cachessd_request first;
	uint64_t latency_ns;

	start_read(device, &first, 0);
	latency_ns = drive_read(device, unit, 1);
	UT_EQUAL(drive_wait(device, &first), MISS);
	drive_idle(device, NS_PER_MS);
	expect_counts(device, issued, late, late, 0);
	UT_EQUAL(drive_result(device, "nand.reads"), 2 + issued - late);
	drive_close(device);
	return latency_ns;
}

static void
queued_ones_yield_to_a_host_read(void)
{
	UT_EQUAL(read_behind_a_queue(100, 6, 0), 2 * MISS); /* not 5 */
}

static void
a_read_that_meets_a_queued_one_raises_its_priority(void)
{
	UT_EQUAL(read_behind_a_queue(3, 3, 1), 2 * MISS); /* not 4 */
}

static void
it_takes_a_slot_and_waits_for_a_dirty_victim(void)
{
	struct cachessd_device *device = drive_open(
		"%s readahead.units=1 buffer.size=4k nand.channels=1 nand.chips=1", DRIVE);

	/* The die reads 0, programs 100, and only then has somewhere to put 1. */
	drive_write(device, 100, 1);
	UT_EQUAL(drive_read(device, 0, 1), MISS);
	drive_idle(device, TRANSFER + DRIVE_PROGRAM_NS);
	UT_EQUAL(drive_result(device, "buffer.destaged"), 1);
	UT_EQUAL(drive_result(device, "nand.programs"), 1);
	UT_EQUAL(drive_read(device, 1, 1), MISS);
	expect_counts(device, 1, 1, 1, 0);
	drive_close(device);
}

/* Unit 1 meets `op` while it is being fetched, or after. check=on would catch a stale read. */
static void
supersede(enum cachessd_op op, uint64_t after_ns)
{
	struct cachessd_device *device = drive_open("%s readahead.units=1", DRIVE);
	bool writing = op == CACHESSD_OP_WRITE;
	struct cachessd_request first;

	start_read(device, &first, 0);
	drive_idle(device, after_ns);
	UT_EQUAL(drive_io(device, op, DRIVE_UNIT, DRIVE_UNIT), writing ? HIT : 100);
	drive_wait(device, &first);
	drive_idle(device, NS_PER_MS);
	expect_counts(device, 1, 0, 0, 1);
	UT_EQUAL(drive_result(device, "buffer.prefetched_slots"), 0);
	UT_EQUAL(drive_result(device, "buffer.used_slots"), writing);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), writing);

	UT_EQUAL(drive_read(device, 1, 1), writing ? HIT : 0);
	UT_EQUAL(drive_result(device, "prefetch.hits"), 0);
	UT_EQUAL(drive_result(device, "ftl.unmapped_reads"), !writing);
	drive_close(device);
}

static void
a_write_supersedes_it(void)
{
	supersede(CACHESSD_OP_WRITE, 10000);
	supersede(CACHESSD_OP_WRITE, NS_PER_MS);
}

static void
a_trim_supersedes_it(void)
{
	supersede(CACHESSD_OP_TRIM, 10000);
	supersede(CACHESSD_OP_TRIM, NS_PER_MS);
}

static void
it_completes_a_unit_that_is_partly_written_meanwhile(void)
{
	struct cachessd_device *device = drive_open("%s readahead.units=1", DRIVE);
	struct cachessd_request first;

	start_read(device, &first, 0);
	UT_EQUAL(drive_io(device, CACHESSD_OP_WRITE, DRIVE_UNIT, 512), HIT);
	UT_EQUAL(drive_read(device, 1, 1), MISS - HIT);
	drive_wait(device, &first);
	UT_EQUAL(drive_result(device, "nand.reads"), 2);
	expect_counts(device, 1, 0, 0, 1);
	drive_close(device);
}

static void
buffered_and_unmapped_units_are_skipped(void)
{
	struct cachessd_device *device = drive_open("%s", DRIVE);

	drive_write(device, 1, 1);
	drive_io(device, CACHESSD_OP_TRIM, 2 * DRIVE_UNIT, DRIVE_UNIT);
	drive_read(device, 0, 1);
	expect_counts(device, 1, 0, 0, 0);
	drive_close(device);
}

static void
the_papers_measures_follow_from_the_counts(void)
{
	struct cachessd_device *device = drive_open("%s buffer.size=32k fixed.share=50%%", DRIVE);

	drive_read(device, 0, 1); /* fetches 1, 2 and 3 into four slots */
	drive_read(device, 2, 1); /* late: it is behind 0 on its channel */
	drive_idle(device, NS_PER_MS);
	drive_read(device, 1, 1);
	drive_read(device, 1, 1);
	drive_read(device, 1, 1);
	drive_read(device, 100, 1); /* its three push out 3, which was never read, and 2 */
	drive_write(device, 500, 1);
	drive_write(device, 500, 1);

	expect_counts(device, 6, 2, 1, 1);
	UT_EQUAL(drive_result(device, "prefetch.hits"), 4);
	UT_NEAR(drive_result(device, "prefetch.hits_per_prefetch"), 4.0 / 6, 1e-6);
	UT_NEAR(drive_result(device, "prefetch.accuracy"), 2.0 / 6, 1e-6);
	/* Two more misses, whose prefetches are all there already, make eight reads. */
	drive_read(device, 100, 1);
	drive_read(device, 100, 1);
	UT_NEAR(drive_result(device, "prefetch.coverage"), 2.0 / 8, 1e-6);
	UT_NEAR(drive_result(device, "prefetch.cost"), 6.0 / 8, 1e-6);
	UT_NEAR(drive_result(device, "prefetch.cache_efficiency_us"), 4 * 49 + 1 * 499, 1e-6);
	drive_close(device);
}

UT_MAIN(UT_TEST(one_that_has_landed_makes_a_hit), UT_TEST(it_holds_its_die),
	UT_TEST(it_holds_its_channel), UT_TEST(a_read_that_meets_it_waits_for_the_rest),
	UT_TEST(queued_ones_yield_to_a_host_read),
	UT_TEST(a_read_that_meets_a_queued_one_raises_its_priority),
	UT_TEST(it_takes_a_slot_and_waits_for_a_dirty_victim), UT_TEST(a_write_supersedes_it),
	UT_TEST(a_trim_supersedes_it),
	UT_TEST(it_completes_a_unit_that_is_partly_written_meanwhile),
	UT_TEST(buffered_and_unmapped_units_are_skipped),
	UT_TEST(the_papers_measures_follow_from_the_counts))
