/* SPDX-License-Identifier: BSD-3-Clause */

/* Putting a drive together from a model and the store that was asked for. */

#include "controller.h"
#include "drive_file.h"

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

static void
describe_bdev(struct drive *drive, const uint8_t uuid[CACHESSD_UUID_BYTES])
{
	const struct cachessd_device_info *info = cachessd_device_info(drive->model);
	struct spdk_bdev *bdev = &drive->bdev;

	bdev->product_name = "cachessd";
	bdev->blocklen = info->block_bytes;
	bdev->blockcnt = info->capacity_bytes / info->block_bytes;
	bdev->write_cache = info->volatile_buffer;
	bdev->preferred_write_granularity = info->unit_bytes / info->block_bytes;
	bdev->preferred_unmap_granularity = bdev->preferred_write_granularity;
	memcpy(bdev->uuid.u.raw, uuid, CACHESSD_UUID_BYTES);
}

static int
open_file(struct drive *drive, const struct bdev_cachessd_opts *opts, struct cachessd_error *error)
{
	int rc = cachessd_drive_file_open(cachessd_drive_file_path(opts->store), drive->config,
					  opts->uuid.u.raw, &drive->file, &drive->model, error);

	if (rc != 0) {
		return rc;
	}
	describe_bdev(drive, drive->file->saved.uuid);
	drive->store_name = spdk_sprintf_alloc("file:%s", drive->file->path);
	return file_store_create(drive->file->fd, &drive->store, error);
}

static int
open_other(struct drive *drive, const struct bdev_cachessd_opts *opts, struct cachessd_error *error)
{
	const char *store = opts->store == NULL ? "ram" : opts->store;
	int rc;

	if (strcmp(store, "ram") != 0 && strcmp(store, "none") != 0) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "store: '%s' is unknown; use ram, none or file:PATH", store);
	}
	rc = cachessd_device_create(drive->config, &drive->model, error);
	if (rc != 0) {
		return rc;
	}
	describe_bdev(drive, opts->uuid.u.raw);
	if (opts->base_bdev != NULL) {
		drive->base_name = strdup(opts->base_bdev);
		return 0;
	}
	drive->store_name = strdup(store);
	if (strcmp(store, "none") == 0) {
		return none_store_create(&drive->store, error);
	}
	return ram_store_create(cachessd_device_info(drive->model)->capacity_bytes, &drive->store,
				error);
}

int
drive_open_storage(struct drive *drive, const struct bdev_cachessd_opts *opts,
		   struct cachessd_error *error)
{
	int rc;

	if (opts->store != NULL && opts->base_bdev != NULL) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "store and base_bdev both say where the data goes; give one");
	}
	rc = cachessd_drive_file_path(opts->store) != NULL ? open_file(drive, opts, error)
							   : open_other(drive, opts, error);
	if (rc == 0 && drive->store_name == NULL && drive->base_name == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	return rc;
}
