/* SPDX-License-Identifier: BSD-3-Clause */

#include "slow_map.h"

#include "ut.h"

/* An operation that waits for its part of the map. */
struct slow_miss {
	struct nand_op op;
	TAILQ_ENTRY(slow_miss) link;
	struct slow_map *map;
	void (*go_on)(struct slow_miss *miss, enum cachessd_status status);
	void *waiter; /* an ftl_io or an ftl_trim */
	uint32_t group;
	enum ftl_priority priority;
};

static struct slow_map *
map_of(const struct ftl *ftl)
{
	return CONTAINER_OF(ftl, struct slow_map, ftl);
}

static struct ftl *
inner_of(const struct ftl *ftl)
{
	return map_of(ftl)->inner;
}

static bool
is_cached(const struct slow_map *map, uint32_t unit)
{
	return map->cached[0] == unit / SLOW_MAP_GROUP || map->cached[1] == unit / SLOW_MAP_GROUP;
}

static void
on_map_read(struct nand_op *op, enum cachessd_status status)
{
	struct slow_miss *miss = CONTAINER_OF(op, struct slow_miss, op);
	struct slow_map *map = miss->map;

	if (status == CACHESSD_STATUS_OK) {
		map->cached[1] = map->cached[0];
		map->cached[0] = miss->group;
	}
	TAILQ_REMOVE(&map->misses, miss, link);
	miss->go_on(miss, status);
	free(miss);
}

bool
slow_map_owns(const struct nand_op *op)
{
	return op->done == on_map_read;
}

static void
fetch_group(struct slow_map *map, uint32_t unit, void *waiter, enum ftl_priority priority,
	    void (*go_on)(struct slow_miss *miss, enum cachessd_status status))
{
	struct slow_miss *miss = malloc(sizeof(*miss));

	UT_REQUIRE(miss != NULL);
	*miss = (struct slow_miss){
		.op = {.done = on_map_read,
		       .block = CACHESSD_NONE,
		       .kind = NAND_READ,
		       .priority = priority},
		.map = map,
		.go_on = go_on,
		.waiter = waiter,
		.group = unit / SLOW_MAP_GROUP,
		.priority = priority,
	};
	TAILQ_INSERT_TAIL(&map->misses, miss, link);
	map->miss_count++;
	nand_submit(map->ftl.nand, &miss->op);
}

static enum ftl_lookup
slow_lookup(const struct ftl *ftl, uint32_t unit)
{
	return is_cached(map_of(ftl), unit) ? inner_of(ftl)->ops->lookup(inner_of(ftl), unit)
					    : FTL_UNKNOWN;
}

static void
read_after_miss(struct slow_miss *miss, enum cachessd_status status)
{
	struct ftl *inner = miss->map->inner;
	struct ftl_io *io = miss->waiter;

	if (status != CACHESSD_STATUS_OK || !inner->ops->read(inner, io, miss->priority)) {
		io->done(io, status);
	}
}

static bool
slow_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority)
{
	if (is_cached(map_of(ftl), io->unit)) {
		return inner_of(ftl)->ops->read(inner_of(ftl), io, priority);
	}
	fetch_group(map_of(ftl), io->unit, io, priority, read_after_miss);
	return true;
}

static void
write_after_miss(struct slow_miss *miss, enum cachessd_status status)
{
	struct ftl *inner = miss->map->inner;
	struct ftl_io *io = miss->waiter;

	if (status == CACHESSD_STATUS_OK) {
		inner->ops->write(inner, io, miss->priority);
	} else {
		io->done(io, status);
	}
}

static void
slow_write(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority)
{
	map_of(ftl)->last_write = *io;
	if (is_cached(map_of(ftl), io->unit)) {
		inner_of(ftl)->ops->write(inner_of(ftl), io, priority);
	} else {
		fetch_group(map_of(ftl), io->unit, io, priority, write_after_miss);
	}
}

