/* SPDX-License-Identifier: BSD-3-Clause */

/* Alibaba's cloud block storage traces (Li et al. 2020). */

#include "trace/formats/formats.h"

const struct layout g_alibaba_layout = {
	.name = "alibaba",
	.columns = "device,op,offset,length,time",
	.header = "device_id,opcode,offset,length,timestamp",
	.time_unit = NS_PER_US,
	.offset_unit = 1,
	.length_unit = 1,
	.delimiter = ',',
};
