/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Files that appear together and complete, or not at all, and never take the place of another.
 * Until then each is NAME.PID.partial, which a signal removes. A process has one such set.
 */

#ifndef APP_NEW_FILES_H
#define APP_NEW_FILES_H

#include "common/cli.h"

#include <sys/types.h>

/* Refuse PATH and SUFFIX if there is anything of that name. Returns an exit status, as do all. */
int new_files_check(const char *path, const char *suffix);

/* Begin such a file. The set owns the stream. */
int new_files_add(const char *path, const char *suffix, mode_t mode, FILE **file);

/* Report that the files cannot be written, for the errno `failure`. */
int new_files_fail(int failure);

/* If `status` is 0, sync the files and name them, the first one last. Otherwise drop them. */
int new_files_finish(int status);

#endif
