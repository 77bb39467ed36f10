/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FTL_COMMON_VICTIM_H
#define FTL_COMMON_VICTIM_H

#include "ftl/common/tables.h"

/* The closed block to collect next, or CACHESSD_NONE if none would give back a page. */
uint32_t victim_choose(struct ftl_plane *plane);

#endif
