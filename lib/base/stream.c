/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/stream.h"

#include <errno.h>

#define CRC32C_POLYNOMIAL 0x82f63b78 /* bits reversed */

void
stream_init(struct stream *stream, FILE *file)
{
	memset(stream, 0, offsetof(struct stream, tables));
	stream->file = file;
	stream->crc = UINT32_MAX;

	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? CRC32C_POLYNOMIAL : 0);
		}
		stream->tables[0][byte] = crc;
	}
	/* Table n gives a byte's effect when n more follow, so that eight go in one step. */
	for (int table = 1; table < 8; table++) {
		for (uint32_t byte = 0; byte < 256; byte++) {
			uint32_t crc = stream->tables[table - 1][byte];

			stream->tables[table][byte] = crc >> 8 ^ stream->tables[0][crc & 0xff];
		}
	}
}

/* Bring the checksum up to the position. */
static void
sum(struct stream *stream)
{
	const uint8_t *at = stream->buffer + stream->summed, *end = stream->buffer + stream->at;
	uint32_t crc = stream->crc;

	for (; end - at >= 8; at += 8) {
		uint64_t word;

		memcpy(&word, at, sizeof(word));
		word = le64toh(word) ^ crc;
		crc = 0;
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++) {
			crc ^= stream->tables[7 - i][word >> 8 * i & 0xff];
		}
	}
	for (; at < end; at++) {
		crc = crc >> 8 ^ stream->tables[0][(crc ^ *at) & 0xff];
	}
	stream->crc = crc;
	stream->summed = stream->at;
}

void
stream_drain(struct stream *stream)
{
	sum(stream);
	errno = 0;
	if (stream->file != NULL && stream->failure == 0 &&
	    (fwrite(stream->buffer, 1, stream->at, stream->file) != stream->at ||
	     fflush(stream->file) != 0)) {
		stream->failure = errno != 0 ? errno : EIO;
	}
	stream->passed += stream->at;
	stream->at = stream->summed = 0;
}

void
stream_refill(struct stream *stream, size_t bytes)
{
	sum(stream);
	stream->passed += stream->at;
	stream->end -= stream->at;
	memmove(stream->buffer, stream->buffer + stream->at, stream->end);
	stream->at = stream->summed = 0;
	if (!stream->ended) {
		errno = 0;
		stream->end += fread(stream->buffer + stream->end, 1,
				     STREAM_BUFFER_BYTES - stream->end, stream->file);
		if (ferror(stream->file) && stream->failure == 0) {
			stream->failure = errno != 0 ? errno : EIO;
		}
	}
	if (stream->end < bytes) {
		stream->ended = true;
		memset(stream->buffer, 0, STREAM_BUFFER_BYTES);
		stream->end = STREAM_BUFFER_BYTES;
	}
}

void
stream_put_bytes(struct stream *stream, const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		stream_put(stream, ((const uint8_t *)bytes)[i], 1);
	}
}

void
stream_get_bytes(struct stream *stream, void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		((uint8_t *)bytes)[i] = (uint8_t)stream_get(stream, 1);
	}
}

static void
start_section(struct stream *stream)
{
	stream->summed = stream->at;
	stream->crc = UINT32_MAX;
}

void
stream_put_checksum(struct stream *stream)
{
	sum(stream);
	stream_put(stream, ~stream->crc, STREAM_CHECKSUM_BYTES);
	start_section(stream);
}

bool
stream_get_checksum(struct stream *stream)
{
	uint32_t expected;
	bool same;

	sum(stream);
	expected = ~stream->crc;
	same = stream_get(stream, STREAM_CHECKSUM_BYTES) == expected;
	start_section(stream);
	return same && !stream->ended && stream->failure == 0;
}
