/* SPDX-License-Identifier: BSD-3-Clause */

/* Every scheme on random drives: the parts add up, and none holds time that cannot be its own. */

#include "base/random.h"
#include "cachessd/explain.h"
#include "cachessd/fault.h"
#include "cachessd/verify.h"
#include "drive.h"
#include "ftl/slow_map.h"

#define SEEDS_A_SCHEME 3
#define REQUESTS 1000
#define DEPTH 32
#define MAX_UNITS 12

struct run {
	struct cachessd_device *device;
	bool slow_map;
	uint64_t random;
	uint64_t digest;
	uint32_t position;
	uint32_t explained;
	uint32_t completed;
	const char *fault;
	uint32_t idle_count;
	struct cachessd_request *idle[DEPTH];
	struct cachessd_request requests[DEPTH];
};

static uint64_t g_total_ns[CACHESSD_PARTS];

/* These hold whatever else is in the drive. */
static const char *
check_parts(const struct run *run, const struct cachessd_request *request, const uint64_t *spent)
{
	const struct cachessd_device *device = run->device;
	const struct settings *settings = &device->settings;
	uint64_t latency_ns = request->complete_ns - request->arrival_ns, sum_ns = 0;
	bool reads = request->op == CACHESSD_OP_READ, moves = request->op <= CACHESSD_OP_WRITE;
	const uint64_t longest_read_ns = (uint64_t)(90000 * (1 + settings->nand.read_spread));
	const uint64_t program_ns = (uint64_t)((double)settings->nand.program.ns[0] *
					       (1 + settings->nand.program_spread));

	for (int part = 0; part < CACHESSD_PARTS; part++) {
		if (spent[part] > latency_ns) {
			return "a part is longer than the whole";
		}
		sum_ns += spent[part];
		g_total_ns[part] += spent[part];
	}
	if (sum_ns != latency_ns) {
		return "the parts do not add up";
	}
	if (spent[CACHESSD_PART_FIRMWARE] !=
	    turns_core_time(settings, request) + (reads ? settings->read_ns : settings->write_ns)) {
		return "some time has no explanation";
	}
	if ((spent[CACHESSD_PART_LINK] > 0) != (moves && settings->host_bandwidth > 0)) {
		return "link";
	}
	if (spent[CACHESSD_PART_FLASH] > program_ns + (run->slow_map ? 3 : 1) * longest_read_ns) {
		return "more flash time than one unit takes";
	}
	if ((spent[CACHESSD_PART_CHANNEL] > 0 && settings->nand.bus_ps == 0) ||
	    (spent[CACHESSD_PART_RETRY] > 0 && !settings->aging.on) ||
	    (spent[CACHESSD_PART_FAULT] > 0 && cachessd_device_fault(device, 0) == NULL) ||
	    (spent[CACHESSD_PART_POLICY] > 0 && device->buffer.busy_until_ns == 0) ||
	    (spent[CACHESSD_PART_PREFETCH] > 0 && device->buffer.prefetches_issued == 0) ||
	    (spent[CACHESSD_PART_TRIM] > 0 && (reads || request->op == CACHESSD_OP_FLUSH)) ||
	    (spent[CACHESSD_PART_BUFFER] > 0 && request->op == CACHESSD_OP_FLUSH) ||
	    (spent[CACHESSD_PART_MEMORY] > 0 && device->buffer.slot_count == 0) ||
	    (spent[CACHESSD_PART_MEMORY] > 0 && reads && !settings->buffer.read_allocate)) {
		return "time in a part that cannot have any";
	}
	return NULL;
}

static void
on_explained(void *arg, struct cachessd_request *request, const uint64_t *spent_ns)
{
	struct run *run = arg;

	run->explained++;
	if (run->fault == NULL) {
		run->fault = check_parts(run, request, spent_ns);
	}
}

static void
pick_request(struct run *run, struct cachessd_request *request, uint32_t write_percent)
{
	static const struct cachessd_label labels[MAX_UNITS + 1];
	const struct cachessd_device_info *info = cachessd_device_info(run->device);
	uint64_t *random = &run->random, dice = random_below(random, 100);
	uint64_t unit = random_below(random, 2) ? run->position++ : random_next(random);

	*request = (struct cachessd_request){
		.op = random_below(random, 100) < write_percent,
		.fua = random_below(random, 20) == 0,
		.offset = unit % (info->capacity_bytes / info->unit_bytes) * info->unit_bytes,
		.length = info->unit_bytes,
		.arrival_ns = cachessd_device_now(run->device),
		.labels = labels,
	};
	if (dice < 30) {
		request->offset += 512 * random_below(random, info->unit_bytes / 512);
		request->length = 512 + 512 * random_below(random, (dice % 4 == 0 ? MAX_UNITS : 2) *
									   info->unit_bytes / 512);
	}
	if (dice < 5) {
		request->op = CACHESSD_OP_FLUSH + dice % 3;
	}
	if (dice == 1 && random_below(random, 4) == 0) {
		request->length = info->capacity_bytes; /* a long trim */
	}
	request->length = request->op == CACHESSD_OP_FLUSH
				  ? 0
				  : MIN(request->length, info->capacity_bytes - request->offset);
}