/* Returns false if `io` waits for no part of the map. */
static bool
hurry_miss(struct slow_map *map, const struct ftl_io *io, enum ftl_priority priority)
{
	struct slow_miss *miss;

	TAILQ_FOREACH (miss, &map->misses, link) {
		if (miss->waiter == io) {
			miss->priority = MIN(miss->priority, priority);
			nand_promote(map->ftl.nand, &miss->op, (enum nand_priority)priority);
			return true;
		}
	}
	return false;
}

static void
slow_hurry_read(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority)
{
	if (!hurry_miss(map_of(ftl), io, priority)) {
		inner_of(ftl)->ops->hurry_read(inner_of(ftl), io, priority);
	}
}

static void
slow_hurry_write(struct ftl *ftl, struct ftl_io *io)
{
	if (!hurry_miss(map_of(ftl), io, FTL_HOST_WRITE)) {
		inner_of(ftl)->ops->hurry_write(inner_of(ftl), io);
	}
}

static bool slow_trim(struct ftl *ftl, struct ftl_trim *trim);

static void
trim_after_miss(struct slow_miss *miss, enum cachessd_status status)
{
	struct ftl_trim *trim = miss->waiter;

	if (status != CACHESSD_STATUS_OK || slow_trim(&miss->map->ftl, trim)) {
		trim->done(trim, status);
	}
}

static bool
slow_trim(struct ftl *ftl, struct ftl_trim *trim)
{
	const uint32_t end = trim->end;

	while (trim->unit < end && is_cached(map_of(ftl), trim->unit)) {
		trim->end = MIN(roundup(trim->unit + 1, SLOW_MAP_GROUP), end);
		UT_REQUIRE(inner_of(ftl)->ops->trim(inner_of(ftl), trim));
		trim->end = end;
	}
	if (trim->unit < end) {
		fetch_group(map_of(ftl), trim->unit, trim, FTL_HOST_WRITE, trim_after_miss);
	}
	return trim->unit >= end;
}

static void
slow_warm(const struct ftl *ftl, uint32_t unit)
{
}

static void
slow_warm_writes(const struct ftl *ftl, uint32_t unit, uint32_t next_write)
{
}

static void
slow_destroy(struct ftl *ftl)
{
	struct slow_map *map = map_of(ftl);

	for (struct slow_miss *miss = TAILQ_FIRST(&map->misses), *next; miss != NULL; miss = next) {
		next = TAILQ_NEXT(miss, link);
		free(miss);
	}
	map->inner->ops->destroy(map->inner);
	free(map);
}

static const uint32_t *
slow_tags(const struct ftl *ftl, uint32_t unit)
{
	return inner_of(ftl)->ops->tags(inner_of(ftl), unit);
}

static struct ftl_stats *
slow_stats(struct ftl *ftl)
{
	return inner_of(ftl)->ops->stats(inner_of(ftl));
}

static struct ftl_wear
slow_wear(const struct ftl *ftl)
{
	return inner_of(ftl)->ops->wear(inner_of(ftl));
}

static const char *
slow_audit(const struct ftl *ftl)
{
	return inner_of(ftl)->ops->audit(inner_of(ftl));
}

/* It joins a drive that is running, and is never saved, so it needs no more than these. */
static const struct ftl_ops g_slow_ops = {
	.lookup = slow_lookup,
	.read = slow_read,
	.write = slow_write,
	.hurry_read = slow_hurry_read,
	.hurry_write = slow_hurry_write,
	.trim = slow_trim,
	.warm = slow_warm,
	.warm_writes = slow_warm_writes,
	.destroy = slow_destroy,
	.tags = slow_tags,
	.stats = slow_stats,
	.wear = slow_wear,
	.audit = slow_audit,
};

struct slow_map *
slow_map_insert(struct cachessd_device *device)
{
	struct slow_map *map = malloc(sizeof(*map));

	UT_REQUIRE(map != NULL);
	*map = (struct slow_map){*device->ftl, device->ftl, {CACHESSD_NONE, CACHESSD_NONE}};
	map->ftl.ops = &g_slow_ops;
	TAILQ_INIT(&map->misses);
	device->ftl = device->buffer.ftl = &map->ftl;
	return map;
}
