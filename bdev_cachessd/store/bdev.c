/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A store on any other bdev, such as a real NVMe drive. A trim writes zeroes, since an unmap need
 * not leave the zeros that this drive promises. Long trims pass over the extents that an earlier
 * one zeroed and nothing has written since.
 */

#include "store.h"

#include "spdk/log.h"
#include "spdk/module/bdev/nvme.h"
#include "spdk/nvme_spec.h"
#include "spdk/string.h"
#include "spdk/thread.h"

#define EXTENT_BYTES (4ULL << 20)

/* An extent that is being zeroed holds the address of that step, unless a write intervenes. */
#define EXTENT_UNKNOWN 0
#define EXTENT_ZERO 1

struct bdev_store {
	struct store store;
	struct spdk_bdev_desc *desc;
	struct spdk_bdev *over;
	bool is_nvme;
	bool flushes;
	atomic_uintptr_t extents[];
};

static inline struct bdev_store *
base_of(const struct store *store)
{
	return SPDK_CONTAINEROF(store, struct bdev_store, store);
}

static inline struct spdk_bdev_desc *
desc_of(const struct store *store)
{
	return base_of(store)->desc;
}

static void
base_destroy(struct store *store)
{
	if (desc_of(store) != NULL) {
		spdk_bdev_close(desc_of(store)); /* which ends the claim */
	}
	free(store);
}

static int
base_open_channel(struct store_channel *channel)
{
	channel->context = spdk_bdev_get_io_channel(desc_of(channel->store));
	return channel->context == NULL ? -ENOMEM : 0;
}

static void
base_close_channel(struct store_channel *channel)
{
	spdk_put_io_channel(channel->context);
}

/* The first extent that may hold data. */
static void
base_first_step(struct store_channel *channel, struct store_io *trim)
{
	atomic_uintptr_t *extents = base_of(channel->store)->extents;
	uint64_t end = trim->offset + trim->length, index = trim->offset / EXTENT_BYTES;

	while (index * EXTENT_BYTES < end && extents[index] == EXTENT_ZERO) {
		index++;
	}
	trim->offset = spdk_min(end, spdk_max(trim->offset, index * EXTENT_BYTES));
	trim->length = spdk_min(end, (index + 1) * EXTENT_BYTES) - trim->offset;
	if (trim->length == EXTENT_BYTES) {
		extents[index] = (uintptr_t)trim;
	}
}

static void
update_extents(const struct store_io *io, bool success)
{
	atomic_uintptr_t *extents = base_of(io->channel->store)->extents;
	uint64_t index = io->offset / EXTENT_BYTES;

	if (io->op == CACHESSD_OP_WRITE) {
		for (; index * EXTENT_BYTES < io->offset + io->length; index++) {
			if (extents[index] != EXTENT_UNKNOWN) {
				extents[index] = EXTENT_UNKNOWN;
			}
		}
	} else if (io == &io->channel->step) {
		atomic_compare_exchange_strong(&extents[index], &(uintptr_t){(uintptr_t)io},
					       success ? EXTENT_ZERO : EXTENT_UNKNOWN);
	}
}

static int
failure_of(const struct spdk_bdev_io *bdev_io)
{
	uint32_t cdw0;
	int sct, sc;

	spdk_bdev_io_get_nvme_status(bdev_io, &cdw0, &sct, &sc);
	return sct == SPDK_NVME_SCT_GENERIC && sc == SPDK_NVME_SC_CAPACITY_EXCEEDED ? -ENOSPC
										    : -EIO;
}

static void
finish(struct store_io *io, int status)
{
	update_extents(io, status == 0);
	store_finish(io->channel, io, status);
}

static void
on_done(struct spdk_bdev_io *bdev_io, bool success, void *arg)
{
	int status = success ? 0 : failure_of(bdev_io);

	spdk_bdev_free_io(bdev_io);
	finish(arg, status);
}

static int
issue_flush(const struct bdev_store *base, struct spdk_io_channel *ch, struct store_io *io)
{
	static const struct spdk_nvme_cmd flush = {.opc = SPDK_NVME_OPC_FLUSH};

	/* Unless its enable_flush is set, the NVMe module answers a flush itself. */
	if (base->is_nvme) {
		return spdk_bdev_nvme_io_passthru(base->desc, ch, &flush, NULL, 0, on_done, io);
	}
	return spdk_bdev_flush_blocks(base->desc, ch, 0,
				      spdk_bdev_get_num_blocks(spdk_bdev_desc_get_bdev(base->desc)),
				      on_done, io);
}

/* Returns 1 for what the base has no need of. */
static int
issue(const struct bdev_store *base, struct spdk_io_channel *ch, struct store_io *io)
{
	switch (io->op) {
	case CACHESSD_OP_READ:
		return spdk_bdev_readv(base->desc, ch, io->iovs, io->iov_count, io->offset,
				       io->length, on_done, io);
	case CACHESSD_OP_WRITE:
		return spdk_bdev_writev(base->desc, ch, io->iovs, io->iov_count, io->offset,
					io->length, on_done, io);
	case CACHESSD_OP_FLUSH:
		return base->flushes ? issue_flush(base, ch, io) : 1;
	default:
		return io->length == 0 ? 1
				       : spdk_bdev_write_zeroes(base->desc, ch, io->offset,
								io->length, on_done, io);
	}
}

