/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that are written in Python, in scripts/python, help and all. */

#include "common/cli.h"

#include <errno.h>
#include <unistd.h>

#define SYSTEM_PYTHON "/usr/bin/python3"

/* The system's comes before the PATH's, since that is the one for which packages are installed. */
static const char *
choose_python(void)
{
	const char *chosen = getenv("CACHESSD_PYTHON");

	if (chosen != NULL && *chosen != '\0') {
		return chosen;
	}
	return access(SYSTEM_PYTHON, X_OK) == 0 ? SYSTEM_PYTHON : "python3";
}

static int
run_lab(int argc, char **argv)
{
	char *script = cli_installed_path("../share/cachessd/lab/main.py");
	char *self = cli_must(realpath("/proc/self/exe", NULL));
	char **words = cli_must(calloc(argc + 3, sizeof(*words)));
	int status;

	words[0] = (char *)choose_python();
	words[1] = script;
	memcpy(words + 2, argv, argc * sizeof(*words));
	setenv("CACHESSD_BINARY", self, 1);
	if (access(script, R_OK) != 0) {
		status = cli_fail(EXIT_FAILURE, "%s: %s; run `make replay` or `make install` again",
				  script, strerror(errno));
	} else {
		execvp(words[0], words);
		status = cli_fail(EXIT_FAILURE,
				  "cannot run %s: %s; install Python 3.11 or later, "
				  "or name it in CACHESSD_PYTHON",
				  words[0], strerror(errno));
	}
	free(words);
	free(self);
	free(script);
	return status;
}

const struct cli_command g_report_command = {
	"report", "turn a sweep into an HTML page, with SVG and PDF figures", NULL, run_lab};

const struct cli_command g_sweep_command = {
	"sweep", "replay a grid of traces, schemes and options, into CSV and JSON", NULL, run_lab};

const struct cli_command g_reproduce_command = {
	"reproduce", "run the papers' experiments, and check their claims", NULL, run_lab};

const struct cli_command g_import_command = {
	"import", "turn a drive of MQSim, SSDsim or FEMU into an INI file", NULL, run_lab};
