/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FTL_COMMON_VICTIM_H
#define FTL_COMMON_VICTIM_H

#include "ftl/common/tables.h"

/* The closed block to collect next, or CACHESSD_NONE if none would give back a page. */
uint32_t victim_choose(struct ftl_plane *plane);

/* The same, but CACHESSD_NONE too unless some block is as stale as ftl.gc_cheap asks. */
uint32_t victim_choose_cheap(struct ftl_plane *plane);

/* The units in the emptiest closed block; more than view.most_valid if none would give a page. */
uint32_t victim_fewest_valid(struct ftl_plane *plane);

#endif
