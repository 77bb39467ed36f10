/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The bdev through SPDK's own API, for what no host can be made to send. It is an SPDK app with
 * two reactors; the tests run on a thread of their own and wait for each step.
 */

#include "../../bdev_cachessd/bdev_cachessd.h"
#include "../../bdev_cachessd/management.h"
#include "../../bdev_cachessd/namespace.h"
#include "base/random.h"
#include "failing_flash.h"
#include "store_test.h"
#include "ut.h"

#include "spdk/env.h"
#include "spdk/event.h"
#include "spdk/nvme_spec.h"
#include "spdk/thread.h"

#include <semaphore.h>

#define CAPACITY (16 * MiB)
#define MAX_IOVS 40

struct host {
	const char *bdev_name; /* or NULL for the drive's own */
	struct spdk_thread *thread;
	struct spdk_bdev_desc *desc;
	struct spdk_io_channel *channel;
};

struct io {
	struct host *host;
	enum spdk_bdev_io_type type;
	uint64_t offset, length;
	struct iovec iovs[MAX_IOVS];
	int iov_count;
	struct io *victim; /* of an abort */
	bool success;
	int status_type, status_code; /* NVMe's */
	uint64_t done_ticks;
	sem_t done;
};

static struct host g_hosts[2];
static sem_t g_step;
static const char *g_settings;
static char g_expected[CAPACITY], g_data[CAPACITY];

static void
step_done(void *arg, int rc)
{
	UT_EQUAL(rc, 0);
	sem_post(&g_step);
}

static void
step(struct spdk_thread *thread, spdk_msg_fn run, void *arg)
{
	spdk_thread_send_msg(thread, run, arg);
	sem_wait(&g_step);
}

static void
on_created(void *arg, int rc, const struct cachessd_error *error)
{
	step_done(arg, rc);
}

static void
create(void *arg)
{
	struct cachessd_config *config = cachessd_config_create();
	struct bdev_cachessd_opts opts = {.name = "ssd", .config = config};
	struct cachessd_error error;

	if (cachessd_config_assign_all(config, CACHESSD_LAYER_SET, g_settings, &error) != 0 ||
	    bdev_cachessd_create(&opts, on_created, NULL, &error) != 0) {
		puts(error.message);
		abort();
	}
	cachessd_config_destroy(config);
}

static void
on_event(enum spdk_bdev_event_type type, struct spdk_bdev *bdev, void *arg)
{
}

static void
attach(void *arg)
{
	struct host *host = arg;
	int rc = spdk_bdev_open_ext(host->bdev_name ?: "ssd", true, on_event, NULL, &host->desc);

	host->channel = spdk_bdev_get_io_channel(host->desc);
	step_done(NULL, rc);
}

static void
detach(void *arg)
{
	struct host *host = arg;

	spdk_put_io_channel(host->channel);
	spdk_bdev_close(host->desc);
	step_done(NULL, 0);
}

static void
destroy(void *arg)
{
	struct cachessd_error error;

	UT_EQUAL(bdev_cachessd_delete("ssd", step_done, NULL, &error), 0);
}

static void
open_drive(const char *settings)
{
	g_settings = settings;
	step(spdk_thread_get_app_thread(), create, NULL);
	step(g_hosts[0].thread, attach, &g_hosts[0]);
	step(g_hosts[1].thread, attach, &g_hosts[1]);
}

static void
close_drive(void)
{
	step(g_hosts[0].thread, detach, &g_hosts[0]);
	step(g_hosts[1].thread, detach, &g_hosts[1]);
	step(spdk_thread_get_app_thread(), destroy, NULL);
}

static void
on_io(struct spdk_bdev_io *bdev_io, bool success, void *arg)
{
	struct io *io = arg;
	uint32_t result;

	io->success = success;
	spdk_bdev_io_get_nvme_status(bdev_io, &result, &io->status_type, &io->status_code);
	io->done_ticks = spdk_get_ticks();
	spdk_bdev_free_io(bdev_io);
	sem_post(&io->done);
}

