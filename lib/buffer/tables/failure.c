/* SPDX-License-Identifier: BSD-3-Clause */

/* What to do when a policy breaks the rules, or check=on finds a fault. */

#include "buffer/tables/tables.h"

#include <stdarg.h>
#include <stdio.h>

void
buffer_fail(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	if (buffer->failure->message[0] == '\0') {
		va_start(args, format);
		vsnprintf(buffer->failure->message, sizeof(buffer->failure->message), format, args);
		va_end(args);
	}
}
