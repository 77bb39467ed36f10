/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The MSR Cambridge traces (Narayanan et al. 2008), in Windows file times, and the cuts to six and
 * four columns that copies of them have.
 */

#include "trace/formats/formats.h"

#define FILETIME_2000 125911584000000000ULL /* hundreds of nanoseconds since 1601 */

const struct layout g_msr_layout = {
	.name = "msr",
	.columns = "time,host,device,op,offset,length,-",
	.header = "Timestamp,Hostname,DiskNumber,Type,Offset,Size,ResponseTime",
	.time_unit = 100,
	.offset_unit = 1,
	.length_unit = 1,
	.delimiter = ',',
};

const struct layout g_msr_six_columns_layout = {
	.name = "msr",
	.columns = "time,host,device,op,offset,length",
	.time_unit = 100,
	.offset_unit = 1,
	.length_unit = 1,
	.delimiter = ',',
};

const struct layout g_msr_four_columns_layout = {
	.name = "msr",
	.columns = "time,op,offset,length",
	.time_unit = 100,
	.offset_unit = 1,
	.length_unit = 1,
	.earliest = FILETIME_2000,
};
