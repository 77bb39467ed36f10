/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BASE_FAILURE_H
#define BASE_FAILURE_H

#include "cachessd/error.h"

/* Record a device's first failure: a policy broke the rules, or a check found a fault. */
void failure_note(struct cachessd_error *failure, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
