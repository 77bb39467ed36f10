/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copying a state file under another UUID, section by section as docs/state-format.md has them.
 * To restore and save it would need the model's memory and plug-ins, and add a power cycle.
 */

#include "base/stream.h"
#include "cachessd/drive_file.h"

#include <errno.h>
#include <sys/stat.h>

#define PREAMBLE_BYTES 20
#define COUNTER_BYTES 88 /* the capacity and the lifetime counters */
#define OPTIONS_OFFSET 136
#define CHECKSUM_BYTES 4
#define END_MARK "the end"

_Static_assert(CACHESSD_STATE_VERSION == 1, "this file knows the layout of version 1 alone");

struct copy {
	struct stream from;
	struct stream to;
};

static uint64_t
copy_number(struct copy *copy, size_t bytes)
{
	uint64_t value = stream_get(&copy->from, bytes);

	stream_put(&copy->to, value, bytes);
	return value;
}

static void
copy_bytes(struct copy *copy, int64_t count)
{
	for (; count > 0 && !copy->from.ended && copy->to.failure == 0; count -= 8) {
		copy_number(copy, MIN(count, 8));
	}
}

/* Copy the last `count` bytes of a section, and say whether its checksum was right. */
static bool
end_section(struct copy *copy, int64_t count)
{
	copy_bytes(copy, count);
	stream_put_checksum(&copy->to);
	return stream_get_checksum(&copy->from);
}

/* Returns whether the original, of `size` bytes, was whole. */
static bool
copy_sections(struct copy *copy, int64_t size, const uint8_t uuid[CACHESSD_UUID_BYTES])
{
	uint8_t old[CACHESSD_UUID_BYTES];
	char mark[sizeof(END_MARK)];
	bool whole = end_section(copy, PREAMBLE_BYTES), has_tables;
	int64_t options, rest;

	stream_get_bytes(&copy->from, old, sizeof(old));
	stream_put_bytes(&copy->to, uuid, CACHESSD_UUID_BYTES);
	copy_bytes(copy, COUNTER_BYTES);
	has_tables = copy_number(copy, 4) != 0;
	options = (int64_t)copy_number(copy, 4);
	whole &= end_section(copy, options);

	rest = size - OPTIONS_OFFSET - options - CHECKSUM_BYTES - (int64_t)sizeof(mark);
	whole &= has_tables ? end_section(copy, rest - CHECKSUM_BYTES) : rest == 0;
	stream_get_bytes(&copy->from, mark, sizeof(mark));
	stream_put_bytes(&copy->to, mark, sizeof(mark));
	stream_drain(&copy->to);
	return whole && memcmp(mark, END_MARK, sizeof(mark)) == 0;
}

int
cachessd_drive_file_copy_state(const struct cachessd_drive_file *file, FILE *to,
			       const uint8_t uuid[CACHESSD_UUID_BYTES],
			       struct cachessd_error *error)
{
	FILE *from = fopen(file->state_path, "rbe");
	struct stat status;
	struct copy copy;
	bool whole = false;

	stream_init(&copy.from, from);
	stream_init(&copy.to, to);
	if (from == NULL || fstat(fileno(from), &status) != 0) {
		copy.from.failure = errno;
	} else {
		whole = copy_sections(&copy, status.st_size, uuid);
	}
	if (from != NULL) {
		fclose(from);
	}
	if (copy.from.failure != 0) {
		return CACHESSD_FAIL(error, -EIO, "cannot read %s: %s", file->state_path,
				     strerror(copy.from.failure));
	}
	if (copy.to.failure != 0) {
		return CACHESSD_FAIL(error, -copy.to.failure, "cannot write the state: %s",
				     strerror(copy.to.failure));
	}
	return whole ? 0
		     : CACHESSD_FAIL(error, -EINVAL,
				     "%s is damaged or truncated; put back a good copy",
				     file->state_path);
}
