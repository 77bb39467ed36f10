/* SPDX-License-Identifier: BSD-3-Clause */

/* Tencent's cloud block storage traces (Zhang et al. 2020). The op 0 is a read. */

#include "trace/formats/formats.h"
#include "trace/table/survey.h"

#define UNIX_2001 1000000000ULL

static void
guess(struct reader *reader)
{
	struct table_survey survey = table_survey(reader);

	table_doubt_length_unit(reader, &survey);
}

const struct layout g_tencent_layout = {
	.name = "tencent",
	.columns = "time,offset,length,op,device",
	.header = "Timestamp,Offset,Size,IOType,VolumeID",
	.time_unit = NS_PER_S,
	.offset_unit = SECTOR_BYTES,
	.length_unit = SECTOR_BYTES,
	.delimiter = ',',
	.ops = "0,1",
	.earliest = UNIX_2001,
	.guess = guess,
};
