/* SPDX-License-Identifier: BSD-3-Clause */

/* What a reader makes of lines that it cannot use, and of a last line that may be cut short. */

#ifndef TRACE_READER_DAMAGE_H
#define TRACE_READER_DAMAGE_H

#include "trace/reader/state.h"

/* reader->error has a bad line. Returns 0 if it is skipped, or else an error, with advice. */
int damage_skip(struct reader *reader);

/* The same between lines, where those that follow can show whether the format is wrong. */
int damage_bad_line(struct reader *reader);

/* For a last line without a newline, which ends in the field of `role`. Returns 0 or READER_BAD. */
int damage_check_cut(struct reader *reader, const struct cachessd_record *record, enum role role);

/* Returns 0, or an error if so much was skipped that the format was guessed wrongly. */
int damage_check_skipped(struct reader *reader);

/* Tell the user what was skipped, or is in doubt. */
void damage_tell(struct reader *reader);

#endif
