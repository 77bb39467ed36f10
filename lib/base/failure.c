/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>

void
failure_note(struct cachessd_error *failure, const char *format, ...)
{
	va_list args;

	if (failure->message[0] == '\0') {
		va_start(args, format);
		vsnprintf(failure->message, sizeof(failure->message), format, args);
		va_end(args);
	}
}
