/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One of a host's I/Os. It has two parts: the model's, which takes the time, and the store's,
 * which moves the bytes. It completes when both are done.
 */

#ifndef BDEV_CACHESSD_HOST_IO_H
#define BDEV_CACHESSD_HOST_IO_H

#include "store/store.h"

struct namespace_bdev;

/* Work for the store. Only an overlay uses more than `store`. */
struct overlay_job {
	struct store_io store;
	STAILQ_ENTRY(overlay_job) link;
	struct overlay *overlay;
	uint32_t cuts;
};

/* The bytes of an I/O that a fault corrupts: none if `from` is `to`. */
struct damage {
	uint64_t from;
	uint64_t to;
	uint32_t block_bytes;
};

/* The store_status of an I/O that has a result to give, unless the store fails. */
#define STORE_HAS_RESULT 2

/* Only the owner changes it. */
enum kept_state {
	KEPT_IDLE,
	KEPT_BUSY,
	KEPT_AWAITED, /* and the model is through with it */
};

/* See zone_keeper.h. */
struct kept_job {
	STAILQ_ENTRY(host_io) link;
	struct zone_keeper *keeper;
	bool stored;
};

/* It lives in the bdev_io's driver_ctx. */
struct host_io {
	struct namespace_channel *channel;
	struct host_io *next; /* in a chain, or in an inbox */
	uint8_t parts;	      /* of the model and the store, how many are not done */
	bool modelled;
	uint8_t kept_state;
	int store_status;
	struct cachessd_request request;
	union {
		struct overlay_job job;
		struct spdk_poller *reset_poller;
		struct {
			int (*answer)(struct namespace_bdev *ns, struct spdk_bdev_io *bdev_io);
			int code;
		} query; /* see nvme_io_on_owner() */
	};

	/* Only while the model judges writes, or under an overlay. */
	struct damage damage;
	void (*stored)(struct store_io *io, int status); /* the `done` that its job.store had */
	struct iovec damaged;				 /* a write's own copy of its data */
	struct spdk_bdev_io *abort;			 /* what has aborted it, or NULL */
	struct kept_job kept;
};

struct io_chain {
	struct host_io *oldest;
	struct host_io **tail;
};

static inline void
io_chain_init(struct io_chain *chain)
{
	*chain = (struct io_chain){NULL, &chain->oldest};
}

static inline void
io_chain_append(struct io_chain *chain, struct host_io *io)
{
	io->next = NULL;
	*chain->tail = io;
	chain->tail = &io->next;
}

/* The oldest, or NULL. */
static inline struct host_io *
io_chain_take(struct io_chain *chain)
{
	struct host_io *io = chain->oldest;

	if (io != NULL && (chain->oldest = io->next) == NULL) {
		chain->tail = &chain->oldest;
	}
	return io;
}

static inline bool
op_zeroes(enum cachessd_op op)
{
	return op == CACHESSD_OP_TRIM || op == CACHESSD_OP_WRITE_ZEROES;
}

static inline bool
op_uses_store(enum cachessd_op op)
{
	return op != CACHESSD_OP_WRITE_UNCORRECTABLE && op != CACHESSD_OP_VERIFY;
}

/*
 * For one that the model would refuse with `refusal`, or on a drive that has an admin_mode. Returns
 * whether it may start; if not, it has been completed.
 */
bool host_io_admit(struct host_io *io, int refusal);

/*
 * Once the model is through with a trim or Write Zeroes, give its `job.store` the range that the
 * model has trimmed, which a power cut may have cut short. Returns whether there is any.
 */
bool host_io_fit_trim(struct host_io *io, uint64_t unit_bytes);

/* Do its damage to `iovs`, which hold its bytes from `from` to `to`: a bit of each block. */
void host_io_damage(const struct host_io *io, const struct iovec *iovs, uint64_t from, uint64_t to);

/*
 * Complete it with the NVMe status that names what the model, or else the store, reported. A
 * failure goes in the error log, unless the host or a power cut has ended the command.
 */
void host_io_complete(struct host_io *io);

#endif
