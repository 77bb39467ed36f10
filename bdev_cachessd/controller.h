/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A drive's controller: the model, the thread that owns it, and the recorder of its inputs. It
 * keeps time for all of the drive's namespaces, and touches no bdev and no store.
 *
 * The model has no locks. A thread on the owner's reactor calls it directly, and any other leaves
 * its I/O in the owner's ring.
 */

#ifndef BDEV_CACHESSD_CONTROLLER_H
#define BDEV_CACHESSD_CONTROLLER_H

#include "admin_state.h"
#include "error_log.h"
#include "inbox.h"
#include "power.h"

#include "cachessd/drive_file.h"

#include "spdk/env.h"
#include "spdk/thread.h"
#include "spdk/util.h"

struct controller {
	/* Fixed while it runs, so any thread may read these. */
	struct cachessd_device *model;
	struct cachessd_drive_file *file; /* where it is saved, or NULL */
	TAILQ_HEAD(, namespace_bdev) namespaces;
	struct spdk_thread *owner;
	struct spdk_ring *submitted; /* of host_io, from channels on other cores */
	atomic_uint owner_core;
	uint64_t report_ticks; /* when preconditioning next says how far it is */
	uint64_t start_ticks;  /* the model's time 0 */
	uint64_t ns_per_tick;  /* with TICK_FRACTION_BITS */

	struct zone_keeper *keeper; /* of a zoned drive whose store keeps data, or NULL */

	/* The owner sets it, and any thread reads it: the store need not wait for the model. */
	atomic_bool stores_at_once;
	atomic_uint lossy_cuts; /* likewise: how many power cuts have lost writes */

	struct admin_state admin;

	/* The app thread's. */
	struct cachessd_config *config; /* a copy of the model's, for save_config */

	/* The owner's. */
	_Alignas(64) struct recorder *recorder;
	struct limit_meter *meter;
	struct spdk_poller *poller;
	struct fault_watch *watch;
	uint64_t fault_logged_ns;
	uint32_t judging_soon; /* calls on their way that may make the model judge writes */
	bool has_overlays;     /* its buffer is volatile, and its namespaces keep data */
	bool failure_logged;
	bool hints_logged;
	uint64_t health_stamp;	    /* the model's, when `condition` was worked out */
	_Atomic uint32_t condition; /* any thread may read it: see nvme/events.c */
	bool polled; /* by a channel on the owner's core, since the owner last looked */
	uint32_t busy_polls;
	struct power power;

	_Alignas(64) struct error_log errors;
};

#define SUBMITTED_ENTRIES 1024

#define TICK_FRACTION_BITS 48

static inline uint64_t
controller_time_ns(const struct controller *controller, uint64_t ticks)
{
	/* An I/O can be a hair older than the drive only if the cores' counters differ. */
	ticks = spdk_max(ticks, controller->start_ticks) - controller->start_ticks;
	return (uint64_t)((unsigned __int128)ticks * controller->ns_per_tick >> TICK_FRACTION_BITS);
}

static inline uint64_t
controller_now_ns(const struct controller *controller)
{
	return controller_time_ns(controller, spdk_get_ticks());
}

static inline bool
controller_is_on_this_core(const struct controller *controller)
{
	return spdk_env_get_current_core() ==
	       atomic_load_explicit(&controller->owner_core, memory_order_relaxed);
}

/* Its start and end, in order. Those that can take long need no SPDK thread. */

/* It has no model yet. `config` is copied and resolved. */
int controller_create(const struct cachessd_config *config, struct controller **controller,
		      struct cachessd_error *error);

/* Make the model, or with a `path` restore or make the drive there. It can take long. */
int controller_build(struct controller *controller, const char *path, const struct spdk_uuid *uuid,
		     struct cachessd_error *error);

/* Start any recording, and note in the drive's files that it runs. It can take long. */
int controller_power_on(struct controller *controller, const char *record,
			struct cachessd_error *error);

/* Make the owner, and start the model's clock. */
int controller_start(struct controller *controller, const char *name, struct cachessd_error *error);

/*
 * Once the owner has exited, save and free the model. A drive that never `ran` leaves no file
 * behind. It can take long. Returns 0, or -EIO if the model could not be saved.
 */
int controller_close(struct controller *controller, bool ran);

void controller_free(struct controller *controller);

/* The model's inputs other than I/O. Each runs on the owner, and is recorded. */

/* Bring the model up to the wall clock, and give its time. */
uint64_t controller_catch_up(struct controller *controller);

/* It happens at `now_ns`, which the call above gave. */
void controller_reset_results(struct controller *controller, uint64_t now_ns);

/* As cachessd_device_cut(), now. */
int controller_cut_power(struct controller *controller, const struct cachessd_cut *cut,
			 struct cachessd_loss *loss, struct cachessd_error *error);

/* Give the model a line for cachessd_device_input() now. One that fails is not recorded. */
int controller_input(struct controller *controller, const char *text, struct cachessd_error *error);

struct controller_line {
	char text[96];
};

/* The line that makes a namespace with the size, blocks and sharing of `space`. */
struct controller_line controller_namespace_input(uint32_t nsid,
						  const struct cachessd_namespace *space);

/* `config` is resolved. On failure nothing changes. */
int controller_reconfigure(struct controller *controller, const struct cachessd_config *config,
			   struct cachessd_error *error);

#endif
