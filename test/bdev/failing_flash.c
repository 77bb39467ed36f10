/* SPDX-License-Identifier: BSD-3-Clause */

/* No option makes flash fail, so this reaches into the model. */

#include "failing_flash.h"

#include "ssd/device.h"

static enum cachessd_status g_status;

static enum cachessd_status
status_of(void *arg, const struct nand_op *op)
{
	bool reads_fail = g_status == CACHESSD_STATUS_UNRECOVERED_READ;

	return op->kind == (reads_fail ? NAND_READ : NAND_PROGRAM) ? g_status : CACHESSD_STATUS_OK;
}

void
flash_fail(struct cachessd_device *model, enum cachessd_status status)
{
	g_status = status;
	model->nand.status_of = status_of;
}
