/* SPDX-License-Identifier: BSD-3-Clause */

#include "ftl/common/plan.h"

#include "cachessd/units.h"
#include "ftl/common/tables.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#define AGED_PREFIX "aged:"

uint64_t
plan_aged_pages(const struct ftl_config *config, const struct nand_config *nand)
{
	return (uint64_t)(config->aged_share * (double)nand_page_count(nand));
}

uint64_t
plan_aged_units(const struct ftl_config *config, const struct nand_config *nand)
{
	return plan_aged_pages(config, nand) * (nand->page_bytes / config->unit_bytes);
}

static int
plan_aged(struct ftl_config *config, const struct nand_config *nand, struct cachessd_error *error)
{
	const char *text = config->precondition + strlen(AGED_PREFIX);
	uint32_t usable = nand->blocks - tables_host_frontiers(config); /* see a plane's `room` */
	uint64_t share;

	if (cachessd_units_parse(CACHESSD_UNITS_SHARE, text, strlen(text), &share) != NULL ||
	    share > CACHESSD_UNITS_ONE) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.precondition: '%s' is not a share; write one such as aged:70%%", text);
	}
	config->start = FTL_START_AGED;
	config->aged_share = ratio(share, CACHESSD_UNITS_ONE);
	if (plan_aged_pages(config, nand) > nand_page_count(nand) / nand->blocks * usable) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.precondition: %s leaves GC no free block; use aged:%u%% or less",
			config->precondition, 100 * usable / nand->blocks);
	}
	if (config->aged_valid * (double)plan_aged_units(config, nand) > config->units) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.aged_valid: that much of %s is more than the capacity; use %u%% or less",
			config->precondition,
			(unsigned)(100 * ratio(config->units, plan_aged_units(config, nand))));
	}
	return 0;
}

int
plan_start(struct ftl_config *config, const struct nand_config *nand, struct cachessd_error *error)
{
	static const char *const names[] = {
		[FTL_START_NONE] = "none",
		[FTL_START_FILL] = "fill",
		[FTL_START_STEADY] = "steady",
		[FTL_START_DRAWN] = "drawn",
	};

	for (size_t start = 0; start < COUNT_OF(names); start++) {
		if (strcasecmp(config->precondition, names[start]) == 0) {
			config->start = start;
			return 0;
		}
	}
	if (strncasecmp(config->precondition, AGED_PREFIX, strlen(AGED_PREFIX)) == 0) {
		return plan_aged(config, nand, error);
	}
	return CACHESSD_FAIL(
		error, -EINVAL,
		"ftl.precondition: '%s' is unknown; use none, fill, steady, drawn or aged:SHARE",
		config->precondition);
}
