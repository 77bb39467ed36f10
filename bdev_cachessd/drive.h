/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One drive. Its model belongs to one reactor, the owner, and has no locks: a thread on that
 * reactor calls it directly, and any other leaves its I/O in the owner's inbox. The data is
 * copied on the submitting thread meanwhile, and the I/O completes when both are done.
 */

#ifndef BDEV_CACHESSD_DRIVE_H
#define BDEV_CACHESSD_DRIVE_H

#include "bdev_cachessd.h"
#include "store.h"

#include "spdk/bdev_module.h"
#include "spdk/env.h"
#include "spdk/thread.h"

#include <stdatomic.h>

/* Work for the store. Only an overlay uses more than `store`. */
struct overlay_job {
	struct store_io store;
	STAILQ_ENTRY(overlay_job) link;
	struct overlay *overlay;
	uint32_t cuts;
};

/* What the module keeps in a bdev_io's driver_ctx. */
struct drive_io {
	struct drive_channel *channel;
	struct drive_io *next; /* among a channel's arrivals, or in an inbox */
	uint8_t parts;	       /* of the model and the store, how many are not done */
	bool modelled;
	int store_status;
	struct cachessd_request request;
	union {
		struct overlay_job job;
		struct spdk_poller *reset_poller;
	};
};

/* Any thread adds and one takes. It is linked through the I/Os, so it is never full. */
struct inbox {
	_Atomic(struct drive_io *) newest;
};

struct drive_channel {
	struct drive *drive;
	struct spdk_poller *poller;
	uint32_t outstanding;
	bool on_owner_core;	   /* as of its last poll */
	struct drive_io *arrivals; /* since the last poll, oldest first */
	struct drive_io **arrivals_tail;
	struct store_channel store;
	struct inbox finished;
	struct cachessd_histogram lateness;

	/* What the meter last read. */
	double metered_late_ns;
	uint64_t metered_busy_ticks;
};

struct drive {
	struct spdk_bdev bdev;
	TAILQ_ENTRY(drive) link;
	struct store *store;
	char *store_name; /* as given, for save_config; with `base_name`, one is NULL */
	char *base_name;
	struct drive_file *file;   /* of a file store */
	struct creation *creation; /* until it is registered */
	int end_status;		   /* why data or state was lost as it ended, or 0 */
	bool stores_directly;	   /* on the submitting thread, rather than through `overlay` */
	uint64_t start_ticks;	   /* the model's time 0 */
	uint64_t ns_per_tick;	   /* with TICK_FRACTION_BITS */
	struct spdk_thread *owner;
	atomic_uint owner_core;
	atomic_bool examined; /* other modules have had their look, which the model does not see */
	struct cachessd_config *config; /* the app thread's copy, for save_config */

	pthread_mutex_t lock;
	struct cachessd_histogram retired_lateness; /* of channels that are gone */

	/* The owner's. */
	struct cachessd_device *model;
	struct recorder *recorder;
	struct meter *meter;
	struct spdk_poller *poller;
	struct overlay *overlay;
	uint32_t power_cuts; /* in progress: until the hosts are gone, all I/O fails */
	bool failure_logged;
	bool polled; /* by a channel on the owner's core, since the owner last looked */
	_Alignas(64) struct inbox submitted;
};

#define TICK_FRACTION_BITS 48

static inline uint64_t
drive_time_ns(const struct drive *drive, uint64_t ticks)
{
	/* An I/O can be a hair older than the drive only if the cores' counters differ. */
	ticks = spdk_max(ticks, drive->start_ticks) - drive->start_ticks;
	return (uint64_t)((unsigned __int128)ticks * drive->ns_per_tick >> TICK_FRACTION_BITS);
}

static inline uint64_t
drive_now_ns(const struct drive *drive)
{
	return drive_time_ns(drive, spdk_get_ticks());
}

static inline bool
op_zeroes(enum cachessd_op op)
{
	return op == CACHESSD_OP_TRIM || op == CACHESSD_OP_WRITE_ZEROES;
}

/* bdev_cachessd.c */

extern struct spdk_bdev_module g_cachessd_module;

/* Offer a drive that is ready for I/O to the bdev layer. */
int drive_register(struct drive *drive, struct cachessd_error *error);

/* The drive called `name`, or the only one for NULL. */
struct drive *drive_find(const char *name, struct cachessd_error *error);

/* Refuse a resolved configuration that cannot run against the wall clock. */
int drive_check_online(const struct cachessd_config *config, struct cachessd_error *error);

/* drive_life.c */

/* End a drive that has no channels left, and tell the bdev layer once it is saved and freed. */
void drive_stop(struct drive *drive);

/* The module's fini_start and module_fini: wait for the drives being made, and those ending. */
void drives_finish_making(void);
void drives_finish_ending(void);

/* storage.c */

/*
 * Make the model and the store that `opts` ask for, and describe the bdev. It can take long, and
 * needs no SPDK thread. A store on a base bdev is left for the app thread to make.
 */
int drive_open_storage(struct drive *drive, const struct bdev_cachessd_opts *opts,
		       struct cachessd_error *error);

/* io.c */

/* Send an I/O that the owner is through with back to its channel. */
void drive_deliver(struct drive_io *io);

/*
 * Once the model is through with a trim or Write Zeroes, give its `job.store` the range that the
 * model has trimmed, which a power cut may have cut short. Returns whether there is any.
 */
bool drive_fit_trim(struct drive_io *io);

void drive_submit_request(struct spdk_io_channel *ch, struct spdk_bdev_io *bdev_io);
int drive_channel_create(void *io_device, void *ctx);
void drive_channel_destroy(void *io_device, void *ctx);
int drive_owner_poll(void *arg);

#endif
