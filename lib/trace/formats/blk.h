/* SPDX-License-Identifier: BSD-3-Clause */

/* What the formats that hold the events of Linux's block layer share. */

#ifndef TRACE_FORMATS_BLK_H
#define TRACE_FORMATS_BLK_H

#include "trace/reader/parser.h"

/* Note that the start of the file has an event with this letter. */
void blk_see_action(struct reader *reader, char action);

/* Settle which of those stands for a request: D (issued), or else Q, C or I. */
void blk_choose_action(struct reader *reader);

/* Parse the letters for an event's kind. Returns NULL, or what is wrong with them. */
const char *blk_parse_rwbs(const struct field *field, struct cachessd_record *record, bool *flush,
			   bool *data);

/* Add the requests of one event: a flush before the data if it asks for one, and then the data. */
int blk_add(struct reader *reader, struct cachessd_record *record, bool flush);

#endif
