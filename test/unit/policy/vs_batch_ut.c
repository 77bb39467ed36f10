/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/reference.h"

#define RESULT(device, name) drive_result(device, "policy.replace." name)
#define EIGHT_CHANNELS "nand.channels=8 nand.chips=1 "

/* The model: four plain queues, and a matrix filled whole at each rebuild. */

enum {
	HIT,
	HOT,
	ADJACENT,
	EVICTION
};

static struct variant {
	bool plus;
	uint32_t channels;
	bool count_reads;
	bool nearest_first;
	bool enter_eviction;
} g_variant;

struct model {
	struct reference_queue lists[4];
	int64_t counts[REFERENCE_UNITS];
	bool member[REFERENCE_UNITS];
	uint8_t codes[REFERENCE_UNITS][REFERENCE_UNITS];
	uint32_t members; /* 0 until the buffer has filled */
	uint32_t departed;
	uint32_t written;
	uint32_t programs; /* during this request: each keeps a channel busy */
};

static void
model_rebuild(struct reference *ref)
{
	struct model *m = ref->state;
	int page[REFERENCE_UNITS], n = 0;
	int64_t y[REFERENCE_UNITS];

	for (int unit = 0; unit < REFERENCE_UNITS; unit++) {
		m->member[unit] = ref->units[unit].resident;
		if (m->member[unit]) {
			memset(m->codes[unit], 0, sizeof(m->codes[unit]));
			y[n] = m->counts[unit];
			page[n++] = unit;
		}
	}
	for (int a = 0; a < n; a++) {
		for (int b = a + 1; b < n && b - a <= 64; b++) {
			bool visible = true, adjacent = page[b] - page[a] <= 4;

			for (int c = a + 1; c < b && visible; c++) {
				visible = (y[c] - y[b]) * (b - a) < (y[a] - y[b]) * (b - c);
			}
			m->codes[page[a]][page[b]] = visible ? adjacent << 1 | (y[b] > y[a]) : 0;
			m->codes[page[b]][page[a]] = visible ? adjacent << 1 | (y[a] > y[b]) : 0;
		}
	}
	m->members = n;
	m->departed = m->written = 0;
}

static int
model_code(const struct model *m, uint32_t from, uint32_t to)
{
	return to < REFERENCE_UNITS && m->member[from] && m->member[to] ? m->codes[from][to] : 0;
}

/* Take `unit` out of its list if that is at `level` or below. */
static bool
model_take(struct model *m, uint32_t unit, int level)
{
	while (level <= EVICTION && !reference_take(&m->lists[level], unit)) {
		level++;
	}
	return level <= EVICTION;
}

static void
model_demote(struct reference *ref)
{
	struct model *m = ref->state;

	while (m->lists[EVICTION].count == 0 && ref->count > 0) {
		memmove(&m->lists[HOT], &m->lists[HIT], 3 * sizeof(m->lists[0]));
		m->lists[HIT].count = 0;
	}
}

static void
model_accessed(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;
	bool writing = access->cause == CACHESSD_CAUSE_WRITE;

	m->counts[access->unit] += writing || g_variant.count_reads;
	m->written += writing;
	model_demote(ref);
	if (m->members == 0  ? ref->count == ref->slots
	    : g_variant.plus ? 5 * m->departed > m->members
			     : m->written == ref->slots) {
		model_rebuild(ref);
	}
}

static void
model_insert(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;

	m->counts[access->unit] = 0;
	reference_push(&m->lists[m->members == 0 || g_variant.enter_eviction ? EVICTION : HIT],
		       access->unit);
	model_accessed(ref, access);
}

static void
model_hit(struct reference *ref, const struct cachessd_access *access)
{
	struct model *m = ref->state;

	model_take(m, access->unit, HIT);
	reference_push(&m->lists[HIT], access->unit);
	for (uint32_t other = 0; other < REFERENCE_UNITS; other++) {
		int code = model_code(m, access->unit, other), level = code & 1 ? HOT : ADJACENT;

		if (code != 0 && model_take(m, other, level)) {
			reference_push(&m->lists[level], other);
		}
	}
	model_accessed(ref, access);
}

static void
model_forget(struct model *m, uint32_t unit)
{
	m->departed += m->member[unit];
	m->member[unit] = false;
}

static void
model_evict(struct reference *ref, const struct cachessd_access *access)
{
	static const int offsets[2][8] = {{-4, -3, -2, -1, 1, 2, 3, 4},
					  {-1, 1, -2, 2, -3, 3, -4, 4}};
	struct model *m = ref->state;
	uint32_t batch[9] = {reference_pop(&m->lists[EVICTION])}, size = 1;

	for (int i = 0; g_variant.plus && i < 8 && m->programs + size < g_variant.channels; i++) {
		uint32_t other = batch[0] + offsets[g_variant.nearest_first][i];

		if (model_code(m, batch[0], other) == 2 && model_take(m, other, EVICTION)) {
			batch[size++] = other;
		}
	}
	for (uint32_t i = 0; i < size; i++) {
		m->programs += ref->units[batch[i]].dirty;
		model_forget(m, batch[i]);
		reference_evict(ref, batch[i]);
	}
	model_demote(ref);
}

