/* SPDX-License-Identifier: BSD-3-Clause */

/* Making a device, changing it while it runs, and taking it apart. */

#include "ssd/device.h"

#include "base/failure.h"
#include "cachessd/units.h"
#include "nand/modes/modes.h"

static bool
same_policy(const struct cachessd_config *a, const struct cachessd_config *b, int kind)
{
	const struct cachessd_option *option = a->policies[kind]->options;
	char x[CACHESSD_VALUE_SIZE], y[CACHESSD_VALUE_SIZE];
	struct cachessd_error error;

	for (; option != NULL && option->name != NULL; option++) {
		if (config_canonical(option, config_text(a, option), x, &error) != 0 ||
		    config_canonical(option, config_text(b, option), y, &error) != 0 ||
		    strcmp(x, y) != 0) {
			return false;
		}
	}
	return a->policies[kind] == b->policies[kind];
}

static bool
has_partition(const struct cachessd_config *config)
{
	return config->policies[CACHESSD_POLICY_PARTITION]->partition.quota != NULL;
}

static int
make_policy(struct cachessd_device *device, const struct cachessd_config *config, int kind,
	    struct policy **policy, struct cachessd_error *error)
{
	const struct cachessd_policy *ops = config->policies[kind];
	void *self = calloc(1, MAX(ops->state_size, 1U));

	if (self == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	if (config_fill(config, ops->options, self, error) != 0) {
		free(self);
		return -EINVAL;
	}
	return buffer_make_policy(&device->buffer, ops, self, policy, error);
}

/* Make `config` the device's own, with new policies where they differ; or change nothing. */
static int
take_config(struct cachessd_device *device, struct cachessd_config *config,
	    struct cachessd_error *error)
{
	struct policy *policies[CACHESSD_POLICY_KINDS] = {NULL};
	struct cachessd_config *old = device->config;
	int rc = 0;

