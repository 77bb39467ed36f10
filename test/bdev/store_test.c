/* SPDX-License-Identifier: BSD-3-Clause */

#include "store_test.h"

#include "../../bdev_cachessd/store/store.h"
#include "base/random.h"
#include "ut.h"

#define CAPACITY (512 * GiB)
#define PENDING 1

struct job {
	struct store_io io;
	struct iovec iov;
	char bytes[4096];
	int status;
};

static const struct store_ops *g_ops;
static unsigned g_steps;

static void
on_done(struct store_io *io, int status)
{
	SPDK_CONTAINEROF(io, struct job, io)->status = status;
}

/* A write is of `fill`. */
static struct store_io *
describe(struct job *job, enum cachessd_op op, uint64_t offset, uint64_t length, char fill)
{
	*job = (struct job){
		.io = {.op = op,
		       .offset = offset,
		       .length = length,
		       .iovs = &job->iov,
		       .iov_count = 1,
		       .done = on_done},
		.iov = {job->bytes, length},
		.status = PENDING,
	};
	memset(job->bytes, fill, sizeof(job->bytes));
	return &job->io;
}

static int
await(struct store_channel *channel, const struct job *job)
{
	while (job->status == PENDING) {
		channel->store->ops->poll(channel);
	}
	return job->status;
}

static int
run(struct store_channel *channel, enum cachessd_op op, uint64_t offset, bool fua)
{
	static struct job job;

	store_submit(channel, describe(&job, op, offset, op == CACHESSD_OP_FLUSH ? 0 : 4096, 'x'));
	job.io.fua = fua;
	return await(channel, &job);
}

static char
byte_at(struct store_channel *channel, uint64_t offset)
{
	static struct job job;

	store_submit(channel, describe(&job, CACHESSD_OP_READ, offset, 1, '?'));
	UT_EQUAL(await(channel, &job), 0);
	return job.bytes[0];
}

static struct store *
open_file_store(int *fd)
{
	struct cachessd_error error;
	struct store *store;

	*fd = open("store.img", O_RDWR | O_CREAT | O_EXCL, 0600);
	UT_REQUIRE(*fd >= 0 && unlink("store.img") == 0 && ftruncate(*fd, CAPACITY) == 0);
	UT_REQUIRE(file_store_create(*fd, &store, &error) == 0);
	return store;
}

/* For one sync the descriptor is /dev/null, which cannot be synced. */
void
a_failed_sync_sticks(void)
{
	int fd, file, null = open("/dev/null", O_RDWR);
	struct store *store = open_file_store(&fd);
	struct store_channel first = {0}, second = {0};
	struct job failing, beside;

	UT_REQUIRE(store_channel_open(&first, store) == 0);
	UT_REQUIRE(store_channel_open(&second, store) == 0);
	UT_EQUAL(run(&first, CACHESSD_OP_WRITE, 0, true), 0);
	UT_EQUAL(run(&second, CACHESSD_OP_FLUSH, 0, false), 0);

	file = dup(fd);
	dup2(null, fd);
	store_submit(&first, describe(&failing, CACHESSD_OP_FLUSH, 0, 0, 0));
	store->ops->poll(&first);

	/* Until the first has its answer, the second must not ask. */
	store_submit(&second, describe(&beside, CACHESSD_OP_FLUSH, 0, 0, 0));
	CU_ASSERT(failing.status != PENDING || !store->ops->poll(&second));
	UT_EQUAL(await(&first, &failing), -EIO);
	dup2(file, fd);
	UT_EQUAL(await(&second, &beside), -EIO);

	UT_EQUAL(run(&first, CACHESSD_OP_FLUSH, 0, false), -EIO);
	UT_EQUAL(run(&second, CACHESSD_OP_WRITE, 0, true), -EIO);
	UT_EQUAL(byte_at(&second, 0), 'x');

	store_channel_close(&first);
	store_channel_close(&second);
	store->ops->destroy(store);
	close(fd);
	close(file);
	close(null);
}

static void
count_step(struct store_channel *channel, struct store_io *trim)
{
	g_steps++;
	g_ops->first_step(channel, trim);
}

static void
trim_in_steps(struct store *store)
{
	const uint64_t pieces = 40, apart = CAPACITY / pieces / 4096 * 4096;
	const uint64_t from = 512, to = (pieces - 1) * apart + 512;
	struct store_ops counting = *store->ops;
	struct store_channel channel = {0};
	struct job trim;

	g_ops = store->ops;
	counting.first_step = count_step;
	store->ops = &counting;
	UT_REQUIRE(store_channel_open(&channel, store) == 0);
	for (uint64_t i = 0; i < pieces; i++) {
		UT_EQUAL(run(&channel, CACHESSD_OP_WRITE, i * apart, false), 0);
	}

	g_steps = 0;
	store_submit_trim(&channel, describe(&trim, CACHESSD_OP_TRIM, from, to - from, 0));
	UT_EQUAL(byte_at(&channel, from - 1), 'x');
	UT_EQUAL(trim.status, PENDING);
	UT_EQUAL(await(&channel, &trim), 0);
	UT_EQUAL(g_steps, pieces);
	for (uint64_t i = 1; i < pieces; i++) {
		UT_EQUAL(byte_at(&channel, (i - 1) * apart + 512), 0);
		UT_EQUAL(byte_at(&channel, i * apart + 511), 0);
	}
	UT_EQUAL(byte_at(&channel, from - 1), 'x');
	UT_EQUAL(byte_at(&channel, to), 'x');

	g_steps = 0;
	store_submit_trim(&channel, describe(&trim, CACHESSD_OP_TRIM, GiB, to - 2 * GiB, 0));
	UT_EQUAL(await(&channel, &trim), 0);
	UT_EQUAL(g_steps, 1);

	store_channel_close(&channel);
	store->ops = g_ops;
	store->ops->destroy(store);
}

