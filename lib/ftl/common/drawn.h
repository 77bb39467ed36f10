/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FTL_COMMON_DRAWN_H
#define FTL_COMMON_DRAWN_H

#include "ftl/common/tables.h"

/*
 * Map every unit of empty tables as uniform random writes would have in the long run, and leave
 * each plane about to need GC.
 */
void drawn_program(struct ftl_tables *tables, uint64_t *random,
		   const struct ftl_progress *progress);

#endif
