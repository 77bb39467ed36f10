/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs: reads that each begin where the one before ended. Many may go on at once. */

#ifndef POLICY_AUTO_RUNS_H
#define POLICY_AUTO_RUNS_H

#include "policy/arena.h"
#include "policy/auto_shared.h"

/* A run is over once this many buffers of other units have been read. */
#define RUNS_PATIENCE 4

/* A run's pace doubles at this many reads, and with each doubling of them up to so many units. */
#define RUNS_LONG 64
#define RUNS_PACE_UNITS 8

struct run {
	uint32_t next; /* the unit in which its next read would begin */
	uint32_t reads;
	uint32_t units;
	uint32_t frontier; /* the buffer was seen to have all from `next` up to here */
	uint32_t stamp;
	uint16_t sectors; /* of its last read */
	uint8_t trend;	  /* of that read against the one before: 0 shorter, 1 alike, 2 longer */
};

struct runs {
	struct run *table; /* by the hash of `next` */
	uint32_t count;
	uint32_t clock;	 /* units read */
	uint32_t end;	 /* of the last read */
	uint32_t going;	 /* the units of its run, or 0 if it was alone */
	uint32_t broken; /* the same for the last run that a lone read came after */
};

static inline void
runs_init(struct runs *runs, struct arena *arena, uint64_t bytes)
{
	*runs = (struct runs){.count = auto_entries(bytes, sizeof(*runs->table), 16, 1024)};
	ARENA_TABLE(arena, runs->table, runs->count);
}

static inline struct run *
runs_at(const struct runs *runs, uint32_t unit)
{
	return &runs->table[auto_place(auto_hash(unit), runs->count)];
}

/* A long run of short reads is dealt with this many at a time, a power of two. */
static inline uint32_t
runs_pace(const struct run *run, uint32_t units)
{
	return 1U << auto_octave(MIN(run->reads / RUNS_LONG, RUNS_PACE_UNITS / 2 / units));
}

/* Whether a read of `unit` may go on with a run. */
static inline bool
runs_expect(const struct runs *runs, uint32_t unit)
{
	const struct run *run = runs_at(runs, unit);

	return run->reads > 0 && run->next == unit;
}

/* Add a read to its run, or begin one with it. The run stays put until the next call. */
static inline struct run *
runs_add(struct runs *runs, const struct cachessd_view *view,
	 const struct cachessd_request *request)
{
	struct run *old = runs_at(runs, request->first_unit), run = {.trend = 3};
	uint16_t sectors = (uint16_t)MIN(request->length / 512, UINT16_MAX);
	uint32_t pause = runs->clock - old->stamp;

	if (old->reads > 0 && old->next == request->first_unit &&
	    pause / RUNS_PATIENCE < view->slots) {
		run = *old;
		run.trend = (sectors > run.sectors) + (sectors >= run.sectors);
		run.frontier = pause < view->slots / 4 ? run.frontier : 0;
		old->reads = 0;
	}
	runs->clock += request->units;
	run.next = (uint32_t)((request->offset + request->length) / view->unit_bytes);
	run.reads += run.reads < UINT32_MAX;
	run.units += run.next - request->first_unit;
	run.sectors = sectors;
	run.stamp = runs->clock;
	runs->end = request->first_unit + request->units;
	runs->broken = run.reads == 1 && runs->going > 0 ? runs->going : runs->broken;
	runs->going = run.reads > 1 ? run.units : 0;
	*runs_at(runs, run.next) = run;
	return runs_at(runs, run.next);
}

#endif
