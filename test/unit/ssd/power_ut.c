/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "drive.h"
#include "ssd/device.h"

#define READ (DRIVE_READ_NS + DRIVE_TRANSFER_NS)
#define PROGRAM (DRIVE_PROGRAM_NS + DRIVE_TRANSFER_NS)

#define UNITS 48 /* that the random requests touch */
#define SECTORS (DRIVE_UNIT / 512)
#define CAPTURES 1024
#define DEPTH 8

static void
the_lifetime_outlasts_a_reset(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);
	struct cachessd_request other;

	drive_submit(device, &other, CACHESSD_OP_READ, 0, 512);
	drive_read(device, 1, 1);
	drive_write(device, 0, 2);
	cachessd_device_reset_results(device, NS_PER_S);
	drive_read(device, 2, 1);
	cachessd_device_advance(device, 2 * NS_PER_S);

	UT_EQUAL(drive_result(device, "lifetime.reads"), 3);
	UT_EQUAL(drive_result(device, "lifetime.writes"), 1);
	UT_EQUAL(drive_result(device, "lifetime.read_bytes"), 512 + 2 * DRIVE_UNIT);
	UT_EQUAL(drive_result(device, "lifetime.write_bytes"), 2 * DRIVE_UNIT);
	UT_EQUAL(drive_result(device, "lifetime.flash_read_bytes"), 3 * DRIVE_UNIT);
	UT_EQUAL(drive_result(device, "lifetime.flash_write_bytes"), 2 * DRIVE_UNIT);
	UT_EQUAL(drive_result(device, "lifetime.busy_ns"), 2 * READ + PROGRAM);
	UT_EQUAL(drive_result(device, "lifetime.powered_ns"), 2 * NS_PER_S);
	UT_EQUAL(drive_result(device, "lifetime.power_cycles"), 1);
	UT_EQUAL(drive_result(device, "lifetime.unsafe_shutdowns"), 0);
	UT_NEAR(drive_result(device, "lifetime.free_share"), 30.0 / 128, 1e-6);
	drive_close(device);
}

static void
worn_out_blocks_use_up_the_spare(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL "nand.endurance=1");
	struct cachessd_lifetime lifetime;
	double erases;

	UT_NEAR(drive_result(device, "lifetime.spare_left"), 1, 0);
	drive_write(device, 0, 512);
	erases = drive_result(device, "nand.erases");
	cachessd_device_lifetime(device, &lifetime);
	CU_ASSERT(erases > 0 && erases < 32 && lifetime.erase_max == 1);
	UT_NEAR(lifetime.spare_left, 1 - erases / 32, 1e-9);
	UT_NEAR(lifetime.life_used, erases / 128, 1e-9);

	drive_write(device, 0, 1536);
	UT_NEAR(drive_result(device, "lifetime.spare_left"), 0, 0);
	drive_close(device);
}

static void
a_cut_cancels_requests_at_every_stage(void)
{
	struct cachessd_device *device = drive_open(
		DRIVE_SMALL "controller.queue_depth=4 controller.write=10us buffer.volatile=on "
			    "buffer.size=16k");
	struct cachessd_request requests[5], *request;
	int cancelled = 0;

	drive_submit(device, &requests[0], CACHESSD_OP_WRITE, 0, 8 * DRIVE_UNIT);
	drive_submit(device, &requests[1], CACHESSD_OP_FLUSH, 0, 0);
	drive_submit(device, &requests[2], CACHESSD_OP_READ, 64 * DRIVE_UNIT, 8 * DRIVE_UNIT);
	drive_idle(device, 20000);
	drive_submit(device, &requests[3], CACHESSD_OP_WRITE, 0, DRIVE_UNIT);
	drive_submit(device, &requests[4], CACHESSD_OP_READ, 0, DRIVE_UNIT);
	cachessd_device_power_cut(device, 25000);
	while ((request = cachessd_device_reap(device)) != NULL) {
		cancelled += request->status == -ECANCELED && request->complete_ns == 25000;
	}
	UT_EQUAL(cancelled, 5);

	memset(requests, 0xff, sizeof(requests)); /* they are the caller's again */
	drive_idle(device, NS_PER_S);
	CU_ASSERT_PTR_NULL(cachessd_device_reap(device));
	UT_EQUAL(drive_result(device, "host.reads") + drive_result(device, "host.writes"), 0);
	UT_EQUAL(drive_result(device, "lifetime.busy_ns"), 25000);
	UT_EQUAL(drive_result(device, "lifetime.power_cycles"), 2);
	UT_EQUAL(drive_result(device, "lifetime.unsafe_shutdowns"), 1);
	UT_EQUAL(drive_read(device, 0, 1), READ);
	drive_close(device);
}

