/* SPDX-License-Identifier: BSD-3-Clause */

/* DFTL's life, from its options to its saved state. */

#include "ftl/map/dftl.h"

#include "cachessd/results.h"
#include "cachessd/units.h"
#include "ftl/common/plan.h"
#include "ftl/map/state.h"

static int
dftl_check_options(const struct ftl_config *config, const struct nand_config *nand,
		   struct cachessd_error *error)
{
	uint64_t line_bytes = ftl_map_line_bytes(config);
	bool by_page = config->map_cache_by == FTL_MAP_BY_PAGE;

	if (config->map_cache_bytes < line_bytes) {
		return CACHESSD_FAIL(
			error, -EINVAL, "ftl.map_cache: %u bytes hold no %s; use %s or more%s",
			(unsigned)config->map_cache_bytes, by_page ? "translation page" : "entry",
			cachessd_units_format(CACHESSD_UNITS_SIZE, line_bytes).text,
			by_page && config->map_cache_bytes >= config->map_entry_bytes
				? ", or ftl.map_cache_by=entry"
				: "");
	}
	return 0;
}

/* The translation pages come out of the spare. */
static uint64_t
dftl_max_units(const struct ftl_config *config, const struct nand_config *nand)
{
	uint64_t all = g_page_ftl_ops.max_units(config, nand);

	return all - DIV_ROUND_UP(all, ftl_map_page_entries(config) + 1);
}

static void
dftl_destroy(struct ftl *ftl)
{
	struct dftl *dftl = dftl_of(ftl);

	ftl->ops = dftl->page_ops;
	ftl->ops->destroy(ftl);
	moves_fini(dftl);
	cache_fini(&dftl->cache);
	pool_fini(&dftl->transfers);
	table_free(dftl->pages);
	free(dftl);
}

static void
dftl_warm(const struct ftl *ftl, uint32_t unit)
{
	const struct dftl *dftl = dftl_of(ftl);
	const uint32_t page = page_of(dftl, unit);

	cache_warm_entry(dftl, unit);
	cache_warm(&dftl->pages[page]);
	tables_warm_block(page_tables(ftl), unit_of_page(dftl, page));
	dftl->page_ops->warm(ftl, unit);
}

/* Which blocks are the map's follows from where its pages are. */
static const char *
dftl_load(struct ftl *ftl, struct stream *stream)
{
	struct dftl *dftl = dftl_of(ftl);
	const struct ftl_tables *tables = page_tables(ftl);
	const char *fault = dftl->page_ops->load(ftl, stream);

	for (uint32_t page = 0; fault == NULL && page < dftl->page_count; page++) {
		uint32_t address = tables_address(tables, unit_of_page(dftl, page));

		if (address != CACHESSD_NONE) {
			bit_set(dftl->keeper.blocks, address / tables->units_per_block);
		}
	}
	for (uint32_t i = 0; fault == NULL && i < tables->plane_count; i++) {
		uint32_t open = tables->planes[i].host[keeper_frontier(tables)].block;

		if (open != CACHESSD_NONE) {
			bit_set(dftl->keeper.blocks, open);
		}
	}
	return fault;
}

static void
dftl_power_cut(struct ftl *ftl)
{
	moves_settle(dftl_of(ftl));
	cache_flush(dftl_of(ftl));
}

static void
on_stop(struct event *event)
{
	struct dftl *dftl = CONTAINER_OF(event, struct dftl, stop);

	dftl->page_ops->stop_gc(dftl->ftl);
}

static void
stop_soon(struct dftl *dftl)
{
	dftl->on_quiet = NULL;
	event_schedule(dftl->ftl->events, &dftl->stop, 0, on_stop);
}

/* The last write-backs need GC. What that moves meanwhile is saved with the tables, at no cost. */
static void
dftl_stop_gc(struct ftl *ftl)
{
	struct dftl *dftl = dftl_of(ftl);

	dftl->stopping = true;
	transfer_end_staging(dftl);
	moves_settle(dftl);
	cache_flush(dftl);
	if (dftl->transfers.used > 0) {
		dftl->on_quiet = stop_soon;
	} else {
		dftl->page_ops->stop_gc(ftl);
	}
}

