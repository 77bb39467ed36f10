/* SPDX-License-Identifier: BSD-3-Clause */

/* Recording and replaying as a program that embeds the library does. */

#include "cachessd/recorder.h"
#include "cachessd/replay.h"
#include "drive.h"

#include <errno.h>

#define REQUESTS 1000

struct recording {
	struct cachessd_device *device;
	struct cachessd_recorder *recorder;
	FILE *file;
	char path[32];
	const char *paths[1];
};

static struct cachessd_error g_error;

static void
start(struct recording *r)
{
	r->device = drive_open(DRIVE_SMALL "buffer.size=64KiB");
	r->file = tmpfile();
	UT_REQUIRE(r->file != NULL);
	snprintf(r->path, sizeof(r->path), "/proc/self/fd/%d", fileno(r->file));
	r->paths[0] = r->path;
	UT_REQUIRE(cachessd_recorder_create(r->file, cachessd_device_config(r->device), "a test",
					    &r->recorder, &g_error) == 0);
}

/* Reads and writes, with a reset and a change of policy on the way. */
static void
record(struct recording *r)
{
	struct cachessd_config *changed =
		drive_config(DRIVE_SMALL "buffer.size=64KiB buffer.replace=fifo");

	start(r);
	UT_REQUIRE(cachessd_config_resolve(changed, NULL, NULL, &g_error) == 0);
	for (uint64_t i = 0; i < REQUESTS; i++) {
		uint64_t now_ns = cachessd_device_now(r->device);
		struct cachessd_request request;

		if (i == 100) {
			cachessd_device_reset_results(r->device, now_ns);
			cachessd_recorder_add_control(r->recorder, CACHESSD_RECORD_RESET, now_ns);
		} else if (i == 200) {
			UT_EQUAL(cachessd_device_reconfigure(r->device, changed, now_ns, &g_error),
				 0);
			cachessd_recorder_add_change(r->recorder, now_ns, changed);
		}
		drive_submit(r->device, &request, i % 3 == 0 ? CACHESSD_OP_READ : CACHESSD_OP_WRITE,
			     i * i % 61 * DRIVE_UNIT, DRIVE_UNIT);
		cachessd_recorder_add_request(r->recorder, &request);
		drive_wait(r->device, &request);
	}
	cachessd_recorder_add_control(r->recorder, CACHESSD_RECORD_END,
				      cachessd_device_now(r->device));
	CU_ASSERT(cachessd_recorder_write(r->recorder));
	CU_ASSERT(!cachessd_recorder_write(r->recorder));
	cachessd_config_destroy(changed);
}

static void
discard(struct recording *r)
{
	cachessd_recorder_destroy(r->recorder);
	fclose(r->file);
	drive_close(r->device);
}

static struct cachessd_replay *
create(const struct cachessd_replay_options *options)
{
	struct cachessd_config *config = cachessd_config_create();
	struct cachessd_replay *replay = NULL;

	cachessd_replay_create(config, options, &replay, &g_error);
	cachessd_config_destroy(config);
	return replay;
}

static void
print_begin(void *file, const char *name)
{
	fprintf(file, "%s {\n", name);
}

static void
print_end(void *file)
{
	fputs("}\n", file);
}

static void
print_value(void *file, const char *name, const char *value)
{
	fprintf(file, "%s %s\n", name, value);
}

static void
a_recording_replays_to_the_same_results(void)
{
	struct cachessd_writer writer = {NULL, print_begin, print_end, print_value, print_value};
	struct cachessd_replay *replay = create(NULL);
	struct recording r;
	char *live, *replayed;
	size_t size;

	record(&r);
	UT_EQUAL(cachessd_recorder_requests(r.recorder), REQUESTS);
	UT_REQUIRE(cachessd_replay_open_trace(replay, r.paths, 1, NULL, &g_error) == 0);
	UT_REQUIRE(cachessd_replay_run(replay, &g_error) == 0);

	writer.arg = open_memstream(&live, &size);
	cachessd_device_results(r.device, &writer);
	fclose(writer.arg);
	writer.arg = open_memstream(&replayed, &size);
	cachessd_replay_results(replay, &writer);
	fclose(writer.arg);
	UT_CONTAINS(replayed, "buffer.replace fifo\n");
	UT_CONTAINS(replayed, "reads 300\nwrites 600\n");
	CU_ASSERT_STRING_EQUAL(replayed, live);

	free(live);
	free(replayed);
	cachessd_replay_destroy(replay);
	discard(&r);
}

