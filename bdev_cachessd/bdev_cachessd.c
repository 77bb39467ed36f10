/* SPDX-License-Identifier: BSD-3-Clause */

/* The module, and the drives as the bdev layer sees them. */

#include "controller.h"
#include "nvme/admin.h"

#include "spdk/string.h"

static TAILQ_HEAD(, drive) g_drives = TAILQ_HEAD_INITIALIZER(g_drives);

static int
bdev_cachessd_init(void)
{
	nvme_admin_init();
	return 0;
}

static int
bdev_cachessd_get_ctx_size(void)
{
	return sizeof(struct drive_io);
}

struct spdk_bdev_module g_cachessd_module = {
	.name = "cachessd",
	.module_init = bdev_cachessd_init,
	.fini_start = drives_finish_making,
	.async_fini_start = true,
	.module_fini = drives_finish_ending,
	.async_fini = true,
	.get_ctx_size = bdev_cachessd_get_ctx_size,
};

SPDK_BDEV_MODULE_REGISTER(cachessd, &g_cachessd_module)

static void
on_channels_gone(void *io_device)
{
	drive_stop(io_device);
}

static int
drive_destruct(void *ctx)
{
	struct drive *drive = ctx;

	TAILQ_REMOVE(&g_drives, drive, link);
	spdk_io_device_unregister(drive, on_channels_gone);
	return 1; /* finishes later */
}

static bool
drive_io_type_supported(void *ctx, enum spdk_bdev_io_type type)
{
	switch (type) {
	case SPDK_BDEV_IO_TYPE_READ:
	case SPDK_BDEV_IO_TYPE_WRITE:
	case SPDK_BDEV_IO_TYPE_FLUSH:
	case SPDK_BDEV_IO_TYPE_UNMAP:
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
	case SPDK_BDEV_IO_TYPE_RESET:
	case SPDK_BDEV_IO_TYPE_ABORT:
		return true;
	default:
		return false;
	}
}

static struct spdk_io_channel *
drive_get_io_channel(void *ctx)
{
	return spdk_get_io_channel(ctx);
}

static void
write_setting(void *w, const char *key, const char *value)
{
	spdk_json_write_named_string(w, key, value);
}

static void
write_layer(struct spdk_json_write_ctx *w, const char *name, const struct cachessd_config *config,
	    enum cachessd_layer layer)
{
	spdk_json_write_named_object_begin(w, name);
	cachessd_config_each_given(config, layer, write_setting, w);
	spdk_json_write_object_end(w);
}

/* A recording is left out: it belongs to one run. */
static void
drive_write_config_json(struct spdk_bdev *bdev, struct spdk_json_write_ctx *w)
{
	const struct drive *drive = bdev->ctxt;
	const struct cachessd_config *config = drive->config;

	spdk_json_write_object_begin(w);
	spdk_json_write_named_string(w, "method", "bdev_cachessd_create");
	spdk_json_write_named_object_begin(w, "params");
	spdk_json_write_named_string(w, "name", bdev->name);
	spdk_json_write_named_uuid(w, "uuid", &bdev->uuid);
	if (drive->base_name != NULL) {
		spdk_json_write_named_string(w, "base_bdev", drive->base_name);
	} else {
		spdk_json_write_named_string(w, "store", drive->store_name);
	}
	spdk_json_write_named_array_begin(w, "plugins");
	for (size_t i = 0; cachessd_plugin_at(config, i) != NULL; i++) {
		spdk_json_write_string(w, cachessd_plugin_at(config, i));
	}
	spdk_json_write_array_end(w);
	if (cachessd_config_preset(config) != NULL) {
		spdk_json_write_named_string(w, "preset", cachessd_config_preset(config));
	}
	if (cachessd_config_scheme(config) != NULL) {
		spdk_json_write_named_string(w, "scheme", cachessd_config_scheme(config));
	}
	write_layer(w, "file_options", config, CACHESSD_LAYER_FILE);
	write_layer(w, "options", config, CACHESSD_LAYER_SET);
	spdk_json_write_object_end(w);
	spdk_json_write_object_end(w);
}

static const struct spdk_bdev_fn_table g_fn_table = {
	.destruct = drive_destruct,
	.submit_request = drive_submit_request,
	.io_type_supported = drive_io_type_supported,
	.get_io_channel = drive_get_io_channel,
	.write_config_json = drive_write_config_json,
};

struct drive *
drive_find(const char *name, struct cachessd_error *error)
{
	struct drive *drive = TAILQ_FIRST(&g_drives);

	if (drive == NULL) {
		cachessd_error_set(error,
				   "there is no cachessd bdev; bdev_cachessd_create makes one");
		return NULL;
	}
	if (name == NULL && TAILQ_NEXT(drive, link) == NULL) {
		return drive;
	}
	if (name == NULL) {
		cachessd_error_set(
			error,
			"there are several drives; give --bdev NAME (name, in an RPC) with one of");
	} else {
		cachessd_error_set(error, "name: '%s' is not a cachessd bdev; use one of", name);
	}
	TAILQ_FOREACH (drive, &g_drives, link) {
		if (name != NULL && strcmp(drive->bdev.name, name) == 0) {
			break;
		}
		cachessd_error_append(error, " %s", drive->bdev.name);
	}
	return drive;
}

int
drive_check_online(const struct cachessd_config *config, struct cachessd_error *error)
{
	const char *offline = cachessd_config_offline_policy(config);

	if (offline == NULL) {
		return 0;
	}
	return CACHESSD_FAIL(
		error, -EINVAL,
		"policy %s needs to know future requests, which a live drive cannot; record the run and use `cachessd replay`",
		offline);
}

int
drive_register(struct drive *drive, struct cachessd_error *error)
{
	int rc;

	drive->bdev.ctxt = drive;
	drive->bdev.fn_table = &g_fn_table;
	spdk_io_device_register(drive, drive_channel_create, drive_channel_destroy,
				sizeof(struct drive_channel), drive->bdev.name);
	rc = spdk_bdev_register(&drive->bdev);
	if (rc != 0) {
		spdk_io_device_unregister(drive, NULL);
		return CACHESSD_FAIL(error, rc,
				     "cannot register %s (%s); its name and uuid must be new",
				     drive->bdev.name, spdk_strerror(-rc));
	}
	TAILQ_INSERT_TAIL(&g_drives, drive, link);
	return 0;
}

int
bdev_cachessd_delete(const char *name, spdk_bdev_unregister_cb done, void *arg,
		     struct cachessd_error *error)
{
	struct drive *drive = drive_find(name, error);
	int rc;

	if (drive == NULL) {
		return -ENODEV;
	}
	rc = spdk_bdev_unregister_by_name(drive->bdev.name, &g_cachessd_module, done, arg);
	return rc == 0 ? 0 : CACHESSD_FAIL(error, rc, "%s is being deleted already", name);
}
