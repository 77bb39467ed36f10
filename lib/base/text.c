/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/text.h"

#include "cachessd/error.h"

#include <iconv.h>
#include <string.h>

char *
text_printable_copy(const char *name)
{
	iconv_t checker = iconv_open("UTF-8", "UTF-8");
	struct cachessd_error line;
	char checked[sizeof(line.message)], *in = line.message, *out = checked;
	size_t left, room = sizeof(checked);

	if (checker == (iconv_t)-1) {
		return NULL;
	}
	cachessd_error_set(&line, "%s", name);
	left = strlen(line.message);
	while (iconv(checker, &in, &left, &out, &room) == (size_t)-1) {
		*in = '?';
	}
	iconv_close(checker);
	return strdup(line.message);
}
