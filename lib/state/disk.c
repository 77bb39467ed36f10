/* SPDX-License-Identifier: BSD-3-Clause */

#include "state/disk.h"

#include "base/util.h"
#include "cachessd/drive_file.h"
#include "cachessd/units.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

char *
disk_suffixed(const char *path, const char *suffix)
{
	char *name;

	return path == NULL || asprintf(&name, "%s%s", path, suffix) < 0 ? NULL : name;
}

/* The size, up to `wanted`, that the filesystem allows: it refuses to seek any further. */
static uint64_t
largest_file(int fd, uint64_t wanted)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	uint64_t low = 0, high = wanted;

	while (low < high) {
		uint64_t middle = high - (high - low) / 2;

		if (lseek(fd, (off_t)middle, SEEK_SET) >= 0) {
			low = middle;
		} else {
			high = middle - 1;
		}
	}
	lseek(fd, position, SEEK_SET);
	return low;
}

int
cachessd_drive_file_check_size(int fd, const char *path, uint64_t bytes,
			       struct cachessd_error *error)
{
	uint64_t most = largest_file(fd, bytes), step;
	const char *remedy = "a filesystem with larger files, such as XFS";
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < most) {
		most = limit.rlim_cur;
		remedy = "raise `ulimit -f`";
	}
	if (most == bytes) {
		return 0;
	}
	step = most >= TiB ? GiB : most >= MiB ? MiB : 1;
	return CACHESSD_FAIL(error, -EINVAL,
			     "%s: a file of %s is too large here; use capacity=%s or less, or %s",
			     path, cachessd_units_format(CACHESSD_UNITS_SIZE, bytes).text,
			     cachessd_units_format(CACHESSD_UNITS_SIZE, most - most % step).text,
			     remedy);
}

int
cachessd_drive_file_sync_folder(const char *path)
{
	char *copy = strdup(path);
	int fd = copy == NULL ? -1 : open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc = fd < 0 ? -1 : fsync(fd);

	if (fd >= 0) {
		close(fd);
	}
	free(copy);
	return rc;
}

int
disk_replace_begin(struct replacement *new, const char *path, struct cachessd_error *error)
{
	*new = (struct replacement){path, disk_suffixed(path, ".new")};
	new->stream = new->temporary == NULL ? NULL : fopen(new->temporary, "wbe");
	return new->stream == NULL ? disk_fail(path, error) : 0;
}

int
disk_replace_end(struct replacement *new, int rc, struct cachessd_error *error)
{
	if (rc == 0 && (fflush(new->stream) != 0 || ferror(new->stream) ||
			fsync(fileno(new->stream)) != 0 || rename(new->temporary, new->path) != 0 ||
			cachessd_drive_file_sync_folder(new->path) != 0)) {
		rc = disk_fail(new->path, error);
	}
	if (new->stream != NULL) {
		fclose(new->stream);
		unlink(new->temporary);
	}
	free(new->temporary);
	return rc;
}
