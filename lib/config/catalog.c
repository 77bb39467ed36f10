/* SPDX-License-Identifier: BSD-3-Clause */

/* What there is to choose from: options, policies and schemes, built in or from plug-ins. */

#include "config/config.h"

#include <strings.h>

#define FIELD(type, name) CACHESSD_OPTION_##type, offsetof(struct settings, name)

static const struct cachessd_option g_device_options[] = {
	{"capacity", FIELD(SIZE, capacity_bytes), "8GiB", "4KiB..128TiB",
	 "size that the host sees; derives nand.blocks, in place of a preset's"},
	{"block_size", FIELD(SIZE, block_bytes), "512", "512..4KiB", "logical block: 512 or 4096"},
	{"seed", FIELD(COUNT, seed), "1", NULL, "start of every random sequence"},
	{"check", FIELD(SWITCH, check), "off", NULL,
	 "verify every read against version tags, at 8 bytes of memory a written sector"},
	{"controller.read", FIELD(TIME, read_ns), "5us", "0..10s", "firmware time of a read",
	 CACHESSD_OPTION_LIVE},
	{"controller.write", FIELD(TIME, write_ns), "5us", "0..10s",
	 "firmware time of any other command", CACHESSD_OPTION_LIVE},
	{"controller.write_interval", FIELD(TIME, write_interval_ns), "0", "0..10s",
	 "least time between the starts of two writes, which caps their rate",
	 CACHESSD_OPTION_LIVE},
	{"controller.queue_depth", FIELD(COUNT, queue_depth), "1024", "1..1048576",
	 "commands inside at once; later ones wait outside"},
	{"host.bandwidth", FIELD(RATE, host_bandwidth), "0", NULL,
	 "bytes a second over the host link, in each direction; 0 is no limit",
	 CACHESSD_OPTION_LIVE},
	{NULL},
};

static const struct {
	const struct cachessd_option *options;
	size_t base;
} g_tables[] = {
	{g_device_options, 0},
	{g_nand_options, offsetof(struct settings, nand)},
	{g_ftl_options, offsetof(struct settings, ftl)},
	{g_buffer_options, offsetof(struct settings, buffer)},
};

const struct cachessd_option *
catalog_core_option(size_t index, size_t *base)
{
	for (size_t i = 0; i < COUNT_OF(g_tables); i++) {
		for (const struct cachessd_option *row = g_tables[i].options; row->name != NULL;
		     row++) {
			if (index-- == 0) {
				*base = g_tables[i].base;
				return row;
			}
		}
	}
	return NULL;
}

/* The option called `key` in a table, which may be NULL. */
static const struct cachessd_option *
find_row(const struct cachessd_option *row, const char *key)
{
	for (; row != NULL && row->name != NULL; row++) {
		if (strcasecmp(row->name, key) == 0) {
			return row;
		}
	}
	return NULL;
}

const struct cachessd_option *
catalog_find_core_option(const char *key)
{
	const struct cachessd_option *option = NULL;

	for (size_t i = 0; i < COUNT_OF(g_tables) && option == NULL; i++) {
		option = find_row(g_tables[i].options, key);
	}
	return option;
}

bool
cachessd_option_is_live(const struct cachessd_option *option)
{
	return (option->flags & CACHESSD_OPTION_LIVE) ||
	       catalog_find_core_option(option->name) == NULL;
}

const char *
cachessd_policy_kind_name(enum cachessd_policy_kind kind)
{
	static const char *const names[] = {"replace", "admit", "prefetch", "partition"};

	return names[kind];
}

const char *
cachessd_policy_kind_option(enum cachessd_policy_kind kind)
{
	static const char *const keys[] = {
		[CACHESSD_POLICY_REPLACE] = "buffer.replace",
		[CACHESSD_POLICY_ADMIT] = "buffer.admit",
		[CACHESSD_POLICY_PREFETCH] = "prefetch.policy",
		[CACHESSD_POLICY_PARTITION] = "buffer.partition",
	};

	return keys[kind];
}

static bool
listed_before(const struct cachessd_policy *a, const struct cachessd_policy *b)
{
	return a->kind != b->kind ? a->kind < b->kind : strcmp(a->name, b->name) < 0;
}

typedef bool (*policy_test)(const struct cachessd_policy *policy, const void *arg);

/* `policy` if it passes `test` and is listed before `best`, which may be NULL; else `best`. */
static inline const struct cachessd_policy *
earlier(const struct cachessd_policy *best, const struct cachessd_policy *policy, policy_test test,
	const void *arg)
{
	return (best == NULL || listed_before(policy, best)) && test(policy, arg) ? policy : best;
}

