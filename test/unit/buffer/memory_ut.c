/* SPDX-License-Identifier: BSD-3-Clause */

/* Who waits for the buffer's memory, and for how long. */

#include "buffer/bursts.h"
#include "cachessd/power.h"
#include "ssd/device.h"

#define ACCESS 1000
#define PROGRAM DRIVE_PROGRAM_NS
#define FOUR_DIES DRIVE_SMALL "nand.bus=0 "

static void
start_write(struct cachessd_device *device, struct cachessd_request *request, uint32_t unit)
{
	uint64_t bytes = cachessd_device_info(device)->unit_bytes;

	drive_submit(device, request, CACHESSD_OP_WRITE, unit * bytes, bytes);
}

/* Under LFU and ARC each of the four evicts the one before it, which has no memory yet. */
static void
four_writes_take_one_program_whichever_slots_they_reuse(void)
{
	static const char *const schemes[] = {"lru", "lfu", "arc"}, *const rules[] = {"pool",
										      "evictor"};

	for (size_t i = 0; i < 2 * COUNT_OF(schemes); i++) {
		struct cachessd_device *device = drive_open(
			"preset=li2022 scheme=%s buffer.memory=%s capacity=1GiB buffer.size=32KiB "
			"nand.bus=0 ftl.precondition=none",
			schemes[i / 2], rules[i % 2]);
		struct cachessd_request writes[4];

		drive_write(device, 0, 4);
		drive_write(device, 0, 4);
		for (uint32_t j = 0; j < 4; j++) {
			start_write(device, &writes[j], 100 + j);
		}
		for (uint32_t j = 0; j < 4; j++) {
			UT_EQUAL(drive_wait(device, &writes[j]), 2001 * NS_PER_US);
		}
		drive_close(device);
	}
}

static void
a_victim_that_never_had_memory_keeps_its_write_waiting(void)
{
	struct cachessd_device *device = drive_open(FOUR_DIES "buffer.size=16k buffer.replace=lfu");

	drive_write(device, 0, 4);
	drive_write(device, 0, 4);
	/* One old unit and seven of its own go, over four dies. */
	UT_EQUAL(drive_write(device, 100, 8), 2 * PROGRAM + ACCESS);
	UT_EQUAL(drive_result(device, "buffer.destaged"), 8);
	drive_close(device);
}

/* The first write evicts a batch of eight, which takes two rounds of the four dies. */
static void
after_a_batch(const char *rule, uint64_t first_ns, uint64_t second_ns, uint64_t fifth_ns)
{
	struct cachessd_device *device =
		drive_open(FOUR_DIES "buffer.size=32k buffer.replace=bplru buffer.memory=%s", rule);
	struct cachessd_request writes[5];

	drive_write(device, 0, 8);
	for (uint32_t i = 0; i < 5; i++) {
		start_write(device, &writes[i], 100 + i);
	}
	UT_EQUAL(drive_wait(device, &writes[0]), first_ns + ACCESS);
	UT_EQUAL(drive_wait(device, &writes[1]), second_ns + ACCESS);
	UT_EQUAL(drive_wait(device, &writes[4]), fifth_ns + ACCESS);
	drive_close(device);
}

static void
in_a_pool_newcomers_wait_in_turn_for_any_program(void)
{
	after_a_batch("pool", PROGRAM, PROGRAM, 2 * PROGRAM);
}

static void
an_evictor_waits_for_all_of_its_victims_and_nobody_else_does(void)
{
	after_a_batch("evictor", 2 * PROGRAM, 0, 0);
}

static void
a_read_that_takes_a_slot_waits_like_a_write(void)
{
	for (int evictor = 0; evictor < 2; evictor++) {
		struct cachessd_device *device = drive_open(
			FOUR_DIES "buffer.size=4k buffer.read_allocate=on buffer.memory=%s",
			evictor ? "evictor" : "pool");

		drive_write(device, 0, 1);
		UT_EQUAL(drive_read(device, 5, 1), PROGRAM);
		UT_EQUAL(drive_read(device, 6, 1), DRIVE_READ_NS);
		drive_close(device);
	}
}

/* Units 8 and 0 are in the buffer, clean and dirty, when a prefetch evicts the dirty one. */
static void
a_write_goes_before_a_prefetch_that_waits(void)
{
	struct cachessd_device *device =
		drive_open(FOUR_DIES "buffer.size=12k buffer.read_allocate=on "
				     "prefetch.policy=readahead readahead.units=1");
	struct cachessd_request read;

	drive_write(device, 0, 1);
	drive_read(device, 1535, 1); /* the last, so nothing follows it */
	drive_submit(device, &read, CACHESSD_OP_READ, 9 * DRIVE_UNIT, DRIVE_UNIT);
	UT_EQUAL(drive_write(device, 20, 1), ACCESS);
	UT_EQUAL(drive_wait(device, &read), DRIVE_READ_NS);
	UT_EQUAL(drive_result(device, "nand.reads"), 2);
	drive_idle(device, NS_PER_MS);
	UT_EQUAL(drive_result(device, "nand.reads"), 3);
	drive_close(device);
}

