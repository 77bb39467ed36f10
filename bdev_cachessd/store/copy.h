/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copies that go past the CPU's caches, as a real drive's DMA does. Through them, the data of one
 * deep queue would push out the model's tables and SPDK's requests, and each line that is
 * overwritten would be read first. Only what this core is about to send stays in them.
 */

#ifndef BDEV_CACHESSD_COPY_H
#define BDEV_CACHESSD_COPY_H

#include "spdk/stdinc.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define COPY_LINE_BYTES 64U

/* From this length on memcpy() is quicker, since the CPU sees far enough ahead by itself. */
#define COPY_LONG_BYTES (64 * 1024U)

struct copy {
	char *to;
	const char *from;
	uint32_t length;
	bool cached; /* since this core reads `to` next */
};

/*
 * Whether a buffer is SPDK's own, as those that TCP sends from are, and not a VM's. `context` is in
 * SPDK's heap, whose addresses lie terabytes from all others. A wrong answer only costs time.
 */
static inline bool
copy_is_local(const void *buffer, const void *context)
{
	return ((uintptr_t)buffer ^ (uintptr_t)context) < 1ULL << 40;
}

/* Lengthen `copy`, if `more` takes up where it ends. */
static inline bool
copy_join(struct copy *copy, struct copy more)
{
	bool follows = copy->to + copy->length == more.to && copy->from + copy->length == more.from;

	copy->length += follows ? more.length : 0;
	return follows;
}

/* It waits for memory, so it fetches the `next` source meanwhile. Wider vectors gain nothing. */
static inline void
copy_run(struct copy copy, const char *next)
{
#ifdef __SSE2__
	if (copy.length < COPY_LONG_BYTES &&
	    ((uintptr_t)copy.to | copy.length) % COPY_LINE_BYTES == 0) {
		for (size_t line = 0; line < copy.length; line += COPY_LINE_BYTES) {
			__builtin_prefetch(next + line, 0, 0);
			for (size_t at = line; at < line + COPY_LINE_BYTES; at += sizeof(__m128i)) {
				__m128i bytes = _mm_loadu_si128((const __m128i *)(copy.from + at));

				if (copy.cached) {
					_mm_store_si128((__m128i *)(copy.to + at), bytes);
				} else {
					_mm_stream_si128((__m128i *)(copy.to + at), bytes);
				}
			}
		}
		return;
	}
#endif
	memcpy(copy.to, copy.from, copy.length);
}

/* Wait until the copies have reached memory, as an unlock or a completion must. */
static inline void
copy_fence(void)
{
#ifdef __SSE2__
	_mm_sfence();
#endif
}

#endif
