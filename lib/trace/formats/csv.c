/* SPDX-License-Identifier: BSD-3-Clause */

/* Any other table, whose columns the user gives with --columns. */

#include "trace/formats/formats.h"
#include "trace/table/columns.h"
#include "trace/table/survey.h"

static void
guess(struct reader *reader)
{
	struct table_survey survey = table_survey(reader);

	if (reader->timed) {
		table_assume_time_unit(reader, survey.fractions > 0 ? NS_PER_S : 1,
				       survey.fractions > 0 ? "they have fractions"
							    : "they are whole numbers");
	}
	if (reader->options->offset_unit_bytes == 0 &&
	    columns_unit(&reader->pass.table, ROLE_OFFSET) == 0) {
		reader_tell(reader, "offsets are taken as bytes; --offset-unit changes that");
	}
	table_doubt_length_unit(reader, &survey);
}

const struct layout g_csv_layout = {
	.name = "csv",
	.time_unit = 1,
	.offset_unit = 1,
	.length_unit = 1,
	.delimiter = ',',
	.flags = LAYOUT_OPEN | LAYOUT_NAMED_STREAMS,
	.guess = guess,
};
