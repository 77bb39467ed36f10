/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TRACE_TABLE_PLAIN_H
#define TRACE_TABLE_PLAIN_H

#include "trace/table/layout.h"

/* A format's parse_ahead: the quick way through rows that need no thought. */
void table_parse_ahead(struct reader *reader);

#endif
