/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The start and the end of a drive. Whatever takes time in proportion to its size is an errand,
 * so that the other drives carry on.
 *
 * Start: an errand builds the model and the store; the app thread claims any base; the owner
 * makes the overlay; the app thread registers the bdev.
 *
 * End: the bdev layer closes every descriptor and calls destruct; the I/O device goes once its
 * last channel has; the owner empties the overlay and exits; the app thread closes any base; an
 * errand saves the model's state and frees the rest. A start that fails takes the same way out.
 */

#include "drive.h"
#include "drive_file.h"
#include "errand.h"
#include "overlay.h"
#include "recorder.h"

#include "cachessd/power.h"

#include "spdk/log.h"

#define NO_CORE (UINT32_MAX - 1) /* not even a thread outside the reactors has this one */

struct creation {
	TAILQ_ENTRY(creation) link;
	struct drive *drive;
	struct bdev_cachessd_opts opts;
	bdev_cachessd_done_fn done;
	void *arg;
	int rc;
	struct cachessd_error error;
};

static TAILQ_HEAD(, creation) g_creations = TAILQ_HEAD_INITIALIZER(g_creations);
static uint32_t g_drive_count; /* with those that are being made or ended */
static enum {
	RUNNING,
	FINISHING_MAKING,
	FINISHING_ENDING
} g_phase;
static uint32_t g_last_core = UINT32_MAX;
static bool g_lost;

bool
bdev_cachessd_lost_anything(void)
{
	return g_lost;
}

void
drives_finish_making(void)
{
	g_phase = FINISHING_MAKING;
	if (TAILQ_EMPTY(&g_creations)) {
		spdk_bdev_module_fini_start_done();
	}
}

void
drives_finish_ending(void)
{
	g_phase = FINISHING_ENDING;
	if (g_drive_count == 0) {
		spdk_bdev_module_fini_done();
	}
}

static void
end_creation(struct creation *creation)
{
	TAILQ_REMOVE(&g_creations, creation, link);
	creation->done(creation->arg, creation->rc, creation->rc == 0 ? NULL : &creation->error);
	free(creation);
	if (g_phase == FINISHING_MAKING) {
		drives_finish_making();
	}
}

static void
drive_free(struct drive *drive)
{
	cachessd_config_destroy(drive->config);
	pthread_mutex_destroy(&drive->lock);
	free(drive->store_name);
	free(drive->base_name);
	free(drive->bdev.name);
	free(drive);
}

static void
close_store(struct drive *drive)
{
	if (drive->store != NULL) {
		if (drive->store->sync_error != 0) {
			drive->end_status = -EIO;
		}
		drive->store->ops->destroy(drive->store);
		drive->store = NULL;
	}
}

static void
save(struct drive *drive)
{
	struct cachessd_error error;

	cachessd_device_advance(drive->model, drive_now_ns(drive));
	if (drive->recorder != NULL) {
		recorder_close(drive->recorder, cachessd_device_now(drive->model));
	}
	if (drive->file != NULL && drive_file_save(drive->file, drive->model, &error) != 0) {
		SPDK_ERRLOG("the model was not saved, and will resume from its last save: %s\n",
			    error.message);
		drive->end_status = -EIO;
	}
}

/* An errand. A drive that never ran leaves no file behind. */
static void
put_away(void *arg)
{
	struct drive *drive = arg;
	bool ran = drive->creation == NULL;

	if (ran) {
		save(drive);
	} else if (drive->recorder != NULL) {
		recorder_discard(drive->recorder);
	}
	close_store(drive);
	drive_file_close(drive->file, !ran);
	cachessd_device_destroy(drive->model);
}

static void
on_put_away(void *arg)
{
	struct drive *drive = arg;

	g_lost |= drive->end_status != 0;
	if (drive->creation != NULL) {
		end_creation(drive->creation);
	} else {
		/* As it stops, the bdev layer would take an error to mean that the bdev is still
		 * there. */
		spdk_bdev_destruct_done(&drive->bdev, g_phase == RUNNING ? drive->end_status : 0);
	}
	drive_free(drive);
	if (--g_drive_count == 0 && g_phase == FINISHING_ENDING) {
		spdk_bdev_module_fini_done();
	}
}

