/* SPDX-License-Identifier: BSD-3-Clause */

/* The three FTLs' table of functions, with those of them that take no flash time. */

#include "ftl/hybrid/hybrid.h"

#include "cachessd/results.h"
#include "ftl/common/plan.h"
#include "ftl/common/wear_sum.h"
#include "ftl/hybrid/rules.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static enum ftl_lookup
hybrid_lookup(const struct ftl *ftl, uint32_t unit)
{
	return ftl->config->unwritten == FTL_UNWRITTEN_MAP || hybrid_is_mapped(hybrid_of(ftl), unit)
		       ? FTL_MAPPED
		       : FTL_UNMAPPED;
}

static bool
hybrid_trim(struct ftl *ftl, struct ftl_trim *trim)
{
	struct hybrid *self = hybrid_of(ftl);

	for (; trim->unit < trim->end; trim->unit++) {
		uint32_t page = trim->unit / ftl->units_per_page;
		bool mapped = hybrid_is_mapped(self, trim->unit);

		trim->dropping(trim, trim->unit, mapped);
		if (!mapped) {
			continue;
		}
		self->stats.trimmed++;
		hybrid_set_mapped(self, trim->unit, false);
		if (!hybrid_has_data(self, page, 1)) {
			hybrid_unlog(self, page);
		}
	}
	return true;
}

static void
hybrid_pad(struct ftl *ftl, uint32_t unit)
{
	hybrid_of(ftl)->extents[unit / ftl->units_per_block].padded = true;
}

/* A merge is not over until its blocks are erased. */
static bool
hybrid_owes_work(const struct ftl *ftl)
{
	for (uint32_t plane = 0; plane < ftl->planes; plane++) {
		if (hybrid_is_merging(&hybrid_of(ftl)->planes[plane])) {
			return true;
		}
	}
	return false;
}

static void
hybrid_warm(const struct ftl *ftl, uint32_t unit)
{
	cache_warm(&hybrid_of(ftl)->logged[unit / ftl->units_per_page]);
}

static void
hybrid_warm_writes(const struct ftl *ftl, uint32_t unit, uint32_t next_write)
{
	hybrid_warm(ftl, unit);
}

static int
hybrid_check_options(const struct ftl_config *config, const struct nand_config *nand,
		     struct cachessd_error *error)
{
	if (config->slc_bytes > 0) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"slc.size: an SLC cache needs a map of pages, which block, bast and fast lack; set slc.size=0");
	}
	if (config->log_blocks != 0 && config->log_blocks < hybrid_least_logs(config)) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.log_blocks: fast needs a random log besides its ftl.sequential_logs; use %u or more",
			hybrid_least_logs(config));
	}
	return 0;
}

static const char *
hybrid_why_idle(const struct ftl_config *config, const char *key)
{
	if (strncmp(key, "ftl.gc", strlen("ftl.gc")) == 0 || strcmp(key, "ftl.idle_time") == 0) {
		return "block, bast and fast have no GC, and merge one block when a write needs it";
	}
	if (strcmp(key, "bplru.flush") == 0) {
		return "block, bast and fast keep each block on its own die";
	}
	return NULL;
}

static uint64_t
hybrid_max_units(const struct ftl_config *config, const struct nand_config *nand)
{
	uint32_t extents = nand->blocks - MIN(hybrid_least_logs(config) + 1, nand->blocks);

	return (uint64_t)nand_plane_count(nand) * extents * nand->pages *
	       (nand->page_bytes / config->unit_bytes);
}

static int
hybrid_plan_precondition(struct ftl_config *config, const struct nand_config *nand,
			 struct cachessd_error *error)
{
	uint64_t row_units = (uint64_t)nand_plane_count(nand) * nand->pages *
			     (nand->page_bytes / config->unit_bytes);
	uint32_t spare = nand->blocks - (uint32_t)DIV_ROUND_UP(config->units, row_units);

	if (ftl_has_logs(config) && config->log_blocks >= spare) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"ftl.log_blocks: a plane has %u spare blocks, and merges need one; use %u or fewer, or raise ftl.spare",
			spare, spare - 1);
	}
	return plan_start(config, nand, error);
}