static int
issue(struct io *io, struct spdk_bdev_desc *desc, struct spdk_io_channel *ch)
{
	switch (io->type) {
	case SPDK_BDEV_IO_TYPE_READ:
		return spdk_bdev_readv(desc, ch, io->iovs, io->iov_count, io->offset, io->length,
				       on_io, io);
	case SPDK_BDEV_IO_TYPE_WRITE:
		return spdk_bdev_writev(desc, ch, io->iovs, io->iov_count, io->offset, io->length,
					on_io, io);
	case SPDK_BDEV_IO_TYPE_COMPARE:
		return spdk_bdev_comparev_blocks(desc, ch, io->iovs, io->iov_count,
						 io->offset / 512, io->length / 512, on_io, io);
	case SPDK_BDEV_IO_TYPE_UNMAP:
		return spdk_bdev_unmap(desc, ch, io->offset, io->length, on_io, io);
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
		return spdk_bdev_write_zeroes(desc, ch, io->offset, io->length, on_io, io);
	case SPDK_BDEV_IO_TYPE_FLUSH:
		return spdk_bdev_flush(desc, ch, io->offset, io->length, on_io, io);
	case SPDK_BDEV_IO_TYPE_ABORT:
		return spdk_bdev_abort(desc, ch, io->victim, on_io, io);
	default:
		return spdk_bdev_reset(desc, ch, on_io, io);
	}
}

static void
on_host(void *arg)
{
	struct io *io = arg;

	if (issue(io, io->host->desc, io->host->channel) != 0) {
		abort();
	}
}

/* With a `seed`, `data` is cut at random bytes, and some pieces are empty. */
static void
submit(struct io *io, int host, enum spdk_bdev_io_type type, uint64_t offset, uint64_t length,
       char *data, uint64_t *seed)
{
	struct io *victim = type == SPDK_BDEV_IO_TYPE_ABORT ? (struct io *)data : NULL;

	*io = (struct io){&g_hosts[host], type, offset, length, .victim = victim};
	for (int pieces = seed == NULL ? 1 : 1 + (int)random_below(seed, MAX_IOVS);
	     data != NULL && pieces > 0; pieces--) {
		size_t piece =
			pieces == 1 ? length : random_below(seed, length / 4) * (pieces % 5 > 0);

		io->iovs[io->iov_count++] = (struct iovec){data, piece};
		data += piece;
		length -= piece;
	}
	sem_init(&io->done, 0, 0);
	spdk_thread_send_msg(io->host->thread, on_host, io);
}

static bool
finish(struct io *io)
{
	sem_wait(&io->done);
	return io->success;
}

static void
run_mix(const char *settings, uint64_t block)
{
	static const enum spdk_bdev_io_type types[] = {
		SPDK_BDEV_IO_TYPE_WRITE, SPDK_BDEV_IO_TYPE_WRITE, SPDK_BDEV_IO_TYPE_READ,
		SPDK_BDEV_IO_TYPE_READ,	 SPDK_BDEV_IO_TYPE_UNMAP, SPDK_BDEV_IO_TYPE_WRITE_ZEROES,
		SPDK_BDEV_IO_TYPE_FLUSH};
	uint64_t seed = block;
	struct io io;

	open_drive(settings);
	memset(g_expected, 0, CAPACITY);
	for (int i = 0; i < 400; i++) {
		enum spdk_bdev_io_type type = types[random_below(&seed, COUNT_OF(types))];
		uint64_t length =
			block * (1 + random_below(&seed, (i % 4 ? 64 * KiB : 5 * MiB) / block));
		uint64_t offset = block * random_below(&seed, (CAPACITY - length) / block + 1);

		for (uint64_t at = 0; at < length; at += sizeof(uint64_t)) {
			*(uint64_t *)&g_data[at] = random_next(&seed);
		}
		submit(&io, i % 2, type, offset, length, g_data, &seed);
		CU_ASSERT(finish(&io));
		if (type == SPDK_BDEV_IO_TYPE_READ) {
			UT_EQUAL(memcmp(g_data, g_expected + offset, length), 0);
		} else if (type == SPDK_BDEV_IO_TYPE_WRITE) {
			memcpy(g_expected + offset, g_data, length);
		} else if (type != SPDK_BDEV_IO_TYPE_FLUSH) {
			memset(g_expected + offset, 0, length);
		}
	}
	close_drive();
}

