/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/prefetch/auto/zones.h"

#define VISIT_BUFFERS 4

void
zones_init(struct zones *zones, struct arena *arena, uint64_t bytes)
{
	*zones = (struct zones){
		.count = 2 * auto_entries(bytes, 2 * sizeof(*zones->table), 8, 1U << 20),
		.visit_units = MIN(arena->view->slots, 1U << 28) * VISIT_BUFFERS,
	};
	ARENA_TABLE(arena, zones->table, zones->count);
}

static inline struct zone *
pair_of(const struct zones *zones, uint32_t number)
{
	return &zones->table[auto_place(auto_hash(number), zones->count) & ~1U];
}

static inline struct zone *
find(const struct zones *zones, uint32_t number)
{
	struct zone *zone = pair_of(zones, number);

	zone += zone->key != number + 1;
	if (zone->key != number + 1) {
		return NULL;
	}
	if (zones->clock - zone->stamp > zones->visit_units) {
		zone->bits = (struct footprint){.before = zone->bits.before | zone->bits.now};
	}
	return zone;
}

void
zones_warm(const struct zones *zones, uint32_t unit)
{
	const struct zone *pair = pair_of(zones, unit / 64);

	cache_warm(&pair[0]);
	cache_warm(&pair[1].bits);
}

struct footprint
zones_look(struct zones *zones, int64_t first)
{
	uint32_t next = (uint32_t)((first + 64) / 64), shift = (uint32_t)((first + 64) % 64);
	const struct zone *low = next == 0 ? NULL : find(zones, next - 1);
	const struct zone *high = shift == 0 ? NULL : find(zones, next);
	struct footprint bits = {0};

	if (low != NULL) {
		bits = (struct footprint){low->bits.now >> shift, low->bits.before >> shift};
	}
	if (high != NULL) {
		bits.now |= high->bits.now << (64 - shift);
		bits.before |= high->bits.before << (64 - shift);
	}
	return bits;
}

void
zones_mark(struct zones *zones, uint32_t first, uint32_t units)
{
	zones->clock += units;
	while (units > 0) {
		uint32_t here = MIN(units, 64 - first % 64);
		struct zone *zone = find(zones, first / 64);

		if (zone == NULL) {
			zone = pair_of(zones, first / 64);
			zone += zone[0].key != 0 &&
				(zone[1].key == 0 ||
				 zones->clock - zone[1].stamp > zones->clock - zone[0].stamp);
			*zone = (struct zone){.key = first / 64 + 1};
		}
		zone->stamp = zones->clock;
		zone->bits.now |= UINT64_MAX >> (64 - here) << first % 64;
		first += here;
		units -= here;
	}
}
