/* SPDX-License-Identifier: BSD-3-Clause */

/* What all stores share, and the one that keeps nothing. */

#include "store.h"

#include "spdk/log.h"

#define SHORT_TRIM_BYTES (256 * 1024ULL)

int
store_channel_open(struct store_channel *channel, struct store *store)
{
	channel->store = store;
	STAILQ_INIT(&channel->queue);
	STAILQ_INIT(&channel->long_trims);
	return store->ops->open_channel == NULL ? 0 : store->ops->open_channel(channel);
}

void
store_channel_close(struct store_channel *channel)
{
	if (channel->context != NULL) {
		channel->store->ops->close_channel(channel);
	}
}

/* A cache that fails to write data back forgets it, so that the next flush seems to succeed. */
void
store_finish_sync(struct store_channel *channel, struct store_io *io, int status)
{
	atomic_int *sync_error = &channel->store->sync_error;

	if (io->op == CACHESSD_OP_FLUSH) {
		if (status != 0 && atomic_compare_exchange_strong(sync_error, &(int){0}, status)) {
			SPDK_ERRLOG(
				"a flush failed, so data may be lost; flushes fail until the drive is restarted\n");
		}
		io->done(io, *sync_error);
	} else if (status == 0) {
		io->op = CACHESSD_OP_FLUSH;
		store_submit(channel, io);
	} else {
		io->done(io, status);
	}
}

static void on_step_done(struct store_io *step, int status);

/* It joins the back of the queue, so other I/O waits for one step at most. */
static void
start_step(struct store_channel *channel)
{
	const struct store_io *trim = STAILQ_FIRST(&channel->long_trims);

	channel->step = (struct store_io){
		.op = trim->op,
		.refills = trim->refills,
		.offset = trim->offset,
		.length = trim->length,
		.done = on_step_done,
	};
	channel->store->ops->first_step(channel, &channel->step);
	store_submit(channel, &channel->step);
}

static void
on_step_done(struct store_io *step, int status)
{
	struct store_channel *channel = SPDK_CONTAINEROF(step, struct store_channel, step);
	struct store_io *trim = STAILQ_FIRST(&channel->long_trims);
	uint64_t passed = step->offset + step->length - trim->offset;
	bool ended = status != 0 || passed == trim->length;

	trim->offset += passed;
	trim->length -= passed;
	STAILQ_REMOVE_HEAD(&channel->long_trims, link);
	if (!ended) {
		STAILQ_INSERT_TAIL(&channel->long_trims, trim, link);
	}
	if (!STAILQ_EMPTY(&channel->long_trims)) {
		start_step(channel);
	}
	if (ended) {
		store_finish(channel, trim, status);
	}
}

void
store_submit_trim(struct store_channel *channel, struct store_io *io)
{
	if (io->length <= SHORT_TRIM_BYTES) {
		store_submit(channel, io);
		return;
	}
	STAILQ_INSERT_TAIL(&channel->long_trims, io, link);
	if (STAILQ_FIRST(&channel->long_trims) == io) {
		start_step(channel);
	}
}

static void
none_destroy(struct store *store)
{
	free(store);
}

/* Like SPDK's null bdev, it drops writes and leaves a read's buffer as it was. */
int
none_store_create(struct store **store, struct cachessd_error *error)
{
	static const struct store_ops ops = {.destroy = none_destroy};

	*store = calloc(1, sizeof(**store));
	if (*store == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	(*store)->ops = &ops;
	return 0;
}
