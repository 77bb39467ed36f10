/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * BIOtracer's logs of a phone's eMMC (Zhou et al. 2015): a sector, the length in sectors and in
 * bytes, flags, and when the request was queued, taken by the driver, issued and completed.
 * Bit 0 of the flags marks a write, and bit 2 a request that did not wait.
 */

#include "trace/formats/formats.h"
#include "trace/table/sample.h"

#define SECTORS 1
#define BYTES 2

static bool
lengths_agree(const struct field *row, const struct field *before)
{
	return row[SECTORS].whole && row[BYTES].whole &&
	       row[SECTORS].value * SECTOR_BYTES == row[BYTES].value;
}

static bool
recognize(const struct reader *reader)
{
	return table_mostly(reader, lengths_agree);
}

const struct layout g_biotracer_layout = {
	.name = "biotracer",
	.columns = "offset,-,length,op,time,-,-,-",
	.time_unit = NS_PER_S,
	.offset_unit = SECTOR_BYTES,
	.length_unit = 1,
	.ops = "4|0|2|6,5|1|3|7",
	.recognize = recognize,
};
