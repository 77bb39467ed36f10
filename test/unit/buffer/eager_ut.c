/* SPDX-License-Identifier: BSD-3-Clause */

/* Eager destaging under policies whose order is not that of the writes. */

#include "buffer/bursts.h"
#include "ssd/device.h"

#define EAGER BURSTS_DRIVE "buffer.destage=eager "
#define ROUNDS 150

/* As a plug-in that was built before there was a `victims` hook would be. */
static void
forget_hook(struct cachessd_device *device)
{
	device->buffer.policies[CACHESSD_POLICY_REPLACE]->ops.replace.victims = NULL;
}

static double
mean_write_us(const char *scheme, bool hook)
{
	struct cachessd_device *device = drive_open("scheme=%s " EAGER, scheme);
	double mean;

	if (!hook) {
		forget_hook(device);
	}
	bursts_play(device, 1, ROUNDS);
	mean = drive_result(device, "latency_us.write.mean");
	drive_close(device);
	return mean;
}

/* A program takes 500 us, so hardly any write may wait for one. */
static void
bursts_are_absorbed_as_under_lru(void)
{
	static const char *const schemes[] = {"arc", "sieve", "s3fifo", "lfu"};
	double lru_us = mean_write_us("lru", true);

	for (size_t i = 0; i < COUNT_OF(schemes); i++) {
		UT_NEAR(mean_write_us(schemes[i], true), lru_us, lru_us + 10);
		UT_NEAR(mean_write_us(schemes[i], false), lru_us, lru_us + 10);
	}
}

/* Units 0 to 15 are written first, but read since, so 16 to 31 are the next victims. */
static void
cleaning_takes_the_policys_order(void)
{
	struct cachessd_device *device =
		drive_open(EAGER "buffer.dirty_high=0.75 buffer.dirty_low=0.7");
	const struct cachessd_view *view = &device->buffer.policies[CACHESSD_POLICY_REPLACE]->view;

	drive_write(device, 0, 80);
	drive_read(device, 0, 16);
	drive_write(device, 80, 25);
	drive_idle(device, NS_PER_S);
	for (uint32_t unit = 0; unit < 105; unit++) {
		UT_EQUAL(cachessd_slot_dirty(view, cachessd_lookup(view, unit)),
			 unit < 16 || unit >= 32);
	}
	drive_close(device);
}

/* The share of the first victims that a policy names which do go, when as many new units come. */
static double
share_foreseen(const struct cachessd_policy *ops)
{
	struct cachessd_device *device = drive_open(BURSTS_DRIVE "buffer.replace=%s", ops->name);
	const struct policy *policy = device->buffer.policies[CACHESSD_POLICY_REPLACE];
	uint32_t named = 0, gone = 0, fresh = 0;

	for (uint64_t seed = 1; seed <= 20; seed++) {
		uint32_t slots[8], units[8], count;

		bursts_play(device, seed, 6);
		count = ops->replace.victims(policy->self, slots, COUNT_OF(slots));
		for (uint32_t i = 0; i < count; i++) {
			units[i] = cachessd_slot_unit(&policy->view, slots[i]);
			UT_REQUIRE(units[i] != CACHESSD_NONE);
		}
		for (uint32_t i = count + cachessd_free_slots(&policy->view); i > 0; i--) {
			drive_write(device, BURSTS_UNITS + fresh++ % 280, 1);
		}
		for (uint32_t i = 0; i < count; i++) {
			gone += cachessd_lookup(&policy->view, units[i]) == CACHESSD_NONE;
		}
		named += count;
	}
	drive_close(device);
	return ratio(gone, named);
}

static void
every_built_in_policy_names_its_next_victims(void)
{
	struct cachessd_config *catalog = cachessd_config_create();
	const struct cachessd_policy *ops;

	for (size_t i = 0; (ops = cachessd_policy_at(catalog, i)) != NULL; i++) {
		/* VBBMS names both regions, and these writes reach one. With no labels, the other
		 * refuses. */
		double least = strcmp(ops->name, "vbbms") == 0	      ? 0.4
			       : strcmp(ops->name, "opt-bypass") == 0 ? 0
								      : 0.9;

		/* The buffer never asks one that destages by itself. */
		if (ops->kind != CACHESSD_POLICY_REPLACE || (ops->flags & CACHESSD_POLICY_CLEANS)) {
			continue;
		}
		UT_REQUIRE(ops->replace.victims != NULL);
		if (!UT_NEAR(share_foreseen(ops), 1, 1 - least)) {
			printf("\n%s", ops->name);
		}
	}
	cachessd_config_destroy(catalog);
}

static void
watermarks_leave_out_what_a_write_cannot_take(void)
{
	struct cachessd_device *device =
		drive_open("scheme=readahead " EAGER "fixed.share=50%% readahead.units=64");

	forget_hook(device);
	drive_read(device, 1000, 1);
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "buffer.prefetched_slots"), 64);
	drive_write(device, 0, 49); /* over 75% of the other 64 */
	drive_idle(device, NS_PER_S);
	UT_EQUAL(drive_result(device, "buffer.dirty_slots"), 32);
	UT_EQUAL(drive_write(device, 100, 32), 1000);
	drive_close(device);
}

static double
hits(const char *scheme, const char *destage)
{
	struct cachessd_device *device = drive_open(
		"scheme=%s " BURSTS_DRIVE "nand.program=50ms buffer.destage=%s", scheme, destage);
	double count;

	bursts_play(device, 1, ROUNDS);
	count = drive_result(device, "buffer.write_hits") +
		drive_result(device, "buffer.read_hits");
	drive_close(device);
	return count;
}

static void
a_policy_that_names_all_it_has_keeps_its_hits(void)
{
	UT_EQUAL(hits("lru", "eager"), hits("lru", "on-demand"));
	UT_EQUAL(hits("fifo", "eager"), hits("fifo", "on-demand"));
	UT_EQUAL(hits("bplru", "eager"), hits("bplru", "on-demand"));
}

UT_MAIN(UT_TEST(bursts_are_absorbed_as_under_lru), UT_TEST(cleaning_takes_the_policys_order),
	UT_TEST(every_built_in_policy_names_its_next_victims),
	UT_TEST(watermarks_leave_out_what_a_write_cannot_take),
	UT_TEST(a_policy_that_names_all_it_has_keeps_its_hits))