void
a_long_trim_takes_a_step_for_each_piece_of_data(void)
{
	struct cachessd_error error;
	struct store *store;
	int fd;

	UT_REQUIRE(ram_store_create(CAPACITY, &store, &error) == 0);
	trim_in_steps(store);
	trim_in_steps(open_file_store(&fd));
	close(fd);
}

/* A zone's reset keeps its memory, which a later trim then has to step through. */
void
a_trim_before_a_refill_keeps_the_memory(void)
{
	struct store_channel channel = {0};
	struct cachessd_error error;
	struct store_ops counting;
	struct store *store;
	struct job job;

	UT_REQUIRE(ram_store_create(CAPACITY, &store, &error) == 0);
	counting = *(g_ops = store->ops);
	counting.first_step = count_step;
	store->ops = &counting;
	UT_REQUIRE(store_channel_open(&channel, store) == 0);
	for (uint64_t i = 0; i < 3; i++) {
		UT_EQUAL(run(&channel, CACHESSD_OP_WRITE, i * GiB, false), 0);
	}
	for (unsigned round = 0; round < 3; round++) {
		g_steps = 0;
		describe(&job, CACHESSD_OP_TRIM, 0, 2 * GiB + 4096, 0)->refills = round == 0;
		store_submit_trim(&channel, &job.io);
		UT_EQUAL(await(&channel, &job), 0);
		UT_EQUAL(g_steps, round < 2 ? 3 : 1);
		UT_EQUAL(byte_at(&channel, GiB), 0);
	}
	store_channel_close(&channel);
	g_ops->destroy(store);
}

#define AREA_BYTES (4 * MiB + 64 * KiB) /* three extents */
#define LONGEST_BYTES (160 * KiB)
#define QUEUED 40

struct scattered_job {
	struct store_io io;
	struct iovec iovs[3];
	_Alignas(4096) char bytes[LONGEST_BYTES + 64];
	char expected[LONGEST_BYTES];
	char *start;
};

static unsigned g_pending;

static void
on_scattered_done(struct store_io *io, int status)
{
	UT_EQUAL(status, 0);
	g_pending--;
}

/* Most lie near the edge of an extent, so that they meet. `area` gets what the store should. */
static void
draw_job(struct scattered_job *job, uint64_t *seed, char *area)
{
	static const enum cachessd_op ops[] = {CACHESSD_OP_READ, CACHESSD_OP_READ,
					       CACHESSD_OP_WRITE, CACHESSD_OP_WRITE,
					       CACHESSD_OP_TRIM};
	const uint64_t grain = random_below(seed, 2) ? 512 : 4096;
	const uint64_t longest = random_below(seed, 8) ? 16 * KiB : LONGEST_BYTES;
	uint64_t length = grain * (1 + random_below(seed, longest / grain));
	uint64_t end = 2 * MiB * (1 + random_below(seed, 2)) + 64 * KiB -
		       grain * random_below(seed, 128 * KiB / grain);
	size_t first = random_below(seed, 2) ? random_below(seed, length) : length / 2;

	job->start = job->bytes + (random_below(seed, 4) ? 0 : 4);
	job->iovs[0] = (struct iovec){job->start, first};
	job->iovs[1] = (struct iovec){NULL, 0};
	job->iovs[2] = (struct iovec){job->start + first, length - first};
	job->io = (struct store_io){
		.op = ops[random_below(seed, COUNT_OF(ops))],
		.refills = random_below(seed, 2),
		.offset = end - length,
		.length = length,
		.iovs = job->iovs,
		.iov_count = 3,
		.done = on_scattered_done,
	};
	for (size_t at = 0; at < length; at += 512) {
		memset(job->start + at, 1 + (int)random_below(seed, 255), 512);
	}
	if (job->io.op == CACHESSD_OP_READ) {
		memcpy(job->expected, area + job->io.offset, length);
	} else if (job->io.op == CACHESSD_OP_WRITE) {
		memcpy(area + job->io.offset, job->start, length);
	} else {
		memset(area + job->io.offset, 0, length);
	}
}

void
a_batch_of_copies_acts_as_one_after_another(void)
{
	static struct scattered_job jobs[QUEUED];
	static char area[AREA_BYTES];
	struct store_channel channel = {0};
	struct cachessd_error error;
	struct store *store;
	uint64_t seed = 1;

	UT_REQUIRE(ram_store_create(AREA_BYTES, &store, &error) == 0);
	UT_REQUIRE(store_channel_open(&channel, store) == 0);
	for (unsigned round = 0; round < 200; round++) {
		struct job wipe;

		for (g_pending = 0; g_pending < QUEUED; g_pending++) {
			draw_job(&jobs[g_pending], &seed, area);
			store_submit(&channel, &jobs[g_pending].io);
		}
		while (store->ops->poll(&channel)) {
		}
		UT_EQUAL(g_pending, 0);
		for (const struct scattered_job *job = jobs; job < jobs + QUEUED; job++) {
			UT_REQUIRE(job->io.op != CACHESSD_OP_READ ||
				   memcmp(job->start, job->expected, job->io.length) == 0);
		}
		if (round % 5 == 0) {
			describe(&wipe, CACHESSD_OP_TRIM, 0, AREA_BYTES, 0)->refills = round % 2;
			store_submit_trim(&channel, &wipe.io);
			UT_EQUAL(await(&channel, &wipe), 0);
			memset(area, 0, sizeof(area));
		}
	}
	store_channel_close(&channel);
	store->ops->destroy(store);
}
