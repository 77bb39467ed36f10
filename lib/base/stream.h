/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Little-endian numbers to or from a file, in sections that each end with their CRC-32C.
 * Failures stick, and reads then give zeros, so a caller need look only now and then.
 */

#ifndef BASE_STREAM_H
#define BASE_STREAM_H

#include "base/util.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

#define STREAM_BUFFER_BYTES 32768
#define STREAM_CHECKSUM_BYTES 4

struct stream {
	FILE *file;
	int failure; /* the errno of a read or write, or 0 */
	bool ended;  /* a read went past the end of the file */
	uint32_t crc;
	uint64_t passed; /* bytes that came before those in `buffer` */
	size_t summed;	 /* offsets in `buffer` */
	size_t at;
	size_t end;
	uint32_t tables[8][256];
	uint8_t buffer[STREAM_BUFFER_BYTES];
};

/* For reading or for writing, from the file's position on. With no file, it counts what is put. */
void stream_init(struct stream *stream, FILE *file);

/* How many bytes have been put, or got before the file ended. */
static inline uint64_t
stream_position(const struct stream *stream)
{
	return stream->passed + stream->at;
}

/* Hand what has been put to the file. */
void stream_drain(struct stream *stream);

/* Read on, until at least `bytes` are in the buffer. */
void stream_refill(struct stream *stream, size_t bytes);

/* A number of 1 to 8 bytes. */
static inline void
stream_put(struct stream *stream, uint64_t value, size_t bytes)
{
	if (unlikely(stream->at + bytes > STREAM_BUFFER_BYTES)) {
		stream_drain(stream);
	}
	value = htole64(value);
	memcpy(stream->buffer + stream->at, &value, bytes);
	stream->at += bytes;
}

static inline uint64_t
stream_get(struct stream *stream, size_t bytes)
{
	uint64_t value = 0;

	if (unlikely(stream->at + bytes > stream->end)) {
		stream_refill(stream, bytes);
	}
	memcpy(&value, stream->buffer + stream->at, bytes);
	stream->at += bytes;
	return le64toh(value);
}

void stream_put_bytes(struct stream *stream, const void *bytes, size_t count);
void stream_get_bytes(struct stream *stream, void *bytes, size_t count);

/* End a section. */
void stream_put_checksum(struct stream *stream);

/* Whether the section that ends here was read whole and is as it was written. */
bool stream_get_checksum(struct stream *stream);

#endif
