/* SPDX-License-Identifier: BSD-3-Clause */

/* A store keeps the drive's bytes, by LBA. They never pass through the model. */

#ifndef BDEV_CACHESSD_STORE_H
#define BDEV_CACHESSD_STORE_H

#include "cachessd/error.h"
#include "cachessd/request.h"

#include "spdk/bdev_module.h"
#include "spdk/likely.h"

#include <stdatomic.h>

struct store_io {
	STAILQ_ENTRY(store_io) link;
	enum cachessd_op op;
	bool fua;
	bool refills;	 /* a trim of what will soon be written again, so it may keep its room */
	uint64_t offset; /* bytes */
	uint64_t length;
	struct iovec *iovs;
	int iov_count;
	void (*done)(struct store_io *io, int status); /* 0, -ENOSPC or -EIO */
	struct store_channel *channel;		       /* for the store's use */
};

STAILQ_HEAD(store_queue, store_io);

/* Work for the CPU while a copy waits for memory, in short steps. It must not use the store. */
struct store_meanwhile {
	void (*run)(void *arg); /* or NULL */
	void *arg;
};

/* One thread's way to a store. */
struct store_channel {
	struct store *store;
	struct store_queue queue; /* not started yet */
	void *context;
	struct store_meanwhile meanwhile; /* its user may change it between polls */
	struct store_queue long_trims;	  /* they take turns, and `step` is part of the first */
	struct store_io step;
};

struct store_ops {
	void (*destroy)(struct store *store);
	int (*open_channel)(struct store_channel *channel); /* these two are optional */
	void (*close_channel)(struct store_channel *channel);

	/* Start and finish what it can; returns whether there was any. NULL if it keeps nothing. */
	bool (*poll)(struct store_channel *channel);

	/*
	 * Cut a long trim down to its first step, which holds nothing else up for long. The step
	 * passes over what is zero already, and may have no length.
	 */
	void (*first_step)(struct store_channel *channel, struct store_io *trim);
};

/* Each kind of store starts with this. */
struct store {
	const struct store_ops *ops;
	bool needs_dma;	       /* its buffers must come from SPDK's heap */
	bool gone;	       /* what it lies on has been removed */
	atomic_int sync_error; /* of the first flush to fail; all later ones fail too */
};

static inline bool
store_keeps_data(const struct store *store)
{
	return store->ops->poll != NULL;
}

int none_store_create(struct store **store, struct cachessd_error *error);
int ram_store_create(uint64_t capacity_bytes, struct store **store, struct cachessd_error *error);

/* On an open file of the drive's size, which stays the caller's. */
int file_store_create(int fd, struct store **store, struct cachessd_error *error);

/* Before any I/O: let a flush sync this file too, after the data. */
void file_store_sync_too(struct store *store, int fd);

/* Claims the base bdev for `over`, which is described already, and unregisters that if it goes. */
int bdev_store_create(const char *name, struct spdk_bdev *over, struct store **store,
		      struct cachessd_error *error);

int store_channel_open(struct store_channel *channel, struct store *store);
void store_channel_close(struct store_channel *channel);

/* A read, a write or a flush. */
static inline void
store_submit(struct store_channel *channel, struct store_io *io)
{
	STAILQ_INSERT_TAIL(&channel->queue, io, link);
}

/* A trim or Write Zeroes, of any length but 0. It uses up `offset` and `length`. */
void store_submit_trim(struct store_channel *channel, struct store_io *io);

/* The rest is for the stores. */

void store_finish_sync(struct store_channel *channel, struct store_io *io, int status);

/* End an I/O, or turn one that has `fua` into a flush. */
static inline void
store_finish(struct store_channel *channel, struct store_io *io, int status)
{
	if (spdk_likely(!io->fua && io->op != CACHESSD_OP_FLUSH)) {
		io->done(io, status);
	} else {
		store_finish_sync(channel, io, status);
	}
}

static inline struct store_io *
store_take(struct store_channel *channel)
{
	struct store_io *io = STAILQ_FIRST(&channel->queue);

	STAILQ_REMOVE_HEAD(&channel->queue, link);
	return io;
}

/* A position in an iovec array. */
struct iov_cursor {
	const struct iovec *iov;
	size_t offset;
};

/* The next `*length` bytes at most, as far as they are contiguous. */
static inline char *
iov_cursor_take(struct iov_cursor *cursor, size_t *length)
{
	char *at;

	while (cursor->offset >= cursor->iov->iov_len) {
		cursor->offset -= cursor->iov->iov_len;
		cursor->iov++;
	}
	at = (char *)cursor->iov->iov_base + cursor->offset;
	*length = spdk_min(*length, cursor->iov->iov_len - cursor->offset);
	cursor->offset += *length;
	return at;
}

#endif
