/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * check=on. The model holds no data, so a version tag stands in for each sector's: it travels
 * through slots, destages, flash and GC as the data would, and each read compares it with the
 * version that the host wrote last. Version 0 is what the drive started with, or zeros.
 */

#ifndef BUFFER_CHECK_H
#define BUFFER_CHECK_H

#include "buffer/tables/tables.h"

int check_create(struct buffer *buffer);
void check_destroy(struct check *check);

uint32_t *check_slot_tags(const struct buffer *buffer, uint32_t slot);
uint32_t *check_destage_tags(const struct destage *destage);

/* NULL for an unmapped unit, which stands for zeros below. */
const uint32_t *check_flash_tags(const struct buffer *buffer, uint32_t unit);

void check_copy(const struct buffer *buffer, uint32_t *to, const uint32_t *from, uint64_t mask);

/* The host writes these sectors of `unit` into `to`. */
void check_write(struct buffer *buffer, uint32_t unit, uint32_t *to, uint64_t mask);
void check_trim(struct buffer *buffer, uint32_t unit);

/* Whatever was newer than the unit's destages and its data on flash is lost, and rightly so. */
void check_revert(struct buffer *buffer, uint32_t unit);

/* The host reads these sectors of `unit`: fail if any is not the newest. */
void check_read(struct buffer *buffer, uint32_t unit, uint64_t mask);

/* Whether a read of any unit would find the newest. */
bool check_all_units(const struct buffer *buffer);

#endif
