/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FTL_COMMON_WEAR_H
#define FTL_COMMON_WEAR_H

#include "ftl/common/tables.h"

/* A closed block that has been erased too seldom, and whose data should move; or CACHESSD_NONE. */
uint32_t wear_find_lagging(struct ftl_plane *plane);

struct ftl_wear wear_summary(const struct ftl_tables *tables);

#endif
