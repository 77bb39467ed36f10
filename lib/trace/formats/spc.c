/* SPDX-License-Identifier: BSD-3-Clause */

/* The Storage Performance Council's format 1.0.1, which the UMass traces use. */

#include "trace/formats/formats.h"

const struct layout g_spc_layout = {
	.name = "spc",
	.columns = "device,offset,length,op,time",
	.header = "ASU,LBA,Size,Opcode,Timestamp",
	.time_unit = NS_PER_S,
	.offset_unit = SECTOR_BYTES,
	.length_unit = 1,
	.delimiter = ',',
	.flags = LAYOUT_OPEN,
};
