/* SPDX-License-Identifier: BSD-3-Clause */

/* For layouts that circulate in more than one unit: what the first rows say about theirs. */

#ifndef TRACE_TABLE_SURVEY_H
#define TRACE_TABLE_SURVEY_H

#include "trace/table/layout.h"

/* What the rows in the buffer show. */
struct table_survey {
	unsigned rows;
	unsigned fractions;
	unsigned repeated_times;
	unsigned whole_sectors;	  /* lengths that are a multiple of 512 */
	unsigned whole_pages;	  /* lengths that are a multiple of a page's sectors */
	unsigned page_starts;	  /* and such offsets */
	unsigned follow_on;	  /* rows that start where the one before ends */
	unsigned follow_on_pages; /* or would, if its length were in pages */
	bool any_length;
};

struct table_survey table_survey(const struct reader *reader);

/* Tell the user if the lengths look as if they had another unit than they are read in. */
void table_doubt_length_unit(struct reader *reader, const struct table_survey *survey);

/* Take times in `unit` and tell the user `why`, unless a flag or a heading gives the unit. */
void table_assume_time_unit(struct reader *reader, uint64_t unit, const char *why);

#endif
