/* SPDX-License-Identifier: BSD-3-Clause */

/* trace mrc: its sizes, and what it prints. */

#ifndef APP_MRC_H
#define APP_MRC_H

#include "trace_flags.h"

/* `sizes` is the value of --sizes, or NULL. Returns an exit status. */
int mrc_print(struct cachessd_trace *trace, uint32_t page_bytes, const char *sizes, bool as_json);

#endif
