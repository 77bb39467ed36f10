/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "buffer/buffer.h"

#include <stdatomic.h>

/* Every option of the drive itself, parsed. */
struct settings {
	uint64_t capacity_bytes;
	uint64_t block_bytes;
	uint32_t seed;
	bool check;
	uint64_t read_ns;
	uint64_t write_ns;
	uint64_t write_interval_ns;
	uint32_t queue_depth;
	uint64_t host_bandwidth;
	struct nand_config nand;
	struct ftl_config ftl;
	struct buffer_config buffer;
};

/* A value that someone gave. */
struct config_entry {
	const char *key; /* the option table's own string */
	enum cachessd_layer layer;
	char value[CACHESSD_VALUE_SIZE];
};

#define CONFIG_MAX_ENTRIES 256
#define CONFIG_MAX_PLUGINS 16

/* The copies of a configuration share this, on any thread. */
struct config_plugin {
	atomic_uint users;
	char *path;
	size_t count;
	struct cachessd_policy
		policies[]; /* at today's size, whatever the plug-in was built with */
};

struct cachessd_config {
	const char *preset;
	const char *scheme;
	uint32_t entry_count;
	struct config_entry entries[CONFIG_MAX_ENTRIES];
	uint32_t plugin_count;
	struct config_plugin *plugins[CONFIG_MAX_PLUGINS];

	/* As of the last cachessd_config_resolve(). */
	struct settings settings;
	const struct cachessd_policy *policies[CACHESSD_POLICY_KINDS];
};

/* config.c */

enum cachessd_layer config_layer(const struct cachessd_config *config, const char *key);

/* Drop the values that `layer` gave. */
void config_forget_layer(struct cachessd_config *config, enum cachessd_layer layer);

/* Whether `key` is one that a scheme decides, or an option of a policy. */
bool config_is_policy_setting(const char *key);

/* The option's value as it was given, or its default. */
const char *config_text(const struct cachessd_config *config, const struct cachessd_option *option);

/* The option's value in its usual spelling, where `text` is valid for it. */
int config_canonical(const struct cachessd_option *option, const char *text,
		     char canonical[CACHESSD_VALUE_SIZE], struct cachessd_error *error);

/* resolve.c */

/* Set the fields of `fields` that the table `options`, which may be NULL, describes. */
int config_fill(const struct cachessd_config *config, const struct cachessd_option *options,
		void *fields, struct cachessd_error *error);

/* A resolved copy of `config`; or NULL, with the reason in `rc` and `error`. */
struct cachessd_config *config_resolved_copy(const struct cachessd_config *config, int *rc,
					     struct cachessd_error *error);

/* catalog.c */

/* The drive's own option at `index`, and the offset in struct settings that it counts from. */
const struct cachessd_option *catalog_core_option(size_t index, size_t *base);

/* The drive's own option called `key`, or NULL. */
const struct cachessd_option *catalog_find_core_option(const char *key);

const struct cachessd_option *catalog_find_option(const struct cachessd_config *config,
						  const char *key, struct cachessd_error *error);
const struct cachessd_policy *catalog_find_policy(const struct cachessd_config *config,
						  enum cachessd_policy_kind kind, const char *name,
						  struct cachessd_error *error);

/* The policy's option called `key`, or NULL. */
const struct cachessd_option *catalog_policy_option(const struct cachessd_policy *policy,
						    const char *key);

/* plugin.c */

/* Free the plug-in's copied tables once no configuration has them. Its code stays loaded. */
void plugin_release(struct config_plugin *plugin);

/* The copied table of the policy of this kind that the options name, or NULL if it is built in. */
struct cachessd_policy *plugin_chosen_policy(struct cachessd_config *config,
					     enum cachessd_policy_kind kind);

/* plugin_check.c */

/* Whether a plug-in's policy is sound, and its names are free among those that `config` has. */
int plugin_check_policy(const struct cachessd_config *config, const struct cachessd_policy *policy,
			struct cachessd_error *error);

/* geometry.c */

/* Derive the capacity or the block count, and check that the flash can back the capacity. */
int geometry_resolve(const struct cachessd_config *config, struct settings *settings,
		     cachessd_notice_fn notice, void *arg, struct cachessd_error *error);

#endif