#define QUICK                                                                                      \
	"capacity=16MiB check=on buffer.size=256k nand.read=1us nand.program=1us nand.erase=1us nand.bus=0 "

static void
any_iovec_shape_reads_back_from_either_reactor(void)
{
	run_mix(QUICK, 512);
	run_mix(QUICK "block_size=4096 buffer.volatile=on", 4096);
}

#define BURST 3000 /* more than the owner's ring holds */

/* Between two polls of its thread. */
static void
issue_burst(void *ios)
{
	for (int i = 0; i < BURST; i++) {
		on_host((struct io *)ios + i);
	}
}

static void
a_burst_from_each_reactor_completes(void)
{
	static struct io ios[2][BURST];

	open_drive(QUICK);
	for (int host = 0; host < 2; host++) {
		for (uint64_t i = 0; i < BURST; i++) {
			uint64_t offset = (2 * i + host) * 512;

			memset(g_expected + offset, (int)(i + host), 512);
			ios[host][i] = (struct io){&g_hosts[host],
						   SPDK_BDEV_IO_TYPE_WRITE,
						   offset,
						   512,
						   .iovs = {{g_expected + offset, 512}},
						   .iov_count = 1};
			sem_init(&ios[host][i].done, 0, 0);
		}
		spdk_thread_send_msg(g_hosts[host].thread, issue_burst, ios[host]);
	}
	for (int i = 0; i < BURST; i++) {
		CU_ASSERT(finish(&ios[0][i]) && finish(&ios[1][i]));
	}
	submit(&ios[0][0], 0, SPDK_BDEV_IO_TYPE_READ, 0, BURST * KiB, g_data, NULL);
	CU_ASSERT(finish(&ios[0][0]));
	UT_EQUAL(memcmp(g_data, g_expected, BURST * KiB), 0);
	close_drive();
}

static void
an_emulated_compare_gets_a_buffer(void)
{
	struct io io;

	open_drive(QUICK);
	memset(g_data, 7, 8192);
	submit(&io, 0, SPDK_BDEV_IO_TYPE_WRITE, 512, 8192, g_data, NULL);
	CU_ASSERT(finish(&io));
	submit(&io, 1, SPDK_BDEV_IO_TYPE_COMPARE, 512, 8192, g_data, NULL);
	CU_ASSERT(finish(&io));
	submit(&io, 1, SPDK_BDEV_IO_TYPE_COMPARE, 0, 8192, g_data, NULL);
	CU_ASSERT(!finish(&io));
	close_drive();
}

/* One reactor rewrites and trims an extent while the other reads it. */
static void
a_block_never_tears(void)
{
	const uint64_t length = 2 * MiB;
	struct io changes[3], read;

	open_drive(QUICK "block_size=4096 buffer.size=4MiB");
	memset(g_expected, 1, length);
	memset(g_expected + length, 2, length);
	for (int round = 0; round < 150; round++) {
		submit(&changes[0], 0, SPDK_BDEV_IO_TYPE_WRITE, 0, length, g_expected, NULL);
		submit(&changes[1], 0, SPDK_BDEV_IO_TYPE_WRITE, 0, length, g_expected + length,
		       NULL);
		submit(&changes[2], 0, SPDK_BDEV_IO_TYPE_UNMAP, 0, length, NULL, NULL);
		usleep(round * 10);
		submit(&read, 1, SPDK_BDEV_IO_TYPE_READ, 0, length, g_data, NULL);
		CU_ASSERT(finish(&changes[0]) && finish(&changes[1]) && finish(&changes[2]));
		CU_ASSERT(finish(&read));
		for (uint64_t at = 0; at < length; at += 4096) {
			UT_EQUAL(memcmp(g_data + at, g_data + at + 1, 4095), 0);
		}
	}
	close_drive();
}

