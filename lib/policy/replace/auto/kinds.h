/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of use of a unit: by the request's shape, and by how often the unit was used. */

#ifndef POLICY_AUTO_KINDS_H
#define POLICY_AUTO_KINDS_H

#include "policy/auto_shared.h"

#define KINDS_STREAMS 64
#define KINDS_SMALL_BYTES (16 * KiB)

enum shape {
	SHAPE_SMALL,
	SHAPE_LARGE,
	SHAPE_SEQUENTIAL,
	SHAPE_OPEN, /* the request ends within the unit, so the next may well begin there */
	SHAPE_SEQUENTIAL_OPEN,
	SHAPES
};

#define KINDS_LEVELS 4
#define KINDS_OF_USE (SHAPES * KINDS_LEVELS)

/* What may be read next is also of these kinds. */
#define KIND_PREFETCHED KINDS_OF_USE
#define KIND_WRITTEN (KINDS_OF_USE + 1) /* four: whether small, and whether it had been read */
#define KINDS_OF_READ (KIND_WRITTEN + 4)

/* Where recent requests of one direction ended, in sectors. */
struct kinds_ends {
	uint32_t sectors[KINDS_STREAMS];
	uint8_t requests[KINDS_STREAMS]; /* that led up to each in a row */
};

/* How many recent requests led up to `request` in a row, up to 255. It becomes one of those. */
static inline uint32_t
kinds_follows(struct kinds_ends *ends, const struct cachessd_request *request)
{
	uint32_t first = (uint32_t)(request->offset / 512);
	uint32_t end = (uint32_t)((request->offset + request->length) / 512);
	uint32_t from = auto_place(auto_spread(first), KINDS_STREAMS);
	uint32_t to = auto_place(auto_spread(end), KINDS_STREAMS);
	uint32_t follows = ends->sectors[from] == first ? ends->requests[from] : 0;

	ends->sectors[to] = end;
	ends->requests[to] = (uint8_t)MIN(follows + 1, UINT8_MAX);
	return follows;
}

static inline enum shape
kinds_shape(const struct cachessd_request *request, bool sequential)
{
	if (sequential) {
		return SHAPE_SEQUENTIAL;
	}
	return request->length <= KINDS_SMALL_BYTES ? SHAPE_SMALL : SHAPE_LARGE;
}

/* 0 for one use, 1 for two, 2 for up to four, and 3 for more. */
static inline uint32_t
kinds_level(uint32_t uses)
{
	return MIN(auto_octave(uses - 1), KINDS_LEVELS - 1U);
}

static inline uint32_t
kinds_of_use(uint32_t level, enum shape shape, bool open)
{
	if (open) {
		shape = shape == SHAPE_SEQUENTIAL ? SHAPE_SEQUENTIAL_OPEN : SHAPE_OPEN;
	}
	return level * SHAPES + shape;
}

static inline uint32_t
kinds_of_written(enum shape shape, bool was_read)
{
	return KIND_WRITTEN + 2 * was_read + (shape == SHAPE_SMALL);
}

#endif
