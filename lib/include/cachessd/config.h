/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A configuration: option values in layers, and the plug-ins that extend them.
 * Calls return 0 or a negative errno, and on failure change nothing and fill in `error`.
 */

#ifndef CACHESSD_CONFIG_H
#define CACHESSD_CONFIG_H

#include "cachessd/option.h"

#ifdef __cplusplus
extern "C" {
#endif

struct cachessd_config;
struct cachessd_policy;

/* Who gave a value. A higher layer wins whatever the order of calls; within one, the last. */
enum cachessd_layer {
	CACHESSD_LAYER_DEFAULT,
	CACHESSD_LAYER_SCHEME_DEFAULT, /* a scheme's values for policy options */
	CACHESSD_LAYER_PRESET,
	CACHESSD_LAYER_FILE,
	CACHESSD_LAYER_SCHEME, /* a scheme's four policies and read allocation */
	CACHESSD_LAYER_SET,
};

/* A preset or a scheme. A table of them ends with a row that has no name. */
struct cachessd_profile {
	const char *name;
	const char *summary;
	const char *settings; /* "KEY=VALUE KEY=VALUE ..." */
};

typedef void (*cachessd_setting_fn)(void *arg, const char *key, const char *value);
typedef void (*cachessd_notice_fn)(void *arg, const char *notice);
typedef void (*cachessd_share_fn)(void *arg, double share);

/* Every option at its default, which is the preset "default". NULL if out of memory. */
struct cachessd_config *cachessd_config_create(void);
struct cachessd_config *cachessd_config_copy(const struct cachessd_config *config);
void cachessd_config_destroy(struct cachessd_config *config);

int cachessd_config_set(struct cachessd_config *config, enum cachessd_layer layer, const char *key,
			const char *value, struct cachessd_error *error);

/* The same for "KEY=VALUE". */
int cachessd_config_assign(struct cachessd_config *config, enum cachessd_layer layer,
			   const char *assignment, struct cachessd_error *error);

/* The same for several of those, with spaces between. Those before a bad one stay set. */
int cachessd_config_assign_all(struct cachessd_config *config, enum cachessd_layer layer,
			       const char *assignments, struct cachessd_error *error);

/* Load a shared object of policies, which stays loaded. Do it before naming any of them. */
int cachessd_config_load_plugin(struct cachessd_config *config, const char *path,
				struct cachessd_error *error);

/* Whether the name ends in ".py". The call above refuses such a file: the Python package loads it.
 */
bool cachessd_plugin_is_python(const char *path);

int cachessd_config_use_preset(struct cachessd_config *config, const char *name,
			       struct cachessd_error *error);
int cachessd_config_use_scheme(struct cachessd_config *config, const char *name,
			       struct cachessd_error *error);

/*
 * While a device that is made from `config`, or from a copy, is being preconditioned, `report`
 * hears many times a second what share of that is done. The last call, and no other, says 1.
 */
void cachessd_config_watch_start(struct cachessd_config *config, cachessd_share_fn report,
				 void *arg);

/* Let the next scheme override the policies that were set so far, as on a running drive. */
void cachessd_config_yield_to_scheme(struct cachessd_config *config);

/*
 * Check that the values make a drive, and fix the ones that follow from others. `notice`,
 * which may be NULL, hears of anything adjusted or without effect.
 */
int cachessd_config_resolve(struct cachessd_config *config, cachessd_notice_fn notice, void *arg,
			    struct cachessd_error *error);

/*
 * Visit every option of a resolved configuration and of its policies, in a fixed order.
 * Setting these in a new one gives the same drive.
 */
void cachessd_config_each(const struct cachessd_config *config, cachessd_setting_fn visit,
			  void *arg);

/*
 * How a configuration came about: its preset and scheme (NULL if none), and the values that
 * `layer` gave and no higher one replaced. With its plug-ins, these make it again.
 */
const char *cachessd_config_preset(const struct cachessd_config *config);
const char *cachessd_config_scheme(const struct cachessd_config *config);
void cachessd_config_each_given(const struct cachessd_config *config, enum cachessd_layer layer,
				cachessd_setting_fn visit, void *arg);

/* The name of a resolved configuration's policy that runs in replay only, or NULL. */
const char *cachessd_config_offline_policy(const struct cachessd_config *config);

/* Whether the option may change on a running drive. */
bool cachessd_option_is_live(const struct cachessd_option *option);

/* The catalogue. Each returns NULL past the last entry. */
const char *cachessd_plugin_at(const struct cachessd_config *config, size_t index);
const struct cachessd_profile *cachessd_preset_at(size_t index);
const struct cachessd_profile *cachessd_scheme_at(const struct cachessd_config *config,
						  size_t index);
const struct cachessd_policy *cachessd_policy_at(const struct cachessd_config *config,
						 size_t index);
const struct cachessd_option *cachessd_option_at(const struct cachessd_config *config,
						 size_t index);

/* The option called `key`, in any letter case, or NULL. */
const struct cachessd_option *cachessd_option_find(const struct cachessd_config *config,
						   const char *key);

#ifdef __cplusplus
}
#endif

#endif
