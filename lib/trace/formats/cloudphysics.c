/* SPDX-License-Identifier: BSD-3-Clause */

/* The CloudPhysics traces (Waldspurger et al. 2015) as text. vscsi.c reads their binary form. */

#include "trace/formats/formats.h"
#include "trace/table/survey.h"

/* It circulates in microseconds, and rounded to seconds. */
static void
guess(struct reader *reader)
{
	struct table_survey survey = table_survey(reader);
	bool coarse = survey.repeated_times > survey.rows / 2;

	table_assume_time_unit(reader, coarse ? NS_PER_S : NS_PER_US,
			       coarse ? "most of them repeat" : "few of them repeat");
}

const struct layout g_cloudphysics_layout = {
	.name = "cloudphysics",
	.columns = "-,time,op,length,offset",
	.header = "version,time,op,size,lbn",
	.time_unit = NS_PER_US,
	.offset_unit = SECTOR_BYTES,
	.length_unit = 1,
	.delimiter = ',',
	.flags = LAYOUT_SCSI,
	.guess = guess,
};
