/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TRACE_COMMON_SCSI_H
#define TRACE_COMMON_SCSI_H

#include "cachessd/trace.h"

/* The op of a SCSI operation code. False if it is no block I/O. */
bool scsi_op(unsigned code, enum cachessd_op *op);

#endif
