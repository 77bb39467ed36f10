/* SPDX-License-Identifier: BSD-3-Clause */

/* What the commands share. Results go to stdout; notices and errors, a line each, to stderr. */

#ifndef APP_CLI_H
#define APP_CLI_H

#include "cachessd/device.h"
#include "cachessd/units.h"
#include "numbers.h"

#include <getopt.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Bad usage, options or input. Any other failure is EXIT_FAILURE. */
#define EXIT_USAGE 2

struct cli_command {
	const char *name;
	const char *summary;
	const char *help;		   /* what follows "usage: cachessd NAME " */
	int (*run)(int argc, char **argv); /* argv[0] is its name; returns the exit status */
	bool python_plugins;		   /* it takes policies that are written in Python */
};

/* NULL unless this runs inside Python; see host.h. The call returns the host that it replaces. */
extern const struct cli_host *g_cli_host;
const struct cli_host *cli_set_host(const struct cli_host *host);

/* Print an error, and evaluate to `status`. */
#define cli_fail(status, ...) (cli_say("error", __VA_ARGS__), (status))
#define cli_notice(...) cli_say("notice", __VA_ARGS__)

void cli_say(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Report a library call's failure, and give its exit status. */
int cli_fail_with(int rc, const struct cachessd_error *error);

/* The value of an allocation. Exits if there is none. */
void *cli_must(void *pointer) __attribute__((returns_nonnull));

/* The wall clock, from an arbitrary start. It never steps back. */
uint64_t cli_clock_ns(void);

/* A malloc()ed string. */
char *cli_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* getopt_long() for long options only. It reports a bad one itself, and returns '?'. */
int cli_getopt(int argc, char **argv, const struct option *options);

/* Parse the value of `--name`, which must be at least `least`. Returns an exit status. */
int cli_flag_number(const char *name, const char *text, enum cachessd_units units, uint64_t least,
		    uint64_t *value);

/* After the options: 0, or EXIT_USAGE with an error if an argument is left. */
int cli_no_arguments(int argc, char **argv);

/* A file that is installed with this program, by its path from there. The caller frees it. */
char *cli_installed_path(const char *relative);

/* Print a JSON value to stdout. */
void cli_print_json(struct json_object *value);

/* A member by its dotted path, or NULL; and the same as a string, or "". */
struct json_object *json_at(struct json_object *object, const char *path);
const char *json_text(struct json_object *object, const char *path);

/* Parse text that this program made, such as "{'a':1}", where single quotes will do. */
struct json_object *json_literal(const char *text);

void json_add_text(struct json_object *object, const char *key, const char *value);

#endif
