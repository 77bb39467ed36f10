/* SPDX-License-Identifier: BSD-3-Clause */

#include "state/sections.h"

#include "cachessd/power.h"

#include <errno.h>

#define MAGIC "cachessd state\n" /* with its NUL */
#define END_MARK "the end"	 /* likewise */
#define BAD_CHECKSUM "a checksum is wrong"
#define BAD_LENGTH "a length is wrong"

static bool
has_labels(uint32_t version)
{
	return version >= 2;
}

void
sections_create(struct section_writer *writer, FILE *file, uint32_t version)
{
	writer->version = version;
	stream_init(&writer->stream, file);
	stream_put_bytes(&writer->stream, MAGIC, sizeof(MAGIC));
	stream_put(&writer->stream, version, 4);
	stream_put_checksum(&writer->stream);
}

/* It has a checksum of its own, so that a damaged tag is not taken for a newer one. */
static void
put_label(struct stream *stream, const char *tag, uint32_t flags, uint64_t bytes)
{
	stream_put_bytes(stream, tag, SECTION_TAG_BYTES);
	stream_put(stream, flags, 4);
	stream_put(stream, bytes, 8);
	stream_put_checksum(stream);
}

void
sections_put(struct section_writer *writer, const char *tag, section_put_fn put, const void *arg)
{
	if (has_labels(writer->version)) {
		struct stream counter;

		stream_init(&counter, NULL);
		put(arg, &counter);
		put_label(&writer->stream, tag, 0, stream_position(&counter));
	}
	put(arg, &writer->stream);
	stream_put_checksum(&writer->stream);
}

int
sections_finish(struct section_writer *writer, struct cachessd_error *error)
{
	struct stream *stream = &writer->stream;

	if (has_labels(writer->version)) {
		put_label(stream, SECTION_END, 0, 0);
	}
	stream_put_bytes(stream, END_MARK, sizeof(END_MARK));
	stream_drain(stream);
	return stream->failure == 0
		       ? 0
		       : CACHESSD_FAIL(error, -stream->failure, "cannot write the state: %s",
				       strerror(stream->failure));
}

static bool
ends_with_mark(FILE *file)
{
	char mark[sizeof(END_MARK)];

	return fseek(file, -(long)sizeof(mark), SEEK_END) == 0 &&
	       fread(mark, sizeof(mark), 1, file) == 1 && memcmp(mark, END_MARK, sizeof(mark)) == 0;
}

int
sections_refuse(const struct section_reader *reader, const char *fault,
		struct cachessd_error *error)
{
	const struct stream *stream = &reader->stream;

	if (stream->failure != 0) {
		return CACHESSD_FAIL(error, -stream->failure, "cannot read the state: %s",
				     strerror(stream->failure));
	}
	/* A damaged length also leads past the end. */
	if (stream->ended && !ends_with_mark(stream->file)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "the state file is truncated; put back a whole copy");
	}
	return CACHESSD_FAIL(error, -EINVAL, "the state file is damaged (%s); put back a good copy",
			     stream->ended ? BAD_LENGTH : fault);
}

int
sections_open(struct section_reader *reader, FILE *file, struct cachessd_error *error)
{
	struct stream *stream = &reader->stream;
	off_t size;

	clearerr(file);
	if (fseeko(file, 0, SEEK_END) != 0 || (size = ftello(file)) < 0 ||
	    fseeko(file, 0, SEEK_SET) != 0) {
		return CACHESSD_FAIL(error, -EIO, "cannot read the state: %s", strerror(errno));
	}
	stream_init(stream, file);
	reader->file_bytes = (uint64_t)size;
	reader->section = (struct section){""};
	reader->has_tables = false;
	for (size_t i = 0; i < sizeof(MAGIC); i++) {
		if (stream_get(stream, 1) != (uint8_t)MAGIC[i] && !stream->ended) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"this is not a cachessd state file; move it away, or use another path");
		}
	}
	reader->version = (uint32_t)stream_get(stream, 4);
	if (!stream_get_checksum(stream)) {
		return sections_refuse(reader, BAD_CHECKSUM, error);
	}
	if (reader->version > CACHESSD_STATE_VERSION) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"the state file is of version %u, and this cachessd reads up to version %d; use a newer one",
			reader->version, CACHESSD_STATE_VERSION);
	}
	return reader->version == 0 ? sections_refuse(reader, "there is no version 0", error) : 0;
}

/* Version 1 has the head, then perhaps the tables, which reach to the end mark. */
static struct section
implied_section(const struct section_reader *reader)
{
	uint64_t others =
		stream_position(&reader->stream) + STREAM_CHECKSUM_BYTES + sizeof(END_MARK);

	if (reader->section.tag[0] == '\0') {
		return (struct section){SECTION_HEAD};
	}
	if (section_is(&reader->section, SECTION_HEAD) && reader->has_tables) {
		return (struct section){SECTION_PAGE_FTL,
					.bytes = MAX(reader->file_bytes, others) - others};
	}
	return (struct section){SECTION_END};
}

static bool
at_end_mark(struct section_reader *reader)
{
	char mark[sizeof(END_MARK)];

	stream_get_bytes(&reader->stream, mark, sizeof(mark));
	return !reader->stream.ended && memcmp(mark, END_MARK, sizeof(mark)) == 0 &&
	       stream_position(&reader->stream) == reader->file_bytes;
}

int
sections_next(struct section_reader *reader, struct cachessd_error *error)
{
	struct section *section = &reader->section;
	struct stream *stream = &reader->stream;

	if (has_labels(reader->version)) {
		stream_get_bytes(stream, section->tag, SECTION_TAG_BYTES);
		section->flags = (uint32_t)stream_get(stream, 4);
		section->bytes = stream_get(stream, 8);
		if (!stream_get_checksum(stream)) {
			return sections_refuse(reader, BAD_CHECKSUM, error);
		}
	} else {
		*section = implied_section(reader);
	}
	reader->body_position = stream_position(stream);
	if (section_is(section, SECTION_END) && !at_end_mark(reader)) {
		return sections_refuse(reader, "it does not end where it should", error);
	}
	return 0;
}

int
sections_leave(struct section_reader *reader, const char *fault, struct cachessd_error *error)
{
	uint64_t bytes = stream_position(&reader->stream) - reader->body_position;

	if (fault == NULL && has_labels(reader->version) && bytes != reader->section.bytes) {
		fault = BAD_LENGTH;
	}
	if (fault == NULL && !stream_get_checksum(&reader->stream)) {
		fault = BAD_CHECKSUM;
	}
	return fault == NULL ? 0 : sections_refuse(reader, fault, error);
}

int
sections_pass(struct section_reader *reader, struct section_writer *writer,
	      struct cachessd_error *error)
{
	const struct section *section = &reader->section;

	if (writer != NULL && has_labels(writer->version)) {
		put_label(&writer->stream, section->tag, section->flags, section->bytes);
	}
	for (uint64_t left = section->bytes; left > 0 && !reader->stream.ended;) {
		size_t bytes = MIN(left, sizeof(uint64_t));
		uint64_t value = stream_get(&reader->stream, bytes);

		if (writer != NULL) {
			stream_put(&writer->stream, value, bytes);
		}
		left -= bytes;
	}
	if (writer != NULL) {
		stream_put_checksum(&writer->stream);
	}
	return sections_leave(reader, NULL, error);
}
