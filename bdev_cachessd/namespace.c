/* SPDX-License-Identifier: BSD-3-Clause */

#include "namespace.h"

#include "io.h"
#include "submit.h"
#include "nvme/zones.h"

#include "cachessd/fdp.h"

#include "spdk/string.h"

/* A larger ftl.unit shows only as the preferred granularity, as on a real drive. */
#define PHYSICAL_BLOCK_BYTES 4096U

static TAILQ_HEAD(, namespace_bdev) g_namespaces = TAILQ_HEAD_INITIALIZER(g_namespaces);

static void
on_channels_gone(void *io_device)
{
	struct namespace_bdev *ns = io_device;

	ns->on_removed(ns->removed_arg);
}

static int
namespace_destruct(void *ctx)
{
	struct namespace_bdev *ns = ctx;

	TAILQ_REMOVE(&g_namespaces, ns, link);
	spdk_io_device_unregister(ns, on_channels_gone);
	return 1; /* finishes later */
}

static bool
namespace_io_type_supported(void *ctx, enum spdk_bdev_io_type type)
{
	switch (type) {
	case SPDK_BDEV_IO_TYPE_READ:
	case SPDK_BDEV_IO_TYPE_WRITE:
	case SPDK_BDEV_IO_TYPE_FLUSH:
	case SPDK_BDEV_IO_TYPE_UNMAP:
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
	case SPDK_BDEV_IO_TYPE_RESET:
	case SPDK_BDEV_IO_TYPE_ABORT:
	case SPDK_BDEV_IO_TYPE_NVME_IO:
		return true;
	case SPDK_BDEV_IO_TYPE_GET_ZONE_INFO:
	case SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT:
	case SPDK_BDEV_IO_TYPE_ZONE_APPEND:
		return ((const struct namespace_bdev *)ctx)->bdev.zoned;
	default:
		return false;
	}
}

static struct spdk_io_channel *
namespace_get_io_channel(void *ctx)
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
/* The subsystem, with its namespaces, comes later in the configuration: SPDK writes that. */
static void
write_export(const struct namespace_bdev *ns, struct spdk_json_write_ctx *w)
{
	spdk_json_write_object_begin(w);
	spdk_json_write_named_string(w, "method", "bdev_cachessd_export");
	spdk_json_write_named_object_begin(w, "params");
	spdk_json_write_named_string(w, "name", ns->bdev.name);
	spdk_json_write_named_string(w, "nqn", ns->nqn);
	spdk_json_write_named_bool(w, "manage_only", true);
	spdk_json_write_object_end(w);
	spdk_json_write_object_end(w);
}

