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

/* Count a use in a unit's record, unless it only takes up where the last one left off. */
static inline uint32_t
count_use(const struct labeler_side *side, struct reuse_record *record, bool begins_within)
{
	if (record->uses == 0 || !(begins_within && side->shape == SHAPE_SEQUENTIAL)) {
		record->uses += record->uses < MOST_USES;
	}
	return kinds_level(record->uses);
}

void
labeler_use(struct labeler *labeler, struct stock *stock, uint32_t slot,
	    const struct cachessd_access *access, struct interest *interest, bool missed)
{
	const struct cachessd_request *request = access->request;
	const struct cachessd_view *view = stock->view;
	bool writing = access->cause == CACHESSD_CAUSE_WRITE;
	struct labeler_side *side = writing ? &labeler->writes : &labeler->reads;
	struct shelf *clean = &stock->clean, *own = writing ? &stock->kept : clean;
	uint64_t start = (uint64_t)access->unit * view->unit_bytes;
	bool begins_within = request->offset > start;
	bool open = request->offset + request->length < start + view->unit_bytes;
	bool sampled = side->units <= LONG_UNITS || begins_within || open ||
		       in_long_sample(access->unit, side->units);

	clean->reuse.now++;
	stock->kept.reuse.now += writing;
	if (writing && interest->lost ? auto_in_sample(access->unit, INTEREST_SAMPLE) : sampled) {
		struct reuse_record *record = reuse_touch(&own->reuse, access->unit, true);

		if (missed && record->uses > 0 &&
		    (own->reuse.now - record->stamp) / 2 < view->slots) {
			interest_near_hit(interest);
		}
		side->past.level = count_use(side, record, begins_within);
		reuse_enter(&own->reuse, record, kinds_of_use(side->past.level, side->shape, open));
		if (writing) {
			record = reuse_touch(&clean->reuse, access->unit, false);
			side->past.was_read = record->uses > 0;
			reuse_enter(&clean->reuse, record,
				    kinds_of_written(side->shape, side->past.was_read));
		}
		cachessd_charge_after(view, labeler->step_ns);
	}
	shelf_label(own, slot, kinds_of_use(side->past.level, side->shape, open));
	if (writing) {
		shelf_label(clean, slot, kinds_of_written(side->shape, side->past.was_read));
	}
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
