/* SPDX-License-Identifier: BSD-3-Clause */

/* VMware's vscsiStats records, as in the CloudPhysics traces: little-endian, in microseconds. */

#include "trace/common/scsi.h"
#include "trace/formats/formats.h"

#include <string.h>

#define TRIAL_RECORDS 8U

/* Where the fields lie. Both versions have the sector at 16 and the time at 24. */
static const struct {
	size_t size;
	size_t command;
	size_t version; /* the upper byte of that field */
	size_t length;
} g_versions[] = {[1] = {32, 12, 15, 4}, [2] = {40, 0, 3, 8}};

static uint64_t
little_endian(const char *bytes, size_t size)
{
	uint64_t value = 0;

	while (size-- > 0) {
		value = value << 8 | (uint8_t)bytes[size];
	}
	return value;
}

static bool
is_version(const char *bytes, unsigned version)
{
	return bytes[g_versions[version].version] == (char)version &&
	       bytes[g_versions[version].command + 1] == 0;
}

static int
start(struct reader *reader, bool forced)
{
	const struct reader_pass *pass = &reader->pass;

	for (unsigned version = 2; version > 0; version--) {
		size_t size = g_versions[version].size;
		size_t records = MIN((pass->end - pass->at) / size, TRIAL_RECORDS), i = 0;

		while (i < records && is_version(pass->at + i * size, version)) {
			i++;
		}
		if ((i == records && i > 0) || (forced && (i > 0 || version == 1))) {
			reader->pass.vscsi_version = version;
			return 1;
		}
	}
	return 0;
}

static int
parse_bytes(struct reader *reader)
{
	unsigned version = reader->pass.vscsi_version;
	struct cachessd_record record = {0};
	const char *bytes;
	int rc = input_take(reader, g_versions[version].size, &bytes);

	if (rc != 0) {
		return rc;
	}
	if (!is_version(bytes, version)) {
		return reader_fail(reader, READER_BAD, "it is not a record of version %u", version);
	}
	if (!scsi_op((uint8_t)bytes[g_versions[version].command], &record.op)) {
		reader->pass.foreign++;
		return 0;
	}
	record.time_ns = little_endian(bytes + 24, 8);
	if (record.op != CACHESSD_OP_FLUSH) {
		record.offset = little_endian(bytes + 16, 8);
		record.length = little_endian(bytes + g_versions[version].length, 4);
	}
	rc = reader_scale(reader, &record);
	return rc != 0 ? rc : reader_add(reader, &record);
}

const struct format g_vscsi_format = {
	"vscsi", NS_PER_US, SECTOR_BYTES, 1, start, .parse_bytes = parse_bytes,
};
