/* SPDX-License-Identifier: BSD-3-Clause */

#include "namespace_store.h"

#include "io.h"
#include "overlay.h"
#include "zone_keeper.h"

#include "spdk/string.h"

int
bdev_cachessd_inherit(const char *store, const char *base_bdev, struct cachessd_config *config,
		      struct cachessd_error *error)
{
	const struct spdk_bdev *base = base_bdev == NULL ? NULL : spdk_bdev_get_by_name(base_bdev);
	char settings[96];

	if (cachessd_drive_file_path(store) != NULL && cachessd_config_preset(config) == NULL) {
		return cachessd_drive_file_read_config(cachessd_drive_file_path(store), config,
						       error);
	}
	if (base == NULL) {
		return 0;
	}
	/* Whole mebibytes suit any unit. */
	snprintf(settings, sizeof(settings), "capacity=%" PRIu64 "MiB block_size=%u",
		 spdk_max(base->blockcnt * base->blocklen >> 20, 1U),
		 base->blocklen == 512 ? 512 : 4096);
	return cachessd_config_assign_all(config, CACHESSD_LAYER_DEFAULT, settings, error);
}

int
namespace_check_store(const struct bdev_cachessd_opts *opts, struct cachessd_error *error)
{
	const char *store = opts->store;

	if (store != NULL && opts->base_bdev != NULL) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "store and base_bdev both say where the data goes; give one");
	}
	if (store != NULL && strcmp(store, "ram") != 0 && strcmp(store, "none") != 0 &&
	    cachessd_drive_file_path(store) == NULL) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "store: '%s' is unknown; use ram, none or file:PATH", store);
	}
	return 0;
}

int
namespace_open_store(struct namespace_bdev *ns, const struct bdev_cachessd_opts *opts,
		     struct cachessd_error *error)
{
	const struct cachessd_drive_file *file = ns->controller->file;

	if (opts->base_bdev != NULL) {
		ns->base_name = strdup(opts->base_bdev);
	} else if (file != NULL) {
		ns->store_name = spdk_sprintf_alloc("file:%s", file->path);
	} else {
		ns->store_name = strdup(opts->store == NULL ? "ram" : opts->store);
	}
	if (ns->store_name == NULL && ns->base_name == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	if (ns->base_name != NULL) {
		return bdev_store_create(ns->base_name, &ns->bdev, &ns->store, error);
	}
	if (file != NULL) {
		return file_store_create(file->fd, &ns->store, error);
	}
	if (strcmp(ns->store_name, "none") == 0) {
		return none_store_create(&ns->store, error);
	}
	return ram_store_create(cachessd_device_info(ns->controller->model)->capacity_bytes,
				&ns->store, error);
}

static int
open_zones(struct namespace_bdev *ns, struct cachessd_error *error)
{
	struct controller *controller = ns->controller;

	if (ns->bdev.blockcnt > 1ULL << 32) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"capacity: SPDK answers Zone Append with 32 bits of its block; use 2TiB or less, or up to 16TiB with block_size=4096");
	}
	if (controller->file != NULL) {
		file_store_sync_too(ns->store, controller->file->marks_fd);
	}
	return !store_keeps_data(ns->store)
		       ? 0
		       : zone_keeper_create(controller->model, ns->store, controller->file,
					    &controller->keeper, error);
}

int
namespace_open_overlay(struct namespace_bdev *ns, struct cachessd_error *error)
{
	struct controller *controller = ns->controller;
	int rc;

	if (ns->bdev.zoned) {
		return open_zones(ns, error);
	}
	if (!ns->bdev.write_cache || !store_keeps_data(ns->store)) {
		return 0;
	}
	rc = overlay_create(controller->model, ns->store, io_deliver, &ns->overlay, error);
	controller->has_overlays = rc == 0;
	return rc;
}

bool
namespace_close_overlay(struct namespace_bdev *ns)
{
	struct controller *controller = ns->controller;

	if (controller->keeper != NULL && !zone_keeper_poll(controller->keeper)) {
		zone_keeper_destroy(controller->keeper);
		controller->keeper = NULL;
	}
	if (ns->overlay != NULL && overlay_drain(ns->overlay)) {
		ns->lost_data = overlay_lost_data(ns->overlay);
		overlay_destroy(ns->overlay);
		ns->overlay = NULL;
	}
	return ns->overlay == NULL && controller->keeper == NULL;
}

int
namespace_close_store(struct namespace_bdev *ns)
{
	bool lost;

	if (ns->store == NULL) {
		return 0;
	}
	lost = ns->lost_data || ns->store->sync_error != 0;
	ns->store->ops->destroy(ns->store);
	ns->store = NULL;
	return lost ? -EIO : 0;
}
