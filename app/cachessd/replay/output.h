/* SPDX-License-Identifier: BSD-3-Clause */

/* A file that a command writes. It takes the place of an older one only once it is complete. */

#ifndef APP_OUTPUT_H
#define APP_OUTPUT_H

#include "trace_flags.h"

struct output {
	const char *path; /* "-" is standard output, and NULL none at all */
	FILE *file;
	char *partial;
};

/* Open `output->path`, unless it is one of the traces. Returns an exit status. */
int output_open(struct output *output, const struct trace_flags *traces);

/* Keep the file if `status` is 0, and drop it otherwise. Returns the exit status. */
int output_close(struct output *output, int status);

#endif
