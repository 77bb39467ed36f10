/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The traces that ARC was measured on (Megiddo and Modha 2003): a first sector, a count of them, a
 * number that means nothing, and the request's own number. All are reads, and there are no times.
 */

#include "trace/formats/formats.h"
#include "trace/table/sample.h"

#define NUMBER 3

static bool
counts_up(const struct field *row, const struct field *before)
{
	return row[NUMBER].whole &&
	       (before == NULL || row[NUMBER].value == before[NUMBER].value + 1);
}

static bool
recognize(const struct reader *reader)
{
	return table_mostly(reader, counts_up);
}

static void
guess(struct reader *reader)
{
	if (reader->options->format == NULL) {
		reader_tell(reader,
			    "it is taken as an ARC trace, all reads, since the last of its four "
			    "columns counts the rows; --columns changes that");
	}
}

const struct layout g_arc_layout = {
	.name = "arc",
	.columns = "op=read,offset,length,-,-",
	.time_unit = 1,
	.offset_unit = SECTOR_BYTES,
	.length_unit = SECTOR_BYTES,
	.delimiter = ' ',
	.recognize = recognize,
	.guess = guess,
};
