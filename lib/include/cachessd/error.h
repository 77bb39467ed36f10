/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef CACHESSD_ERROR_H
#define CACHESSD_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

/* Why a call failed: one line for the user, with the cause and what would work. */
struct cachessd_error {
	char message[1024];
};

/* Fill in the message. Control characters, which user input may hold, become escapes: \t. */
void cachessd_error_set(struct cachessd_error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Add to the end of the message. */
void cachessd_error_append(struct cachessd_error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For "return CACHESSD_FAIL(error, -EINVAL, ...)". */
#define CACHESSD_FAIL(error, rc, ...) (cachessd_error_set(error, __VA_ARGS__), (rc))

#ifdef __cplusplus
}
#endif

#endif