static void
metadata_that_grows_evicts_at_once(void)
{
	struct cachessd_device *device =
		drive_open("scheme=lynx " BURSTS_DRIVE "policy.charge_space=on");
	double slots;

	drive_write(device, 0, 128);
	slots = drive_result(device, "buffer.slots");
	for (uint32_t i = 0; i < 2000; i++) {
		drive_read(device, 200 + 5 * i, 1);
		UT_REQUIRE(device->buffer.used <= device->buffer.usable);
	}
	CU_ASSERT(drive_result(device, "buffer.slots") < slots);
	drive_close(device);
}

static void
nvm_is_charged_by_the_unit_in_its_banks(void)
{
	struct cachessd_device *device = drive_open(
		FOUR_DIES "buffer.size=512k buffer.access=20us buffer.write_access=200us");
	struct cachessd_request other;

	UT_EQUAL(drive_write(device, 0, 4), 200 * NS_PER_US);
	UT_EQUAL(drive_write(device, 0, 41), 11 * 200 * NS_PER_US);
	UT_EQUAL(drive_read(device, 0, 41), 11 * 20 * NS_PER_US);
	start_write(device, &other, 0);
	UT_EQUAL(drive_write(device, 4, 1), 400 * NS_PER_US); /* the same bank */
	drive_close(device);

	device = drive_open(FOUR_DIES "buffer.size=512k buffer.write_access=200us buffer.banks=16");
	UT_EQUAL(drive_write(device, 0, 41), 3 * 200 * NS_PER_US);
	drive_close(device);
}

static void
shuffle_slots(struct buffer *buffer, uint64_t seed)
{
	for (uint32_t i = 0; i < 4 * buffer->slot_count; i++) {
		cachessd_list_refresh(&buffer->free, buffer->links,
				      (uint32_t)random_below(&seed, buffer->slot_count));
	}
}

static void
digest_text(void *arg, const char *name, const char *text)
{
	for (; *text != '\0'; text++) {
		*(uint64_t *)arg = 31 * *(uint64_t *)arg + (uint8_t)*text;
	}
}

static void
digest_begin(void *arg, const char *name)
{
}

static void
digest_end(void *arg)
{
}

/* Every latency and result of a run that has a change of policy and a power cut in it. */
static uint64_t
outcome_of(const char *scheme, const char *settings, uint64_t shuffle)
{
	struct cachessd_device *device = drive_open(
		"scheme=%s " BURSTS_DRIVE "buffer.volatile=on check=off %s", scheme, settings);
	struct cachessd_config *own = cachessd_config_copy(cachessd_device_config(device));
	struct cachessd_config *other = cachessd_config_copy(own);
	uint64_t digest = 0;
	const struct cachessd_writer writer = {&digest, digest_begin, digest_end, digest_text,
					       digest_text};
	struct cachessd_error error;

	if (shuffle != 0) {
		shuffle_slots(&device->buffer, shuffle);
	}
	UT_REQUIRE(cachessd_config_assign(other, CACHESSD_LAYER_SET, "buffer.replace=fifo",
					  &error) == 0);
	digest += bursts_play(device, 1, 20);
	cachessd_device_results(device, &writer);
	UT_REQUIRE(cachessd_device_reconfigure(device, other, 0, &error) == 0);
	digest += bursts_play(device, 2, 3);
	UT_REQUIRE(cachessd_device_reconfigure(device, own, 0, &error) == 0);
	digest += bursts_play(device, 3, 10);
	cachessd_device_power_cut(device, 0);
	digest += bursts_play(device, 4, 10);
	cachessd_device_results(device, &writer);
	cachessd_config_destroy(own);
	cachessd_config_destroy(other);
	drive_close(device);
	return digest;
}

static void
renumbering_the_slots_changes_no_result(void)
{
	static const char *const settings[] = {"buffer.memory=pool", "buffer.memory=evictor",
					       "buffer.destage=eager"};
	struct cachessd_config *catalog = cachessd_config_create();
	const struct cachessd_profile *scheme;

	for (size_t i = 0; (scheme = cachessd_scheme_at(catalog, i)) != NULL; i++) {
		for (size_t j = 0; j < COUNT_OF(settings); j++) {
			if (!UT_EQUAL(outcome_of(scheme->name, settings[j], 1 + i),
				      outcome_of(scheme->name, settings[j], 0))) {
				printf("\n%s with %s", scheme->name, settings[j]);
			}
		}
	}
	cachessd_config_destroy(catalog);
}

UT_MAIN(UT_TEST(four_writes_take_one_program_whichever_slots_they_reuse),
	UT_TEST(a_victim_that_never_had_memory_keeps_its_write_waiting),
	UT_TEST(in_a_pool_newcomers_wait_in_turn_for_any_program),
	UT_TEST(an_evictor_waits_for_all_of_its_victims_and_nobody_else_does),
	UT_TEST(a_read_that_takes_a_slot_waits_like_a_write),
	UT_TEST(a_write_goes_before_a_prefetch_that_waits),
	UT_TEST(metadata_that_grows_evicts_at_once),
	UT_TEST(nvm_is_charged_by_the_unit_in_its_banks),
	UT_TEST(renumbering_the_slots_changes_no_result))
