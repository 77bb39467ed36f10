/* SPDX-License-Identifier: BSD-3-Clause */

/* What ftl.precondition asks for. */

#ifndef FTL_COMMON_PLAN_H
#define FTL_COMMON_PLAN_H

#include "ftl/ops.h"
#include "nand/nand.h"

/* The `plan_precondition` of ftl/ops.h. */
int plan_start(struct ftl_config *config, const struct nand_config *nand,
	       struct cachessd_error *error);

/* How much flash an aged drive has written. */
uint64_t plan_aged_pages(const struct ftl_config *config, const struct nand_config *nand);
uint64_t plan_aged_units(const struct ftl_config *config, const struct nand_config *nand);

#endif
