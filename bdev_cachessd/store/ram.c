/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ram store. It copies in batches: each copy warms up the next, and the channel's other work
 * runs while the bytes are on their way. An atomic operation would wait for them to arrive, so a
 * batch takes all of its locks first, and lets go of them last.
 */

#include "store.h"

#include "copy.h"
#include "extents.h"

#include "spdk/string.h"
#include "spdk/util.h"

/* A batch ends at either, so that completions and new commands never wait long. */
#define BATCH_IOS 32U
#define BATCH_BYTES (128 * 1024U)

#define BATCH_COPIES (2 * BATCH_IOS)

struct ram_store {
	struct store store;
	struct extents extents;
};

struct batch {
	struct store_channel *channel;
	struct extents *extents;
	uint32_t lock_count;
	uint32_t copy_count;
	struct {
		struct extent *extent;
		unsigned role;
	} locks[BATCH_IOS];
	struct copy copies[BATCH_COPIES];
};

static inline struct extents *
extents_of(struct store *store)
{
	return &SPDK_CONTAINEROF(store, struct ram_store, store)->extents;
}

/* `next` is the source of the copy after these, or NULL. */
static void
run_copies(struct batch *batch, const char *next)
{
	const struct store_meanwhile meanwhile = batch->channel->meanwhile;

	for (struct copy *copy = batch->copies, *end = copy + batch->copy_count; copy < end;
	     copy++) {
		copy_run(*copy, copy + 1 < end ? copy[1].from : next ?: copy->from);
		if (meanwhile.run != NULL) {
			meanwhile.run(meanwhile.arg);
		}
	}
	batch->copy_count = 0;
}

static void
let_go(struct batch *batch, const char *next)
{
	run_copies(batch, next);
	copy_fence();
	for (uint32_t i = 0; i < batch->lock_count; i++) {
		extent_unlock(batch->locks[i].extent, batch->locks[i].role);
	}
	batch->lock_count = 0;
}

/* A batch waits only while it holds nothing, and so no two threads can wait for each other. */
static inline void
hold(struct batch *batch, struct extent *extent, unsigned role)
{
	const uint32_t count = batch->lock_count;

	if (count > 0 && batch->locks[count - 1].extent == extent &&
	    batch->locks[count - 1].role == role) {
		return;
	}
	if (spdk_unlikely(count == BATCH_IOS || !extent_try_lock(extent, role))) {
		let_go(batch, NULL);
		extent_lock(extent, role);
	}
	batch->locks[batch->lock_count].extent = extent;
	batch->locks[batch->lock_count++].role = role;
}

static inline void
add_copy(struct batch *batch, struct copy copy, bool joins)
{
	if (joins && batch->copy_count > 0 &&
	    copy_join(&batch->copies[batch->copy_count - 1], copy)) {
		return;
	}
	if (batch->copy_count == BATCH_COPIES) {
		run_copies(batch, copy.from);
	}
	batch->copies[batch->copy_count++] = copy;
}

/* Of a range within one extent. A long write is quicker page by page, and a long read in one. */
static inline void
add_copies(struct batch *batch, const struct store_io *io, uint64_t offset, uint64_t end,
	   struct iov_cursor *cursor)
{
	static const char zeros[EXTENT_PAGE_BYTES];
	const bool writing = io->op == CACHESSD_OP_WRITE;
	const bool joins = !writing && end - offset >= COPY_LONG_BYTES;
	struct extent *extent = extents_at(batch->extents, offset);

	hold(batch, extent, writing ? EXTENT_WRITER : EXTENT_READER);
	if (writing) {
		extents_prepare_write(batch->extents, offset, end);
	}
	while (offset < end) {
		size_t length =
			spdk_min(end - offset, EXTENT_PAGE_BYTES - offset % EXTENT_PAGE_BYTES);
		char *host = iov_cursor_take(cursor, &length);
		char *kept = extents_bytes(batch->extents, offset);
		const char *from = writing ? host : extent_has_page(extent, offset) ? kept : zeros;
		bool cached = !writing && copy_is_local(host, io);

		add_copy(batch, (struct copy){writing ? kept : host, from, length, cached}, joins);
		offset += length;
	}
}

static inline void
add_io(struct batch *batch, const struct store_io *io)
{
	struct iov_cursor cursor = {.iov = io->iovs};

	for (uint64_t offset = io->offset, end = offset + io->length, stop; offset < end;
	     offset = stop) {
		stop = spdk_min(end, offset - offset % EXTENT_BYTES + EXTENT_BYTES);
		if (spdk_likely(io->op == CACHESSD_OP_READ || io->op == CACHESSD_OP_WRITE)) {
			add_copies(batch, io, offset, stop, &cursor);
		} else if (io->op != CACHESSD_OP_FLUSH) {
			let_go(batch, NULL);
			hold(batch, extents_at(batch->extents, offset), EXTENT_WRITER);
			extents_zero(batch->extents, offset, stop, io->refills);
		}
	}
}

static inline const char *
source_of(const struct extents *extents, const struct store_io *io)
{
	if (io == NULL || io->length == 0) {
		return NULL;
	}
	return io->op == CACHESSD_OP_WRITE ? io->iovs[0].iov_base
					   : extents_bytes(extents, io->offset);
}

static bool
ram_poll(struct store_channel *channel)
{
	struct store_io *ios[BATCH_IOS];
	uint32_t count = 0;
	struct batch batch;

	if (STAILQ_EMPTY(&channel->queue)) {
		return false;
	}
	/* Field by field, since an initializer would also zero its arrays. */
	batch.channel = channel;
	batch.extents = extents_of(channel->store);
	batch.lock_count = batch.copy_count = 0;

	for (uint64_t bytes = 0;
	     count < BATCH_IOS && bytes < BATCH_BYTES && !STAILQ_EMPTY(&channel->queue); count++) {
		ios[count] = store_take(channel);
		extents_warm(batch.extents, ios[count]->offset);
		bytes += ios[count]->length;
	}
	for (uint32_t i = 0; i < count; i++) {
		add_io(&batch, ios[i]);
	}
	let_go(&batch, source_of(batch.extents, STAILQ_FIRST(&channel->queue)));
	for (uint32_t i = 0; i < count; i++) {
		ios[i]->done(ios[i], 0);
	}
	return true;
}

/* The first extent that has memory. */
static void
ram_first_step(struct store_channel *channel, struct store_io *trim)
{
	uint64_t end = trim->offset + trim->length;
	uint64_t start = extents_next_resident(extents_of(channel->store), trim->offset, end);

	trim->offset = spdk_min(end, spdk_max(trim->offset, start));
	trim->length = spdk_min(end, start + EXTENT_BYTES) - trim->offset;
}

static void
ram_destroy(struct store *store)
{
	extents_fini(extents_of(store));
	free(SPDK_CONTAINEROF(store, struct ram_store, store));
}

int
ram_store_create(uint64_t capacity_bytes, struct store **store, struct cachessd_error *error)
{
	static const struct store_ops ops = {
		.destroy = ram_destroy, .poll = ram_poll, .first_step = ram_first_step};
	struct ram_store *ram = calloc(1, sizeof(*ram));
	int rc;

	if (ram == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	rc = extents_init(&ram->extents, capacity_bytes);
	if (rc != 0) {
		ram_destroy(&ram->store);
		return CACHESSD_FAIL(
			error, -ENOMEM,
			"store: cannot reserve the capacity in memory (%s); lower it, or use none",
			spdk_strerror(-rc));
	}
	ram->store.ops = &ops;
	*store = &ram->store;
	return 0;
}
