/* SPDX-License-Identifier: BSD-3-Clause */

/* The results object, as JSON and for people. */

#ifndef APP_RESULTS_H
#define APP_RESULTS_H

#include "cli.h"

#define JSON_BUILDER_DEPTH 8

struct json_builder {
	struct json_object *open[JSON_BUILDER_DEPTH]; /* the first is the whole object */
	int depth;
};

/* A writer that builds an object in `builder`. The caller puts the object. */
struct cachessd_writer json_builder_start(struct json_builder *builder);

/* A line for each host that is attached to a served drive, or one to say that none is. */
void results_print_hosts(FILE *out, struct json_object *results);

/* Print a replay's or a served drive's results. Returns EXIT_FAILURE if they hold a failure. */
int results_print(struct json_object *results, bool as_json);

#endif
