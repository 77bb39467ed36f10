/* SPDX-License-Identifier: BSD-3-Clause */

/* Handing a command over to Python. */

#ifndef APP_PYTHON_H
#define APP_PYTHON_H

#include "cli.h"

/* Run a command that is written in Python, in place of this process. It returns an exit status if
 * it cannot. */
int python_exec(int argc, char **argv);

/* Let the command that has these arguments take plug-ins that are written in Python. */
void python_allow_plugins(int argc, char **argv);

/*
 * Load a plug-in of either language, and return an exit status. Python is not linked in: for a .py
 * file the command starts again inside it, so call this before doing anything that lasts.
 */
int python_load_plugin(struct cachessd_config *config, const char *path);

#endif
