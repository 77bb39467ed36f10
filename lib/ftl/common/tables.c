/* SPDX-License-Identifier: BSD-3-Clause */

/* The FTL's tables: making them, mapping, and checking them. */

#include "ftl/common/blocks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Blocks of a plane that hold no host data however full it is: the reserve and GC's frontier. */
#define HELD_BLOCKS 2

uint64_t
ftl_max_units(const struct ftl_config *config, const struct nand_config *nand)
{
	uint64_t held = HELD_BLOCKS + DIV_ROUND_UP(ftl_gc_room(config, nand), nand->pages);
	/* Collecting a block with this many valid units gives back no whole page. */
	uint64_t useless = (nand->pages - 1) * (nand->page_bytes / config->unit_bytes) + 1;

	return nand->blocks <= held ? 0 : nand_plane_count(nand) * (nand->blocks - held) * useless;
}

static int
plane_init(struct ftl *ftl, uint32_t index)
{
	struct ftl_plane *plane = &ftl->planes[index];

	*plane = (struct ftl_plane){
		.ftl = ftl,
		.die = index % ftl->nand->die_count,
		.room = (ftl->blocks_per_plane - 1) * ftl->pages_per_block,
		.host.block = CACHESSD_NONE,
		.moved.block = CACHESSD_NONE,
		.rested.block = CACHESSD_NONE,
		.free = calloc(ftl->blocks_per_plane, sizeof(uint32_t)),
		.free_count = ftl->blocks_per_plane,
		.by_valid = calloc(ftl->units_per_block + 1, sizeof(struct cachessd_list)),
		.gc.victim = CACHESSD_NONE,
		.gc.op.plane = index,
	};
	if (plane->free == NULL || plane->by_valid == NULL) {
		return -ENOMEM;
	}
	cachessd_list_init(&plane->by_age);
	for (uint32_t valid = 0; valid <= ftl->units_per_block; valid++) {
		cachessd_list_init(&plane->by_valid[valid]);
	}
	for (uint32_t i = 0; i < ftl->blocks_per_plane; i++) {
		plane->free[i] = index * ftl->blocks_per_plane + i;
		ftl->blocks[plane->free[i]] =
			(struct ftl_block){.plane = index, .stamp = ftl->clock++};
	}
	return 0;
}

int
ftl_init(struct ftl *ftl, const struct ftl_config *config, struct nand *nand,
	 struct cachessd_error *failure)
{
	const struct nand_config *shape = nand->config;
	uint32_t units_per_page = (uint32_t)(shape->page_bytes / config->unit_bytes);
	size_t blocks = (size_t)nand_plane_count(shape) * shape->blocks;
	size_t addresses = blocks * shape->pages * units_per_page;

	*ftl = (struct ftl){
		.config = config,
		.nand = nand,
		.units_per_page = units_per_page,
		.units_per_block = units_per_page * shape->pages,
		.pages_per_block = shape->pages,
		.blocks_per_plane = shape->blocks,
		.plane_count = nand_plane_count(shape),
		.planes_with_room = nand_plane_count(shape),
		.gc_room = ftl_gc_room(config, shape),
		.map = table_alloc(config->units, sizeof(uint32_t)),
		.owner = table_alloc(addresses, sizeof(uint32_t)),
		.valid = table_alloc(DIV_ROUND_UP(addresses, 64), sizeof(uint64_t)),
		.blocks = table_alloc(blocks, sizeof(struct ftl_block)),
		.valid_links = table_alloc(blocks, sizeof(struct cachessd_link)),
		.age_links = table_alloc(blocks, sizeof(struct cachessd_link)),
		.planes = calloc(nand_plane_count(shape), sizeof(struct ftl_plane)),
		.tags_per_unit = (uint32_t)(config->unit_bytes / SECTOR_BYTES),
		.failure = failure,
	};
	TAILQ_INIT(&ftl->stalled);
	if (ftl->map == NULL || ftl->owner == NULL || ftl->valid == NULL || ftl->blocks == NULL ||
	    ftl->valid_links == NULL || ftl->age_links == NULL || ftl->planes == NULL) {
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < ftl->plane_count; i++) {
		if (plane_init(ftl, i) != 0) {
			return -ENOMEM;
		}
	}
	if (failure != NULL) {
		ftl->tags = calloc(addresses * ftl->tags_per_unit, sizeof(uint32_t));
		if (ftl->tags == NULL) {
			return -ENOMEM;
		}
	}
	return 0;
}