	for (int kind = 0; kind < CACHESSD_POLICY_KINDS && rc == 0; kind++) {
		if (old == NULL || !same_policy(old, config, kind) ||
		    (kind == CACHESSD_POLICY_REPLACE &&
		     has_partition(old) != has_partition(config))) {
			rc = make_policy(device, config, kind, &policies[kind], error);
		}
	}
	if (rc != 0) {
		for (int kind = 0; kind < CACHESSD_POLICY_KINDS; kind++) {
			buffer_free_policy(policies[kind]);
		}
		return rc;
	}
	if (!device->settings.health.read_only) {
		device->read_only_since_ns = device->events.now_ns;
	}
	device->configs_taken++;
	device->config = config;
	device->settings = *settings_of(config);
	controller_take_settings(device);
	buffer_install(&device->buffer, policies);
	if (policies[CACHESSD_POLICY_GC] != NULL) {
		ftl_use_gc_policy(device->ftl, policy_for_ftl(policies[CACHESSD_POLICY_GC]));
	}
	if (old == NULL && device->ftl->ops->start_gc != NULL) {
		device->ftl->ops->start_gc(device->ftl);
	}
	controller_settle(device);
	cachessd_config_destroy(old);
	return 0;
}

static int
build(struct cachessd_device *device, const struct settings *resolved)
{
	struct settings *settings = &device->settings;
	/* Each command, die and policy has one event, and the controller, trims, faults and the FTL
	 * one each. */
	uint32_t events =
		resolved->queue_depth + nand_die_count(&resolved->nand) + CACHESSD_POLICY_KINDS + 4;

	events += nand_die_count(&resolved->nand) * NAND_MODE_EVENTS;
	events += FTL_MAP_EVENTS;
	*settings = *resolved;
	device->info = (struct cachessd_device_info){
		.capacity_bytes = settings->capacity_bytes,
		.block_bytes = (uint32_t)settings->block_bytes,
		.unit_bytes = (uint32_t)settings->ftl.unit_bytes,
		.page_bytes = (uint32_t)settings->nand.page_bytes,
		.queue_depth = settings->queue_depth,
		.volatile_buffer = settings->buffer.is_volatile,
	};
	device->amends_requests = settings->check || settings->ftl.fdp_handles > 0;
	device->plain_depth = settings->queue_depth;
	device->direct_op = CACHESSD_OP_WRITE_ZEROES;
	streams_init(&device->streams);
	faults_init(&device->faults);
	STAILQ_INIT(&device->arbiter.in_order);
	STAILQ_INIT(&device->blocked);
	STAILQ_INIT(&device->finished);
	if (event_queue_init(&device->events, events) != 0 ||
	    nand_init(&device->nand, &settings->nand, &device->events) != 0 ||
	    aging_create(&device->nand, &settings->aging, settings->seed) != 0 ||
	    nand_modes_init(&device->nand, settings->seed) != 0 ||
	    (device->ftl = ftl_create(&settings->ftl, &device->nand, settings->check,
				      &device->failure)) == NULL ||
	    buffer_init(&device->buffer, &settings->buffer, device->ftl, settings->seed,
			controller_buffer_done, &device->failure) != 0 ||
	    zones_create(device) != 0) {
		return -ENOMEM;
	}
	device->buffer.host_bandwidth = &settings->host_bandwidth;
	if (namespace_table_init(&device->namespaces, settings->capacity_bytes,
				 device->info.block_bytes, settings->namespaces) != 0) {
		return -ENOMEM;
	}
	namespaces_take_table(device);
	return settings->ftl.fdp_handles > 0 ? fdp_create(device) : 0;
}

/* Whichever allocation failed, the largest of the tables is the one to shrink. */
static int
out_of_memory(const struct settings *settings, struct cachessd_error *error)
{
	const struct nand_config *nand = &settings->nand;
	uint64_t unit_bytes = settings->ftl.unit_bytes;
	uint64_t flash =
		(uint64_t)nand_plane_count(nand) * nand->blocks * nand->pages * nand->page_bytes;
	uint64_t held = settings->capacity_bytes + flash;
	uint64_t map = held / unit_bytes * sizeof(uint32_t);
	uint64_t slots = settings->buffer.size_bytes / unit_bytes * buffer_bytes_a_slot();
	uint64_t tags = settings->check ? held / SECTOR_BYTES * sizeof(uint32_t) : 0;
	uint64_t most = MAX(MAX(map, slots), tags);

	return CACHESSD_FAIL(error, -ENOMEM, "out of memory: the model needs about %s, %s %s",
			     cachessd_units_round_size(map + slots + tags).text,
			     cachessd_units_round_size(most).text,
			     most == tags
				     ? "of it for version tags; set check=off or lower capacity"
			     : most == map ? "of it for the map; lower capacity or raise ftl.unit"
					   : "of it for the buffer's tables; lower buffer.size");
}

/* Preconditioning gets a GC policy of its own, so that the drive's starts with nothing counted. */
static int
fill_tables(struct cachessd_device *device, const struct cachessd_config *config,
	    device_fill_fn fill, void *arg, struct cachessd_error *error)
{
	struct policy *gc = NULL;
	int rc = make_policy(device, config, CACHESSD_POLICY_GC, &gc, error);

	if (rc == 0) {
		ftl_use_gc_policy(device->ftl, policy_for_ftl(gc));
		device->ftl->progress =
			(struct ftl_progress){config->report_start, config->report_arg};
		rc = fill(device, arg, error);
		buffer_free_policy(gc);
	}
	return rc;
}

int
device_make(const struct cachessd_config *config, device_fill_fn fill, void *arg,
	    struct cachessd_device **made, struct cachessd_error *error)
{
	int rc;
	struct cachessd_config *copy = resolve_copy(config, &rc, error);
	struct cachessd_device *device;

	if (copy == NULL) {
		return rc;
	}
	device = calloc(1, sizeof(*device));
	if (device == NULL || build(device, settings_of(copy)) != 0) {
		rc = out_of_memory(settings_of(copy), error);
	} else if ((rc = fill_tables(device, copy, fill, arg, error)) == 0) {
		device->past.power_cycles++;
		device->busy_before_ns = device->past.busy_ns;
		buffer_note_mapped(&device->buffer);
		zones_power_on(device);
		rc = take_config(device, copy, error);
	}
	if (rc != 0) {
		cachessd_config_destroy(copy);
		cachessd_device_destroy(device);
		return rc;
	}
	*made = device;
	return 0;
}

static int
precondition(struct cachessd_device *device, void *arg, struct cachessd_error *error)
{
	device->ftl->ops->precondition(device->ftl, device->settings.seed);
	return 0;
}

int
cachessd_device_create(const struct cachessd_config *config, struct cachessd_device **made,
		       struct cachessd_error *error)
{
	return device_make(config, precondition, NULL, made, error);
}

void
cachessd_device_destroy(struct cachessd_device *device)
{
	if (device == NULL) {
		return;
	}
	explainer_destroy(device->explainer);
	free(device->fdp);
	zones_destroy(device->zones);
	buffer_fini(&device->buffer);
	ftl_destroy(device->ftl);
	aging_destroy(device->nand.aging);
	nand_fini(&device->nand);
	streams_fini(&device->streams);
	namespaces_fini(device);
	faults_fini(&device->faults);
	event_queue_fini(&device->events);
	cachessd_config_destroy(device->config);
	free(device);
}

static int
check_live(const struct cachessd_config *old, const struct cachessd_config *new,
	   struct cachessd_error *error)
{
	const struct cachessd_option *option;
	char before[CACHESSD_VALUE_SIZE], after[CACHESSD_VALUE_SIZE];
	size_t base;