struct versions {
	uint32_t of[SECTORS];
};

/* What a keeper of bytes knows from the observer alone. It numbers writes as check=on does. */
struct keeper {
	struct cachessd_device *device;
	uint32_t version;
	uint64_t next_serial;
	uint64_t lost;
	struct versions written[UNITS];
	struct versions durable[UNITS];
	struct {
		uint64_t serial;
		uint32_t unit;
		struct versions versions;
	} captures[CAPTURES];
};

static void
on_written(void *arg, const struct cachessd_request *request, uint32_t unit)
{
	struct keeper *keeper = arg;

	keeper->version++;
	for (uint32_t sector = 0; sector < SECTORS; sector++) {
		if (unit * DRIVE_UNIT + sector * 512ULL - request->offset < request->length) {
			keeper->written[unit].of[sector] = keeper->version;
		}
	}
}

static void
on_captured(void *arg, uint32_t unit, uint64_t serial)
{
	struct keeper *keeper = arg;

	UT_REQUIRE(serial >= keeper->next_serial);
	keeper->next_serial = serial + 1;
	keeper->captures[serial % CAPTURES].serial = serial;
	keeper->captures[serial % CAPTURES].unit = unit;
	keeper->captures[serial % CAPTURES].versions = keeper->written[unit];
}

static void
on_durable(void *arg, uint32_t unit, uint64_t serial)
{
	struct keeper *keeper = arg;

	UT_REQUIRE(keeper->captures[serial % CAPTURES].serial == serial &&
		   keeper->captures[serial % CAPTURES].unit == unit);
	keeper->durable[unit] = keeper->captures[serial % CAPTURES].versions;
}

static bool
all_durable(const struct keeper *keeper, uint32_t unit)
{
	return memcmp(&keeper->written[unit], &keeper->durable[unit], sizeof(struct versions)) == 0;
}

/* What the observer called durable is what the model's flash holds, sector for sector. */
static void
require_durable_on_flash(const struct keeper *keeper)
{
	const struct ftl *ftl = keeper->device->ftl;
	const struct versions zeros = {0};

	for (uint32_t unit = 0; unit < UNITS; unit++) {
		const uint32_t *tags = ftl->ops->tags(ftl, unit);

		UT_REQUIRE(memcmp(tags == NULL ? zeros.of : tags, keeper->durable[unit].of,
				  sizeof(zeros)) == 0);
	}
}

static void
note_trimmed(struct keeper *keeper, uint32_t first, uint32_t count)
{
	for (uint32_t unit = first; unit < first + count; unit++) {
		UT_REQUIRE(all_durable(keeper, unit));
		keeper->written[unit] = keeper->durable[unit] = (struct versions){0};
	}
}

static void
cut(struct keeper *keeper)
{
	cachessd_device_power_cut(keeper->device, 0);
	for (uint32_t unit = 0; keeper->device->info.volatile_buffer && unit < UNITS; unit++) {
		keeper->lost += !all_durable(keeper, unit);
		keeper->written[unit] = keeper->durable[unit];
	}
}

/* A flush or a FUA write has just gone in: what it covers must be durable when it ends. */
static void
await_barrier(struct keeper *keeper, struct cachessd_request *request)
{
	bool flush = request->op == CACHESSD_OP_FLUSH;
	uint32_t first = request->first_unit, end = flush ? UNITS : first + request->units;
	struct versions before[UNITS];

	memcpy(before, keeper->written, sizeof(before));
	drive_wait(keeper->device, request);
	for (uint32_t unit = first; keeper->device->info.volatile_buffer && unit < end; unit++) {
		for (uint32_t sector = 0; sector < SECTORS; sector++) {
			UT_REQUIRE(keeper->durable[unit].of[sector] >= before[unit].of[sector]);
		}
	}
}

