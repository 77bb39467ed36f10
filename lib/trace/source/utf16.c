/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/source/utf16.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

struct utf16 {
	struct source *source;
	iconv_t converter;
	char *at;
	size_t left;
	char bytes[UTF16_START_BYTES];
};

struct utf16 *
utf16_open(struct source *source, const char *start, size_t size)
{
	struct utf16 *text = malloc(sizeof(*text));

	if (text == NULL || (text->converter = iconv_open("UTF-8", "UTF-16")) == (iconv_t)-1) {
		free(text);
		return NULL;
	}
	text->source = source;
	text->at = memcpy(text->bytes, start, size);
	text->left = size;
	return text;
}

void
utf16_close(struct utf16 *text)
{
	if (text != NULL) {
		iconv_close(text->converter);
		free(text);
	}
}

ssize_t
utf16_read(struct utf16 *text, char *buffer, size_t size, struct cachessd_error *error)
{
	for (;;) {
		char *out = buffer;
		bool invalid =
			iconv(text->converter, &text->at, &text->left, &out, &size) == (size_t)-1 &&
			errno == EILSEQ;
		ssize_t done = 0;

		if (out > buffer) {
			return out - buffer;
		}
		if (!invalid) {
			text->at = memmove(text->bytes, text->at, text->left);
			done = source_read(text->source, text->at + text->left,
					   sizeof(text->bytes) - text->left);
		}
		if (done == 0 && text->left > 0) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"the UTF-16 text is cut off or damaged; save it again");
		}
		if (done <= 0) {
			return done;
		}
		text->left += done;
	}
}
