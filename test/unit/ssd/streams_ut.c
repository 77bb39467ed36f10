/* SPDX-License-Identifier: BSD-3-Clause */

#include "cachessd/power.h"
#include "cachessd/streams.h"
#include "drive.h"

#include <errno.h>

#define READ (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define ONE_PLACE DRIVE_SMALL "controller.queue_depth=1 "

static struct cachessd_request g_requests[100];
static size_t g_used;

/* A read for each digit, which is its stream. */
static void
send(struct cachessd_device *device, const char *streams)
{
	for (; *streams != '\0'; streams++) {
		struct cachessd_request *request = &g_requests[g_used++ % COUNT_OF(g_requests)];

		*request = (struct cachessd_request){.stream = *streams - '0',
						     .length = DRIVE_UNIT,
						     .arrival_ns = cachessd_device_now(device)};
		cachessd_device_submit(device, request, request->arrival_ns);
	}
}

static void
expect_finished(struct cachessd_device *device, const char *streams)
{
	char seen[COUNT_OF(g_requests)] = "";

	for (size_t i = 0; i < strlen(streams); i++) {
		struct cachessd_request *request;

		cachessd_device_wait(device, CACHESSD_NEVER);
		request = cachessd_device_reap(device);
		UT_REQUIRE(request != NULL);
		seen[i] = (char)('0' + request->stream);
	}
	UT_CONTAINS(seen, streams);
}

static void
expect_order(const char *settings, const char *sent, const char *finished)
{
	struct cachessd_device *device = drive_open(ONE_PLACE "%s", settings);

	send(device, sent);
	expect_finished(device, finished);
	drive_close(device);
}

/* The first request finds the place free. */
static void
places_go_by_arrival_in_turn_or_by_weight(void)
{
	expect_order("", "1111223", "1111223");
	expect_order("controller.arbitration=round-robin controller.weights=9", "1111223",
		     "1123121");
	expect_order("controller.arbitration=weighted controller.weights=4,1", "22221111111111",
		     "21211112111121");
	expect_order("controller.arbitration=weighted controller.weights=512,128", "22221111111111",
		     "21211112111121");
	expect_order("controller.arbitration=weighted controller.weights=1,2", "1111222222333",
		     "1123212321232");
}

static void
being_idle_earns_no_turns(void)
{
	struct cachessd_device *device = drive_open(ONE_PLACE "controller.arbitration=round-robin");

	send(device, "21111111111");
	expect_finished(device, "211111");
	send(device, "2222");
	expect_finished(device, "121212121");
	UT_EQUAL(drive_result(device, "host.arbitrated"), 14);
	drive_close(device);
}

static void
arbitrate(struct cachessd_device *device, const char *how)
{
	struct cachessd_config *config = drive_config(ONE_PLACE "controller.arbitration=%s", how);
	struct cachessd_error error;

	UT_EQUAL(cachessd_device_reconfigure(device, config, 0, &error), 0);
	cachessd_config_destroy(config);
}

static void
a_change_of_arbitration_strands_nobody(void)
{
	struct cachessd_device *device = drive_open(ONE_PLACE);

	send(device, "1112");
	arbitrate(device, "round-robin");
	send(device, "3344");
	expect_finished(device, "1112");
	arbitrate(device, "fifo");
	send(device, "5");
	expect_finished(device, "34345");
	drive_close(device);
}

static void
a_power_cut_cancels_every_queue(void)
{
	struct cachessd_device *device = drive_open(ONE_PLACE "controller.arbitration=round-robin");

	send(device, "11223");
	cachessd_device_power_cut(device, 1);
	for (int i = 0; i < 5; i++) {
		UT_EQUAL(-cachessd_device_reap(device)->status, ECANCELED);
	}
	cachessd_device_reset_results(device, 1);
	UT_EQUAL(cachessd_device_stream_count(device), 0);
	send(device, "32");
	expect_finished(device, "32");
	drive_close(device);
}

static void
expect_row(const struct cachessd_device *device, uint32_t index, uint32_t stream, uint64_t requests,
	   double mean_ns, uint64_t span_ns)
{
	struct cachessd_stream_summary row = cachessd_device_stream_summary(device, index);

	UT_EQUAL(row.stream, stream);
	UT_EQUAL(row.requests, requests);
	UT_NEAR(row.mean_ns, mean_ns, 0);
	UT_NEAR(row.iops, ratio(requests * NS_PER_S, span_ns), 1e-6);
}

static void
a_stream_keeps_what_it_did_before_the_second_came(void)
{
	struct cachessd_device *device = drive_open(ONE_PLACE);

	send(device, "77");
	expect_finished(device, "77");
	drive_idle(device, NS_PER_S);
	send(device, "3");
	expect_finished(device, "3");
	expect_row(device, 0, 3, 1, READ, READ);
	expect_row(device, 1, 7, 2, 1.5 * READ, 2ULL * READ);
	drive_close(device);
}

static void
a_reset_keeps_the_streams_that_are_named_or_busy(void)
{
	struct cachessd_device *device = drive_open(ONE_PLACE);

	UT_EQUAL(cachessd_device_name_stream(device, 9, "late"), 0);
	send(device, "122");
	expect_finished(device, "12");
	cachessd_device_reset_results(device, 0);
	expect_finished(device, "2");
	UT_EQUAL(cachessd_device_stream_count(device), 2);
	expect_row(device, 0, 2, 1, 3 * READ, READ);
	expect_row(device, 1, 9, 0, 0, 0);
	drive_close(device);
}

static void
the_totals_and_one_row_can_be_reset_apart(void)
{
	struct cachessd_device *device = drive_open(ONE_PLACE);

	send(device, "1");
	expect_finished(device, "1");
	cachessd_device_reset_totals(device, 0);
	send(device, "2");
	expect_finished(device, "2");
	cachessd_device_reset_stream(device, 2, 0);
	UT_EQUAL(drive_result(device, "host.reads"), 1);
	expect_row(device, 0, 1, 1, READ, READ);
	expect_row(device, 1, 2, 0, 0, 0);
	drive_close(device);
}

UT_MAIN(UT_TEST(places_go_by_arrival_in_turn_or_by_weight), UT_TEST(being_idle_earns_no_turns),
	UT_TEST(a_change_of_arbitration_strands_nobody), UT_TEST(a_power_cut_cancels_every_queue),
	UT_TEST(a_stream_keeps_what_it_did_before_the_second_came),
	UT_TEST(a_reset_keeps_the_streams_that_are_named_or_busy),
	UT_TEST(the_totals_and_one_row_can_be_reset_apart))
