/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "drive.h"

#include <errno.h>

#define READ (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define REQUESTS 3000

static struct cachessd_request g_requests[2][REQUESTS];

static void
latency_counts_the_wait_outside(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "controller.queue_depth=1");
	struct cachessd_request first;

	drive_submit(device, &first, CACHESSD_OP_READ, 0, DRIVE_UNIT);
	CU_ASSERT(cachessd_device_full(device));
	UT_EQUAL(drive_read(device, 1, 1), 2 * READ);
	drive_close(device);
}

static void
the_host_link_is_shared_in_each_direction(void)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "host.bandwidth=1000MB/s buffer.size=64k");
	struct cachessd_request other;

	drive_submit(device, &other, CACHESSD_OP_WRITE, 0, DRIVE_UNIT);
	UT_EQUAL(drive_write(device, 1, 1), 2 * 4096 + 1000);
	drive_submit(device, &other, CACHESSD_OP_READ, 4 * DRIVE_UNIT, DRIVE_UNIT);
	UT_EQUAL(drive_read(device, 5, 1), READ + 2 * 4096);
	drive_close(device);
}

/* When the last of 64 reads of consecutive units ends, on flash that takes no time. */
static uint64_t
burst_ns(const char *settings, uint32_t stride)
{
	struct cachessd_device *device =
		drive_open(DRIVE_SMALL "nand.read=0 nand.bus=0 controller.read=1us %s", settings);
	uint64_t last_ns = 0;

	for (uint64_t i = 0; i < 64; i++) {
		drive_submit(device, &g_requests[0][i], CACHESSD_OP_READ, i * stride * DRIVE_UNIT,
			     DRIVE_UNIT);
	}
	for (int i = 0; i < 64; i++) {
		uint64_t latency_ns = drive_wait(device, &g_requests[0][i]);

		last_ns = MAX(last_ns, latency_ns);
	}
	drive_close(device);
	return last_ns;
}

static void
commands_take_turns_at_the_front_and_at_their_cores(void)
{
	UT_EQUAL(burst_ns("", 1), 1000);
	UT_EQUAL(burst_ns("controller.command_interval=2us", 1), 63 * 2000 + 1000);
	UT_EQUAL(burst_ns("controller.core_read=3us", 1), 64 * 3000 + 1000);
	UT_EQUAL(burst_ns("controller.core_write=3us", 1), 1000);

	/* Four cores share the work within two commands, unless it is all for one address. */
	UT_NEAR(burst_ns("controller.core_read=3us controller.cores=4", 4), 17 * 3000 + 1000, 3000);
	UT_EQUAL(burst_ns("controller.core_read=3us controller.cores=4", 0), 64 * 3000 + 1000);
}

static void
energy_is_power_by_time_since_the_last_reset(void)
{
	struct cachessd_device *device = drive_open(
		DRIVE_SMALL "energy.report=on energy.read_mw=100 energy.program_mw=200 "
			    "energy.channel_mw=1000 energy.active_mw=2000 energy.idle_mw=50");
	const double active_us = (READ + DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS) / 1e3;
	const double total_uj = 5 + 100 + 81.92 + 2 * active_us + 50000;

	drive_write(device, 0, 8);
	cachessd_device_reset_results(device, NS_PER_S);
	drive_read(device, 0, 1);
	drive_idle(device, NS_PER_S);
	drive_write(device, 0, 1);
	UT_NEAR(drive_result(device, "energy.read_uj"), 5, 1e-5);
	UT_NEAR(drive_result(device, "energy.program_uj"), 100, 1e-5);
	UT_NEAR(drive_result(device, "energy.active_uj"), 2 * active_us, 1e-5);
	UT_NEAR(drive_result(device, "energy.total_uj"), total_uj, 1e-5);
	UT_NEAR(drive_result(device, "energy.mean_w"), total_uj / (1e6 + active_us), 1e-6);
	drive_close(device);
}