static void
abort_fails_and_reset_drains(void)
{
	struct io near, far, abort_io, reset;
	uint64_t start_ticks = spdk_get_ticks();

	open_drive(QUICK "nand.read=500ms");
	submit(&near, 0, SPDK_BDEV_IO_TYPE_READ, 0, 4096, g_data, NULL);
	submit(&far, 1, SPDK_BDEV_IO_TYPE_READ, 4096, 4096, g_data + 4096, NULL);
	submit(&abort_io, 1, SPDK_BDEV_IO_TYPE_ABORT, 0, 0, (char *)&far, NULL);
	CU_ASSERT(!finish(&abort_io));
	submit(&reset, 0, SPDK_BDEV_IO_TYPE_RESET, 0, 0, NULL, NULL);
	CU_ASSERT(finish(&reset) && finish(&near) && finish(&far));
	CU_ASSERT(reset.done_ticks > MAX(near.done_ticks, far.done_ticks));
	CU_ASSERT(MIN(near.done_ticks, far.done_ticks) - start_ticks >= spdk_get_ticks_hz() / 2);
	close_drive();
}

static int
hang_reads(struct controller *controller, void *arg, struct cachessd_error *error)
{
	return controller_input(controller, "fault add op=read hang", error);
}

static void
add_hang(void *arg)
{
	struct cachessd_error error;

	UT_EQUAL(management_call("ssd", hang_reads, on_created, NULL, &error), 0);
}

static void
a_reset_leaves_other_namespaces_alone(void)
{
	struct io reads[2], reset;

	g_hosts[0].bdev_name = "ssdn1";
	g_hosts[1].bdev_name = "ssdn2";
	open_drive(QUICK "namespaces=2");
	step(spdk_thread_get_app_thread(), add_hang, NULL);
	submit(&reads[0], 0, SPDK_BDEV_IO_TYPE_READ, 0, 4096, g_data, NULL);
	submit(&reads[1], 1, SPDK_BDEV_IO_TYPE_READ, 0, 4096, g_data + 4096, NULL);
	for (int host = 0; host < 2; host++) {
		UT_EQUAL(sem_trywait(&reads[host].done), -1);
		submit(&reset, host, SPDK_BDEV_IO_TYPE_RESET, 0, 0, NULL, NULL);
		CU_ASSERT(finish(&reset) && !finish(&reads[host]));
	}
	close_drive();
	g_hosts[0].bdev_name = g_hosts[1].bdev_name = NULL;
}

static void
assert_fails(enum spdk_bdev_io_type type, uint64_t offset, uint64_t length, int status_type,
	     int status_code)
{
	for (int host = 0; host < 2; host++) {
		struct io io;

		submit(&io, host, type, offset, length, g_data, NULL);
		CU_ASSERT(!finish(&io));
		UT_EQUAL(io.status_type, status_type);
		UT_EQUAL(io.status_code, status_code);
	}
}

/* The bdev layer then lets through what only the model can refuse. */
static void
overstate_size(void *arg)
{
	struct spdk_bdev *bdev = spdk_bdev_get_by_name("ssd");

	step_done(NULL, spdk_bdev_notify_blockcnt_change(bdev, 2 * bdev->blockcnt));
}

static void
refuse_past_the_end(const char *settings)
{
	static const enum spdk_bdev_io_type types[] = {
		SPDK_BDEV_IO_TYPE_WRITE, SPDK_BDEV_IO_TYPE_READ, SPDK_BDEV_IO_TYPE_UNMAP,
		SPDK_BDEV_IO_TYPE_WRITE_ZEROES};
	const uint64_t last = CAPACITY - 4096;
	struct io io;

	open_drive(settings);
	step(spdk_thread_get_app_thread(), overstate_size, NULL);
	memset(g_expected, 1, 4096);
	submit(&io, 0, SPDK_BDEV_IO_TYPE_WRITE, last, 4096, g_expected, NULL);
	CU_ASSERT(finish(&io));
	memset(g_data, 2, 8192);
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		assert_fails(types[i], last, 8192, SPDK_NVME_SCT_GENERIC,
			     SPDK_NVME_SC_LBA_OUT_OF_RANGE);
	}
	UT_EQUAL(g_data[0], 2);
	submit(&io, 0, SPDK_BDEV_IO_TYPE_READ, last, 4096, g_data, NULL);
	CU_ASSERT(finish(&io));
	UT_EQUAL(memcmp(g_data, g_expected, 4096), 0);
	close_drive();
}

