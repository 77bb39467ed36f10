/* SPDX-License-Identifier: BSD-3-Clause */

/* The zoned FTL's tables of functions, with those of them that take no flash time. */

#include "ftl/zoned/zoned.h"

#include "base/stream.h"
#include "ftl/common/wear_sum.h"

#include <stdlib.h>

static uint32_t
block_count(const struct zoned_ftl *self)
{
	return self->ftl.planes * self->layout.nand->blocks;
}

/* The first blocks of each plane, which belong to zones. The others are the spare. */
static uint32_t
used_rows(const struct zoned_ftl *self)
{
	return DIV_ROUND_UP(self->zone_count, self->layout.groups) * self->layout.rows;
}

static enum ftl_lookup
zoned_lookup(const struct ftl *ftl, uint32_t unit)
{
	const struct zoned_ftl *self = zoned_of(ftl);

	return zoned_in_zone(self, unit) < zoned_zone_of(self, unit)->flash_units ? FTL_MAPPED
										  : FTL_UNMAPPED;
}

/* There is no map to bring into the CPU's caches. */
static void
zoned_warm(const struct ftl *ftl, uint32_t unit)
{
}

static void
zoned_warm_writes(const struct ftl *ftl, uint32_t unit, uint32_t next_write)
{
}

static uint64_t
zoned_max_units(const struct ftl_config *config, const struct nand_config *nand)
{
	return layout_capacity_of(config, nand, nand->blocks) / config->unit_bytes;
}

static void
zoned_destroy(struct ftl *ftl)
{
	struct zoned_ftl *self = zoned_of(ftl);

	while (!LIST_EMPTY(&self->chores)) {
		struct chore *chore = LIST_FIRST(&self->chores);

		LIST_REMOVE(chore, link);
		free(chore);
	}
	free(self->tags);
	free(self->erases);
	free(self->zones);
	free(self);
}

static struct ftl *
zoned_create(const struct ftl *base)
{
	const struct ftl_config *config = base->config;
	struct zoned_ftl *self = calloc(1, sizeof(*self));

	if (self == NULL) {
		return NULL;
	}
	self->ftl = *base;
	self->layout = layout_of(config, base->nand->config);
	self->unit_shift = __builtin_ctzll(config->unit_bytes);
	self->page_shift = __builtin_ctz(base->units_per_page);
	self->zone_shift = __builtin_ctzll(config->zns.zone_bytes) - self->unit_shift;
	self->zone_count = config->units >> self->zone_shift;
	self->zones = calloc(self->zone_count, sizeof(*self->zones));
	self->erases = calloc(block_count(self), sizeof(*self->erases));
	if (base->check) {
		self->tags =
			calloc(config->units, config->unit_bytes / SECTOR_BYTES * sizeof(uint32_t));
	}
	if (self->zones == NULL || self->erases == NULL || (base->check && self->tags == NULL)) {
		zoned_destroy(&self->ftl);
		return NULL;
	}
	/* The addresses that a block stands for, from which the spare blocks are worked out. */
	self->ftl.units_per_victim =
		DIV_ROUND_UP((uint64_t)config->units, used_rows(self) * base->planes);
	STAILQ_INIT(&self->stirred);
	for (uint32_t i = 0; i < self->zone_count; i++) {
		self->zones[i].self = self;
		self->zones[i].home = layout_home(&self->layout, i);
		STAILQ_INIT(&self->zones[i].queue);
		TAILQ_INIT(&self->zones[i].held);
	}
	return &self->ftl;
}

static void
zoned_attach(struct ftl *ftl, struct ftl_zone_client *client)
{
	zoned_of(ftl)->client = client;
}

static struct ftl_zone_extent
zoned_extent(const struct ftl *ftl, uint32_t zone)
{
	return zoned_of(ftl)->zones[zone].extent;
}

static void
zoned_restore(struct ftl *ftl, uint32_t index, uint64_t bytes, bool finished)
{
	const struct zone_layout *layout = &zoned_of(ftl)->layout;
	struct flash_zone *zone = &zoned_of(ftl)->zones[index];

	zone->extent = (struct ftl_zone_extent){bytes, bytes, finished && bytes > 0};
	zone->used_pages = zone->extent.finished ? layout->pages
						 : (uint32_t)(bytes / layout->nand->page_bytes);
	zoned_count_flash_units(zone);
}

static void
zoned_precondition(struct ftl *ftl, uint64_t seed)
{
	for (uint32_t i = 0; ftl->config->start == FTL_START_FILL && i < zoned_of(ftl)->zone_count;
	     i++) {
		zoned_restore(ftl, i, zns_capacity(&ftl->config->zns), false);
	}
}

