/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/source/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <string.h>

#define GZIP_MAGIC "\x1f\x8b\x08"

/* Members that are no traces: what macOS adds, and the notes in the MSR Cambridge archives. */
#define SKIPPED_MEMBERS "@(._*|.DS_Store|README.txt|DISCLAIMER.txt|MD5.txt)"

static int
fail(struct unpacker *unpacker, int rc, const char *message)
{
	return unpacker->failure = CACHESSD_FAIL(unpacker->error, rc, "%s", message);
}

/* Unless it was the feed that failed. */
static int
damaged(struct unpacker *unpacker, const char *detail)
{
	if (unpacker->failure == 0) {
		unpacker->failure = CACHESSD_FAIL(
			unpacker->error, -EINVAL,
			"the archive is cut off, unsupported or damaged (%s); fetch it again, "
			"or extract it first",
			detail ?: "it ends early");
	}
	return unpacker->failure;
}

static int
archive_failed(struct unpacker *unpacker)
{
	return damaged(unpacker, archive_error_string(unpacker->archive));
}

static ssize_t
read_feed(struct unpacker *unpacker, char *buffer, size_t size)
{
	ssize_t done = unpacker->feed.read(unpacker->feed.arg, buffer, size);

	return done < 0 ? unpacker->failure = (int)done : done;
}

/* Some tools pad a gzip file with zeroes. */
static void
gzip_find_member(struct gzip *gzip)
{
	z_stream *stream = &gzip->stream;

	while (stream->avail_in > 0 && *stream->next_in == 0) {
		stream->next_in++;
		stream->avail_in--;
	}
	if (stream->avail_in > 0) {
		inflateReset(stream);
		gzip->in_member = true;
	}
}

static ssize_t
read_gzip(struct unpacker *unpacker, char *buffer, size_t size)
{
	struct gzip *gzip = &unpacker->gzip;
	z_stream *stream = &gzip->stream;
	const uInt room = MIN(size, INT_MAX);

	stream->next_out = (Bytef *)buffer;
	stream->avail_out = room;
	while (stream->avail_out == room) {
		int rc;

		if (stream->avail_in == 0) {
			ssize_t done = read_feed(unpacker, gzip->input, UNPACK_BLOCK);

			if (done < 0 || (done == 0 && !gzip->in_member)) {
				return done;
			}
			stream->next_in = (Bytef *)gzip->input;
			stream->avail_in = done;
		}
		if (!gzip->in_member) {
			gzip_find_member(gzip);
			continue;
		}
		rc = inflate(stream, Z_NO_FLUSH);
		gzip->in_member = rc != Z_STREAM_END;
		if (rc == Z_MEM_ERROR) {
			return fail(unpacker, -ENOMEM, "out of memory");
		}
		if (rc != Z_OK && rc != Z_STREAM_END) {
			return damaged(unpacker, stream->msg);
		}
	}
	return (ssize_t)(room - stream->avail_out);
}

/* What the feed gives, less any gzip around it. */
static ssize_t
read_inflated(struct unpacker *unpacker, char *buffer, size_t size)
{
	if (unpacker->failure != 0) {
		return unpacker->failure;
	}
	return (unpacker->gzip.active ? read_gzip : read_feed)(unpacker, buffer, size);
}

static la_ssize_t
feed_archive(struct archive *archive, void *arg, const void **data)
{
	struct unpacker *unpacker = arg;
	size_t held = unpacker->held;

	*data = unpacker->block;
	unpacker->held = 0;
	return held > 0 ? (la_ssize_t)held : read_inflated(unpacker, unpacker->block, UNPACK_BLOCK);
}

static la_int64_t
skip_in_archive(struct archive *archive, void *arg, la_int64_t bytes)
{
	const struct unpacker *unpacker = arg;

	return unpacker->feed.skip == NULL || unpacker->gzip.active
		       ? 0
		       : unpacker->feed.skip(unpacker->feed.arg, bytes);
}

static bool
has_magic(const struct unpacker *unpacker, size_t at, const char *magic)
{
	return unpacker->held >= at + strlen(magic) &&
	       memcmp(unpacker->block + at, magic, strlen(magic)) == 0;
}

static bool
is_archive(const struct unpacker *unpacker)
{
	return has_magic(unpacker, 0, GZIP_MAGIC) || has_magic(unpacker, 0, "\3757zXZ") ||
	       has_magic(unpacker, 0, "\x28\xb5\x2f\xfd") ||
	       has_magic(unpacker, 0, "\x50\x2a\x4d\x18") ||
	       (has_magic(unpacker, 0, "BZh") && has_magic(unpacker, 4, "1AY")) ||
	       has_magic(unpacker, 0, "PK\3\4") || has_magic(unpacker, 257, "ustar");
}