static void
wait_for(struct run *run, uint32_t most)
{
	struct cachessd_request *request;

	for (;;) {
		while ((request = cachessd_device_reap(run->device)) != NULL) {
			run->digest ^= request->complete_ns;
			run->digest = random_next(&run->digest);
			run->completed += request->status == 0;
			run->idle[run->idle_count++] = request;
		}
		if (DEPTH - run->idle_count <= most) {
			return;
		}
		UT_REQUIRE(cachessd_device_next_event(run->device) != CACHESSD_NEVER);
		cachessd_device_wait(run->device, CACHESSD_NEVER);
	}
}

/* Returns a digest of when each request completed. */
static uint64_t
play(const char *scheme, const char *settings, uint32_t seed, bool explain)
{
	struct run run = {.random = seed, .idle_count = DEPTH};
	uint32_t write_percent = 0, depth = 1;
	struct cachessd_error error;

	/* Half of the reads of an ageing one need a retry, and none fails. */
	run.device = drive_open("scheme=%s %s %s", scheme, settings,
				seed % 5 == 2 ? "nand.aging=on aging.base_rate=0.007" : "");
	run.slow_map = seed % 5 == 1 && run.device->settings.ftl.mapping == FTL_MAPPING_PAGE;
	if (run.slow_map) {
		slow_map_insert(run.device);
	}
	if (seed % 5 == 3) {
		const struct cachessd_fault *delay;

		UT_REQUIRE(cachessd_device_add_fault(run.device, "probability=0.1 delay=1ms", 0,
						     &delay, &error) == 0);
	}
	UT_REQUIRE(!explain ||
		   cachessd_device_explain(run.device, on_explained, &run, &error) == 0);
	for (int i = 0; i < DEPTH; i++) {
		run.idle[i] = &run.requests[i];
	}
	for (int i = 0; i < REQUESTS; i++) {
		struct cachessd_request *request;

		if (i % 250 == 0) {
			write_percent = (uint32_t)(5 + 30 * random_below(&run.random, 4));
			depth = DEPTH >> random_below(&run.random, 6);
		}
		drive_idle(run.device,
			   random_below(&run.random, 1ULL << random_below(&run.random, 21)));
		wait_for(&run, depth - 1);
		request = run.idle[--run.idle_count];
		pick_request(&run, request, write_percent);
		cachessd_device_submit(run.device, request, request->arrival_ns);
		if (random_below(&run.random, 700) == 0) {
			cachessd_device_power_cut(run.device, 0);
		}
	}
	wait_for(&run, 0);
	if (run.fault != NULL) {
		printf("\n%s: seed %u of %s: %s\n", run.fault, seed, scheme, settings);
	}
	CU_ASSERT(run.fault == NULL);
	UT_EQUAL(run.explained, explain ? run.completed : 0);
	drive_close(run.device);
	return run.digest;
}

static void
every_request_of_every_scheme_is_explained(void)
{
	struct cachessd_config *schemes = drive_config("seed=1");
	const struct cachessd_profile *scheme;
	struct cachessd_error settings, error;
	uint32_t seed = 0;

	for (size_t i = 0; (scheme = cachessd_scheme_at(schemes, i)) != NULL; i++) {
		struct cachessd_config *config = drive_config("scheme=%s", scheme->name);

		for (int round = 0; round < SEEDS_A_SCHEME; round++, seed++) {
			UT_REQUIRE(cachessd_verify_drive(config, seed, &settings, &error) == 0);
			UT_EQUAL(play(scheme->name, settings.message, seed, true),
				 play(scheme->name, settings.message, seed, false));
		}
		cachessd_config_destroy(config);
	}
	cachessd_config_destroy(schemes);
	for (int part = 0; part < CACHESSD_PARTS; part++) {
		CU_ASSERT(g_total_ns[part] > 0);
	}
}

UT_MAIN(UT_TEST(every_request_of_every_scheme_is_explained))