static void
on_owner_stopped(void *arg)
{
	struct drive *drive = arg;

	if (drive->base_name != NULL) {
		close_store(drive);
	}
	errand_run(put_away, on_put_away, drive);
}

static int
owner_drain(void *arg)
{
	struct drive *drive = arg;

	if (drive->overlay != NULL) {
		if (!overlay_drain(drive->overlay)) {
			return SPDK_POLLER_BUSY;
		}
		if (overlay_lost_data(drive->overlay)) {
			drive->end_status = -EIO;
		}
		cachessd_device_observe(drive->model, NULL);
		overlay_destroy(drive->overlay);
		drive->overlay = NULL;
	}
	spdk_poller_unregister(&drive->poller);
	spdk_thread_exit(spdk_get_thread());
	spdk_thread_send_msg(spdk_thread_get_app_thread(), on_owner_stopped, drive);
	return SPDK_POLLER_BUSY;
}

static void
owner_stop(void *arg)
{
	struct drive *drive = arg;

	spdk_poller_unregister(&drive->poller);
	drive->poller = SPDK_POLLER_REGISTER(owner_drain, drive, 0);
}

void
drive_stop(struct drive *drive)
{
	if (drive->owner != NULL) {
		spdk_thread_send_msg(drive->owner, owner_stop, drive);
	} else {
		on_owner_stopped(drive);
	}
}

static void
on_examined(void *arg)
{
	struct creation *creation = arg;

	/* It may have been deleted meanwhile. */
	if (drive_find(creation->opts.name, &creation->error) != NULL) {
		creation->drive->examined = true;
	}
	end_creation(creation);
}

static void
on_owner_started(void *arg)
{
	struct creation *creation = arg;
	struct drive *drive = creation->drive;

	if (creation->rc == 0 && drive->store->gone) {
		creation->rc = CACHESSD_FAIL(&creation->error, -ENODEV,
					     "base_bdev: %s has been removed", drive->base_name);
	}
	if (creation->rc == 0) {
		creation->rc = drive_register(drive, &creation->error);
	}
	if (creation->rc != 0) {
		drive_stop(drive);
		return;
	}
	drive->creation = NULL;
	if (spdk_bdev_wait_for_examine(on_examined, creation) != 0) {
		on_examined(creation);
	}
}

static void
owner_start(void *arg)
{
	struct creation *creation = arg;
	struct drive *drive = creation->drive;

	spdk_thread_bind(spdk_get_thread(), true);
	if (!drive->stores_directly) {
		creation->rc =
			overlay_create(drive, drive_deliver, &drive->overlay, &creation->error);
	}
	drive->poller = SPDK_POLLER_REGISTER(drive_owner_poll, drive, 0);
	drive->owner_core = spdk_env_get_current_core();
	spdk_thread_send_msg(spdk_thread_get_app_thread(), on_owner_started, creation);
}

/* Drives take the reactors in turn. */
static int
create_owner(struct drive *drive, struct cachessd_error *error)
{
	struct spdk_cpuset cores;

	g_last_core = g_last_core == UINT32_MAX ? UINT32_MAX : spdk_env_get_next_core(g_last_core);
	if (g_last_core == UINT32_MAX) {
		g_last_core = spdk_env_get_first_core();
	}
	spdk_cpuset_zero(&cores);
	spdk_cpuset_set_cpu(&cores, g_last_core, true);
	drive->owner = spdk_thread_create(drive->bdev.name, &cores);
	return drive->owner == NULL
		       ? CACHESSD_FAIL(error, -ENOMEM, "cannot create a thread for the drive")
		       : 0;
}

/* A user's own SPDK may lack them. It is a warning where it can lose data or spoil a recording. */
static void
tell_of_missing_patches(const struct drive *drive)
{
#ifndef SPDK_BDEV_HAS_IO_ORIGIN
	spdk_log(
		drive->bdev.write_cache || drive->recorder != NULL ? SPDK_LOG_WARN
								   : SPDK_LOG_NOTICE,
		__FILE__, __LINE__, __func__,
		"this SPDK lacks patch 0013, so a stream is a core, and FUA counts only on a Write\n");
#endif
#ifndef SPDK_BDEV_EMULATION_KEEPS_STATUS
	SPDK_NOTICELOG("this SPDK lacks patch 0014, so a Copy that fails is an Internal Error\n");
#endif
}

