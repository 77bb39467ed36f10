/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Thrashing, after Sha et al. 2023: a unit comes back that was evicted while data around it
 * stayed. Around means within buffer.thrash_distance units; for a unit that had been hit, the
 * second count widens that to its aligned group of 64.
 */

#include "buffer/tables/tables.h"

void
thrash_note_eviction(struct buffer *buffer, uint32_t unit, bool was_hit)
{
	struct unit_bits *bits = bits_of(buffer, unit);

	bits->left_neighbor |= unit_bit(unit);
	bits->left_hot |= was_hit ? unit_bit(unit) : 0;
}

/* The lower of the two words that the 64 units around this one span. */
static inline struct unit_bits *
window_of(const struct buffer *buffer, uint32_t unit)
{
	return &buffer->bits[((uint64_t)unit + 32) / 64];
}

void
thrash_warm_departure(const struct buffer *buffer, uint32_t unit)
{
	cache_warm(window_of(buffer, unit));
	cache_warm(window_of(buffer, unit) + 1);
}

void
thrash_note_departure(struct buffer *buffer, uint32_t unit)
{
	/* A window of 64 units with this one at bit 32. */
	struct unit_bits *low = window_of(buffer, unit), *high = low + 1;
	unsigned shift = (unit + 32) % 64, distance = buffer->config->thrash_distance;
	uint64_t near = ((unsigned __int128)high->resident << 64 | low->resident) >> shift;
	uint64_t reach = ((2ULL << 2 * distance) - 1) << (32 - distance);
	unsigned __int128 alone;

	for (unsigned i = 0; i < distance; i++) {
		near |= near << 1 | near >> 1;
	}
	alone = (unsigned __int128)(reach & ~near) << shift;
	low->left_neighbor &= ~(uint64_t)alone;
	high->left_neighbor &= ~(uint64_t)(alone >> 64);

	if (bits_of(buffer, unit)->resident == 0) {
		bits_of(buffer, unit)->left_hot = 0;
	}
}

void
thrash_note_arrival(struct buffer *buffer, uint32_t unit)
{
	struct unit_bits *bits = bits_of(buffer, unit);

	if (likely(!((bits->left_neighbor | bits->left_hot) & unit_bit(unit)))) {
		return;
	}
	buffer->stats.thrashes += !!(bits->left_neighbor & unit_bit(unit));
	buffer->stats.frequent_thrashes += !!(bits->left_hot & unit_bit(unit));
	bits->left_neighbor &= ~unit_bit(unit);
	bits->left_hot &= ~unit_bit(unit);
}
