/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A state file as a row of tagged, checksummed sections, whatever they hold. Version 1 has two,
 * which go unlabelled; this is the only code that tells the versions apart as it reads.
 * docs/state-format.md describes the file.
 */

#ifndef STATE_SECTIONS_H
#define STATE_SECTIONS_H

#include "base/stream.h"
#include "cachessd/error.h"

#define SECTION_TAG_BYTES 4

/* Version 1 is these two. */
#define SECTION_HEAD "HEAD"
#define SECTION_PAGE_FTL "PAGE"

#define SECTION_END "END "

/* A reader that does not know the tag may pass over the section. */
#define SECTION_OPTIONAL 0x1

struct section {
	char tag[SECTION_TAG_BYTES + 1];
	uint32_t flags;
	uint64_t bytes; /* of its body; version 1 does not say */
};

struct section_writer {
	struct stream stream;
	uint32_t version;
};

struct section_reader {
	struct stream stream;
	uint32_t version;
	struct section section; /* the one whose body is being read */
	uint64_t body_position;
	uint64_t file_bytes;
	bool has_tables; /* the head says so, and in version 1 nothing else does */
};

static inline bool
section_is(const struct section *section, const char *tag)
{
	return memcmp(section->tag, tag, SECTION_TAG_BYTES) == 0;
}

/* Puts a section's body. It may be called twice, since the length goes first. */
typedef void (*section_put_fn)(const void *arg, struct stream *stream);

void sections_create(struct section_writer *writer, FILE *file, uint32_t version);
void sections_put(struct section_writer *writer, const char *tag, section_put_fn put,
		  const void *arg);

/* End the file, and say whether all of it was written. */
int sections_finish(struct section_writer *writer, struct cachessd_error *error);

/* Read from the file's start up to its first section. */
int sections_open(struct section_reader *reader, FILE *file, struct cachessd_error *error);

/* Move to the next section's body. The last is SECTION_END, where the file must end. */
int sections_next(struct section_reader *reader, struct cachessd_error *error);

/* The body has been read, and `fault`, which may be NULL, found in it. Check that it was whole. */
int sections_leave(struct section_reader *reader, const char *fault, struct cachessd_error *error);

/* In place of reading the body: check it, and copy the section to `writer` unless that is NULL. */
int sections_pass(struct section_reader *reader, struct section_writer *writer,
		  struct cachessd_error *error);

/* Fail, because reading has met `fault`; or with the true cause, if that was only the symptom. */
int sections_refuse(const struct section_reader *reader, const char *fault,
		    struct cachessd_error *error);

#endif
