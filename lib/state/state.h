/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef STATE_STATE_H
#define STATE_STATE_H

#include "cachessd/drive_file.h"

/*
 * Copy a state file, the same to the bit but for its UUID. To restore and save it would need the
 * model's memory and plug-ins, add a power cycle, and lose the sections of a newer release.
 */
int state_copy(FILE *from, FILE *to, const uint8_t uuid[CACHESSD_UUID_BYTES],
	       struct cachessd_error *error);

#endif
