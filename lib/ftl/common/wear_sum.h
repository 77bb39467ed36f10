/* SPDX-License-Identifier: BSD-3-Clause */

/* Summing up the wear of the blocks that an FTL has in use. */

#ifndef FTL_COMMON_WEAR_SUM_H
#define FTL_COMMON_WEAR_SUM_H

#include "ftl/ops.h"
#include "nand/nand.h"

struct wear_sum {
	uint32_t endurance;
	uint32_t min;
	uint32_t max;
	uint32_t worn_out;
	uint64_t blocks;
	uint64_t erases;
};

static inline struct wear_sum
wear_sum_begin(const struct nand_config *nand)
{
	return (struct wear_sum){.endurance = nand->endurance, .min = UINT32_MAX};
}

/* So many `blocks` have each had so many `erases`. */
static inline void
wear_sum_add(struct wear_sum *sum, uint32_t erases, uint32_t blocks)
{
	if (blocks > 0) {
		sum->min = MIN(sum->min, erases);
		sum->max = MAX(sum->max, erases);
		sum->worn_out += erases >= sum->endurance ? blocks : 0;
		sum->blocks += blocks;
		sum->erases += (uint64_t)erases * blocks;
	}
}

/* `blocks` are all that the drive has, in use or not. */
static inline struct ftl_wear
wear_sum_end(const struct wear_sum *sum, uint32_t blocks, uint32_t erased)
{
	return (struct ftl_wear){
		.min = sum->min,
		.max = sum->max,
		.mean = ratio(sum->erases, sum->blocks),
		.blocks = blocks,
		.worn_out = sum->worn_out,
		.erased = erased,
	};
}

#endif