static void
on_built(void *arg)
{
	struct creation *creation = arg;
	struct drive *drive = creation->drive;

	if (creation->rc == 0 && drive->base_name != NULL) {
		creation->rc = bdev_store_create(drive->base_name, &drive->bdev, &drive->store,
						 &creation->error);
	}
	if (creation->rc == 0) {
		creation->rc = create_owner(drive, &creation->error);
	}
	if (creation->rc != 0) {
		drive_stop(drive);
		return;
	}
	tell_of_missing_patches(drive);
	drive->stores_directly = !cachessd_device_info(drive->model)->volatile_buffer ||
				 drive->store->ops->poll == NULL;
	drive->ns_per_tick =
		(uint64_t)(((unsigned __int128)SPDK_SEC_TO_NSEC << TICK_FRACTION_BITS) /
			   spdk_get_ticks_hz());
	drive->start_ticks = spdk_get_ticks();
	spdk_thread_send_msg(drive->owner, owner_start, creation);
}

/* An errand. */
static void
build(void *arg)
{
	struct creation *creation = arg;
	struct cachessd_error *error = &creation->error;
	struct drive *drive = creation->drive;
	int rc = drive_open_storage(drive, &creation->opts, error);

	if (rc == 0 && creation->opts.record != NULL) {
		bool restored = drive->file != NULL &&
				drive->file->saved.power_cycles + drive->file->crashes > 0;

		rc = recorder_open(creation->opts.record, drive->config, restored, &drive->recorder,
				   error);
	}
	if (rc == 0 && drive->file != NULL) {
		rc = drive_file_power_on(drive->file, error);
	}
	creation->rc = rc;
}

static int
drive_init(struct drive *drive, const struct bdev_cachessd_opts *opts, struct cachessd_error *error)
{
	memset(drive, 0, sizeof(*drive));
	pthread_mutex_init(&drive->lock, NULL);
	drive->owner_core = NO_CORE;
	drive->bdev.module = &g_cachessd_module;
	drive->bdev.name = strdup(opts->name);
	drive->config = cachessd_config_copy(opts->config);
	if (drive->bdev.name == NULL || drive->config == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	if (cachessd_config_resolve(drive->config, NULL, NULL, error) != 0 ||
	    drive_check_online(drive->config, error) != 0) {
		return -EINVAL;
	}
	return 0;
}

static bool
name_is_free(const char *name)
{
	const struct creation *creation;

	TAILQ_FOREACH (creation, &g_creations, link) {
		if (strcmp(creation->opts.name, name) == 0) {
			return false;
		}
	}
	return name[0] != '\0' && spdk_bdev_get_by_name(name) == NULL;
}

int
bdev_cachessd_create(const struct bdev_cachessd_opts *opts, bdev_cachessd_done_fn done, void *arg,
		     struct cachessd_error *error)
{
	struct creation *creation;
	struct drive *drive;
	int rc;

	if (g_phase != RUNNING) {
		return CACHESSD_FAIL(error, -ESHUTDOWN, "the target is stopping");
	}
	if (!name_is_free(opts->name)) {
		return CACHESSD_FAIL(error, -EEXIST,
				     "name: '%s' is empty or in use; choose another", opts->name);
	}
	creation = malloc(sizeof(*creation));
	drive = aligned_alloc(_Alignof(struct drive), sizeof(*drive));
	if (creation == NULL || drive == NULL) {
		free(creation);
		free(drive);
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	rc = drive_init(drive, opts, error);
	if (rc != 0) {
		drive_free(drive);
		free(creation);
		return rc;
	}
	*creation = (struct creation){.drive = drive, .opts = *opts, .done = done, .arg = arg};
	drive->creation = creation;
	TAILQ_INSERT_TAIL(&g_creations, creation, link);
	g_drive_count++;
	errand_run(build, on_built, creation);
	return 0;
}
