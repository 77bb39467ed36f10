/* SPDX-License-Identifier: BSD-3-Clause */

/* Choosing a drive's FTL, and the calls that are the same for all of them. */

#include "ftl/hybrid/hybrid.h"
#include "ftl/map/dftl.h"
#include "ftl/ops.h"
#include "ftl/page/page.h"
#include "ftl/zoned/zoned.h"
#include "nand/nand.h"

#include <string.h>

static const struct ftl_ops *
chosen_ops(const struct ftl_config *config)
{
	static const struct ftl_ops *const tables[] = {
		[FTL_MAPPING_PAGE] = &g_page_ftl_ops,	 [FTL_MAPPING_DFTL] = &g_dftl_ops,
		[FTL_MAPPING_BLOCK] = &g_hybrid_ftl_ops, [FTL_MAPPING_BAST] = &g_hybrid_ftl_ops,
		[FTL_MAPPING_FAST] = &g_hybrid_ftl_ops,	 [FTL_MAPPING_ZONED] = &g_zoned_ftl_ops,
	};

	return tables[config->mapping];
}

int
ftl_check_options(const struct ftl_config *config, const struct nand_config *nand,
		  struct cachessd_error *error)
{
	const struct ftl_ops *ops = chosen_ops(config);

	if (ftl_has_pools(config) && config->mapping != FTL_MAPPING_PAGE &&
	    !ftl_has_map_on_flash(config)) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: under this ftl.mapping a unit's address decides its block, so writes cannot be placed; leave it out, or use ftl.mapping=page or dftl",
			config->fdp_handles > 0		       ? "fdp.handles"
			: strcmp(config->place, "single") != 0 ? "ftl.place"
							       : "ftl.pools");
	}
	return ops->check_options != NULL ? ops->check_options(config, nand, error) : 0;
}

const char *
ftl_why_idle(const struct ftl_config *config, const char *key)
{
	const struct ftl_ops *ops = chosen_ops(config);

	return ops->why_idle != NULL ? ops->why_idle(config, key) : NULL;
}

uint64_t
ftl_max_units(const struct ftl_config *config, const struct nand_config *nand)
{
	return chosen_ops(config)->max_units(config, nand);
}

int
ftl_plan_precondition(struct ftl_config *config, const struct nand_config *nand,
		      struct cachessd_error *error)
{
	return chosen_ops(config)->plan_precondition(config, nand, error);
}

struct ftl *
ftl_create(const struct ftl_config *config, struct nand *nand, bool check,
	   struct cachessd_error *failure)
{
	uint32_t units_per_page = (uint32_t)(nand->config->page_bytes / config->unit_bytes);
	uint32_t width = ftl_gc_width(config, nand_plane_count(nand->config));
	const struct ftl base = {
		.ops = chosen_ops(config),
		.config = config,
		.nand = nand,
		.events = nand->events,
		.failure = failure,
		.check = check,
		.units_per_page = units_per_page,
		.units_per_shot = units_per_page * nand_shot_pages(nand->config),
		.units_per_block = units_per_page * nand->config->pages,
		.units_per_victim = units_per_page * nand->config->pages * width,
		.channels = nand->config->channels,
		.dies = nand->die_count,
		.planes = nand_plane_count(nand->config),
		.lost = nand->aging == NULL ? NULL : ftl_lost_create(config),
	};
	struct ftl *ftl = nand->aging != NULL && base.lost == NULL ? NULL : base.ops->create(&base);

	if (ftl == NULL) {
		ftl_lost_destroy(base.lost);
	}
	return ftl;
}

void
ftl_destroy(struct ftl *ftl)
{
	if (ftl != NULL) {
		ftl_lost_destroy(ftl->lost);
		ftl->ops->destroy(ftl);
	}
}

void
ftl_use_gc_policy(struct ftl *ftl, struct ftl_gc_policy policy)
{
	if (ftl->ops->use_gc_policy != NULL) {
		ftl->ops->use_gc_policy(ftl, policy);
	}
}

bool
ftl_die_idle(const struct ftl *ftl, uint32_t die)
{
	return ftl->nand->dies[die].state == NAND_DIE_IDLE;
}

bool
ftl_channel_idle(const struct ftl *ftl, uint32_t channel)
{
	return ftl->nand->channels[channel].busy_dies == 0;
}

void
ftl_watch_dies(struct ftl *ftl, void (*on_idle)(void *arg, uint32_t die), void *arg)
{
	ftl->nand->on_idle = on_idle;
	ftl->nand->on_idle_arg = arg;
}

uint64_t
ftl_read_bandwidth(const struct ftl *ftl)
{
	return nand_read_bandwidth(ftl->nand->config);
}

uint64_t
ftl_read_time(const struct ftl *ftl)
{
	return nand_mean_time(ftl->nand->config, &ftl->nand->config->read, ftl->config->unit_bytes);
}

uint64_t
ftl_program_time(const struct ftl *ftl)
{
	const struct nand_config *nand = ftl->nand->config;

	return nand_mean_time(nand, &nand->program, nand->page_bytes);
}