static void
model_trimmed(struct reference *ref, uint32_t unit)
{
	model_take(ref->state, unit, HIT);
	model_forget(ref->state, unit);
	model_demote(ref);
}

static void
model_idle(struct reference *ref)
{
	((struct model *)ref->state)->programs = 0;
}

static const struct reference_model g_model = {
	.state_size = sizeof(struct model),
	.evict = model_evict,
	.insert = model_insert,
	.hit = model_hit,
	.trimmed = model_trimmed,
	.idle = model_idle,
};

static void
vs_batch_matches_the_model(void)
{
	g_variant = (struct variant){.count_reads = true};
	reference_check(&g_model, "vs-batch", "");
	reference_compare(&g_model, "vs-batch", 200, 1, "");
	g_variant.enter_eviction = true;
	reference_compare(&g_model, "vs-batch", 40, 3, "vs-batch.enter=eviction");
	g_variant = (struct variant){.count_reads = false};
	reference_compare(&g_model, "vs-batch", 40, 2,
			  "vs-batch.count_reads=off buffer.read_allocate=on");
}

static void
vs_batch_plus_matches_the_model(void)
{
	/* No request can keep this many channels busy, whatever it reads. */
	g_variant = (struct variant){true, 64, true, true};
	reference_check(&g_model, "vs-batch-plus", "nand.channels=64 nand.chips=1");

	for (uint32_t seed = 0; seed < 6; seed++) {
		char settings[128];

		g_variant = (struct variant){true, 2 + seed % 3, true, seed != 3};
		snprintf(settings, sizeof(settings),
			 "nand.channels=%u vs-batch-plus.batch_order=%s", g_variant.channels,
			 g_variant.nearest_first ? "nearest" : "address");
		reference_compare(&g_model, "vs-batch-plus", seed % 2 ? 40 : 200, seed, settings);
	}
}

/* Table 4: at 32 MB, 128 KB of matrix and 4 KB of counts more than LRU. */
static void
metadata_is_as_the_paper_counts_it(void)
{
	static const char *const schemes[] = {"lru", "vs-batch", "vs-batch-plus"};
	double bytes[3];

	for (int i = 0; i < 3; i++) {
		struct cachessd_device *device =
			reference_open(schemes[i], 4096, "nand.blocks=128");

		bytes[i] = RESULT(device, "metadata_bytes");
		drive_close(device);
	}
	UT_EQUAL(bytes[1] - bytes[0], 128 * KiB + 4 * KiB);
	UT_EQUAL(bytes[2], bytes[1]);
}

static void
a_hit_promotes_what_it_sees(void)
{
	static const uint32_t units[] = {0, 10, 20, 21, 30, 40}, counts[] = {5, 1, 3, 1, 2, 9};
	struct cachessd_device *device = reference_open("vs-batch", 7, "vs-batch.period=100");

	/* The graph is built as unit 100 fills the buffer. */
	for (int i = 0; i < 6; i++) {
		for (uint32_t n = 0; n < counts[i]; n++) {
			drive_write(device, units[i], 1);
		}
	}
	drive_write(device, 100, 1);
	UT_EQUAL(RESULT(device, "rebuilds"), 1);
	cachessd_device_reset_results(device, 0);

	/* Unit 20 sees 0 and 40, which are higher, and 21. Unit 40 is in Hit, and stays there. */
	drive_read(device, 20, 1);
	UT_EQUAL(RESULT(device, "hits"), 1);
	UT_EQUAL(RESULT(device, "hot_moves"), 1);
	UT_EQUAL(RESULT(device, "adjacent_moves"), 1);
	drive_read(device, 100, 1);
	UT_NEAR(RESULT(device, "hot_moves_per_hit"), 0.5, 0);
	UT_NEAR(RESULT(device, "adjacent_moves_per_hit"), 0.5, 0);
	drive_close(device);
}

/* A full buffer of units 96 to 104, all in Eviction, where 100 is oldest and all are adjacent. */
static struct cachessd_device *
open_with_a_batch(const char *settings)
{
	char all[256];
	struct cachessd_device *device;

	snprintf(all, sizeof(all), EIGHT_CHANNELS "vs-batch.rebuild_time=0 %s", settings);
	device = reference_open("vs-batch-plus", 9, all);
	drive_write(device, 100, 5);
	drive_write(device, 96, 4);
	return device;
}