static void
dftl_write_results(const struct ftl *ftl, const struct cachessd_writer *w)
{
	const struct dftl *dftl = dftl_of(ftl);
	uint64_t map_bytes = ftl_map_bytes(ftl->config);

	if (dftl->page_ops->write_results != NULL) {
		dftl->page_ops->write_results(ftl, w);
	}
	cachessd_write_count(w, "map_reads", dftl->stats->map_reads);
	cachessd_write_count(w, "map_writes", dftl->stats->map_writes);
	cachessd_write_count(w, "map_gc_updates", dftl->stats->map_gc_updates);
	cachessd_write_count(w, "map_moved", dftl->stats->map_moved);
	cachessd_write_count(w, "map_bytes", map_bytes);
	cachessd_write_count(w, "map_cache_bytes", ftl_map_cache_bytes(ftl->config));
	cachessd_write_real(w, "map_cached_share",
			    ratio(ftl_map_cache_bytes(ftl->config), map_bytes));
}

/* Whether any unit that `page` has the entry of is mapped, although the page is nowhere. */
static bool
is_lost(const struct dftl *dftl, uint32_t page)
{
	const struct ftl_tables *tables = page_tables(dftl->ftl);
	const struct map_page *state = &dftl->pages[page];
	uint64_t end = MIN((page + 1ULL) * dftl->entries_per_page, tables->config->units);

	if (state->dirty || state->transfer != NULL ||
	    tables_address(tables, unit_of_page(dftl, page)) != CACHESSD_NONE) {
		return false;
	}
	for (uint32_t unit = page * dftl->entries_per_page; unit < end; unit++) {
		if (tables_address(tables, unit) != CACHESSD_NONE) {
			return true;
		}
	}
	return false;
}

static const char *
dftl_audit(const struct ftl *ftl)
{
	const struct dftl *dftl = dftl_of(ftl);
	const char *fault = dftl->page_ops->audit(ftl) ?: cache_audit(dftl);

	for (uint32_t page = 0; fault == NULL && page < dftl->page_count; page++) {
		if (is_lost(dftl, page)) {
			fault = "a unit's entry is neither on flash nor on its way there";
		}
	}
	return fault;
}

static void
take_over(struct dftl *dftl, struct ftl *ftl)
{
	dftl->page_ops = ftl->ops;
	dftl->ops = *ftl->ops;
	dftl->ops.lookup = dftl_lookup;
	dftl->ops.read = dftl_read;
	dftl->ops.write = dftl_write;
	dftl->ops.hurry_read = dftl_hurry_read;
	dftl->ops.hurry_write = dftl_hurry_write;
	dftl->ops.trim = dftl_trim;
	dftl->ops.warm = dftl_warm;
	dftl->ops.max_units = dftl_max_units;
	dftl->ops.destroy = dftl_destroy;
	dftl->ops.load = dftl_load;
	dftl->ops.power_cut = dftl_power_cut;
	dftl->ops.stop_gc = dftl_stop_gc;
	dftl->ops.state_tag = "DFTL";
	dftl->ops.write_results = dftl_write_results;
	dftl->ops.audit = dftl_audit;
	ftl->ops = &dftl->ops;
}

static struct ftl *
dftl_create(const struct ftl *base)
{
	struct dftl *dftl = calloc(1, sizeof(*dftl));
	struct ftl page_base = *base, *ftl;

	page_base.ops = &g_page_ftl_ops;
	ftl = dftl == NULL ? NULL : g_page_ftl_ops.create(&page_base);
	if (ftl == NULL) {
		free(dftl);
		return NULL;
	}
	take_over(dftl, ftl);
	dftl->ftl = ftl;
	dftl->stats = &page_tables(ftl)->stats;
	dftl->entries_per_page = ftl_map_page_entries(ftl->config);
	dftl->page_count = ftl_map_pages(ftl->config);
	dftl->pages = table_alloc_sparse(dftl->page_count, sizeof(struct map_page));
	dftl->staging_room = ftl->units_per_shot - 1;
	TAILQ_INIT(&dftl->staged);
	TAILQ_INIT(&dftl->crowded[0]);
	TAILQ_INIT(&dftl->crowded[1]);
	if (dftl->pages == NULL || cache_init(&dftl->cache, ftl->config) != 0 ||
	    pool_init(&dftl->transfers, dftl->page_count, sizeof(struct map_transfer)) != 0 ||
	    moves_init(dftl) != 0) {
		dftl_destroy(ftl);
		return NULL;
	}
	return ftl;
}

const struct ftl_ops g_dftl_ops = {
	.check_options = dftl_check_options,
	.max_units = dftl_max_units,
	.plan_precondition = plan_start,
	.create = dftl_create,
};
