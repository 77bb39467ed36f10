/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "drive.h"

#define DEPTH 128
#define WARM_UP_NS (30 * NS_PER_MS)
#define MEASURED_NS (100 * NS_PER_MS)

static void
femu_has_its_own_times_and_no_others(void)
{
	struct cachessd_device *device = drive_open("preset=femu");

	UT_EQUAL(drive_read(device, 0, 64), 40000);
	UT_EQUAL(drive_read(device, 0, 65), 80000);
	UT_EQUAL(drive_write(device, 0, 64), 200000);
	cachessd_device_destroy(device);
}

static void
the_write_interval_spaces_writes_and_not_reads(void)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "buffer.size=64k controller.write_interval=7us");
	struct cachessd_request first, second;

	drive_submit(device, &first, CACHESSD_OP_WRITE, 0, DRIVE_UNIT);
	drive_submit(device, &second, CACHESSD_OP_WRITE, DRIVE_UNIT, DRIVE_UNIT);
	UT_EQUAL(drive_read(device, 0, 1), 1000);
	UT_EQUAL(drive_write(device, 2, 1), 14000);
	UT_EQUAL(first.complete_ns, 1000);
	UT_EQUAL(second.complete_ns, 8000);
	drive_close(device);
}

/* Requests a second at depth 128: at random if they are of 4 KiB, and otherwise in sequence. */
static double
rate(struct cachessd_device *device, enum cachessd_op op, uint64_t length)
{
	uint64_t places = cachessd_device_info(device)->capacity_bytes / length, random = 1;
	uint64_t from_ns = cachessd_device_now(device) + WARM_UP_NS, issued = 0, done = 0;
	struct cachessd_request requests[DEPTH];

	while (cachessd_device_now(device) < from_ns + MEASURED_NS) {
		struct cachessd_request *request =
			issued < DEPTH ? &requests[issued] : cachessd_device_reap(device);

		if (request == NULL) {
			cachessd_device_advance(device, cachessd_device_next_event(device));
			continue;
		}
		done += cachessd_device_now(device) >= from_ns;
		drive_submit(device, request, op,
			     length * (length == 4 * KiB ? random_below(&random, places) : issued),
			     length);
		issued++;
	}
	drive_idle(device, NS_PER_S);
	while (cachessd_device_reap(device) != NULL) {
	}
	return ratio(done * NS_PER_S, MEASURED_NS);
}

static void
the_970pro_is_within_a_tenth_of_its_ratings(void)
{
	struct cachessd_device *device = drive_open("preset=970pro");
	double read_mb = rate(device, CACHESSD_OP_READ, 128 * KiB) * 128 * KiB / 1e6;
	double read_iops = rate(device, CACHESSD_OP_READ, 4 * KiB);
	double write_mb = rate(device, CACHESSD_OP_WRITE, 128 * KiB) * 128 * KiB / 1e6;
	double write_iops = rate(device, CACHESSD_OP_WRITE, 4 * KiB);

	printf("970pro: reads %.0f MB/s, %.0f IOPS; writes %.0f MB/s, %.0f IOPS\n", read_mb,
	       read_iops, write_mb, write_iops);
	UT_NEAR(read_mb, 3500, 350);
	UT_NEAR(write_mb, 2300, 230);
	UT_NEAR(read_iops, 370000, 37000);
	UT_NEAR(write_iops, 500000, 50000);
	UT_EQUAL(drive_result(device, "nand.erases"), 0);
	cachessd_device_destroy(device);
}

/* The iocost benchmarks measured these two on a real one. */
static void
and_of_a_real_one_for_a_lone_long_request(void)
{
	struct cachessd_device *device = drive_open("preset=970pro");
	double read_mb = 1e3 * ratio(128 * MiB, drive_io(device, CACHESSD_OP_READ, 0, 128 * MiB));
	double write_mb = 1e3 * ratio(128 * MiB, drive_io(device, CACHESSD_OP_WRITE, 0, 128 * MiB));

	printf("970pro: a lone request reads %.0f MB/s, and writes %.0f\n", read_mb, write_mb);
	UT_NEAR(read_mb, 3468, 347);
	UT_NEAR(write_mb, 2219, 222);
	cachessd_device_destroy(device);
}

UT_MAIN(UT_TEST(femu_has_its_own_times_and_no_others),
	UT_TEST(the_write_interval_spaces_writes_and_not_reads),
	UT_TEST(the_970pro_is_within_a_tenth_of_its_ratings),
	UT_TEST(and_of_a_real_one_for_a_lone_long_request))