/* Keep channels 0 to `busy` - 1 reading while a write needs room. Returns the batch's size. */
static uint32_t
evict_with_busy_channels(struct cachessd_device *device, uint32_t busy)
{
	struct cachessd_request read, write;

	drive_submit(device, &read, CACHESSD_OP_READ, 0, busy * DRIVE_UNIT);
	drive_submit(device, &write, CACHESSD_OP_WRITE, 500 * DRIVE_UNIT, DRIVE_UNIT);
	drive_wait(device, &read);
	drive_wait(device, &write);
	UT_EQUAL(RESULT(device, "batches"), 1);
	UT_EQUAL(RESULT(device, "max_batch"), drive_result(device, "buffer.evictions"));
	return (uint32_t)RESULT(device, "mean_batch");
}

static void
a_flat_run_batches_three(void)
{
	struct cachessd_device *device = open_with_a_batch("");

	UT_EQUAL(evict_with_busy_channels(device, 0), 3);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "96 97 98 102 103 104 500");
	drive_close(device);

	device = open_with_a_batch("vs-batch.equal_is_higher=on");
	UT_EQUAL(evict_with_busy_channels(device, 0), 1);
	drive_close(device);
}

static void
idle_channels_bound_a_batch(void)
{
	static const struct {
		const char *limit;
		uint32_t sizes[9]; /* by the number of busy channels */
	} cases[] = {
		{"idle", {8, 7, 6, 5, 4, 3, 2, 1, 1}},
		{"below-idle", {7, 6, 5, 4, 3, 2, 1, 1, 1}},
		{"idle-plus-2", {9, 9, 8, 7, 6, 5, 4, 3, 2}},
		{"single", {1, 1, 1, 1, 1, 1, 1, 1, 1}},
	};
	char settings[128];

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		snprintf(settings, sizeof(settings),
			 "vs-batch.adjacent_visible=on vs-batch-plus.batch_limit=%s",
			 cases[i].limit);
		for (uint32_t busy = 0; busy <= 8; busy++) {
			struct cachessd_device *device = open_with_a_batch(settings);

			UT_EQUAL(evict_with_busy_channels(device, busy), cases[i].sizes[busy]);
			drive_close(device);
		}
	}
}

/* When the batch is on flash, with the first three channels reading as it starts. */
static uint64_t
batch_time_ns(const char *settings)
{
	struct cachessd_device *device = open_with_a_batch(settings);
	uint64_t start_ns = cachessd_device_now(device), time_ns;

	UT_EQUAL(evict_with_busy_channels(device, 3), 5);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "96 97 103 104 500");
	while (drive_result(device, "buffer.destaged") < 5) {
		cachessd_device_advance(device, cachessd_device_next_event(device));
	}
	time_ns = cachessd_device_now(device) - start_ns;
	drive_close(device);
	return time_ns;
}

static void
a_batch_is_striped_over_the_idle_channels(void)
{
	const uint64_t one_page_ns = DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS;

	/* The write's own microsecond in the buffer follows the first program to end. */
	UT_EQUAL(batch_time_ns("vs-batch.adjacent_visible=on"), one_page_ns + 1000);
	UT_EQUAL(batch_time_ns("vs-batch.adjacent_visible=on vs-batch-plus.stripe=off"),
		 DRIVE_READ_NS + DRIVE_TRANSFER_NS + one_page_ns);
}

static void
lone_victims_take_the_channels_in_turn(void)
{
	struct cachessd_device *device = reference_open("vs-batch-plus", 1, EIGHT_CHANNELS);

	for (uint32_t unit = 0; unit <= 8; unit++) {
		drive_write(device, unit, 1);
	}
	UT_EQUAL(drive_read(device, 0, 8), DRIVE_READ_NS + DRIVE_TRANSFER_NS);
	drive_close(device);
}

static void
a_burst_takes_each_die_once(void)
{
	struct cachessd_device *device = reference_open(
		"vs-batch-plus", 64, "nand.channels=8 vs-batch.adjacent=0 policy.charge_time=off");

	drive_write(device, 0, 64 + 3);
	UT_EQUAL(drive_write(device, 100, 16), 2 * DRIVE_TRANSFER_NS + DRIVE_PROGRAM_NS + 1000);
	drive_close(device);
}

/* The latency of a read hit that arrives 10 us into the rebuild of a graph of 64 members. */
static uint64_t
read_during_rebuild(const char *settings, uint64_t compute_ns)
{
	struct cachessd_device *device = reference_open("vs-batch", 64, settings);
	struct cachessd_request write;
	uint64_t read_ns;

	drive_write(device, 0, 63);
	drive_submit(device, &write, CACHESSD_OP_WRITE, 63 * DRIVE_UNIT, DRIVE_UNIT);
	drive_idle(device, 10000);
	read_ns = drive_read(device, 0, 1);
	UT_EQUAL(drive_wait(device, &write), compute_ns + 1000);
	UT_EQUAL(RESULT(device, "rebuilds"), 1);
	UT_EQUAL(RESULT(device, "compute_ns"), compute_ns);
	UT_EQUAL(drive_result(device, "host.blocked_reads"), compute_ns > 0);
	drive_close(device);
	return read_ns;
}

