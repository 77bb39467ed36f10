/* SPDX-License-Identifier: BSD-3-Clause */

/* A source's UTF-16 text, as UTF-8. */

#ifndef TRACE_SOURCE_UTF16_H
#define TRACE_SOURCE_UTF16_H

#include "trace/source/source.h"

#define UTF16_START_BYTES (128 * 1024)
#define UTF8_LONGEST 4 /* bytes of a character */

struct utf16;

/* `start` is what has been read of it, from the byte-order mark on. NULL if out of memory. */
struct utf16 *utf16_open(struct source *source, const char *start, size_t size);
void utf16_close(struct utf16 *text);

/* As source_read(), with room for a character at least. */
ssize_t utf16_read(struct utf16 *text, char *buffer, size_t size, struct cachessd_error *error);

#endif
