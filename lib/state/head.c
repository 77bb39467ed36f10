/* SPDX-License-Identifier: BSD-3-Clause */

#include "state/head.h"

#include "state/options.h"

#include <stdlib.h>

#define MAX_OPTIONS_BYTES MiB

/* In the file's order. */
static const size_t g_counters[] = {
	offsetof(struct cachessd_lifetime, reads),
	offsetof(struct cachessd_lifetime, writes),
	offsetof(struct cachessd_lifetime, read_bytes),
	offsetof(struct cachessd_lifetime, write_bytes),
	offsetof(struct cachessd_lifetime, flash_read_bytes),
	offsetof(struct cachessd_lifetime, flash_write_bytes),
	offsetof(struct cachessd_lifetime, busy_ns),
	offsetof(struct cachessd_lifetime, powered_ns),
	offsetof(struct cachessd_lifetime, power_cycles),
	offsetof(struct cachessd_lifetime, unsafe_shutdowns),
};

static void
put_head(const void *arg, struct stream *stream)
{
	const struct head *head = arg;

	stream_put_bytes(stream, head->uuid, sizeof(head->uuid));
	stream_put(stream, head->capacity_bytes, 8);
	for (size_t i = 0; i < COUNT_OF(g_counters); i++) {
		stream_put(stream,
			   *(const uint64_t *)((const char *)&head->lifetime + g_counters[i]), 8);
	}
	stream_put(stream, head->has_tables, 4);
	stream_put(stream, strlen(head->options), 4);
	stream_put_bytes(stream, head->options, strlen(head->options));
}

void
head_write(struct section_writer *writer, const struct head *head)
{
	sections_put(writer, SECTION_HEAD, put_head, head);
}

int
head_read(struct section_reader *reader, FILE *file, struct head *head,
	  struct cachessd_error *error)
{
	struct stream *stream = &reader->stream;
	uint64_t has_tables, length;
	int rc;

	if ((rc = sections_open(reader, file, error)) != 0 ||
	    (rc = sections_next(reader, error)) != 0) {
		return rc;
	}
	if (!section_is(&reader->section, SECTION_HEAD)) {
		return sections_refuse(reader, "it has no head", error);
	}
	stream_get_bytes(stream, head->uuid, sizeof(head->uuid));
	head->capacity_bytes = stream_get(stream, 8);
	for (size_t i = 0; i < COUNT_OF(g_counters); i++) {
		*(uint64_t *)((char *)&head->lifetime + g_counters[i]) = stream_get(stream, 8);
	}
	has_tables = stream_get(stream, 4);
	length = stream_get(stream, 4);
	if (has_tables > 1 || length > MAX_OPTIONS_BYTES) {
		return sections_refuse(reader, "its head is impossible", error);
	}
	reader->has_tables = head->has_tables = has_tables;
	head->options = calloc(1, length + 1);
	if (head->options == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	stream_get_bytes(stream, head->options, length);
	rc = sections_leave(reader, NULL, error);
	if (rc == 0 && (strlen(head->options) != length || !state_options_valid(head->options))) {
		rc = sections_refuse(reader, "an option is malformed", error);
	}
	return rc;
}
