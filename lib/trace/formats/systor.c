/* SPDX-License-Identifier: BSD-3-Clause */

/* The SYSTOR '17 traces (Lee et al. 2017). A blank op marks a command that got no response. */

#include "trace/formats/formats.h"

const struct layout g_systor_layout = {
	.name = "systor",
	.columns = "time,-,op,device,offset,length",
	.header = "Timestamp,Response,IOType,LUN,Offset,Size",
	.time_unit = NS_PER_S,
	.offset_unit = 1,
	.length_unit = 1,
	.delimiter = ',',
	.flags = LAYOUT_BLANK_OP,
};
