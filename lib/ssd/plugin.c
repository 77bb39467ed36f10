/* SPDX-License-Identifier: BSD-3-Clause */

/* Loading policies from a shared object. */

#include "ssd/config.h"

#include <dlfcn.h>
#include <strings.h>

/* Where struct cachessd_policy ended when entries did not yet give its size. */
#define FIRST_POLICY_SIZE (offsetof(struct cachessd_policy, reserved) + 16 * sizeof(void *))

const char *
cachessd_plugin_at(const struct cachessd_config *config, size_t index)
{
	return index < config->plugin_count ? config->plugins[index]->path : NULL;
}

/* Names go into KEY=VALUE lists and JSON paths. */
static bool
is_word(const char *name)
{
	return name != NULL && *name != '\0' && strlen(name) < CACHESSD_WORD_SIZE &&
	       name[strcspn(name, " \t\n=,#")] == '\0';
}

static int
check_options(const struct cachessd_policy *policy, struct cachessd_error *error)
{
	char text[CACHESSD_VALUE_SIZE];

	for (const struct cachessd_option *row = policy->options; row != NULL && row->name != NULL;
	     row++) {
		if (!is_word(row->name) || row->type > CACHESSD_OPTION_WORD || row->help == NULL ||
		    row->fallback == NULL || row->offset >= policy->state_size ||
		    (row->type == CACHESSD_OPTION_CHOICE && row->range == NULL)) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"option %s needs a type, a field within state_size, a default and help",
				row->name);
		}
		if (catalog_find_core_option(row->name) != NULL) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "option %s is the drive's own; name it %s.NAME",
					     row->name, policy->name);
		}
		if (config_canonical(row, row->fallback, text, error) != 0) {
			return -EINVAL;
		}
	}
	return 0;
}

static int
check_schemes(const struct cachessd_config *config, const struct cachessd_policy *policy,
	      struct cachessd_error *error)
{
	for (const struct cachessd_profile *row = policy->schemes; row != NULL && row->name != NULL;
	     row++) {
		const struct cachessd_profile *other;

		if (!is_word(row->name) || row->summary == NULL || row->settings == NULL) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"scheme %s needs a one-word name, a summary and settings",
				row->name);
		}
		for (size_t i = 0; (other = cachessd_scheme_at(config, i)) != NULL; i++) {
			if (strcasecmp(other->name, row->name) == 0) {
				return CACHESSD_FAIL(error, -EINVAL,
						     "there is a scheme %s already; rename it",
						     row->name);
			}
		}
	}
	return 0;
}

static int
check_policy(const struct cachessd_config *config, const struct cachessd_policy *policy,
	     struct cachessd_error *error)
{
	if (!is_word(policy->name) || policy->summary == NULL ||
	    policy->kind >= CACHESSD_POLICY_KINDS) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "a policy needs a kind, a one-word name and a summary");
	}
	if (policy->kind == CACHESSD_POLICY_REPLACE &&
	    (policy->replace.evict == NULL || policy->replace.insert == NULL ||
	     policy->replace.remove == NULL)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "policy %s needs evict, insert and remove hooks",
				     policy->name);
	}
	if (catalog_find_policy(config, policy->kind, policy->name, error) != NULL) {
		return CACHESSD_FAIL(error, -EINVAL, "there is a policy %s already; rename it",
				     policy->name);
	}
	return check_options(policy, error) != 0 ? -EINVAL : check_schemes(config, policy, error);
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

/* Each policy joins the catalogue once it has passed, so the next is checked against it too. */
static int
add_table(struct cachessd_config *config, const char *path, struct cachessd_policy_table table,
	  struct cachessd_error *error)
{
	size_t count = table.end - table.first;
	struct config_plugin *plugin =
		calloc(1, sizeof(*plugin) + count * sizeof(plugin->policies[0]));

	if (plugin == NULL || (plugin->path = strdup(path)) == NULL) {
		free(plugin);
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	atomic_init(&plugin->users, 1);
	config->plugins[config->plugin_count++] = plugin;
	for (; plugin->count < count; plugin->count++) {
		struct cachessd_policy *policy = &plugin->policies[plugin->count];

		if (copy_policy(&table.first[plugin->count], policy, error) != 0 ||
		    check_policy(config, policy, error) != 0) {
			plugin_release(config->plugins[--config->plugin_count]);
			return -EINVAL;
		}
	}
	return 0;
}

void
plugin_release(struct config_plugin *plugin)
{
	if (atomic_fetch_sub(&plugin->users, 1) == 1) {
		free(plugin->path);
		free(plugin);
	}
}

static int
load(struct cachessd_config *config, const char *path, struct cachessd_error *error)
{
	struct cachessd_policy_table (*get_table)(void);
	void *handle;
	int rc;

	for (uint32_t i = 0; i < config->plugin_count; i++) {
		if (strcmp(config->plugins[i]->path, path) == 0) {
			return 0;
		}
	}
	if (config->plugin_count == CONFIG_MAX_PLUGINS) {
		return CACHESSD_FAIL(error, -EINVAL, "too many; load at most %d",
				     CONFIG_MAX_PLUGINS);
	}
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
		rc = add_table(config, path, get_table(), error);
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