static void
waiting_stops_at_a_finish_a_limit_or_the_last_event(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);
	struct cachessd_request requests[3];

	/* The first two are on different channels, and the third waits for the first's die. */
	drive_submit(device, &requests[0], CACHESSD_OP_READ, 0, DRIVE_UNIT);
	drive_submit(device, &requests[1], CACHESSD_OP_READ, DRIVE_UNIT, DRIVE_UNIT);
	drive_submit(device, &requests[2], CACHESSD_OP_READ, 4 * DRIVE_UNIT, DRIVE_UNIT);
	cachessd_device_wait(device, READ - 1);
	UT_EQUAL(cachessd_device_now(device), READ - 1);
	CU_ASSERT_PTR_NULL(cachessd_device_reap(device));

	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		cachessd_device_wait(device, CACHESSD_NEVER);
		UT_EQUAL(cachessd_device_now(device), i < 2 ? READ : 2 * READ);
		CU_ASSERT_PTR_EQUAL(cachessd_device_reap(device), &requests[i]);
	}
	cachessd_device_wait(device, CACHESSD_NEVER);
	UT_EQUAL(cachessd_device_now(device), 2 * READ);
	drive_close(device);
}

static void
a_request_outside_the_drive_comes_back_at_once(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);
	struct cachessd_request request;

	drive_submit(device, &request, CACHESSD_OP_WRITE, 6 * MiB - 512, 1024);
	CU_ASSERT_PTR_EQUAL(cachessd_device_reap(device), &request);
	UT_EQUAL(-request.status, ERANGE);
	drive_submit(device, &request, CACHESSD_OP_READ, 512, UINT64_MAX);
	UT_EQUAL(-cachessd_device_reap(device)->status, ERANGE);
	drive_close(device);
}

/* Arrivals outpace the drive. Poll every `poll_ns`, or if that is 0 hold the backlog back. */
static void
run_backlog(struct cachessd_request *requests, uint64_t poll_ns)
{
	struct cachessd_device *device = drive_open(
		DRIVE_SMALL
		"controller.queue_depth=4 buffer.size=32k buffer.access=0 nand.suspend=on");
	uint64_t seed = 1, now_ns = 0;

	for (int i = 0; i < REQUESTS; i++) {
		now_ns += random_below(&seed, 4) * 40000;
		requests[i] = (struct cachessd_request){
			.op = random_below(&seed, 2),
			.offset = random_below(&seed, 20 + i % 2 * 1000) * DRIVE_UNIT,
			.length = DRIVE_UNIT,
			.arrival_ns = now_ns,
		};
		while (poll_ns != 0 && cachessd_device_now(device) + poll_ns < now_ns) {
			drive_idle(device, poll_ns);
		}
		cachessd_device_advance(device, now_ns);
		while (poll_ns == 0 && cachessd_device_full(device)) {
			cachessd_device_advance(device, cachessd_device_next_event(device));
		}
		cachessd_device_submit(device, &requests[i], now_ns);
	}
	drive_idle(device, 100 * NS_PER_S);
	UT_EQUAL(drive_result(device, "host.reads") + drive_result(device, "host.writes"),
		 REQUESTS);
	drive_close(device);
}

static void
neither_polling_nor_holding_back_changes_a_time(void)
{
	const uint64_t polls_ns[] = {0, 777, 50000};

	run_backlog(g_requests[0], NS_PER_S);
	for (size_t poll = 0; poll < COUNT_OF(polls_ns); poll++) {
		run_backlog(g_requests[1], polls_ns[poll]);
		for (int i = 0; i < REQUESTS; i++) {
			UT_REQUIRE(g_requests[0][i].complete_ns == g_requests[1][i].complete_ns);
		}
		CU_PASS();
	}
}

static void
a_reset_zeroes_counters_and_restarts_the_clock(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);

	drive_write(device, 0, 8);
	cachessd_device_reset_results(device, NS_PER_S);
	drive_read(device, 0, 1);
	UT_EQUAL(drive_result(device, "elapsed_ns"), READ);
	UT_EQUAL(drive_result(device, "nand.programs"), 0);
	UT_EQUAL(drive_result(device, "host.read_bytes"), DRIVE_UNIT);
	UT_NEAR(drive_result(device, "latency_us.all.max"), 90.96, 0);
	drive_close(device);
}

UT_MAIN(UT_TEST(latency_counts_the_wait_outside),
	UT_TEST(the_host_link_is_shared_in_each_direction),
	UT_TEST(commands_take_turns_at_the_front_and_at_their_cores),
	UT_TEST(energy_is_power_by_time_since_the_last_reset),
	UT_TEST(waiting_stops_at_a_finish_a_limit_or_the_last_event),
	UT_TEST(a_request_outside_the_drive_comes_back_at_once),
	UT_TEST(neither_polling_nor_holding_back_changes_a_time),
	UT_TEST(a_reset_zeroes_counters_and_restarts_the_clock))
