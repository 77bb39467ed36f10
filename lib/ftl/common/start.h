/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Filling a drive without writing its tables, and writing down later what they imply, a block at
 * a time. tables.h says what an entry of zero stands for.
 */

#ifndef FTL_COMMON_START_H
#define FTL_COMMON_START_H

#include "ftl/common/tables.h"

/*
 * Make empty tables what they would be had the first host frontier written the units in order, as
 * far as those fill whole rows. It sets `filled_units`; the rest is for the caller to write.
 */
void start_fill(struct ftl_tables *tables);

/* The same for a loader, which makes the lists and the planes' accounts itself. */
void start_imply_fill(struct ftl_tables *tables);

/* Write down the entry and the valid bits of an untouched block. */
void start_write_block(struct ftl_tables *tables, uint32_t index);

/* Ready an untouched block of the fill to be changed, and to leave its list by valid units. */
void start_wake(struct ftl_tables *tables, uint32_t index);

/* Ready any closed block to be collected, and to leave both of its lists. */
void start_wake_victim(struct ftl_tables *tables, uint32_t index);

/* Make a list of these blocks, and write only the links that are not implied. */
void start_list(struct cachessd_list *list, struct cachessd_link *links, const uint32_t *blocks,
		uint32_t count);

#endif
