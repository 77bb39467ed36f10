/* SPDX-License-Identifier: BSD-3-Clause */

/* The page FTL's table of functions, with those of them that take no flash time. */

#include "ftl/page/page.h"

#include "ftl/collector/collector.h"
#include "ftl/common/blocks.h"
#include "ftl/common/gc.h"
#include "ftl/common/plan.h"
#include "ftl/common/wear.h"

#include <stdlib.h>

static enum ftl_lookup
page_lookup(const struct ftl *ftl, uint32_t unit)
{
	return ftl->config->unwritten == FTL_UNWRITTEN_MAP ||
			       tables_address(page_tables(ftl), unit) != CACHESSD_NONE
		       ? FTL_MAPPED
		       : FTL_UNMAPPED;
}

static bool
page_trim(struct ftl *ftl, struct ftl_trim *trim)
{
	struct ftl_tables *tables = page_tables(ftl);

	for (uint32_t unit = trim->unit; unit < trim->end; unit++) {
		blocks_warm_unmap(tables, unit);
	}
	for (; trim->unit < trim->end; trim->unit++) {
		bool mapped = tables_address(tables, trim->unit) != CACHESSD_NONE;

		trim->dropping(trim, trim->unit, mapped);
		if (mapped) {
			tables->stats.trimmed++;
			blocks_unmap(tables, trim->unit);
		}
	}
	return true;
}

static void
page_warm(const struct ftl *ftl, uint32_t unit)
{
	tables_warm_address(page_tables(ftl), unit);
}

static void
page_warm_writes(const struct ftl *ftl, uint32_t unit, uint32_t next_write)
{
	const struct ftl_tables *tables = page_tables(ftl);

	tables_warm_address(tables, unit);
	tables_warm_block(tables, next_write);
}

static void
page_destroy(struct ftl *ftl)
{
	collector_destroy(page_tables(ftl)->collector);
	tables_fini(page_tables(ftl));
	free(page_ftl_of(ftl));
}

static void
save_with_collector(const struct ftl *ftl, struct stream *stream)
{
	const struct collector *collector = page_tables(ftl)->collector;

	page_save(ftl, stream);
	if (ftl->config->slc_bytes > 0) {
		collector_save(collector, stream);
	}
	if (ftl_has_pools(ftl->config)) {
		collector_save_pools(collector, stream);
	}
}

static const char *
load_with_collector(struct ftl *ftl, struct stream *stream)
{
	struct collector *collector = page_tables(ftl)->collector;
	const char *fault = page_load(ftl, stream);

	if (fault == NULL && ftl->config->slc_bytes > 0) {
		fault = collector_load(collector, stream);
	}
	if (fault == NULL && ftl_has_pools(ftl->config)) {
		fault = collector_load_pools(collector, stream);
	}
	return fault;
}

static struct ftl *
page_create(const struct ftl *base)
{
	struct page_ftl *self = calloc(1, sizeof(*self) + tables_host_frontiers(base->config) *
								  sizeof(self->packing[0]));

	if (self == NULL) {
		return NULL;
	}
	self->ftl = *base;
	TAILQ_INIT(&self->stalled);
	TAILQ_INIT(&self->stalled_map);
	if (tables_init(&self->tables, base, page_resume_writes) != 0 ||
	    (collector_needed(base->config) &&
	     collector_create(&self->tables, page_resume_read) != 0)) {
		page_destroy(&self->ftl);
		return NULL;
	}
	self->plain_reads = base->units_per_page == 1 && self->tables.collector == NULL;
	if (base->config->slc_bytes > 0 || ftl_has_pools(base->config)) {
		self->own_ops = *base->ops;
		self->own_ops.save = save_with_collector;
		self->own_ops.load = load_with_collector;
		self->own_ops.state_tag = ftl_has_pools(base->config) ? "POOL" : "PSLC";
		self->ftl.ops = &self->own_ops;
	}
	return &self->ftl;
}

static void
page_use_gc_policy(struct ftl *ftl, struct ftl_gc_policy policy)
{
	page_tables(ftl)->gc_policy = policy;
}

static void
page_start_gc(struct ftl *ftl)
{
	struct ftl_tables *tables = page_tables(ftl);

	if (tables->collector != NULL) {
		collector_start(tables->collector);
	} else {
		gc_start(tables);
	}
}

static void
page_stop_gc(struct ftl *ftl)
{
	struct ftl_tables *tables = page_tables(ftl);

	if (tables->collector != NULL) {
		collector_stop(tables->collector);
	} else {
		gc_stop(tables);
	}
}

static void
page_watch_pools(struct ftl *ftl, struct ftl_pool_watcher watcher)
{
	collector_watch_pools(page_tables(ftl)->collector, watcher);
}

static uint32_t
page_next_mapped(const struct ftl *ftl, uint32_t unit)
{
	return tables_next_mapped(page_tables(ftl), unit);
}

static const uint32_t *
page_tags(const struct ftl *ftl, uint32_t unit)
{
	uint32_t address = tables_address(page_tables(ftl), unit);

	return address == CACHESSD_NONE ? NULL : tables_tags(page_tables(ftl), address);
}

static struct ftl_stats *
page_stats(struct ftl *ftl)
{
	return &page_tables(ftl)->stats;
}

static struct ftl_wear
page_wear(const struct ftl *ftl)
{
	return wear_summary(page_tables(ftl));
}

static uint32_t
page_erases(const struct ftl *ftl, uint32_t block)
{
	const struct ftl_block *entry = &page_tables(ftl)->blocks[block];

	return entry->state == FTL_BLOCK_RETIRED ? CACHESSD_NONE : entry->erases;
}

static const char *
page_audit(const struct ftl *ftl)
{
	const struct ftl_tables *tables = page_tables(ftl);
	const char *fault = tables_audit(tables);

	return fault != NULL || tables->collector == NULL ? fault
							  : collector_audit(tables->collector);
}

const struct ftl_ops g_page_ftl_ops = {
	.lookup = page_lookup,
	.read = page_read,
	.write = page_write,
	.hurry_read = page_hurry_read,
	.hurry_write = page_hurry_write,
	.trim = page_trim,
	.warm = page_warm,
	.warm_writes = page_warm_writes,

	.max_units = tables_max_units,
	.plan_precondition = plan_start,
	.create = page_create,
	.destroy = page_destroy,
	.use_gc_policy = page_use_gc_policy,
	.precondition = page_precondition,
	.load = page_load,
	.start_gc = page_start_gc,
	.stop_gc = page_stop_gc,
	.save = page_save,
	.state_tag = "PAGE",

	.close_pool = page_close_pool,
	.watch_pools = page_watch_pools,
	.pool_usage = page_pool_usage,

	.next_mapped = page_next_mapped,
	.tags = page_tags,
	.stats = page_stats,
	.wear = page_wear,
	.erases = page_erases,
	.audit = page_audit,
};
