/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TRACE_FORMATS_NATIVE_H
#define TRACE_FORMATS_NATIVE_H

#include "trace/reader/parser.h"

/* Take the control records at the top of a native file. Returns how many, or an error. */
int native_start(struct reader *reader);

#endif
