/* SPDX-License-Identifier: BSD-3-Clause */

/* What a drive's files need of their filesystem: room, and changes that outlast a crash. */

#ifndef STATE_DISK_H
#define STATE_DISK_H

#include "cachessd/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* To be freed; or NULL, if `path` is or memory is short. */
char *disk_suffixed(const char *path, const char *suffix);

/* Describe what errno says of writing to `path`, and return a negative errno. */
static inline int
disk_fail(const char *path, struct cachessd_error *error)
{
	if (errno == EFBIG) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: %s; raise `ulimit -f`, use another filesystem, or lower the capacity",
			path, strerror(errno));
	}
	return CACHESSD_FAIL(error, errno == ENOSPC || errno == EIO ? -EIO : -EINVAL,
			     "%s: %s; use a path that you can write to, on a disk with room", path,
			     strerror(errno));
}

/* A file being replaced: it is the old one or the whole new one, whenever the power goes. */
struct replacement {
	const char *path;
	char *temporary;
	FILE *stream;
};

/* Call disk_replace_end() even if this fails, with an `rc` that says how the writing went. */
int disk_replace_begin(struct replacement *new, const char *path, struct cachessd_error *error);
int disk_replace_end(struct replacement *new, int rc, struct cachessd_error *error);

#endif