static void
a_full_ring_loses_requests_and_the_file_says_how_many(void)
{
	const struct cachessd_request flush = {.op = CACHESSD_OP_FLUSH};
	struct recording r;
	char tail[64] = "";

	start(&r);
	for (int i = 0; i < 1000000 && cachessd_recorder_lost(r.recorder) < 3; i++) {
		cachessd_recorder_add_request(r.recorder, &flush);
	}
	CU_ASSERT(cachessd_recorder_requests(r.recorder) > 500000);
	cachessd_recorder_add_control(r.recorder, CACHESSD_RECORD_END, 7);
	cachessd_recorder_write(r.recorder);
	fseek(r.file, 1 - (long)sizeof(tail), SEEK_END);
	UT_EQUAL(fread(tail, sizeof(tail) - 1, 1, r.file), 1);
	UT_CONTAINS(tail, "0,F,0,0,0\n#!lost 7 3\n#!end 7\n");

	/* One that is never written leaks nothing. */
	cachessd_recorder_add_change(r.recorder, 8, cachessd_device_config(r.device));
	discard(&r);
}

static void
a_recorder_refuses_a_full_disk_and_a_broken_comment(void)
{
	struct cachessd_device *device = drive_open(DRIVE_SMALL);
	const struct cachessd_config *config = cachessd_device_config(device);
	struct cachessd_recorder *recorder;
	FILE *full = fopen("/dev/full", "w");

	UT_REQUIRE(full != NULL);
	UT_EQUAL(cachessd_recorder_create(full, config, "a\n#!end 0", &recorder, &g_error),
		 -EINVAL);
	UT_EQUAL(cachessd_recorder_create(full, config, NULL, &recorder, &g_error), -EIO);
	UT_CONTAINS(g_error.message, strerror(ENOSPC));
	fclose(full);
	drive_close(device);
}

static bool
stop_in_the_second_pass(void *arg, const struct cachessd_progress *progress)
{
	*(struct cachessd_progress *)arg = *progress;
	return progress->warming_up;
}

static void
the_caller_follows_a_run_and_can_stop_it(void)
{
	struct cachessd_progress last = {0};
	struct cachessd_replay *replay = create(&(struct cachessd_replay_options){
		.warmup.passes = 1, .progress = stop_in_the_second_pass, .arg = &last});
	struct recording r;

	record(&r);
	UT_REQUIRE(cachessd_replay_open_trace(replay, r.paths, 1, NULL, &g_error) == 0);
	UT_EQUAL(cachessd_replay_run(replay, &g_error), -ECANCELED);
	CU_ASSERT(last.requests > 0 && last.requests < REQUESTS);
	CU_ASSERT(last.share >= 0.5 && last.share <= 1);
	cachessd_replay_destroy(replay);
	discard(&r);
}

static void
calls_out_of_order_and_options_at_odds_are_refused(void)
{
	struct cachessd_replay *replay = create(NULL);
	struct recording r;

	CU_ASSERT(create(&(struct cachessd_replay_options){
			  .warmup = {.passes = 1, .time_ns = 1}}) == NULL);
	CU_ASSERT(create(&(struct cachessd_replay_options){.warmup.share = CACHESSD_UNITS_ONE}) ==
		  NULL);
	record(&r);
	UT_EQUAL(cachessd_replay_log_series(replay, r.file, 0, 0, &g_error), -EINVAL);
	UT_EQUAL(cachessd_replay_log_series(replay, r.file, 1, 1, &g_error), -EINVAL);
	UT_EQUAL(cachessd_replay_run(replay, &g_error), -EINVAL);
	UT_EQUAL(cachessd_replay_open_trace(replay, r.paths, 1, NULL, &g_error), 0);
	UT_EQUAL(cachessd_replay_open_trace(replay, r.paths, 1, NULL, &g_error), -EINVAL);
	UT_EQUAL(cachessd_replay_run(replay, &g_error), 0);
	UT_EQUAL(cachessd_replay_run(replay, &g_error), -EINVAL);
	UT_CONTAINS(g_error.message, "runs once");
	cachessd_replay_destroy(replay);
	discard(&r);
}

UT_MAIN(UT_TEST(a_recording_replays_to_the_same_results),
	UT_TEST(a_full_ring_loses_requests_and_the_file_says_how_many),
	UT_TEST(a_recorder_refuses_a_full_disk_and_a_broken_comment),
	UT_TEST(the_caller_follows_a_run_and_can_stop_it),
	UT_TEST(calls_out_of_order_and_options_at_odds_are_refused))