static void
hybrid_destroy(struct ftl *ftl)
{
	hybrid_tables_fini(hybrid_of(ftl));
	free(hybrid_of(ftl));
}

static struct ftl *
hybrid_create(const struct ftl *base)
{
	struct hybrid *self = calloc(1, sizeof(*self));

	if (self == NULL) {
		return NULL;
	}
	self->ftl = *base;
	self->ftl.units_per_victim = self->ftl.units_on_one_plane = base->units_per_block;
	if (hybrid_tables_init(self) != 0) {
		hybrid_destroy(&self->ftl);
		return NULL;
	}
	return &self->ftl;
}

static void
hybrid_stop_gc(struct ftl *ftl)
{
	hybrid_of(ftl)->stopped = true;
}

static uint32_t
hybrid_next_mapped(const struct ftl *ftl, uint32_t unit)
{
	return hybrid_find_mapped(hybrid_of(ftl), unit, ftl->config->units);
}

static const uint32_t *
hybrid_unit_tags(const struct ftl *ftl, uint32_t unit)
{
	const struct hybrid *self = hybrid_of(ftl);

	return hybrid_is_mapped(self, unit)
		       ? hybrid_tags(self, hybrid_place(self, unit / ftl->units_per_page), unit)
		       : NULL;
}

static struct ftl_stats *
hybrid_stats(struct ftl *ftl)
{
	return &hybrid_of(ftl)->stats;
}

static void
hybrid_write_results(const struct ftl *ftl, const struct cachessd_writer *writer)
{
	const struct ftl_stats *stats = &hybrid_of(ftl)->stats;

	cachessd_write_count(writer, "switch_merges", stats->switch_merges);
	cachessd_write_count(writer, "partial_merges", stats->partial_merges);
	cachessd_write_count(writer, "full_merges", stats->full_merges);
	cachessd_write_count(writer, "padded", stats->padded);
}

static struct ftl_wear
hybrid_wear(const struct ftl *ftl)
{
	const struct hybrid *self = hybrid_of(ftl);
	struct wear_sum sum = wear_sum_begin(ftl->nand->config);
	uint32_t erased = 0;

	for (uint32_t block = 0; block < self->block_count; block++) {
		if (!self->blocks[block].retired) {
			wear_sum_add(&sum, self->blocks[block].erases, 1);
		}
	}
	for (uint32_t plane = 0; plane < ftl->planes; plane++) {
		erased += self->planes[plane].free_count;
	}
	return wear_sum_end(&sum, self->block_count, erased);
}

static uint32_t
hybrid_erases(const struct ftl *ftl, uint32_t block)
{
	const struct hybrid_block *entry = &hybrid_of(ftl)->blocks[block];

	return entry->retired ? CACHESSD_NONE : entry->erases;
}

static const char *
hybrid_audit(const struct ftl *ftl)
{
	return hybrid_tables_audit(hybrid_of(ftl));
}

const struct ftl_ops g_hybrid_ftl_ops = {
	.lookup = hybrid_lookup,
	.read = hybrid_read,
	.write = hybrid_write,
	.hurry_read = hybrid_hurry_read,
	.hurry_write = hybrid_hurry_write,
	.trim = hybrid_trim,
	.pad = hybrid_pad,
	.owes_work = hybrid_owes_work,
	.warm = hybrid_warm,
	.warm_writes = hybrid_warm_writes,

	.check_options = hybrid_check_options,
	.why_idle = hybrid_why_idle,
	.max_units = hybrid_max_units,
	.plan_precondition = hybrid_plan_precondition,
	.create = hybrid_create,
	.destroy = hybrid_destroy,
	.precondition = hybrid_precondition,
	.load = hybrid_load,
	.stop_gc = hybrid_stop_gc,
	.save = hybrid_save,
	.state_tag = "HYBR",

	.next_mapped = hybrid_next_mapped,
	.tags = hybrid_unit_tags,
	.stats = hybrid_stats,
	.write_results = hybrid_write_results,
	.wear = hybrid_wear,
	.erases = hybrid_erases,
	.audit = hybrid_audit,
};
