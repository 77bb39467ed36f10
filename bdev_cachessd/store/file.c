/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The file store: a sparse file through io_uring, with a ring for each thread. It goes through
 * the page cache, so a write outlives the process at once and the machine after a flush.
 *
 * Linux tells only one fdatasync that data was lost, and another that ran beside it could report
 * success first. So one runs at a time, for all the flushes that waited on its thread.
 *
 * On tmpfs io_uring hands every read and write to a worker thread, though none waits for a disk.
 * There they are plain system calls.
 *
 * Where io_uring is forbidden, as in most containers, worker threads of our own stand in for it.
 */

#include "store.h"
#include "workers.h"

#include "spdk/log.h"
#include "spdk/string.h"

#include <liburing.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#define RING_ENTRIES WORKERS_PORT_JOBS
#define BYTES_PER_POLL (64 * 1024ULL) /* so that completions and new commands never wait long */
#define STEP_BYTES (8ULL << 20)	      /* of data; the filesystem locks the file while it punches */

struct file_store {
	struct store store;
	int fd;
	int marks_fd;	       /* or -1 */
	atomic_int last_errno; /* so that a full disk is logged once, not for each write */
	atomic_bool syncing;
	bool in_memory;
	struct workers *workers; /* NULL if it has io_uring */
};

struct file_channel {
	struct io_uring ring;
	struct workers_port *port; /* in place of the ring, or NULL */
	unsigned in_flight;
	struct store_queue waiting; /* flushes, for the next sync */
	struct store_queue covered; /* by the one that runs */
	bool syncs_marks;	    /* that one has finished with the data */
};

static void
file_destroy(struct store *store)
{
	struct file_store *file = SPDK_CONTAINEROF(store, struct file_store, store);

	if (file->workers != NULL) {
		workers_destroy(file->workers);
	}
	free(file);
}

static int
file_open_channel(struct store_channel *channel)
{
	struct file_store *store = SPDK_CONTAINEROF(channel->store, struct file_store, store);
	struct file_channel *file = calloc(1, sizeof(*file));
	int rc = -ENOMEM;

	if (file != NULL && store->workers == NULL) {
		rc = io_uring_queue_init(RING_ENTRIES, &file->ring, 0);
	} else if (file != NULL && (file->port = workers_port_open(store->workers)) != NULL) {
		rc = 0;
	}
	if (rc != 0) {
		free(file);
		return rc;
	}
	STAILQ_INIT(&file->waiting);
	STAILQ_INIT(&file->covered);
	channel->context = file;
	return 0;
}

static void
file_close_channel(struct store_channel *channel)
{
	struct file_channel *file = channel->context;

	if (file->port != NULL) {
		workers_port_close(file->port);
	} else {
		io_uring_queue_exit(&file->ring);
	}
	free(file);
}

/* The first data, with any hole before it. */
static void
file_first_step(struct store_channel *channel, struct store_io *trim)
{
	struct file_store *store = SPDK_CONTAINEROF(channel->store, struct file_store, store);
	off_t data;

	if (trim->length <= STEP_BYTES) {
		return;
	}
	data = lseek(store->fd, (off_t)trim->offset, SEEK_DATA);
	if (data >= 0 || errno != ENXIO) {
		uint64_t end = (data < 0 ? trim->offset : (uint64_t)data) + STEP_BYTES;

		/* Were a step to end inside a block, that block would never be freed. */
		trim->length = spdk_min(trim->length, end - end % STEP_BYTES - trim->offset);
	}
}

/* `io` is NULL for a sync. */
static void
start(struct file_channel *file, int fd, struct store_io *io)
{
	struct io_uring_sqe *sqe;

	file->in_flight++;
	if (file->port != NULL) {
		workers_submit(file->port, io);
		return;
	}
	sqe = io_uring_get_sqe(&file->ring);
	if (io == NULL) {
		io_uring_prep_fsync(sqe, fd, IORING_FSYNC_DATASYNC);
	} else if (io->op == CACHESSD_OP_READ) {
		io_uring_prep_readv(sqe, fd, io->iovs, io->iov_count, io->offset);
	} else if (io->op == CACHESSD_OP_WRITE) {
		io_uring_prep_writev(sqe, fd, io->iovs, io->iov_count, io->offset);
	} else {
		io_uring_prep_fallocate(sqe, fd, PUNCH_HOLE, (off_t)io->offset, (off_t)io->length);
	}
	io_uring_sqe_set_data(sqe, io);
}

/* Take one that start() began and that has ended, if any has. */
static bool
reap(struct file_channel *file, struct store_io **io, int *result)
{
	struct io_uring_cqe *cqe;

	if (file->port != NULL) {
		return workers_reap(file->port, io, result);
	}
	if (io_uring_peek_cqe(&file->ring, &cqe) != 0) {
		return false;
	}
	*io = io_uring_cqe_get_data(cqe);
	*result = cqe->res;
	io_uring_cqe_seen(&file->ring, cqe);
	return true;
}

