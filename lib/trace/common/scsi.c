/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/common/scsi.h"

bool
scsi_op(unsigned code, enum cachessd_op *op)
{
	switch (code) {
	case 0x08: /* READ(6), (10), (16) and (12) */
	case 0x28:
	case 0x88:
	case 0xa8:
		*op = CACHESSD_OP_READ;
		return true;
	case 0x0a: /* WRITE, and WRITE AND VERIFY */
	case 0x2a:
	case 0x8a:
	case 0xaa:
	case 0x2e:
	case 0x8e:
	case 0xae:
		*op = CACHESSD_OP_WRITE;
		return true;
	case 0x35: /* SYNCHRONIZE CACHE */
	case 0x91:
		*op = CACHESSD_OP_FLUSH;
		return true;
	default:
		return false;
	}
}