/* Only the wear. What each zone holds is saved with its state, and comes back by restore(). */
static void
zoned_save(const struct ftl *ftl, struct stream *stream)
{
	const struct zoned_ftl *self = zoned_of(ftl);

	for (uint32_t block = 0; block < block_count(self); block++) {
		stream_put(stream, self->erases[block], 4);
	}
}

static const char *
zoned_load(struct ftl *ftl, struct stream *stream)
{
	struct zoned_ftl *self = zoned_of(ftl);

	for (uint32_t block = 0; block < block_count(self); block++) {
		self->erases[block] = (uint32_t)stream_get(stream, 4);
	}
	return NULL;
}

static uint32_t
zoned_next_mapped(const struct ftl *ftl, uint32_t unit)
{
	const struct zoned_ftl *self = zoned_of(ftl);

	for (uint64_t at = unit; at < ftl->config->units;
	     at = ((at >> self->zone_shift) + 1) << self->zone_shift) {
		if (zoned_lookup(ftl, (uint32_t)at) == FTL_MAPPED) {
			return (uint32_t)at;
		}
	}
	return CACHESSD_NONE;
}

static const uint32_t *
zoned_tags(const struct ftl *ftl, uint32_t unit)
{
	const struct zoned_ftl *self = zoned_of(ftl);
	uint64_t start_bytes = (uint64_t)zoned_in_zone(self, unit) << self->unit_shift;

	return start_bytes < zoned_zone_of(self, unit)->extent.safe_bytes
		       ? zoned_tags_of(self, unit)
		       : NULL;
}

static struct ftl_stats *
zoned_stats(struct ftl *ftl)
{
	return &zoned_of(ftl)->stats;
}

static uint32_t
blocks_in_use(const struct zoned_ftl *self, const struct flash_zone *zone)
{
	uint32_t count = 0;

	for (uint32_t block = 0; zone->used_pages > 0 && block < layout_blocks(&self->layout);
	     block++) {
		count += layout_first_page(&self->layout, block) < zone->used_pages;
	}
	return count;
}

/* The spare is never erased, and is left out of the least and the mean. */
static struct ftl_wear
zoned_wear(const struct ftl *ftl)
{
	const struct zoned_ftl *self = zoned_of(ftl);
	const struct nand_config *nand = self->layout.nand;
	struct wear_sum sum = wear_sum_begin(nand);
	uint32_t rows = used_rows(self), erased = block_count(self);

	for (uint32_t plane = 0; plane < ftl->planes; plane++) {
		for (uint32_t row = 0; row < rows; row++) {
			wear_sum_add(&sum, self->erases[plane * nand->blocks + row], 1);
		}
	}
	for (uint32_t i = 0; i < self->zone_count; i++) {
		erased -= blocks_in_use(self, &self->zones[i]);
	}
	return wear_sum_end(&sum, block_count(self), erased);
}

static uint32_t
zoned_erases(const struct ftl *ftl, uint32_t block)
{
	return zoned_of(ftl)->erases[block];
}

static const char *
zoned_audit(const struct ftl *ftl)
{
	const struct zoned_ftl *self = zoned_of(ftl);

	for (const struct flash_zone *zone = self->zones; zone < self->zones + self->zone_count;
	     zone++) {
		const struct ftl_zone_extent *extent = &zone->extent;

		if (extent->safe_bytes > extent->given_bytes ||
		    extent->given_bytes > zns_capacity(&ftl->config->zns) ||
		    zone->flash_units > (uint64_t)zone->used_pages << self->page_shift) {
			return "a zone holds more than was programmed";
		}
		if (STAILQ_EMPTY(&zone->queue) && extent->safe_bytes != extent->given_bytes) {
			return "a zone has lost track of a write";
		}
	}
	return NULL;
}

static const struct ftl_zone_ops g_zone_ops = {
	.attach = zoned_attach,
	.extent = zoned_extent,
	.reset = zoned_reset,
	.finish = zoned_finish,
	.rewind = zoned_rewind,
	.restore = zoned_restore,
};

const struct ftl_ops g_zoned_ftl_ops = {
	.lookup = zoned_lookup,
	.read = zoned_read,
	.write = zoned_write,
	.hurry_read = zoned_hurry_read,
	.hurry_write = zoned_hurry_write,
	.zones = &g_zone_ops,
	.warm = zoned_warm,
	.warm_writes = zoned_warm_writes,

	.check_options = zoned_check_options,
	.why_idle = zoned_why_idle,
	.max_units = zoned_max_units,
	.plan_precondition = zoned_plan_precondition,
	.create = zoned_create,
	.destroy = zoned_destroy,
	.precondition = zoned_precondition,
	.load = zoned_load,
	.save = zoned_save,
	.state_tag = "ZFTL",

	.next_mapped = zoned_next_mapped,
	.tags = zoned_tags,
	.stats = zoned_stats,
	.wear = zoned_wear,
	.erases = zoned_erases,
	.audit = zoned_audit,
};
