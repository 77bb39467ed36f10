/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/source/source.h"

#include "base/scratch.h"
#include "trace/source/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct source {
	int fd;
	bool regular;
	off_t start; /* standard input may be a file that is part read */
	uint64_t size;
	uint64_t position;

	/* What a pipe has given, for reading again. Losing it matters only on a rewind. */
	int spool;
	int spool_errno;
	uint64_t spooled;

	struct cachessd_error *error;
	struct unpacker outer;
	struct unpacker inner; /* for members that are compressed themselves */
};

static void
spool_open(struct source *source)
{
	source->spool = scratch_open();
	source->spool_errno = source->spool < 0 ? errno : 0;
}

static void
spool_append(struct source *source, const char *data, size_t size)
{
	while (source->spool >= 0 && size > 0) {
		ssize_t done = write(source->spool, data, size);

		if (done < 0) {
			source->spool_errno = errno;
			close(source->spool);
			source->spool = -1;
			return;
		}
		source->spooled += done;
		data += done;
		size -= done;
	}
}

static ssize_t
read_stored(void *arg, char *buffer, size_t size)
{
	struct source *source = arg;
	ssize_t done;

	if (source->position < source->spooled) {
		done = pread(source->spool, buffer, size, (off_t)source->position);
	} else {
		do {
			done = read(source->fd, buffer, size);
		} while (done < 0 && errno == EINTR);
		if (done > 0) {
			spool_append(source, buffer, done);
		}
	}
	if (done < 0) {
		return CACHESSD_FAIL(source->error, -EIO, "cannot read it: %s", strerror(errno));
	}
	source->position += done;
	return done;
}

static ssize_t
read_outer(void *outer, char *buffer, size_t size)
{
	return unpack_read(outer, buffer, size);
}

static int64_t
skip_stored(void *arg, int64_t bytes)
{
	struct source *source = arg;

	if (!source->regular || source->position + bytes > source->size ||
	    lseek(source->fd, bytes, SEEK_CUR) < 0) {
		return 0;
	}
	source->position += bytes;
	return bytes;
}

int
source_next(struct source *source)
{
	int rc = source->inner.begun ? unpack_next(&source->inner) : 0;

	while (rc == 0) {
		unpack_reset(&source->inner);
		rc = unpack_next(&source->outer);
		if (rc <= 0) {
			break;
		}
		rc = unpack_next(&source->inner);
	}
	return rc;
}

const char *
source_member(const struct source *source)
{
	return source->inner.member ?: source->outer.member;
}

ssize_t
source_read(struct source *source, char *buffer, size_t size)
{
	return unpack_read(&source->inner, buffer, size);
}

int
source_open(const char *path, bool rewindable, struct source **out, struct cachessd_error *error)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_CLOEXEC);
	struct source *source;
	struct stat status;

	if (fd < 0) {
		return CACHESSD_FAIL(error, -EINVAL, "cannot open it: %s", strerror(errno));
	}
	if (fstat(fd, &status) != 0 || S_ISDIR(status.st_mode)) {
		close(fd);
		return CACHESSD_FAIL(error, -EINVAL, "this is a directory; name the files in it");
	}
	source = calloc(1, sizeof(*source));
	if (source == NULL) {
		close(fd);
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	source->error = source->outer.error = source->inner.error = error;
	source->outer.feed = (struct feed){source, read_stored, skip_stored};
	source->inner.feed = (struct feed){&source->outer, read_outer};
	source->fd = fd;
	source->spool = -1;
	source->spool_errno = ESPIPE;
	source->regular = S_ISREG(status.st_mode);
	if (source->regular) {
		source->start = lseek(fd, 0, SEEK_CUR);
		source->size = status.st_size - source->start;
	} else if (rewindable) {
		spool_open(source);
	}
	*out = source;
	return 0;
}

void
source_close(struct source *source)
{
	if (source == NULL) {
		return;
	}
	unpack_reset(&source->inner);
	unpack_reset(&source->outer);
	if (source->spool >= 0) {
		close(source->spool);
	}
	close(source->fd);
	free(source);
}

int
source_rewind(struct source *source)
{
	struct cachessd_error *error = source->error;

	if (source->regular && lseek(source->fd, source->start, SEEK_SET) < 0) {
		return CACHESSD_FAIL(error, -EIO, "cannot read it again: %s", strerror(errno));
	}
	if (!source->regular && source->spool < 0) {
		return CACHESSD_FAIL(
			error, -EIO,
			"cannot keep a copy in %s for a second pass: %s; set TMPDIR, or give a file",
			scratch_directory(), strerror(source->spool_errno));
	}
	unpack_reset(&source->inner);
	unpack_reset(&source->outer);
	source->position = 0;
	return 0;
}

size_t
source_count(const char *path, size_t most)
{
	struct cachessd_error error;
	struct source *source;
	struct stat status;
	size_t count = 0;

	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    source_open(path, false, &source, &error) != 0) {
		return 1;
	}
	while (count < most && source_next(source) > 0) {
		count++;
	}
	source_close(source);
	return MAX(count, 1U);
}

bool
source_progress(const struct source *source, uint64_t *done, uint64_t *total)
{
	*done += source->position;
	*total += source->size;
	return source->regular;
}
