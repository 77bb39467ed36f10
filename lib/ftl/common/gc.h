/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FTL_COMMON_GC_H
#define FTL_COMMON_GC_H

#include "ftl/common/tables.h"

/* Start or hurry the collection of a plane that is short of room. */
void gc_make_room(struct ftl_plane *plane);

static inline void
gc_consider(struct ftl_plane *plane)
{
	if (plane->room < plane->tables->gc_room) {
		gc_make_room(plane);
	}
}

/* Consider every plane. */
void gc_start(struct ftl_tables *tables);

/* Collect no further block for room. */
void gc_stop(struct ftl_tables *tables);

#endif
