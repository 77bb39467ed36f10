/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * VBBMS (Du et al. 2019): one region for random requests and one for sequential ones, each
 * managed in virtual blocks of a few consecutive units.
 *
 * The random region is LRU and the sequential one FIFO. A full region evicts a whole virtual
 * block, even while the other has room. A unit stays in the region that it entered.
 *
 * This is an approximation. The block sizes are those of Sha et al. 2023; the 3:2 split and the
 * test for a sequential request, its length alone, are our choices. Prefetched units count as
 * sequential. If room runs out before a region is full, as beside a prefetch partition, the
 * region that is fuller for its size gives way.
 */

#include "base/util.h"
#include "policy/replace/common/groups.h"

#include <errno.h>
#include <math.h>

enum kind {
	RANDOM,
	SEQUENTIAL,
};

struct region {
	uint32_t block_units;
	uint32_t slots;
	struct groups blocks;
	uint64_t flushes;
};

struct vbbms {
	double random_share;
	uint32_t sequential_units;

	struct region regions[2];
	uint8_t *kinds; /* by slot */

	uint64_t flushed;
};

static int
vbbms_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct vbbms *vbbms = self;
	struct region *random = &vbbms->regions[RANDOM], *sequential = &vbbms->regions[SEQUENTIAL];

	random->slots = lround(vbbms->random_share * view->slots);
	sequential->slots = view->slots - random->slots;
	vbbms->kinds = cachessd_alloc(view, view->slots, sizeof(*vbbms->kinds));
	if (vbbms->kinds == NULL || groups_init(&random->blocks, view, random->block_units) != 0) {
		return -ENOMEM;
	}
	return groups_init(&sequential->blocks, view, sequential->block_units);
}

static void
vbbms_fini(void *self)
{
	struct vbbms *vbbms = self;

	groups_fini(&vbbms->regions[RANDOM].blocks);
	groups_fini(&vbbms->regions[SEQUENTIAL].blocks);
}

static uint64_t
vbbms_metadata_bytes(const void *self)
{
	const struct region *regions = ((const struct vbbms *)self)->regions;

	return groups_bytes(&regions[RANDOM].blocks) + groups_bytes(&regions[SEQUENTIAL].blocks);
}

static bool
full(const struct region *region)
{
	return region->blocks.held >= region->slots;
}

/* The region for a newcomer. One with no slots at all leaves its requests to the other. */
static enum kind
classify(const struct vbbms *vbbms, const struct cachessd_access *access)
{
	bool sequential;

	if (access->cause == CACHESSD_CAUSE_ADOPT) {
		return full(&vbbms->regions[RANDOM]) ? SEQUENTIAL : RANDOM;
	}
	sequential = access->request == NULL || access->request->units >= vbbms->sequential_units;
	return vbbms->regions[sequential].slots > 0 ? sequential : !sequential;
}

static void
flush(struct vbbms *vbbms, struct region *region)
{
	region->flushes++;
	vbbms->flushed += groups_evict(&region->blocks, CACHESSD_NONE);
}

static bool
vbbms_miss(void *self, const struct cachessd_access *access)
{
	struct vbbms *vbbms = self;
	struct region *region = &vbbms->regions[classify(vbbms, access)];

	if (full(region)) {
		flush(vbbms, region);
	}
	return true;
}

static void
vbbms_evict(void *self, const struct cachessd_access *access)
{
	struct vbbms *vbbms = self;
	struct region *random = &vbbms->regions[RANDOM], *sequential = &vbbms->regions[SEQUENTIAL];
	bool random_fuller = (uint64_t)random->blocks.held * sequential->slots >
			     (uint64_t)sequential->blocks.held * random->slots;

	flush(vbbms, random_fuller || sequential->blocks.held == 0 ? random : sequential);
}

/* Either region may get the next request, so both give their oldest, in step with their sizes. */
static uint32_t
vbbms_victims(void *self, uint32_t *slots, uint32_t count)
{
	const struct region *regions = ((const struct vbbms *)self)->regions;
	uint32_t next[2] = {regions[RANDOM].blocks.order.head,
			    regions[SEQUENTIAL].blocks.order.head};
	uint64_t from[2] = {0};
	uint32_t named = 0;

	while (named < count &&
	       (next[RANDOM] != CACHESSD_NONE || next[SEQUENTIAL] != CACHESSD_NONE)) {
		bool random_ahead = from[RANDOM] * regions[SEQUENTIAL].slots >
				    from[SEQUENTIAL] * regions[RANDOM].slots;
		enum kind kind = next[random_ahead] != CACHESSD_NONE ? random_ahead : !random_ahead;

		named = groups_name(&regions[kind].blocks, &next[kind], slots, named, count);
		from[kind] = named - from[!kind];
	}
	return named;
}

static void
vbbms_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct vbbms *vbbms = self;
	struct groups *blocks = &vbbms->regions[RANDOM].blocks;

	if (vbbms->kinds[slot] == RANDOM) {
		cachessd_list_refresh(&blocks->order, blocks->links, blocks->group_of[slot]);
	}
}

static void
vbbms_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct vbbms *vbbms = self;

	vbbms->kinds[slot] = classify(vbbms, access);
	groups_add(&vbbms->regions[vbbms->kinds[slot]].blocks, slot, access->unit);
	vbbms_hit(vbbms, slot, access);
}

static void
vbbms_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct vbbms *vbbms = self;

	groups_remove(&vbbms->regions[vbbms->kinds[slot]].blocks, slot);
}

#define FIELD(name) offsetof(struct vbbms, name)

static const struct cachessd_option g_options[] = {
	{"vbbms.random_share", CACHESSD_OPTION_SHARE, FIELD(random_share), "60%", NULL,
	 "share of the buffer for the random region"},
	{"vbbms.random_block", CACHESSD_OPTION_COUNT, FIELD(regions[RANDOM].block_units), "8",
	 "1..4096", "units in a virtual block of the random region"},
	{"vbbms.sequential_block", CACHESSD_OPTION_COUNT, FIELD(regions[SEQUENTIAL].block_units),
	 "6", "1..4096", "units in a virtual block of the sequential region"},
	{"vbbms.sequential_request", CACHESSD_OPTION_COUNT, FIELD(sequential_units), "4", "1..",
	 "a request that touches at least this many units is sequential"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"random_flushes", "virtual blocks evicted from the random region",
	 FIELD(regions[RANDOM].flushes)},
	{"sequential_flushes", "virtual blocks evicted from the sequential region",
	 FIELD(regions[SEQUENTIAL].flushes)},
	{"flushed", "units in those blocks", FIELD(flushed)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"vbbms", "a write buffer with a random and a sequential region", "buffer.replace=vbbms"},
	{NULL},
};

static const struct cachessd_policy g_vbbms = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "vbbms",
	.summary = "evicts virtual blocks: LRU for random requests, FIFO for sequential ones",
	.citation = "Du et al. 2019",
	.state_size = sizeof(struct vbbms),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = vbbms_init,
	.fini = vbbms_fini,
	.metadata_bytes = vbbms_metadata_bytes,
	.replace.miss = vbbms_miss,
	.replace.evict = vbbms_evict,
	.replace.insert = vbbms_insert,
	.replace.hit = vbbms_hit,
	.replace.remove = vbbms_remove,
	.replace.victims = vbbms_victims,
};

CACHESSD_POLICY_REGISTER(g_vbbms);
