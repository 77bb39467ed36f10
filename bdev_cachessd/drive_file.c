/* SPDX-License-Identifier: BSD-3-Clause */

#include "drive_file.h"

#include "spdk/log.h"

#include <sys/resource.h>

int
drive_file_power_on(struct cachessd_drive_file *file, struct cachessd_error *error)
{
	int rc = cachessd_drive_file_mark_running(file, error);
	struct rlimit size;

	if (file->crashes > 0) {
		SPDK_WARNLOG(
			"%s was not stopped cleanly; its data is as the host left it, and the model resumes from its last save\n",
			file->path);
	}
	if (getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur < file->saved.capacity_bytes) {
		SPDK_WARNLOG("%s: writes past byte %" PRIu64 " will fail; raise `ulimit -f`\n",
			     file->path, (uint64_t)size.rlim_cur);
	}
	/* A drive on a full disk must still be readable, and trimmable. */
	if (rc != 0 && !file->made_state) {
		SPDK_WARNLOG("a crash will not be counted: %s\n", error->message);
		return 0;
	}
	return rc;
}