static void
what_the_model_refuses_touches_no_data(void)
{
	refuse_past_the_end(QUICK);
	refuse_past_the_end(QUICK "buffer.volatile=on");
}

static int
fail_flash(struct controller *controller, void *status, struct cachessd_error *error)
{
	flash_fail(controller->model, *(enum cachessd_status *)status);
	return 0;
}

static void
call_fail_flash(void *status)
{
	struct cachessd_error error;

	UT_EQUAL(management_call_judging("ssd", fail_flash, on_created, status, &error), 0);
}

static void
set_flash_status(enum cachessd_status status)
{
	step(spdk_thread_get_app_thread(), call_fail_flash, &status);
}

static void
a_write_that_the_model_fails_touches_no_data(void)
{
	struct io io;

	open_drive(QUICK "buffer.size=0 check=off");
	set_flash_status(CACHESSD_STATUS_OK);
	memset(g_expected, 'a', 4096);
	submit(&io, 1, SPDK_BDEV_IO_TYPE_WRITE, 8192, 4096, g_expected, NULL);
	CU_ASSERT(finish(&io));
	set_flash_status(CACHESSD_STATUS_WRITE_FAULT);
	memset(g_data, 'b', 4096);
	submit(&io, 1, SPDK_BDEV_IO_TYPE_WRITE, 8192, 4096, g_data, NULL);
	CU_ASSERT(!finish(&io));
	submit(&io, 0, SPDK_BDEV_IO_TYPE_READ, 8192, 4096, g_data, NULL);
	CU_ASSERT(finish(&io));
	UT_EQUAL(memcmp(g_data, g_expected, 4096), 0);
	close_drive();
}

/* The status is that of the flash, whatever the command: a write of part of a unit first reads. */
static void
a_status_of_the_flash_reaches_the_host(void)
{
	const int media = SPDK_NVME_SCT_MEDIA_ERROR;
	struct io io;

	open_drive(QUICK "buffer.size=0 check=off");
	set_flash_status(CACHESSD_STATUS_UNRECOVERED_READ);
	assert_fails(SPDK_BDEV_IO_TYPE_READ, 0, 4096, media, SPDK_NVME_SC_UNRECOVERED_READ_ERROR);
	assert_fails(SPDK_BDEV_IO_TYPE_WRITE, 0, 512, media, SPDK_NVME_SC_UNRECOVERED_READ_ERROR);
	set_flash_status(CACHESSD_STATUS_WRITE_FAULT);
	assert_fails(SPDK_BDEV_IO_TYPE_WRITE, 0, 4096, media, SPDK_NVME_SC_WRITE_FAULTS);
	close_drive();

	open_drive(QUICK "buffer.volatile=on buffer.destage=on-demand check=off");
	set_flash_status(CACHESSD_STATUS_UNRECOVERED_READ);
	assert_fails(SPDK_BDEV_IO_TYPE_READ, 0, 4096, media, SPDK_NVME_SC_UNRECOVERED_READ_ERROR);
	set_flash_status(CACHESSD_STATUS_WRITE_FAULT);
	submit(&io, 0, SPDK_BDEV_IO_TYPE_WRITE, 0, 4096, g_data, NULL);
	CU_ASSERT(finish(&io));
	submit(&io, 0, SPDK_BDEV_IO_TYPE_FLUSH, 0, CAPACITY, NULL, NULL);
	CU_ASSERT(!finish(&io));
	UT_EQUAL(io.status_type, media);
	UT_EQUAL(io.status_code, SPDK_NVME_SC_WRITE_FAULTS);
	close_drive();
}

static int
barren_init(void)
{
	return 0;
}

static struct spdk_bdev_module g_barren_module = {.name = "barren", .module_init = barren_init};

SPDK_BDEV_MODULE_REGISTER(barren, &g_barren_module)

static int
barren_destruct(void *ctx)
{
	return 0;
}

static bool
barren_supports(void *ctx, enum spdk_bdev_io_type type)
{
	return true;
}

static struct spdk_io_channel *
barren_get_channel(void *ctx)
{
	return NULL;
}