/* The status of an I/O that failed with this errno. */
static int
fail(struct file_store *store, int cause)
{
	if (atomic_exchange(&store->last_errno, cause) != cause) {
		SPDK_ERRLOG("the drive's file fails, and so does the host's I/O: %s\n",
			    spdk_strerror(cause));
	}
	return cause == ENOSPC || cause == EDQUOT || cause == EFBIG ? -ENOSPC : -EIO;
}

static inline bool
moves_data(const struct store_io *io)
{
	return io->op == CACHESSD_OP_READ || io->op == CACHESSD_OP_WRITE;
}

static void
finish(struct store_channel *channel, struct store_io *io, int result)
{
	struct file_store *store = SPDK_CONTAINEROF(channel->store, struct file_store, store);
	int status = 0;

	if (result < 0) {
		status = fail(store, -result);
	} else if (moves_data(io) && (uint64_t)result != io->length) {
		/* A regular file gives less only when it has no room or has been cut. */
		status = fail(store, io->op == CACHESSD_OP_WRITE ? ENOSPC : ENODATA);
	}
	store_finish(channel, io, status);
}

/* A host may give a longer buffer than its blocks need, and the kernel would move all of it. */
static bool
has_spare_buffer(const struct store_io *io)
{
	uint64_t bytes = 0;

	for (int i = 0; i < io->iov_count; i++) {
		bytes += io->iovs[i].iov_len;
	}
	return bytes > io->length;
}

static void
finish_sync(struct store_channel *channel, int result)
{
	struct file_channel *file = channel->context;
	struct store_io *io;

	while ((io = STAILQ_FIRST(&file->covered)) != NULL) {
		STAILQ_REMOVE_HEAD(&file->covered, link);
		finish(channel, io, result);
	}
	SPDK_CONTAINEROF(channel->store, struct file_store, store)->syncing = false;
}

static bool
file_poll(struct store_channel *channel)
{
	struct file_store *store = SPDK_CONTAINEROF(channel->store, struct file_store, store);
	struct file_channel *file = channel->context;
	struct store_io *io;
	uint64_t copied = 0;
	bool busy = false;
	int result;

	/* One entry is kept for the sync. */
	while (!STAILQ_EMPTY(&channel->queue) && file->in_flight < RING_ENTRIES - 1 &&
	       copied < BYTES_PER_POLL) {
		io = store_take(channel);
		if (io->op == CACHESSD_OP_FLUSH) {
			STAILQ_INSERT_TAIL(&file->waiting, io, link);
		} else if (moves_data(io) && (store->in_memory || has_spare_buffer(io))) {
			copied += io->length;
			finish(channel, io, workers_perform(store->fd, io));
			busy = true;
		} else {
			start(file, store->fd, io);
		}
	}
	if (!STAILQ_EMPTY(&file->waiting) && !atomic_exchange(&store->syncing, true)) {
		STAILQ_CONCAT(&file->covered, &file->waiting);
		start(file, store->fd, NULL);
	}
	/* What the kernel does not take now stays in the ring for the next poll. */
	if (file->port == NULL && io_uring_sq_ready(&file->ring) > 0) {
		io_uring_submit(&file->ring);
		busy = true;
	}
	while (file->in_flight > 0 && reap(file, &io, &result)) {
		file->in_flight--;
		if (io != NULL) {
			finish(channel, io, result);
		} else if (result >= 0 && store->marks_fd >= 0 && !file->syncs_marks) {
			file->syncs_marks = true;
			start(file, store->marks_fd, NULL);
		} else {
			file->syncs_marks = false;
			finish_sync(channel, result);
		}
		busy = true;
	}
	return busy;
}

static bool
has_io_uring(void)
{
	struct io_uring ring;
	bool allowed;

	if (io_uring_queue_init(RING_ENTRIES, &ring, 0) != 0) {
		return false;
	}
	io_uring_prep_nop(io_uring_get_sqe(&ring));
	allowed = io_uring_submit(&ring) == 1;
	io_uring_queue_exit(&ring);
	return allowed;
}

int
file_store_create(int fd, struct store **store, struct cachessd_error *error)
{
	static const struct store_ops ops = {file_destroy, file_open_channel, file_close_channel,
					     file_poll, file_first_step};
	struct file_store *file;
	struct statfs filesystem;

	if (fallocate(fd, PUNCH_HOLE, lseek(fd, 0, SEEK_END), 1) != 0 && errno == EOPNOTSUPP) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"store: that filesystem cannot punch holes, which trim needs; use ext4, XFS, Btrfs or tmpfs");
	}
	file = calloc(1, sizeof(*file));
	if (file == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	if (!has_io_uring() && (file->workers = workers_create(fd)) == NULL) {
		free(file);
		return CACHESSD_FAIL(error, -ENOMEM, "store: cannot start the threads of a file");
	}
	file->store.ops = &ops;
	file->fd = fd;
	file->marks_fd = -1;
	file->in_memory = fstatfs(fd, &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC;
	*store = &file->store;
	return 0;
}

void
file_store_sync_too(struct store *store, int fd)
{
	SPDK_CONTAINEROF(store, struct file_store, store)->marks_fd = fd;
}