static void
act(struct keeper *keeper, struct cachessd_request *request, uint64_t *random)
{
	uint64_t dice = random_below(random, 100), unit = random_below(random, UNITS - 4);

	*request = (struct cachessd_request){
		.op = dice < 20 ? CACHESSD_OP_READ : CACHESSD_OP_WRITE,
		.fua = dice >= 97,
		.offset = unit * DRIVE_UNIT + 512 * random_below(random, SECTORS),
		.length = 512 + 512 * random_below(random, 3 * SECTORS),
		.complete_ns = CACHESSD_NEVER,
	};
	if (dice < 2) {
		request->op = CACHESSD_OP_FLUSH;
		request->length = 0;
	} else if (dice < 6) {
		request->op = CACHESSD_OP_TRIM;
		request->offset = unit * DRIVE_UNIT;
		request->length = 2 * DRIVE_UNIT;
	}
	cachessd_device_submit(keeper->device, request, 0);
	if (request->op == CACHESSD_OP_TRIM) {
		note_trimmed(keeper, request->first_unit, 2);
	} else if (request->op == CACHESSD_OP_FLUSH || request->fua) {
		await_barrier(keeper, request);
	}
}

static void
observe_a_run(struct keeper *keeper, uint64_t random)
{
	const struct cachessd_observer observer = {keeper, on_written, on_captured, on_durable};
	struct cachessd_device *device = keeper->device;
	struct cachessd_request requests[DEPTH] = {0};
	struct cachessd_error error;
	FILE *file = tmpfile();

	cachessd_device_observe(device, &observer);
	for (int i = 0; i < 2000; i++) {
		struct cachessd_request *request = &requests[i % DEPTH];
		uint64_t dice = random_below(&random, 400);

		while (request->complete_ns == CACHESSD_NEVER) {
			cachessd_device_advance(device, cachessd_device_next_event(device));
		}
		while (cachessd_device_reap(device) != NULL) {
		}
		act(keeper, request, &random);
		drive_idle(device, random_below(&random, 200 * NS_PER_US));
		if (dice < 10) {
			cut(keeper);
		}
		require_durable_on_flash(keeper);
	}

	/* Whatever no cut took reaches flash in the end. */
	drive_idle(device, 100 * NS_PER_S);
	UT_REQUIRE(file != NULL &&
		   cachessd_state_write(file, device, (uint8_t[16]){0}, &error) == 0);
	fclose(file);
	require_durable_on_flash(keeper);
	for (uint32_t unit = 0; unit < UNITS; unit++) {
		CU_ASSERT(all_durable(keeper, unit));
	}
}

static void
a_cut_takes_exactly_what_the_observer_did_not_call_durable(void)
{
	static const char *const drives[] = {
		"buffer.size=0",
		"buffer.size=4k",
		"buffer.size=64k buffer.read_allocate=on",
		"buffer.size=64k buffer.destage=eager nand.page_size=16k ftl.unit=4k",
		"buffer.size=64k buffer.admit=procache procache.p=0.5 policy.charge_time=off",
		"buffer.size=64k prefetch.policy=readahead buffer.replace=bplru",
	};
	static struct keeper keeper;

	for (uint32_t seed = 0; seed < 4 * COUNT_OF(drives); seed++) {
		bool is_volatile = seed % 4 != 0;

		memset(&keeper, 0, sizeof(keeper));
		keeper.device = drive_open(DRIVE_SMALL "%s buffer.volatile=%s", drives[seed / 4],
					   is_volatile ? "on" : "off");
		observe_a_run(&keeper, seed);
		UT_EQUAL(keeper.lost > 0, is_volatile);
		drive_close(keeper.device);
	}
}

UT_MAIN(UT_TEST(the_lifetime_outlasts_a_reset), UT_TEST(worn_out_blocks_use_up_the_spare),
	UT_TEST(a_cut_cancels_requests_at_every_stage),
	UT_TEST(a_cut_takes_exactly_what_the_observer_did_not_call_durable))
