/* SPDX-License-Identifier: BSD-3-Clause */

#include "cachessd/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void __attribute__((format(printf, 3, 0)))
error_write(struct cachessd_error *error, size_t at, const char *format, va_list args)
{
	static const char named[' '] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
	char text[sizeof(error->message)];

	vsnprintf(text, sizeof(text), format, args);
	for (const unsigned char *c = (unsigned char *)text; *c != '\0'; c++) {
		char shown[sizeof("\\x7f")] = {(char)*c};

		if (*c < ' ' && named[*c] != '\0') {
			snprintf(shown, sizeof(shown), "\\%c", named[*c]);
		} else if (*c < ' ' || *c == 0x7f) {
			snprintf(shown, sizeof(shown), "\\x%02x", *c);
		}
		if (at + strlen(shown) >= sizeof(error->message)) {
			break;
		}
		at = stpcpy(error->message + at, shown) - error->message;
	}
	error->message[at] = '\0';
}

void
cachessd_error_set(struct cachessd_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_write(error, 0, format, args);
	va_end(args);
}

void
cachessd_error_append(struct cachessd_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_write(error, strlen(error->message), format, args);
	va_end(args);
}