void
ftl_fini(struct ftl *ftl)
{
	for (uint32_t i = 0; ftl->planes != NULL && i < ftl->plane_count; i++) {
		free(ftl->planes[i].free);
		free(ftl->planes[i].by_valid);
	}
	free(ftl->planes);
	table_free(ftl->map);
	table_free(ftl->owner);
	table_free(ftl->valid);
	table_free(ftl->blocks);
	table_free(ftl->valid_links);
	table_free(ftl->age_links);
	free(ftl->tags);
}

void
ftl_map(struct ftl *ftl, uint32_t unit, uint32_t address)
{
	uint32_t old = ftl_address(ftl, unit);

	ftl_place(ftl, unit, address);
	if (old != CACHESSD_NONE) {
		blocks_invalidate(ftl, old);
	}
}

void
ftl_trim(struct ftl *ftl, uint32_t unit)
{
	uint32_t old = ftl_address(ftl, unit);

	if (old != CACHESSD_NONE) {
		ftl->map[unit] = 0;
		ftl->stats.trimmed++;
		blocks_invalidate(ftl, old);
	}
}

void
ftl_expect_trim(const struct ftl *ftl, uint32_t unit)
{
	blocks_expect_invalidate(ftl, ftl_address(ftl, unit));
}

bool
ftl_is_empty(const struct ftl *ftl)
{
	for (uint32_t i = 0; i < ftl->plane_count * ftl->blocks_per_plane; i++) {
		if (ftl->blocks[i].valid != 0) {
			return false;
		}
	}
	return true;
}

struct ftl_wear
ftl_wear(const struct ftl *ftl)
{
	uint32_t blocks = ftl->plane_count * ftl->blocks_per_plane;
	struct ftl_wear wear = {.min = UINT32_MAX};
	uint64_t sum = 0;

	for (uint32_t i = 0; i < blocks; i++) {
		wear.min = MIN(wear.min, ftl->blocks[i].erases);
		wear.max = MAX(wear.max, ftl->blocks[i].erases);
		wear.worn_out += ftl->blocks[i].erases >= ftl->nand->config->endurance;
		wear.erased += ftl->blocks[i].state == FTL_BLOCK_FREE;
		sum += ftl->blocks[i].erases;
	}
	wear.mean = ratio(sum, blocks);
	return wear;
}

static const char *
audit_block(const struct ftl *ftl, uint32_t block)
{
	uint32_t first = block * ftl->units_per_block, valid = 0;

	for (uint32_t address = first; address < first + ftl->units_per_block; address++) {
		if (bit_test(ftl->valid, address)) {
			if (ftl_address(ftl, ftl->owner[address]) != address) {
				return "a valid address is not where its unit is mapped";
			}
			valid++;
		}
	}
	if (valid != ftl->blocks[block].valid) {
		return "a block miscounts its valid units";
	}
	return valid != 0 && ftl->blocks[block].state == FTL_BLOCK_FREE ? "a free block holds data"
									: NULL;
}

static const char *
audit_plane(const struct ftl *ftl, const struct ftl_plane *plane)
{
	uint32_t first = plane_index(plane) * ftl->blocks_per_plane, in_state[4] = {0}, listed = 0;

	for (uint32_t block = first; block < first + ftl->blocks_per_plane; block++) {
		const char *fault = audit_block(ftl, block);

		if (fault != NULL) {
			return fault;
		}
		in_state[ftl->blocks[block].state]++;
	}
	for (uint32_t valid = 0; valid <= ftl->units_per_block; valid++) {
		CACHESSD_LIST_FOREACH (block, &plane->by_valid[valid], ftl->valid_links) {
			if (ftl->blocks[block].valid != valid || valid < plane->fewest_valid) {
				return "a closed block is in the wrong list";
			}
			listed++;
		}
	}
	if (listed != in_state[FTL_BLOCK_CLOSED] || listed != plane->by_age.count ||
	    plane->free_count != in_state[FTL_BLOCK_FREE]) {
		return "a plane has lost track of a block";
	}
	return plane->free_count == 0 && plane->gc.victim == CACHESSD_NONE
		       ? "a plane has no reserve block"
		       : NULL;
}

const char *
ftl_audit(const struct ftl *ftl)
{
	const char *fault = NULL;

	for (uint32_t unit = 0; unit < ftl->config->units; unit++) {
		uint32_t address = ftl_address(ftl, unit);

		if (address != CACHESSD_NONE &&
		    (!bit_test(ftl->valid, address) || ftl->owner[address] != unit)) {
			return "a unit is mapped to an address that does not hold it";
		}
	}
	for (uint32_t i = 0; i < ftl->plane_count && fault == NULL; i++) {
		fault = audit_plane(ftl, &ftl->planes[i]);
	}
	return fault;
}