static bool
base_poll(struct store_channel *channel)
{
	bool busy = false;

	while (!STAILQ_EMPTY(&channel->queue)) {
		struct store_io *io = store_take(channel);
		int rc;

		io->channel = channel;
		rc = issue(base_of(channel->store), channel->context, io);
		if (rc == -ENOMEM) {
			STAILQ_INSERT_HEAD(&channel->queue, io, link);
			break;
		}
		if (rc != 0) {
			finish(io, rc > 0 ? 0 : -EIO);
		}
		busy = true;
	}
	return busy;
}

static void
on_event(enum spdk_bdev_event_type type, struct spdk_bdev *base, void *arg)
{
	struct bdev_store *store = arg;
	struct spdk_bdev *over = store->over;

	store->store.gone |= type == SPDK_BDEV_EVENT_REMOVE;
	/* It is not found if it has yet to be registered, or is on its way out already. */
	if (type == SPDK_BDEV_EVENT_REMOVE && spdk_bdev_get_by_name(over->name) == over) {
		spdk_bdev_unregister_by_name(over->name, over->module, NULL, NULL);
	}
}

static int
check_fit(const struct spdk_bdev *base, const struct spdk_bdev *over, struct cachessd_error *error)
{
	uint32_t block_bytes = spdk_bdev_get_block_size(base);
	uint64_t bytes = spdk_bdev_get_num_blocks(base) * block_bytes;

	if (over->blocklen % block_bytes != 0 || spdk_bdev_get_md_size(base) != 0) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"base_bdev: %s has %u-byte blocks; it must have no metadata, and block_size must be a multiple",
			base->name, block_bytes);
	}
	if (over->blockcnt * over->blocklen > bytes) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"base_bdev: %s is smaller than the drive; use capacity=%" PRIu64
			"KiB or less",
			base->name, bytes / 1024);
	}
	return 0;
}

static bool
is_nvme(const struct spdk_bdev *bdev)
{
	return strcmp(spdk_bdev_get_module_name(bdev), "nvme") == 0;
}

/* SPDK does not say what lies under a bdev, so any NVMe drive with a cache may. */
static void
warn_of_dropped_flushes(struct spdk_bdev *base)
{
	struct spdk_bdev_nvme_opts opts;
	struct spdk_bdev *bdev = spdk_bdev_first();

	while (bdev != NULL && !(is_nvme(bdev) && spdk_bdev_has_write_cache(bdev))) {
		bdev = spdk_bdev_next(bdev);
	}
	if (bdev == NULL) {
		return;
	}
	spdk_bdev_nvme_get_opts(&opts, sizeof(opts));
	if (!spdk_bdev_io_type_supported(base, SPDK_BDEV_IO_TYPE_FLUSH)) {
		SPDK_WARNLOG("%s takes no flushes, so none reaches an NVMe drive under it\n",
			     base->name);
	} else if (!opts.enable_flush) {
		SPDK_WARNLOG(
			"no flush reaches an NVMe drive under %s; set enable_flush in bdev_nvme_set_options\n",
			base->name);
	}
}

static void
choose_flush(struct bdev_store *base)
{
	struct spdk_bdev *bdev = spdk_bdev_desc_get_bdev(base->desc);

	base->is_nvme = is_nvme(bdev);
	if (base->is_nvme) {
		base->flushes = spdk_bdev_has_write_cache(bdev);
	} else {
		base->flushes = spdk_bdev_io_type_supported(bdev, SPDK_BDEV_IO_TYPE_FLUSH);
		warn_of_dropped_flushes(bdev);
	}
}

int
bdev_store_create(const char *name, struct spdk_bdev *over, struct store **store,
		  struct cachessd_error *error)
{
	static const struct store_ops ops = {base_destroy, base_open_channel, base_close_channel,
					     base_poll, base_first_step};
	uint64_t extents = over->blockcnt * over->blocklen / EXTENT_BYTES + 1;
	struct bdev_store *base = calloc(1, sizeof(*base) + extents * sizeof(base->extents[0]));
	int rc;

	if (base == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	base->store.ops = &ops;
	base->store.needs_dma = true;
	base->over = over;
	rc = spdk_bdev_open_ext(name, true, on_event, base, &base->desc);
	if (rc == 0) {
		rc = spdk_bdev_module_claim_bdev_desc(
			base->desc, SPDK_BDEV_CLAIM_READ_MANY_WRITE_ONE, NULL, over->module);
	}
	if (rc != 0) {
		rc = CACHESSD_FAIL(
			error, -EINVAL,
			"base_bdev: cannot claim '%s' (%s); name a bdev that is not in use", name,
			spdk_strerror(-rc));
	} else {
		rc = check_fit(spdk_bdev_desc_get_bdev(base->desc), over, error);
	}
	if (rc != 0) {
		base_destroy(&base->store);
		return rc;
	}
	choose_flush(base);
	*store = &base->store;
	return 0;
}
