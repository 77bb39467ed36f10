/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The SLC cache: free blocks that take host data at one bit a cell, and so hold a fraction of their
 * pages. To fold one is to collect it. Each domain has an equal part of the cache.
 *
 * Departure: a static cache is a number of blocks that GC keeps free for it, not a fixed set of
 * them, so its wear is levelled with the rest.
 */

#include "base/stream.h"
#include "ftl/collector/state.h"

static bool
may_open_block(const struct domain *domain)
{
	const struct ftl_tables *tables = domain->plane->tables;
	const struct ftl_shape *shape = &tables->shape;
	uint32_t kept = tables->config->slc_mode == FTL_SLC_DYNAMIC ? shape->gc_room : 0;

	return domain->slc.pages < shape->slc_pages &&
	       domain->slc.blocks.count < shape->slc_blocks &&
	       domain->plane->room >= kept + shape->pages;
}

void
slc_seal(struct domain *domain)
{
	domain->slc.frontier.block = CACHESSD_NONE;
}

bool
slc_program(struct domain *domain, struct nand_op *op)
{
	struct collector *collector = domain->collector;
	struct ftl_tables *tables = collector->tables;
	struct slc *slc = &domain->slc;
	bool opens = slc->frontier.block == CACHESSD_NONE;
	uint32_t address, block;

	if (opens && !may_open_block(domain)) {
		return false;
	}
	address = pages_take(domain, &slc->frontier);
	block = address / tables->units_per_block;
	if (opens) {
		blocks_set_room(domain->plane, domain->plane->room - tables->pages_per_block);
		cachessd_list_append(&slc->blocks, collector->slc_links, block);
	}
	slc->pages++;
	if (++collector->blocks[block].slc_pages == tables->shape.slc_block_pages ||
	    slc->pages == tables->shape.slc_pages) {
		slc_seal(domain);
	}
	hold_program(domain, op, address);
	return true;
}

uint32_t
slc_oldest(const struct domain *domain)
{
	uint32_t block = domain->slc.blocks.head;

	return block == CACHESSD_NONE || block == domain->slc.frontier.block ||
			       domain->collector->blocks[block].unfinished > 0
		       ? CACHESSD_NONE
		       : block;
}

void
slc_folded(struct domain *domain)
{
	struct collector *collector = domain->collector;
	uint32_t block = domain->slc.blocks.head;

	cachessd_list_remove(&domain->slc.blocks, collector->slc_links, block);
	domain->slc.pages -= collector->blocks[block].slc_pages;
	collector->blocks[block].slc_pages = 0;
}

void
slc_stop(struct domain *domain)
{
	struct ftl_tables *tables = domain->plane->tables;

	CACHESSD_LIST_FOREACH (block, &domain->slc.blocks, domain->collector->slc_links) {
		if (tables->blocks[block].state == FTL_BLOCK_OPEN) {
			blocks_close(tables, block);
		}
	}
}

static bool
has_data_from(const struct ftl_tables *tables, uint32_t block, uint32_t page)
{
	uint32_t first = block * tables->units_per_block;

	for (uint32_t i = page * tables->units_per_page; i < tables->units_per_block; i++) {
		if (tables_owner(tables, first + i) != CACHESSD_NONE) {
			return true;
		}
	}
	return false;
}

const char *
slc_audit(const struct domain *domain)
{
	const struct ftl_tables *tables = domain->plane->tables;
	const struct ftl_shape *shape = &tables->shape;
	uint64_t pages = 0;

	CACHESSD_LIST_FOREACH (block, &domain->slc.blocks, domain->collector->slc_links) {
		uint32_t written = domain->collector->blocks[block].slc_pages;

		if (written > shape->slc_block_pages || has_data_from(tables, block, written)) {
			return "a block of the SLC cache holds more than it can";
		}
		pages += written;
	}
	return pages != domain->slc.pages || pages > shape->slc_pages ||
			       domain->slc.blocks.count > shape->slc_blocks
		       ? "the SLC cache holds more than it can"
		       : NULL;
}

void
collector_save(const struct collector *collector, struct stream *stream)
{
	stream_put(stream, collector->next_slc_domain, 4);
	for (uint32_t i = 0; i < collector->tables->plane_count; i++) {
		const struct domain *domain = &collector->domains[i];

		stream_put(stream, domain->slc.blocks.count, 4);
		CACHESSD_LIST_FOREACH (block, &domain->slc.blocks, collector->slc_links) {
			stream_put(stream, block - domain->plane->view.first_block, 4);
			stream_put(stream, collector->blocks[block].slc_pages, 4);
		}
		stream_put(stream, domain->slc.frontier.block != CACHESSD_NONE, 4);
	}
}

static const char *
load_domain(struct domain *domain, struct stream *stream)
{
	struct collector *collector = domain->collector;
	const struct ftl_shape *shape = &collector->tables->shape;
	struct ftl_plane *plane = domain->plane;
	struct slc *slc = &domain->slc;
	uint32_t pages = 0;

	for (uint64_t left = stream_get(stream, 4); left > 0; left--) {
		uint32_t block = plane->view.first_block + (uint32_t)stream_get(stream, 4);

		pages = (uint32_t)stream_get(stream, 4);
		if (!cachessd_block_closed(&plane->view, block) || pages == 0) {
			return "a block of the SLC cache is erased, outside its plane or listed twice";
		}
		blocks_reopen(plane, block);
		cachessd_list_append(&slc->blocks, collector->slc_links, block);
		collector->blocks[block].slc_pages = pages;
		slc->pages += pages;
	}
	if (stream_get(stream, 4) != 0) {
		if (pages == 0 || pages >= shape->slc_block_pages ||
		    slc->pages >= shape->slc_pages) {
			return "the SLC cache's write frontier is impossible";
		}
		slc->frontier = (struct ftl_frontier){slc->blocks.tail, pages};
	}
	return slc_audit(domain);
}

const char *
collector_load(struct collector *collector, struct stream *stream)
{
	const char *fault = NULL;

	collector->next_slc_domain = (uint32_t)stream_get(stream, 4);
	if (collector->next_slc_domain >= collector->tables->plane_count) {
		return "the SLC cache's next plane is impossible";
	}
	for (uint32_t i = 0; i < collector->tables->plane_count && fault == NULL; i++) {
		fault = load_domain(&collector->domains[i], stream);
	}
	return fault;
}
