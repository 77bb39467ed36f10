/* SPDX-License-Identifier: BSD-3-Clause */

/* Loading policies from a shared object. */

#include "config/config.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Where struct cachessd_policy ended when entries did not yet give its size. */
#define FIRST_POLICY_SIZE (offsetof(struct cachessd_policy, reserved) + 16 * sizeof(void *))

const char *
cachessd_plugin_at(const struct cachessd_config *config, size_t index)
{
	return index < config->plugin_count ? config->plugins[index]->path : NULL;
}

struct cachessd_policy *
cachessd_config_plugin_policy(struct cachessd_config *config, enum cachessd_policy_kind kind)
{
	const char *name =
		config_text(config, catalog_find_core_option(config->schema,
							     cachessd_policy_kind_option(kind)));

	for (uint32_t i = 0; i < config->plugin_count; i++) {
		for (size_t j = 0; j < config->plugins[i]->count; j++) {
			struct cachessd_policy *policy = &config->plugins[i]->policies[j];

			if (policy->kind == kind && strcasecmp(policy->name, name) == 0) {
				return policy;
			}
		}
	}
	return NULL;
}

/* Copy as much of a policy as the plug-in has into `policy`, which is zeroed. */
static int
copy_policy(const struct cachessd_policy_entry *entry, struct cachessd_policy *policy,
	    struct cachessd_error *error)
{
	const unsigned char *bytes = (const void *)entry->policy;
	size_t size = entry->abi >> 32 != 0 ? entry->abi >> 32 : FIRST_POLICY_SIZE;

	if ((uint32_t)entry->abi != CACHESSD_POLICY_ABI) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"it was built for policy interface %u, and this is %u; rebuild it",
			(uint32_t)entry->abi, CACHESSD_POLICY_ABI);
	}
	for (size_t i = sizeof(*policy); i < size; i++) {
		if (bytes[i] != 0) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"it uses members of struct cachessd_policy that this release lacks; run it with the cachessd that it was built for");
		}
	}
	memcpy(policy, bytes, MIN(size, sizeof(*policy)));
	return 0;
}

static bool
is_loaded(const struct cachessd_config *config, const char *path)
{
	for (uint32_t i = 0; i < config->plugin_count; i++) {
		if (strcmp(config->plugins[i]->path, path) == 0) {
			return true;
		}
	}
	return false;
}

/* Each policy joins the catalogue once it has passed, so the next is checked against it too. */
int
cachessd_config_add_policies(struct cachessd_config *config, const char *name,
			     const struct cachessd_policy_table *table,
			     struct cachessd_error *error)
{
	size_t count = table->end - table->first;
	struct config_plugin *plugin;

	if (is_loaded(config, name)) {
		return 0;
	}
	if (config->plugin_count == CONFIG_MAX_PLUGINS) {
		return CACHESSD_FAIL(error, -EINVAL, "too many; load at most %d",
				     CONFIG_MAX_PLUGINS);
	}
	plugin = calloc(1, sizeof(*plugin) + count * sizeof(plugin->policies[0]));
	if (plugin == NULL || (plugin->path = strdup(name)) == NULL) {
		free(plugin);
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	atomic_init(&plugin->users, 1);
	config->plugins[config->plugin_count++] = plugin;
	for (; plugin->count < count; plugin->count++) {
		struct cachessd_policy *policy = &plugin->policies[plugin->count];

		if (copy_policy(&table->first[plugin->count], policy, error) != 0 ||
		    plugin_check_policy(config, policy, error) != 0) {
			config_drop_plugin(config);
			return -EINVAL;
		}
	}
	return 0;
}

/*
 * A plug-in need not link against anything, so it looks for our functions among the process's
 * global symbols. If this library was loaded with RTLD_LOCAL, as Python does, put them there.
 */
static void
make_symbols_global(void)
{
	Dl_info self;
	void *handle;

	if (dladdr(make_symbols_global, &self) != 0 &&
	    (handle = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)) != NULL) {
		dlclose(handle);
	}
}

bool
cachessd_plugin_is_python(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return suffix != NULL && strcasecmp(suffix, ".py") == 0;
}

static int
load(struct cachessd_config *config, const char *path, struct cachessd_error *error)
{
	struct cachessd_policy_table (*get_table)(void);
	void *handle;
	int rc;

	if (cachessd_plugin_is_python(path)) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"a policy in Python runs in replay only, since a served drive cannot wait for an interpreter between its microsecond deadlines; use `cachessd replay`, or write it in C");
	}
	make_symbols_global();
	handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (handle == NULL) {
		return CACHESSD_FAIL(error, -EINVAL, "%s; build it with cc -shared -fPIC",
				     dlerror());
	}
	get_table = dlsym(handle, "cachessd_policy_table");
	if (get_table == NULL) {
		rc = CACHESSD_FAIL(
			error, -EINVAL,
			"it has no policies; use CACHESSD_POLICY_REGISTER() and cc -shared -fPIC");
	} else {
		const struct cachessd_policy_table table = get_table();

		rc = cachessd_config_add_policies(config, path, &table, error);
	}
	if (rc != 0) {
		dlclose(handle);
	}
	return rc;
}

int
cachessd_config_load_plugin(struct cachessd_config *config, const char *path,
			    struct cachessd_error *error)
{
	char *real = realpath(path, NULL);
	struct cachessd_error why;
	int rc = real == NULL ? CACHESSD_FAIL(&why, -EINVAL, "%s; give the path of a .so file",
					      strerror(errno))
			      : load(config, real, &why);

	free(real);
	return rc == 0 ? 0 : CACHESSD_FAIL(error, rc, "plug-in %s: %s", path, why.message);
}
