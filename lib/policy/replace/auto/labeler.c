/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/replace/auto/labeler.h"

/* Of a request of more units than each of these, one unit in so many is looked up. */
#define LONG_UNITS 8
#define LONG_SAMPLE 8
#define LONGEST_UNITS 64
#define LONGEST_SAMPLE 32

/* Prefetches are sampled only after a read of more units than this. */
#define LONG_PREFETCH_UNITS 32

/* A request that so many led up to is taken as a part of a long one. */
#define LONG_RUN 16

#define MOST_USES 15

void
labeler_request(struct labeler *labeler, const struct stock *stock,
		const struct cachessd_request *request)
{
	bool reading = request->op == CACHESSD_OP_READ;
	struct labeler_side *side = reading ? &labeler->reads : &labeler->writes;
	uint32_t follows = kinds_follows(&side->ends, request);

	side->shape = kinds_shape(request, follows > 0);
	side->run_past = side->in_run ? side->past : side->run_past;
	side->in_run = follows >= LONG_RUN;
	side->past = side->in_run ? side->run_past : (struct labeler_past){0};
	side->units = side->in_run ? MAX(request->units, LONGEST_UNITS) : request->units;
	for (uint32_t i = 0; side->units <= LONG_UNITS && i < side->units; i++) {
		reuse_warm(&stock->clean.reuse, request->first_unit + i);
		if (!reading) {
			reuse_warm(&stock->kept.reuse, request->first_unit + i);
		}
	}
}

/* A sample is always of the same units, so that their next use is seen. */
static inline bool
in_long_sample(uint32_t unit, uint32_t units)
{
	return auto_in_sample(unit, units > LONGEST_UNITS ? LONGEST_SAMPLE : LONG_SAMPLE);
}

/* Whether the request begins, and ends, inside a unit. */
struct edges {
	bool begins;
	bool ends;
};

static inline struct edges
edges_of(const struct cachessd_view *view, const struct cachessd_access *access)
{
	const struct cachessd_request *request = access->request;
	uint64_t start = (uint64_t)access->unit * view->unit_bytes;

	return (struct edges){request->offset > start,
			      request->offset + request->length < start + view->unit_bytes};
}

static inline bool
is_sampled(const struct labeler_side *side, uint32_t unit, struct edges edges)
{
	return side->units <= LONG_UNITS || edges.begins || edges.ends ||
	       in_long_sample(unit, side->units);
}

/* Count a use in a unit's record. `missed` is the interest in its direction, or NULL for a hit. */
static inline void
count_use(struct labeler_side *side, struct reuse *reuse, uint32_t unit, struct edges edges,
	  struct interest *missed)
{
	struct reuse_record *record = reuse_touch(reuse, unit, true);

	if (missed != NULL && record->uses > 0 && (reuse->now - record->stamp) / 2 < reuse->slots) {
		interest_near_hit(missed);
	}
	/* It is no new use if it only takes up where the last one left off. */
	if (record->uses == 0 || !(edges.begins && side->shape == SHAPE_SEQUENTIAL)) {
		record->uses += record->uses < MOST_USES;
	}
	side->past.level = kinds_level(record->uses);
	reuse_enter(reuse, record, kinds_of_use(side->past.level, side->shape, edges.ends));
}

void
labeler_read(struct labeler *labeler, struct stock *stock, uint32_t slot,
	     const struct cachessd_access *access, struct interest *interest, bool missed)
{
	struct labeler_side *side = &labeler->reads;
	struct edges edges = edges_of(stock->view, access);

	stock->clean.reuse.now++;
	if (is_sampled(side, access->unit, edges)) {
		count_use(side, &stock->clean.reuse, access->unit, edges, missed ? interest : NULL);
		cachessd_charge_after(stock->view, labeler->step_ns);
	}
	shelf_label(&stock->clean, slot, kinds_of_use(side->past.level, side->shape, edges.ends));
}

void
labeler_write(struct labeler *labeler, struct stock *stock, uint32_t slot,
	      const struct cachessd_access *access, struct interest *interest, bool missed)
{
	struct labeler_side *side = &labeler->writes;
	struct edges edges = edges_of(stock->view, access);
	struct reuse *reads = &stock->clean.reuse;

	reads->now++;
	stock->kept.reuse.now++;
	if (interest->lost ? auto_in_sample(access->unit, INTEREST_SAMPLE)
			   : is_sampled(side, access->unit, edges)) {
		struct reuse_record *record;

		count_use(side, &stock->kept.reuse, access->unit, edges, missed ? interest : NULL);
		record = reuse_touch(reads, access->unit, false);
		side->past.was_read = record->uses > 0;
		reuse_enter(reads, record, kinds_of_written(side->shape, side->past.was_read));
		cachessd_charge_after(stock->view, labeler->step_ns);
	}
	shelf_label(&stock->kept, slot, kinds_of_use(side->past.level, side->shape, edges.ends));
	shelf_label(&stock->clean, slot, kinds_of_written(side->shape, side->past.was_read));
}

/* The unit's last use counts as no hit: what can be prefetched need not be kept. */
void
labeler_prefetch(const struct labeler *labeler, struct stock *stock, uint32_t slot, uint32_t unit)
{
	struct shelf *clean = &stock->clean;
	uint32_t units = labeler->reads.units;

	clean->reuse.now++;
	if (units <= LONG_PREFETCH_UNITS || in_long_sample(unit, units)) {
		reuse_enter(&clean->reuse, reuse_touch(&clean->reuse, unit, false),
			    KIND_PREFETCHED);
		cachessd_charge_after(stock->view, labeler->step_ns);
	}
	shelf_label(clean, slot, KIND_PREFETCHED);
}
