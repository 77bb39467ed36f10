/* SPDX-License-Identifier: BSD-3-Clause */

/* The first section of a state file: which drive it is, its lifetime counters and its options. */

#ifndef STATE_HEAD_H
#define STATE_HEAD_H

#include "cachessd/drive_file.h"
#include "state/sections.h"

struct head {
	uint8_t uuid[CACHESSD_UUID_BYTES];
	uint64_t capacity_bytes;
	struct cachessd_lifetime lifetime;
	bool has_tables; /* a drive that has yet to be powered on has none */
	char *options;	 /* as in state/options.h */
};

void head_write(struct section_writer *writer, const struct head *head);

/* Open `file` and read its head into one that is zeroed. Free its options, even if this fails. */
int head_read(struct section_reader *reader, FILE *file, struct head *head,
	      struct cachessd_error *error);

#endif
