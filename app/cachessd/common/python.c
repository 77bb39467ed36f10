/* SPDX-License-Identifier: BSD-3-Clause */

#include "python.h"

#include "host.h"

#include <unistd.h>

#define SYSTEM_PYTHON "/usr/bin/python3"

static int g_argc;
static char **g_argv;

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
exec_main(const char *first, int argc, char **argv)
{
	char *script = cli_installed_path("../share/cachessd/lab/main.py");
	char *self = cli_must(realpath("/proc/self/exe", NULL));
	char **words = cli_must(calloc(argc + 4, sizeof(*words)));
	int status;

	words[0] = (char *)choose_python();
	words[1] = script;
	words[2] = (char *)first;
	memcpy(words + 3, argv, argc * sizeof(*words));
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

int
python_exec(int argc, char **argv)
{
	return exec_main(argv[0], argc - 1, argv + 1);
}

void
python_allow_plugins(int argc, char **argv)
{
	g_argc = argc;
	g_argv = argv;
}

int
python_load_plugin(struct cachessd_config *config, const char *path)
{
	bool is_python = cachessd_plugin_is_python(path);
	struct cachessd_error error;
	int rc;

	if (is_python && g_cli_host != NULL) {
		rc = g_cli_host->load_plugin(config, path, &error);
	} else if (is_python && g_argv != NULL) {
		return exec_main("--host", g_argc, g_argv);
	} else {
		rc = cachessd_config_load_plugin(config, path, &error);
	}
	return rc == 0 ? 0 : cli_fail_with(rc, &error);
}
