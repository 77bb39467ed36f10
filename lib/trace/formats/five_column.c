/* SPDX-License-Identifier: BSD-3-Clause */

/* The input of the simulators DiskSim, SSDsim and MQSim. The op 1 is a read. */

#include "trace/formats/formats.h"
#include "trace/table/survey.h"

/* MQSim and SSDsim write whole nanoseconds, and DiskSim milliseconds with a fraction. */
static void
guess(struct reader *reader)
{
	struct table_survey survey = table_survey(reader);

	table_assume_time_unit(reader, survey.fractions > 0 ? NS_PER_MS : 1,
			       survey.fractions > 0 ? "they have fractions"
						    : "they are whole numbers");
	table_doubt_length_unit(reader, &survey);
}

const struct layout g_five_column_layout = {
	.name = "five-column",
	.columns = "time,device,offset,length,op",
	.time_unit = 1,
	.offset_unit = SECTOR_BYTES,
	.length_unit = SECTOR_BYTES,
	.delimiter = ' ',
	.ops = "1,0",
	.guess = guess,
};