static void
on_refused(void *arg, int rc, const struct cachessd_error *error)
{
	UT_CONTAINS(error == NULL ? NULL : error->message, "no channel");
	CU_ASSERT(spdk_bdev_get_by_name("ssd") == NULL);
	UT_EQUAL(spdk_bdev_unregister_by_name("barren", &g_barren_module, step_done, NULL), 0);
}

static void
create_on_barren(void *arg)
{
	struct cachessd_config *config = cachessd_config_create();
	struct bdev_cachessd_opts opts = {.name = "ssd", .base_bdev = "barren", .config = config};
	struct cachessd_error error;

	if (cachessd_config_assign_all(config, CACHESSD_LAYER_SET, QUICK "buffer.volatile=on",
				       &error) != 0 ||
	    bdev_cachessd_create(&opts, on_refused, NULL, &error) != 0) {
		abort();
	}
	cachessd_config_destroy(config);
}

static void
register_barren(void *arg)
{
	static const struct spdk_bdev_fn_table table = {.destruct = barren_destruct,
							.io_type_supported = barren_supports,
							.get_io_channel = barren_get_channel};
	static struct spdk_bdev barren = {.name = "barren",
					  .blocklen = 512,
					  .blockcnt = CAPACITY / 512,
					  .module = &g_barren_module,
					  .fn_table = &table};

	if (spdk_bdev_register(&barren) != 0 ||
	    spdk_bdev_wait_for_examine(create_on_barren, NULL) != 0) {
		abort();
	}
}

/* Such as an NVMe drive that has run out of queues. */
static void
a_base_that_gives_no_channel_is_refused(void)
{
	step(spdk_thread_get_app_thread(), register_barren, NULL);
}

static void
exit_thread(void *arg)
{
	spdk_thread_exit(spdk_get_thread());
	sem_post(&g_step);
}

static void *
run_tests(void *arg)
{
	CU_TestInfo tests[] = {UT_TEST(any_iovec_shape_reads_back_from_either_reactor),
			       UT_TEST(a_burst_from_each_reactor_completes),
			       UT_TEST(an_emulated_compare_gets_a_buffer),
			       UT_TEST(a_block_never_tears),
			       UT_TEST(abort_fails_and_reset_drains),
			       UT_TEST(a_reset_leaves_other_namespaces_alone),
			       UT_TEST(what_the_model_refuses_touches_no_data),
			       UT_TEST(a_write_that_the_model_fails_touches_no_data),
			       UT_TEST(a_status_of_the_flash_reaches_the_host),
			       UT_TEST(a_base_that_gives_no_channel_is_refused),
			       UT_TEST(a_failed_sync_sticks),
			       UT_TEST(a_long_trim_takes_a_step_for_each_piece_of_data),
			       UT_TEST(a_trim_before_a_refill_keeps_the_memory),
			       UT_TEST(a_batch_of_copies_acts_as_one_after_another),
			       CU_TEST_INFO_NULL};
	int status;

	spdk_unaffinitize_thread();
	status = ut_run(__FILE__, tests);
	step(g_hosts[0].thread, exit_thread, NULL);
	step(g_hosts[1].thread, exit_thread, NULL);
	spdk_app_stop(status);
	return NULL;
}

static void
on_started(void *thread)
{
	for (int i = 0; i < 2; i++) {
		struct spdk_cpuset core = {0};

		spdk_cpuset_set_cpu(
			&core, i == 0 ? spdk_env_get_first_core() : spdk_env_get_last_core(), true);
		g_hosts[i].thread = spdk_thread_create("host", &core);
	}
	pthread_create(thread, NULL, run_tests, NULL);
}

int
main(int argc, char **argv)
{
	struct spdk_app_opts opts;
	pthread_t thread = 0;
	int status;

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "bdev_test";
	opts.rpc_addr = NULL;
	if (spdk_app_parse_args(argc, argv, &opts, NULL, NULL, NULL, NULL) !=
	    SPDK_APP_PARSE_ARGS_SUCCESS) {
		return 2;
	}
	sem_init(&g_step, 0, 0);
	status = spdk_app_start(&opts, on_started, &thread);
	if (thread != 0) {
		pthread_join(thread, NULL);
	}
	spdk_app_fini();
	return status != 0;
}