static void
namespace_write_config_json(struct spdk_bdev *bdev, struct spdk_json_write_ctx *w)
{
	const struct namespace_bdev *ns = bdev->ctxt;
	const struct cachessd_config *config = ns->controller->config;

	spdk_json_write_object_begin(w);
	spdk_json_write_named_string(w, "method", "bdev_cachessd_create");
	spdk_json_write_named_object_begin(w, "params");
	spdk_json_write_named_string(w, "name", bdev->name);
	spdk_json_write_named_uuid(w, "uuid", &bdev->uuid);
	if (ns->base_name != NULL) {
		spdk_json_write_named_string(w, "base_bdev", ns->base_name);
	} else {
		spdk_json_write_named_string(w, "store", ns->store_name);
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
	if (ns->nqn[0] != '\0') {
		write_export(ns, w);
	}
}

static const struct spdk_bdev_fn_table g_fn_table = {
	.destruct = namespace_destruct,
	.submit_request = submit_request,
	.io_type_supported = namespace_io_type_supported,
	.get_io_channel = namespace_get_io_channel,
	.write_config_json = namespace_write_config_json,
};

struct namespace_bdev *
namespace_find(const char *name, struct cachessd_error *error)
{
	const struct spdk_bdev *named = name == NULL ? NULL : spdk_bdev_get_by_name(name);
	struct namespace_bdev *ns = TAILQ_FIRST(&g_namespaces);

	if (ns == NULL) {
		cachessd_error_set(error,
				   "there is no cachessd bdev; bdev_cachessd_create makes one");
		return NULL;
	}
	if (named != NULL && named->module == ns->bdev.module) {
		return ((struct namespace_bdev *)named->ctxt)->whole;
	}
	if (name == NULL && TAILQ_NEXT(ns, link) == NULL) {
		return ns;
	}
	if (name == NULL) {
		cachessd_error_set(
			error,
			"there are several drives; give --bdev NAME (name, in an RPC) with one of");
	} else {
		cachessd_error_set(error, "name: '%s' is not a cachessd bdev; use one of", name);
	}
	TAILQ_FOREACH (ns, &g_namespaces, link) {
		if (name != NULL && strcmp(ns->bdev.name, name) == 0) {
			break;
		}
		cachessd_error_append(error, " %s", ns->bdev.name);
	}
	return ns;
}

struct namespace_bdev *
namespace_create(struct controller *controller, const char *name, struct spdk_bdev_module *module)
{
	struct namespace_bdev *ns = calloc(1, sizeof(*ns));

	if (ns == NULL || (ns->bdev.name = strdup(name)) == NULL) {
		free(ns);
		return NULL;
	}
	ns->bdev.product_name = "cachessd";
	ns->bdev.module = module;
	ns->bdev.fn_table = &g_fn_table;
	ns->bdev.ctxt = ns;
	ns->controller = controller;
	ns->whole = ns;
	pthread_mutex_init(&ns->lock, NULL);
	TAILQ_INSERT_TAIL(&controller->namespaces, ns, sibling);
	return ns;
}

void
namespace_set_blocks(struct namespace_bdev *ns, uint32_t block_bytes)
{
	const struct cachessd_device_info *info = cachessd_device_info(ns->controller->model);
	struct spdk_bdev *bdev = &ns->bdev;

	bdev->max_copy = (uint32_t)((uint64_t)bdev->max_copy * bdev->blocklen / block_bytes);
	bdev->optimal_io_boundary =
		(uint32_t)((uint64_t)bdev->optimal_io_boundary * bdev->blocklen / block_bytes);
	bdev->blocklen = block_bytes;
	bdev->blockcnt = ns->space->capacity_bytes / block_bytes;
	bdev->preferred_write_granularity = info->unit_bytes / block_bytes;
	bdev->preferred_unmap_granularity = bdev->preferred_write_granularity;
}

/* A drive's file has its own UUID. */
void
namespace_describe(struct namespace_bdev *ns, const struct spdk_uuid *uuid)
{
	const struct cachessd_device_info *info = cachessd_device_info(ns->controller->model);
	const struct cachessd_drive_file *file = ns->controller->file;
	struct spdk_bdev *bdev = &ns->bdev;

	ns->space = cachessd_device_namespace(ns->controller->model, ns->nsid);
	bdev->blocklen = ns->space->block_bytes;
	bdev->phys_blocklen = spdk_min(info->unit_bytes, PHYSICAL_BLOCK_BYTES);
	namespace_set_blocks(ns, bdev->blocklen);
	bdev->write_cache = info->volatile_buffer;
	if (cachessd_device_fdp(ns->controller->model) != NULL) {
		bdev->ctratt.bits.fdps = 1;
		ns->ops = *bdev->fn_table;
		ns->ops.submit_request = submit_placed_request;
		bdev->fn_table = &ns->ops;
	}
	nvme_zones_describe(ns);
	memcpy(bdev->uuid.u.raw, file != NULL ? file->saved.uuid : uuid->u.raw,
	       CACHESSD_UUID_BYTES);
}

int
namespace_register(struct namespace_bdev *ns, spdk_msg_fn on_removed, void *arg,
		   struct cachessd_error *error)
{
	int rc;

	ns->on_removed = on_removed;
	ns->removed_arg = arg;
	spdk_io_device_register(ns, io_channel_create, io_channel_destroy,
				sizeof(struct namespace_channel), ns->bdev.name);
	rc = spdk_bdev_register(&ns->bdev);
	if (rc != 0) {
		spdk_io_device_unregister(ns, NULL);
		return CACHESSD_FAIL(error, rc,
				     "cannot register %s (%s); its name and uuid must be new",
				     ns->bdev.name, spdk_strerror(-rc));
	}
	TAILQ_INSERT_TAIL(&g_namespaces, ns, link);
	return 0;
}

void
namespace_free(struct namespace_bdev *ns)
{
	TAILQ_REMOVE(&ns->controller->namespaces, ns, sibling);
	pthread_mutex_destroy(&ns->lock);
	free(ns->store_name);
	free(ns->base_name);
	free(ns->bdev.name);
	free(ns);
}
