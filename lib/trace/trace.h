/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A trace: its files combined, cut, and fitted to a drive. Each layer uses only those above it:
 *
 *   common     fields of text, numbers, and a record's native line
 *   source     the bytes of a file, unpacked and in UTF-8
 *   reader     one file as records, in order of time
 *   table      the parser of every format that is a table of text
 *   formats    one file a format, and the choice among them
 *   transform  combining, cutting and fitting
 *   trace.c    the public calls that open and read a trace
 *   passes     what reads a whole trace: statistics, curves, conversion, labels, choosing a fit
 */

#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "trace/transform/combine.h"
#include "trace/transform/cut.h"
#include "trace/transform/fit.h"

struct cachessd_trace {
	struct cachessd_trace_options options;
	struct combiner combiner;
	struct cut cut;
	struct fit fit;
	uint64_t first_kept_ns;	    /* which becomes time 0 */
	uint64_t controls_left_out; /* in this pass */
	bool told;		    /* of those */
};

void trace_tell(const struct cachessd_trace *trace, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Give each record that is left to `visit`, which returns 0 or an error that it has described. */
int trace_each(struct cachessd_trace *trace,
	       int (*visit)(void *arg, const struct cachessd_record *record,
			    struct cachessd_error *error),
	       void *arg, struct cachessd_error *error);

#endif
