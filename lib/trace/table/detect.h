/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TRACE_TABLE_DETECT_H
#define TRACE_TABLE_DETECT_H

#include "trace/table/layout.h"

/*
 * Choose the delimiter, the columns and the units, and one of `layouts`, which end in NULL. With a
 * `name`, only those of that name are tried. Returns 1 or an error.
 */
int table_detect(struct reader *reader, const struct layout *const *layouts, const char *name);

#endif
