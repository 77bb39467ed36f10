/* SPDX-License-Identifier: BSD-3-Clause */

/* presets, schemes, policies and options. */

#include "cachessd/policy.h"
#include "common/device_flags.h"

#define LIST_HELP(what)                                                                            \
	"[--plugin FILE]... [--json]\n\nList the " what ", with those of any plug-ins. "           \
	"--json gives an array of objects.\n"

static struct json_object *
add_row(struct json_object *rows, const char *name)
{
	struct json_object *row = cli_must(json_object_new_object());

	json_add_text(row, "name", name);
	json_object_array_add(rows, row);
	return row;
}

static void
add_profile(struct json_object *rows, const struct cachessd_profile *profile)
{
	struct json_object *row = add_row(rows, profile->name), *settings = json_literal("{}");
	char *text = cli_format("%s", profile->settings), *rest = text, *value;

	json_add_text(row, "summary", profile->summary);
	json_object_object_add(row, "settings", settings);
	while ((value = strsep(&rest, " ")) != NULL) {
		const char *key = strsep(&value, "=");

		json_add_text(settings, key, value);
	}
	free(text);
}

static void
list_presets(const struct cachessd_config *config, struct json_object *rows)
{
	for (size_t i = 0; cachessd_preset_at(i) != NULL; i++) {
		add_profile(rows, cachessd_preset_at(i));
	}
}

static void
list_schemes(const struct cachessd_config *config, struct json_object *rows)
{
	for (size_t i = 0; cachessd_scheme_at(config, i) != NULL; i++) {
		add_profile(rows, cachessd_scheme_at(config, i));
	}
}

static void
list_policies(const struct cachessd_config *config, struct json_object *rows)
{
	const struct cachessd_policy *policy;

	for (size_t i = 0; (policy = cachessd_policy_at(config, i)) != NULL; i++) {
		struct json_object *row = add_row(rows, policy->name);
		struct json_object *options = json_literal("[]"), *counters = json_literal("{}");

		json_add_text(row, "kind", cachessd_policy_kind_name(policy->kind));
		json_add_text(row, "summary", policy->summary);
		json_add_text(row, "citation", policy->citation);
		json_object_object_add(
			row, "offline",
			json_object_new_boolean(policy->flags & CACHESSD_POLICY_OFFLINE));
		json_object_object_add(row, "options", options);
		json_object_object_add(row, "counters", counters);
		for (const struct cachessd_option *o = policy->options;
		     o != NULL && o->name != NULL; o++) {
			json_object_array_add(options, json_object_new_string(o->name));
		}
		for (const struct cachessd_counter *c = policy->counters;
		     c != NULL && c->name != NULL; c++) {
			json_add_text(counters, c->name, c->help);
		}
	}
}

/* The names of the policies that `option` chooses among, as a range. */
static void
add_policy_names(const struct cachessd_config *config, const struct cachessd_option *option,
		 struct json_object *row)
{
	const struct cachessd_policy *policy;
	char *names = NULL;

	for (size_t i = 0; (policy = cachessd_policy_at(config, i)) != NULL; i++) {
		if (strcmp(cachessd_policy_kind_option(policy->kind), option->name) == 0) {
			char *before = names;

			names = before == NULL ? cli_format("%s", policy->name)
					       : cli_format("%s|%s", before, policy->name);
			free(before);
		}
	}
	json_add_text(row, "range", names);
	free(names);
}

static void
list_options(const struct cachessd_config *config, struct json_object *rows)
{
	const struct cachessd_option *option;

	for (size_t i = 0; (option = cachessd_option_at(config, i)) != NULL; i++) {
		struct json_object *row = add_row(rows, option->name);

		json_add_text(row, "type", cachessd_option_type_name(option->type));
		json_add_text(row, "default", option->fallback);
		if (option->type == CACHESSD_OPTION_POLICY) {
			add_policy_names(config, option, row);
		} else {
			json_add_text(row, "range", option->range);
		}
		json_object_object_add(row, "live",
				       json_object_new_boolean(cachessd_option_is_live(option)));
		json_add_text(row, "help", option->help);
	}
}

/* The members named in `columns`, aligned. */
static void
print_table(struct json_object *rows, const char *const *columns)
{
	size_t count = json_object_array_length(rows);
	int widths[4] = {0};

	for (size_t i = 0; i < count; i++) {
		for (int c = 0; columns[c + 1] != NULL; c++) {
			int width = (int)strlen(
				json_text(json_object_array_get_idx(rows, i), columns[c]));

			widths[c] = MAX(widths[c], width + 2);
		}
	}
	for (size_t i = 0; i < count; i++) {
		for (int c = 0; columns[c] != NULL; c++) {
			printf("%-*s", widths[c],
			       json_text(json_object_array_get_idx(rows, i), columns[c]));
		}
		putchar('\n');
	}
}

static int
run_list(int argc, char **argv, void (*list)(const struct cachessd_config *, struct json_object *),
	 const char *const *columns)
{
	static const struct option options[] = {
		DEVICE_FLAG("plugin", DEVICE_FLAG_PLUGIN),
		{"json", no_argument, NULL, 'j'},
		{NULL},
	};
	struct device_flags flags = {0};
	struct cachessd_config *config;
	bool as_json = false;
	int flag, status;

	while ((flag = cli_getopt(argc, argv, options)) != -1) {
		if (flag == 'j') {
			as_json = true;
		} else if (!device_flags_take(&flags, flag, optarg)) {
			return EXIT_USAGE;
		}
	}
	config = cli_must(cachessd_config_create());
	status =
		cli_no_arguments(argc, argv) != 0 ? EXIT_USAGE : device_flags_apply(&flags, config);
	if (status == 0) {
		struct json_object *rows = json_literal("[]");

		list(config, rows);
		if (as_json) {
			cli_print_json(rows);
		} else {
			print_table(rows, columns);
		}
		json_object_put(rows);
	}
	cachessd_config_destroy(config);
	return status;
}

static int
run_presets(int argc, char **argv)
{
	return run_list(argc, argv, list_presets, (const char *[]){"name", "summary", NULL});
}

static int
run_schemes(int argc, char **argv)
{
	return run_list(argc, argv, list_schemes, (const char *[]){"name", "summary", NULL});
}

static int
run_policies(int argc, char **argv)
{
	return run_list(argc, argv, list_policies,
			(const char *[]){"kind", "name", "summary", NULL});
}

static int
run_options(int argc, char **argv)
{
	return run_list(argc, argv, list_options,
			(const char *[]){"name", "default", "help", NULL});
}

const struct cli_command g_presets_command = {
	"presets", "list the named drives",
	"[--json]\n\nList the named drives. --json gives an array of objects.\n", run_presets};
const struct cli_command g_schemes_command = {"schemes", "list the named combinations of policies",
					      LIST_HELP("schemes"), run_schemes,
					      .python_plugins = true};
const struct cli_command g_policies_command = {"policies", "list the policies",
					       LIST_HELP("policies"), run_policies,
					       .python_plugins = true};
const struct cli_command g_options_command = {"options", "list the options, with their defaults",
					      LIST_HELP("options"), run_options,
					      .python_plugins = true};