static void
a_rebuild_blocks_reads(void)
{
	UT_EQUAL(read_during_rebuild("", 64000), 54000 + 1000);
	UT_EQUAL(read_during_rebuild("vs-batch.rebuild_time=3us", 192000), 182000 + 1000);
	UT_EQUAL(read_during_rebuild("policy.charge_time=off", 0), 1000);
}

static void
vs_batch_rebuilds_by_bytes_written(void)
{
	struct cachessd_device *device = reference_open("vs-batch", 10, "");

	drive_write(device, 0, 10);
	for (int i = 0; i < 20; i++) {
		UT_EQUAL(RESULT(device, "rebuilds"), 1);
		drive_read(device, 0, 10);
		drive_io(device, CACHESSD_OP_WRITE, DRIVE_UNIT - 512, DRIVE_UNIT / 2);
	}
	UT_EQUAL(RESULT(device, "rebuilds"), 2);
	drive_close(device);
}

static void
vs_batch_plus_rebuilds_once_over_a_fifth_has_left(void)
{
	struct cachessd_device *device =
		reference_open("vs-batch-plus", 10, "vs-batch-plus.batch_limit=single");

	for (int i = 0; i < 5; i++) {
		drive_write(device, 0, 10);
	}
	drive_write(device, 100, 2);
	UT_EQUAL(RESULT(device, "rebuilds"), 1);

	/* A newcomer is no member. */
	drive_io(device, CACHESSD_OP_TRIM, 100 * DRIVE_UNIT, DRIVE_UNIT);
	drive_write(device, 200, 1);
	UT_EQUAL(RESULT(device, "rebuilds"), 1);
	drive_write(device, 300, 1);
	UT_EQUAL(RESULT(device, "rebuilds"), 2);
	drive_close(device);
}

static void
the_first_graph_can_come_early(void)
{
	struct cachessd_device *device = reference_open("vs-batch", 10, "vs-batch.start=50%");

	drive_write(device, 0, 4);
	UT_EQUAL(RESULT(device, "rebuilds"), 0);
	drive_write(device, 4, 1);
	UT_EQUAL(RESULT(device, "compute_ns"), 5000);
	drive_close(device);
}

static void
an_adopted_buffer_is_in_the_first_graph(void)
{
	struct cachessd_device *device = reference_open("lru", 9, EIGHT_CHANNELS);
	struct cachessd_config *config = cachessd_config_copy(cachessd_device_config(device));
	struct cachessd_error error;

	drive_write(device, 100, 5);
	drive_write(device, 96, 4);
	UT_REQUIRE(cachessd_config_assign(config, CACHESSD_LAYER_SET,
					  "buffer.replace=vs-batch-plus", &error) == 0);
	UT_REQUIRE(cachessd_device_reconfigure(device, config, 0, &error) == 0);
	UT_EQUAL(RESULT(device, "rebuilds"), 0);
	drive_write(device, 500, 1);
	CU_ASSERT_STRING_EQUAL(reference_contents(device), "96 97 98 102 103 104 500");
	cachessd_config_destroy(config);
	drive_close(device);
}

static void
random_drives_hold_every_property(void)
{
	drive_verify(10, 3000, "scheme=vs-batch");
	drive_verify(10, 3000, "scheme=vs-batch-plus");
	drive_verify(10, 3000,
		     "scheme=vs-batch-plus buffer.read_allocate=on vs-batch.adjacent=32 "
		     "vs-batch.adjacent_visible=on vs-batch-plus.batch_limit=idle-plus-2");
}

UT_MAIN(UT_TEST(vs_batch_matches_the_model), UT_TEST(vs_batch_plus_matches_the_model),
	UT_TEST(metadata_is_as_the_paper_counts_it), UT_TEST(a_hit_promotes_what_it_sees),
	UT_TEST(a_flat_run_batches_three), UT_TEST(idle_channels_bound_a_batch),
	UT_TEST(a_batch_is_striped_over_the_idle_channels),
	UT_TEST(lone_victims_take_the_channels_in_turn), UT_TEST(a_burst_takes_each_die_once),
	UT_TEST(a_rebuild_blocks_reads), UT_TEST(vs_batch_rebuilds_by_bytes_written),
	UT_TEST(vs_batch_plus_rebuilds_once_over_a_fifth_has_left),
	UT_TEST(the_first_graph_can_come_early), UT_TEST(an_adopted_buffer_is_in_the_first_graph),
	UT_TEST(random_drives_hold_every_property))
