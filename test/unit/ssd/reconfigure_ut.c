/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "cachessd/policy.h"
#include "drive.h"

#define DEPTH 16

static int
change(struct cachessd_device *device, const char *scheme, const char *settings,
       struct cachessd_error *error)
{
	struct cachessd_config *config = cachessd_config_copy(cachessd_device_config(device));
	int rc;

	cachessd_config_yield_to_scheme(config);
	UT_REQUIRE(scheme == NULL || cachessd_config_use_scheme(config, scheme, error) == 0);
	UT_REQUIRE(cachessd_config_assign_all(config, CACHESSD_LAYER_SET, settings, error) == 0);
	rc = cachessd_device_reconfigure(device, config, 0, error);
	cachessd_config_destroy(config);
	return rc;
}

static void
times_change_and_the_buffer_is_adopted(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "buffer.size=8k");
	struct cachessd_error error;

	drive_write(device, 0, 2);
	UT_EQUAL(change(device, "fifo", "nand.read=9us nand.bus=0", &error), 0);
	UT_EQUAL(drive_read(device, 0, 1), 1000);
	drive_write(device, 5, 1);
	UT_EQUAL(drive_read(device, 0, 1), 9000); /* LRU would have kept it */
	drive_close(device);
}

static void
a_refused_change_changes_nothing(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "buffer.size=8k");
	struct cachessd_error error;

	drive_write(device, 0, 2);
	CU_ASSERT(change(device, "fifo", "nand.read=9us buffer.size=16k", &error) != 0);
	UT_CONTAINS(error.message, "buffer.size cannot go from 8KiB to 16KiB");
	drive_read(device, 0, 1);
	drive_write(device, 5, 1);
	UT_EQUAL(drive_read(device, 0, 1), 1000);
	UT_EQUAL(drive_read(device, 1, 1), DRIVE_READ_NS + DRIVE_TRANSFER_NS);
	drive_close(device);
}

static void
count_outcome(void *self, uint32_t unit, uint32_t tag, enum cachessd_outcome outcome)
{
	++*(uint64_t *)self;
}

static const struct cachessd_counter g_listener_counters[] = {{"heard", "outcomes", 0}, {NULL}};

static const struct cachessd_policy g_listener = {
	.kind = CACHESSD_POLICY_ADMIT,
	.name = "listener",
	.summary = "counts outcomes",
	.state_size = sizeof(uint64_t),
	.counters = g_listener_counters,
	.outcome = count_outcome,
};

CACHESSD_POLICY_REGISTER(g_listener);

static double
outcomes_heard(const char *before, const char *after)
{
	struct cachessd_device *device = drive_open(
		"scheme=readahead " DRIVE_SMALL "buffer.size=128k fixed.share=50%% %s", before);
	struct cachessd_error error;
	double heard;

	drive_read(device, 0, 1);
	UT_EQUAL(change(device, NULL, after, &error), 0);
	drive_read(device, 1, 3);
	UT_EQUAL(drive_result(device, "prefetch.used"), 3);
	heard = drive_result(device, "policy.admit.heard");
	drive_close(device);
	return heard;
}

static void
a_policy_that_stays_hears_of_earlier_prefetches_and_a_new_one_does_not(void)
{
	UT_EQUAL(outcomes_heard("buffer.admit=listener", "buffer.replace=arc"), 3);
	UT_EQUAL(outcomes_heard("buffer.admit=all", "buffer.admit=listener"), 0);
}

static void
schemes_change_under_load_with_nothing_lost(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "buffer.size=128k");
	struct cachessd_request requests[DEPTH];
	struct cachessd_error error;
	uint64_t seed = 1, position = 0;
	size_t schemes = 0;

	while (cachessd_scheme_at(cachessd_device_config(device), schemes) != NULL) {
		schemes++;
	}
	for (int round = 0; round < 1500; round++) {
		for (int i = 0; i < DEPTH; i++) {
			bool reading = random_below(&seed, 3) > 0;

			drive_submit(device, &requests[i],
				     reading ? CACHESSD_OP_READ : CACHESSD_OP_WRITE,
				     (reading ? position++ % 200 : random_below(&seed, 200)) *
					     DRIVE_UNIT,
				     DRIVE_UNIT);
		}
		if (round % 5 == 0) {
			const struct cachessd_profile *scheme = cachessd_scheme_at(
				cachessd_device_config(device), random_below(&seed, schemes));

			UT_REQUIRE(change(device, scheme->name, "", &error) == 0);
			UT_REQUIRE(cachessd_device_audit(device) == NULL);
		}
		for (int i = 0; i < DEPTH; i++) {
			drive_wait(device, &requests[i]);
		}
	}
	UT_EQUAL(drive_result(device, "host.reads") + drive_result(device, "host.writes"),
		 1500 * DEPTH);
	CU_ASSERT(drive_result(device, "prefetch.used") > 0);
	drive_close(device);
}

UT_MAIN(UT_TEST(times_change_and_the_buffer_is_adopted), UT_TEST(a_refused_change_changes_nothing),
	UT_TEST(a_policy_that_stays_hears_of_earlier_prefetches_and_a_new_one_does_not),
	UT_TEST(schemes_change_under_load_with_nothing_lost))