	for (size_t i = 0; (option = catalog_core_option(old->schema, i, &base)) != NULL; i++) {
		cachessd_option_format(option, (const char *)settings_of(old) + base, before);
		cachessd_option_format(option, (const char *)settings_of(new) + base, after);
		if (!(option->flags & CACHESSD_OPTION_LIVE) && strcmp(before, after) != 0) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"%s cannot go from %s to %s on a running drive; start a new one for that",
				option->name, before, after);
		}
	}
	return 0;
}

int
cachessd_device_reconfigure(struct cachessd_device *device, const struct cachessd_config *config,
			    uint64_t now_ns, struct cachessd_error *error)
{
	int rc;
	struct cachessd_config *copy = resolve_copy(config, &rc, error);

	if (copy == NULL) {
		return rc;
	}
	cachessd_device_advance(device, now_ns);
	rc = check_live(device->config, copy, error);
	if (rc == 0) {
		rc = health_check_retention(device->settings.aging.retention_ns,
					    settings_of(copy)->aging.retention_ns, error);
	}
	if (rc == 0) {
		rc = take_config(device, copy, error);
	}
	if (rc != 0) {
		cachessd_config_destroy(copy);
	}
	return rc;
}

const struct cachessd_device_info *
cachessd_device_info(const struct cachessd_device *device)
{
	return &device->info;
}

const struct cachessd_config *
cachessd_device_config(const struct cachessd_device *device)
{
	return device->config;
}

bool
cachessd_device_needs_labels(const struct cachessd_device *device)
{
	return cachessd_config_offline_policy(device->config) != NULL;
}

const char *
cachessd_device_hints_warning(const struct cachessd_device *device)
{
	const struct ftl_config *ftl = &device->settings.ftl;

	if (device->zones != NULL) {
		return device->ftl->ops->stats(device->ftl)->hints_ignored == 0
			       ? NULL
			       : "the policy's choice of dies and channels was ignored: a unit's place in a "
				 "zone follows from its address";
	}
	if ((ftl->gc_unit == FTL_GC_BLOCK && ftl->slc_bytes == 0 && !ftl_maps_blocks(ftl)) ||
	    device->nand.stats.ops[NAND_PROGRAM] == 0) {
		return NULL;
	}
	/* A buffer that destages at once leaves a policy no dirty unit to give a hint for. */
	if (!(device->config->policies[CACHESSD_POLICY_REPLACE]->flags & CACHESSD_POLICY_PLACES) &&
	    device->ftl->ops->stats(device->ftl)->hints_ignored == 0) {
		return NULL;
	}
	if (ftl_maps_blocks(ftl)) {
		return "the policy's choice of dies and channels was ignored: block, bast and fast keep "
		       "each block on its own die; to measure it, set ftl.mapping=page";
	}
	return "the policy's choice of dies and channels was ignored: superblocks and an SLC cache "
	       "are written in a fixed order; to measure it, set ftl.gc_unit=block, slc.size=0 and buffer.destage=on-demand";
}

const char *
cachessd_device_learner(const struct cachessd_device *device)
{
	for (int kind = 0; kind < CACHESSD_POLICY_KINDS; kind++) {
		if (device->config->policies[kind]->flags & CACHESSD_POLICY_LEARNS) {
			return device->config->policies[kind]->name;
		}
	}
	return NULL;
}

const char *
cachessd_device_failure(const struct cachessd_device *device)
{
	return device->failure.message[0] == '\0' ? NULL : device->failure.message;
}

const char *
cachessd_device_audit(struct cachessd_device *device)
{
	const char *fault = device->ftl->ops->audit(device->ftl);

	if (fault == NULL) {
		fault = buffer_audit(&device->buffer);
	}
	if (fault == NULL && device->zones != NULL) {
		fault = zones_audit(device);
	}
	if (fault != NULL) {
		failure_note(&device->failure, "check: %s", fault);
	}
	return cachessd_device_failure(device);
}
