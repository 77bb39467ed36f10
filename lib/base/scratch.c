/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *
scratch_directory(void)
{
	const char *directory = getenv("TMPDIR");

	/* /tmp is often held in memory. */
	return directory != NULL && *directory != '\0' ? directory : "/var/tmp";
}

int
scratch_open(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/cachessd-XXXXXX", scratch_directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0) {
		unlink(path);
	}
	return fd;
}
