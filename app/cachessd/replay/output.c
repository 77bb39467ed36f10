/* SPDX-License-Identifier: BSD-3-Clause */

#include "output.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool
is_a_trace(const char *path, const struct trace_flags *traces)
{
	struct stat target, trace;

	if (stat(path, &target) != 0 || !S_ISREG(target.st_mode)) {
		return false;
	}
	for (size_t i = 0; i < traces->count; i++) {
		int rc = strcmp(traces->paths[i], "-") == 0 ? fstat(STDIN_FILENO, &trace)
							    : stat(traces->paths[i], &trace);

		if (rc == 0 && trace.st_dev == target.st_dev && trace.st_ino == target.st_ino) {
			return true;
		}
	}
	return false;
}

int
output_open(struct output *output, const struct trace_flags *traces)
{
	const char *path = output->path;
	struct stat status;

	if (path == NULL || strcmp(path, "-") == 0) {
		output->file = path == NULL ? NULL : stdout;
		return 0;
	}
	if (is_a_trace(path, traces)) {
		return cli_fail(EXIT_USAGE, "%s is the trace itself; write to another file", path);
	}
	/* A pipe, a device or a link is written through. */
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		output->file = fopen(path, "we");
	} else {
		output->partial = cli_format("%s.%d.partial", path, getpid());
		output->file = fopen(output->partial, "wxe");
	}
	return output->file != NULL
		       ? 0
		       : cli_fail(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
}

int
output_close(struct output *output, int status)
{
	if (output->file != NULL) {
		bool failed = ferror(output->file);

		failed |= (output->file == stdout ? fflush(stdout) : fclose(output->file)) != 0;
		if (status == 0 && (failed || (output->partial != NULL &&
					       rename(output->partial, output->path) != 0))) {
			status = cli_fail(EXIT_FAILURE, "cannot write %s: %s", output->path,
					  strerror(errno));
		}
		if (status != 0 && output->partial != NULL) {
			unlink(output->partial);
		}
	}
	free(output->partial);
	return status;
}
