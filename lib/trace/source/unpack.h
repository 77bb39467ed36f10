/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes one wrapping off a stream of bytes: any compression, and any tar or zip inside that. */

#ifndef TRACE_SOURCE_UNPACK_H
#define TRACE_SOURCE_UNPACK_H

#include "base/util.h"
#include "cachessd/error.h"

#include <sys/types.h>
#include <zlib.h>

#define UNPACK_BLOCK (64 * KiB)

struct feed {
	void *arg;
	/* Returns how many bytes it read, 0 at the end, or an error that it has described. */
	ssize_t (*read)(void *arg, char *buffer, size_t size);
	/* Optional. Returns how many bytes it passed over, which may be none. */
	int64_t (*skip)(void *arg, int64_t bytes);
};

/* libarchive can inflate too, but it skips the checksum. */
struct gzip {
	z_stream stream;
	bool active;
	bool in_member; /* a file may hold several, one after another */
	char input[UNPACK_BLOCK];
};

/* All zeros to start with, apart from `feed` and `error`. */
struct unpacker {
	struct feed feed;
	struct cachessd_error *error;
	const char *member; /* the current one's name; NULL outside a tar or zip */
	bool begun;
	bool ended;		 /* the current member has */
	int failure;		 /* an error that has been described, which lasts */
	struct archive *archive; /* NULL for a plain file, which goes straight to the caller */
	size_t held;		 /* bytes at the start of `block` that are yet to be passed on */
	struct gzip gzip;
	char block[UNPACK_BLOCK];
};

/* As source_next() and source_read(). */
int unpack_next(struct unpacker *unpacker);
ssize_t unpack_read(struct unpacker *unpacker, char *buffer, size_t size);

/* Free what it holds, and be ready for another stream from the same feed. */
void unpack_reset(struct unpacker *unpacker);

#endif
