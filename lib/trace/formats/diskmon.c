/* SPDX-License-Identifier: BSD-3-Clause */

/* The log of Sysinternals DiskMon: a row's number, its time, how long it took, and the request. */

#include "trace/formats/formats.h"
#include "trace/table/sample.h"

#define NUMBER 0
#define DURATION 2

static bool
is_numbered(const struct field *row, const struct field *before)
{
	return row[NUMBER].whole && field_is_numeric(&row[DURATION]) &&
	       (before == NULL || row[NUMBER].value > before[NUMBER].value);
}

static bool
recognize(const struct reader *reader)
{
	return reader->pass.table.has_header || table_mostly(reader, is_numbered);
}

const struct layout g_diskmon_layout = {
	.name = "diskmon",
	.columns = "-,time,-,device,op,offset,length",
	.header = "#,Time,Duration (s),Disk,Request,Sector,Length",
	.time_unit = NS_PER_S,
	.offset_unit = SECTOR_BYTES,
	.length_unit = SECTOR_BYTES,
	.delimiter = '\t',
	.recognize = recognize,
};