/* The first policy by kind and name that passes `test`, whatever order the linker chose. */
static inline const struct cachessd_policy *
first_policy(const struct cachessd_config *config, policy_test test, const void *arg)
{
	const struct cachessd_policy *best = NULL;

	for (const struct cachessd_policy_entry *at = __start_cachessd_policies;
	     at != __stop_cachessd_policies; at++) {
		best = earlier(best, at->policy, test, arg);
	}
	for (uint32_t i = 0; i < config->plugin_count; i++) {
		for (size_t j = 0; j < config->plugins[i]->count; j++) {
			best = earlier(best, &config->plugins[i]->policies[j], test, arg);
		}
	}
	return best;
}

static bool
follows(const struct cachessd_policy *policy, const void *after)
{
	return after == NULL || listed_before(after, policy);
}

static bool
has_option(const struct cachessd_policy *policy, const void *key)
{
	return find_row(policy->options, key) != NULL;
}

#define FOREACH_POLICY(policy, config)                                                             \
	for (const struct cachessd_policy *(policy) = first_policy(config, follows, NULL);         \
	     (policy) != NULL; (policy) = first_policy(config, follows, policy))

const struct cachessd_policy *
cachessd_policy_at(const struct cachessd_config *config, size_t index)
{
	FOREACH_POLICY (policy, config) {
		if (index-- == 0) {
			return policy;
		}
	}
	return NULL;
}

const struct cachessd_profile *
cachessd_scheme_at(const struct cachessd_config *config, size_t index)
{
	FOREACH_POLICY (policy, config) {
		for (const struct cachessd_profile *row = policy->schemes;
		     row != NULL && row->name != NULL; row++) {
			if (index-- == 0) {
				return row;
			}
		}
	}
	return NULL;
}

const struct cachessd_option *
catalog_policy_option(const struct cachessd_policy *policy, const char *key)
{
	return find_row(policy->options, key);
}

const struct cachessd_option *
cachessd_option_find(const struct cachessd_config *config, const char *key)
{
	const struct cachessd_option *option = catalog_find_core_option(key);
	const struct cachessd_policy *owner =
		option == NULL ? first_policy(config, has_option, key) : NULL;

	return owner == NULL ? option : find_row(owner->options, key);
}

const struct cachessd_option *
cachessd_option_at(const struct cachessd_config *config, size_t index)
{
	const struct cachessd_option *option;

	for (size_t i = 0; i < COUNT_OF(g_tables); i++) {
		for (option = g_tables[i].options; option->name != NULL; option++) {
			if (index-- == 0) {
				return option;
			}
		}
	}
	/* An option that policies share is listed with the first of them. */
	FOREACH_POLICY (policy, config) {
		for (option = policy->options; option != NULL && option->name != NULL; option++) {
			if (first_policy(config, has_option, option->name) == policy &&
			    catalog_find_core_option(option->name) == NULL && index-- == 0) {
				return option;
			}
		}
	}
	return NULL;
}

/* Levenshtein distance, or more than anyone's typo if `b` is long. */
static size_t
edit_distance(const char *a, const char *b)
{
	size_t row[CACHESSD_WORD_SIZE], length = strlen(b);

	if (length >= COUNT_OF(row)) {
		return SIZE_MAX;
	}
	for (size_t j = 0; j <= length; j++) {
		row[j] = j;
	}
	for (; *a != '\0'; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t above = row[j];

			row[j] = MIN(MIN(above, row[j - 1]) + 1, diagonal + (*a != b[j - 1]));
			diagonal = above;
		}
	}
	return row[length];
}

const struct cachessd_option *
catalog_find_option(const struct cachessd_config *config, const char *key,
		    struct cachessd_error *error)
{
	const struct cachessd_option *option = cachessd_option_find(config, key);
	const char *nearest = NULL;
	size_t least = 4;

	if (option != NULL) {
		return option;
	}
	for (size_t i = 0; (option = cachessd_option_at(config, i)) != NULL; i++) {
		const char *dot = strchr(option->name, '.');
		size_t distance = dot != NULL && strcmp(dot + 1, key) == 0
					  ? 1
					  : edit_distance(option->name, key);

		if (distance < least) {
			least = distance;
			nearest = option->name;
		}
	}
	cachessd_error_set(error, "unknown option '%.60s'; ", key);
	if (nearest != NULL) {
		cachessd_error_append(error, "did you mean %s? ", nearest);
	}
	cachessd_error_append(error, "`cachessd options` lists them all");
	return NULL;
}

const struct cachessd_policy *
catalog_find_policy(const struct cachessd_config *config, enum cachessd_policy_kind kind,
		    const char *name, struct cachessd_error *error)
{
	FOREACH_POLICY (policy, config) {
		if (policy->kind == kind && strcasecmp(policy->name, name) == 0) {
			return policy;
		}
	}
	cachessd_error_set(error, "%s: '%s' is unknown; use one of",
			   cachessd_policy_kind_option(kind), name);
	FOREACH_POLICY (policy, config) {
		if (policy->kind == kind) {
			cachessd_error_append(error, " %s", policy->name);
		}
	}
	return NULL;
}
