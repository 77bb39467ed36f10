/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A namespace: the bdev that hosts see, and the store that keeps its bytes. Its time comes from its
 * controller. These calls run on the app thread.
 *
 * Each drive has one for the whole of it. Those that division.h makes for its parts borrow that
 * one's store and channels.
 */

#ifndef BDEV_CACHESSD_NAMESPACE_H
#define BDEV_CACHESSD_NAMESPACE_H

#include "controller.h"

#include "cachessd/namespace.h"

#include "spdk/nvmf_spec.h"

struct namespace_bdev {
	struct spdk_bdev bdev;
	uint32_t nsid;		       /* of its requests; 0 for the whole drive */
	struct spdk_bdev_fn_table ops; /* the bdev's, unless it has the usual ones */
	struct controller *controller;
	struct namespace_bdev *whole;		/* which may be itself */
	const struct cachessd_namespace *space; /* the model's */
	TAILQ_ENTRY(namespace_bdev) sibling;	/* in the controller */
	TAILQ_ENTRY(namespace_bdev) link;	/* among all that are registered */
	atomic_bool examined; /* other modules have had their look, which the model does not see */
	atomic_bool ignores_handles; /* a host has disabled the Data Placement directive */
	bool for_errand;
	spdk_msg_fn on_removed;
	void *removed_arg;
	char nqn[SPDK_NVMF_NQN_MAX_LEN + 1]; /* as division_bind() has set it, or empty */

	struct store *store; /* its offsets count in the whole drive, as the model's units do */
	char *store_name;    /* as given, for save_config; with `base_name`, one is NULL */
	char *base_name;
	struct overlay *overlay; /* the owner's; over the store of a volatile buffer, or NULL */
	bool lost_data;		 /* the store refused some of the overlay's */

	pthread_mutex_t lock;
	struct cachessd_histogram retired_lateness; /* of channels that are gone */
};

/* One thread's way to a namespace. */
struct namespace_channel {
	struct namespace_bdev *ns; /* the whole drive */
	struct controller *controller;
	struct spdk_poller *poller;
	uint32_t outstanding;
	atomic_uint held;	  /* of those, by a fault; the owner counts them */
	bool on_owner_core;	  /* as of its last poll */
	bool keeps_data;	  /* its store does */
	struct io_chain arrivals; /* that the model has yet to get */
	struct io_chain done;	  /* in both parts, and about to complete */
	struct store_channel store;
	struct inbox finished;
	struct cachessd_histogram lateness;

	/* What the limit meter last read. */
	double metered_late_ns;
	uint64_t metered_busy_ticks;
};

/* Add one to a controller that has yet to start. Returns NULL for want of memory. */
struct namespace_bdev *namespace_create(struct controller *controller, const char *name,
					struct spdk_bdev_module *module);

/* Give the bdev the shape of the controller's model. This one needs no SPDK thread. */
void namespace_describe(struct namespace_bdev *ns, const struct spdk_uuid *uuid);

/* Give the bdev blocks of this size. It has no I/O meanwhile. */
void namespace_set_blocks(struct namespace_bdev *ns, uint32_t block_bytes);

/*
 * Offer one that is ready for I/O to the bdev layer. Once that has let go of it and its channels
 * are gone, `on_removed` runs, and must lead to spdk_bdev_destruct_done().
 */
int namespace_register(struct namespace_bdev *ns, spdk_msg_fn on_removed, void *arg,
		       struct cachessd_error *error);

void namespace_free(struct namespace_bdev *ns);

/* The whole of the drive that has a bdev called `name`, or of the only one for NULL. */
struct namespace_bdev *namespace_find(const char *name, struct cachessd_error *error);

#endif