/* libarchive gives names in the locale's encoding, and none that this cannot spell. */
static int
next_header(struct unpacker *unpacker, struct archive_entry **entry)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
	int rc = archive_read_next_header(unpacker->archive, entry);

	unpacker->member = NULL;
	if (rc == ARCHIVE_OK || rc == ARCHIVE_WARN) {
		unpacker->member = archive_entry_pathname(*entry) ?: "?";
	}
	uselocale(before);
	if (utf8 != NULL) {
		freelocale(utf8);
	}
	return rc;
}

/* A tar file ends before the checksum of the gzip around it. Returns 0 or an error. */
static int
finish_gzip(struct unpacker *unpacker)
{
	ssize_t done = unpacker->gzip.active;

	while (done > 0) {
		done = read_inflated(unpacker, unpacker->block, UNPACK_BLOCK);
	}
	return (int)done;
}

static int
next_member(struct unpacker *unpacker)
{
	struct archive_entry *entry;
	int rc;

	while ((rc = next_header(unpacker, &entry)) != ARCHIVE_EOF) {
		if (rc != ARCHIVE_OK && rc != ARCHIVE_WARN) {
			return archive_failed(unpacker);
		}
		if (archive_entry_filetype(entry) == AE_IFREG &&
		    fnmatch(SKIPPED_MEMBERS, basename(unpacker->member), FNM_EXTMATCH) != 0) {
			return 1;
		}
	}
	return finish_gzip(unpacker);
}

static int
open_archive(struct unpacker *unpacker)
{
	struct archive *archive = unpacker->archive = archive_read_new();
	int rc;

	if (archive == NULL) {
		return fail(unpacker, -ENOMEM, "out of memory");
	}
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_zip_streamable(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	if (archive_read_open2(archive, unpacker, NULL, feed_archive, skip_in_archive, NULL) !=
	    ARCHIVE_OK) {
		return archive_failed(unpacker);
	}
	rc = next_member(unpacker);
	if (archive_format(archive) != ARCHIVE_FORMAT_RAW) {
		return rc;
	}
	unpacker->member = NULL;
	/* Without a filter of its own, too little of it is left to be recognised. */
	return archive_filter_count(archive) == 1 ? archive_failed(unpacker) : rc;
}

static int
hold_start(struct unpacker *unpacker)
{
	ssize_t done = 1;

	while (unpacker->held < 512 && done > 0) {
		done = read_inflated(unpacker, unpacker->block + unpacker->held,
				     UNPACK_BLOCK - unpacker->held);
		unpacker->held += MAX(done, 0);
	}
	return unpacker->failure;
}

static int
open_gzip(struct unpacker *unpacker)
{
	struct gzip *gzip = &unpacker->gzip;

	memcpy(gzip->input, unpacker->block, unpacker->held);
	gzip->stream = (z_stream){.next_in = (Bytef *)gzip->input, .avail_in = unpacker->held};
	if (inflateInit2(&gzip->stream, 16 + MAX_WBITS) != Z_OK) { /* 16 asks for gzip */
		return fail(unpacker, -ENOMEM, "out of memory");
	}
	gzip->active = gzip->in_member = true;
	unpacker->held = 0;
	return hold_start(unpacker);
}

int
unpack_next(struct unpacker *unpacker)
{
	int rc;

	unpacker->ended = false;
	if (unpacker->begun) {
		return unpacker->member != NULL ? next_member(unpacker) : 0;
	}
	unpacker->begun = true;
	rc = hold_start(unpacker);
	if (rc == 0 && has_magic(unpacker, 0, GZIP_MAGIC)) {
		rc = open_gzip(unpacker);
	}
	return rc != 0 ? rc : is_archive(unpacker) ? open_archive(unpacker) : 1;
}

ssize_t
unpack_read(struct unpacker *unpacker, char *buffer, size_t size)
{
	ssize_t done;

	if (unpacker->failure != 0 || unpacker->ended) {
		return unpacker->failure;
	}
	if (unpacker->archive != NULL) {
		done = archive_read_data(unpacker->archive, buffer, size);
		done = done < 0 ? archive_failed(unpacker) : done;
	} else if (unpacker->held > 0) {
		done = (ssize_t)MIN(size, unpacker->held);
		memcpy(buffer, unpacker->block, done);
		unpacker->held -= done;
		memmove(unpacker->block, unpacker->block + done, unpacker->held);
	} else {
		done = read_inflated(unpacker, buffer, size);
	}
	unpacker->ended = done == 0;
	return done;
}

void
unpack_reset(struct unpacker *unpacker)
{
	if (unpacker->gzip.active) {
		inflateEnd(&unpacker->gzip.stream);
	}
	archive_read_free(unpacker->archive);
	unpacker->archive = NULL;
	unpacker->member = NULL;
	unpacker->gzip.active = unpacker->begun = unpacker->ended = false;
	unpacker->failure = 0;
	unpacker->held = 0;
}
