/* SPDX-License-Identifier: BSD-3-Clause */

/* A reader's errors and notices, each of which names the file. */

#ifndef TRACE_READER_REPORT_H
#define TRACE_READER_REPORT_H

#include "trace/reader/state.h"

extern const char *const g_role_names[ROLE_COUNT];

/* Put the file, the line and this cause in reader->error. Returns `rc`. */
int reader_fail(struct reader *reader, int rc, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The same for a field and what is wrong with it. Returns READER_BAD. */
int reader_bad_field(struct reader *reader, const char *name, const struct field *field,
		     const char *fault);

/* Tell the user of a guess, unless an earlier pass has. */
void reader_tell(struct reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Tell the user of something that was counted, if `condition` holds. */
void reader_tell_if(struct reader *reader, bool condition, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
