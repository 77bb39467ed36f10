/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The replacement half of the scheme `auto`. It evicts the clean unit that is least likely to be
 * read soon, and does its own destaging, so that there is always such a unit.
 *
 *   kinds	sorts each use of a unit into a kind
 *   reuse	measures how soon each kind is used again, and so what a unit is worth
 *   shelf	ranks slots by that
 *   stock	says whether a slot is clean, kept dirty, due to be programmed, or landing
 *   triage	picks the dirty units that are not worth keeping
 *   lulls	measures when reads pause
 *   cleaner	programs the due units then
 *   interest	notices when nothing is used again, so that the rest may idle
 */

#include "policy/replace/auto/cleaner.h"
#include "policy/replace/auto/interest.h"
#include "policy/replace/auto/kinds.h"
#include "policy/replace/auto/triage.h"

/*
 * The units of a long request fare alike, so only one in LONG_SAMPLE is looked up, and the rest
 * take after it. Without interest, one in IDLE_SAMPLE is, as in the longest requests.
 */
#define LONG_UNITS 8
#define LONG_PREFETCH_UNITS 32 /* of the read that a prefetch follows */
#define LONG_SAMPLE 8
#define LONGEST_UNITS 64
#define IDLE_SAMPLE 32

struct keeper {
	uint64_t step_ns;

	const struct cachessd_view *view;
	uint64_t bytes;
	struct stock stock;
	struct triage triage;
	struct cleaner cleaner;
	struct interest reads;
	struct interest writes;
	uint32_t idle_reads;
	bool declining;
	struct kinds_ends read_ends;
	struct kinds_ends write_ends;

	/* Of the request at hand, and the last of its units that was looked up. */
	enum shape shape;
	uint32_t units;
	uint32_t level;
	bool was_read;

	uint64_t overflows;
	uint64_t declined;
};

static int
keeper_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct keeper *keeper = self;
	struct arena arena = {.view = view};

	keeper->view = view;
	stock_init(&keeper->stock, &arena);
	cleaner_init(&keeper->cleaner, view);
	keeper->bytes = arena.bytes + sizeof(*keeper);
	return arena.status;
}

static uint64_t
keeper_metadata_bytes(const void *self)
{
	return ((const struct keeper *)self)->bytes;
}

static NOINLINE void
begin_request(struct keeper *keeper, const struct cachessd_request *request, bool reading)
{
	struct kinds_ends *ends = reading ? &keeper->read_ends : &keeper->write_ends;

	keeper->shape = kinds_shape(request, kinds_follows(ends, request));
	keeper->units = request->units;
	keeper->level = 0;
	keeper->was_read = false;
	if (!reading) {
		triage_before_write(&keeper->triage, &keeper->stock);
	}
	if (!reading || !cleaner_idle(&keeper->cleaner)) {
		cleaner_request(&keeper->cleaner, &keeper->stock, request);
	}
}

/* Without interest, only a sample of the reads is buffered, to see whether they hit again. */
static inline bool
declines(struct keeper *keeper, const struct cachessd_request *request)
{
	bool declining = keeper->reads.lost && ++keeper->idle_reads % IDLE_SAMPLE != 0;

	if (unlikely(declining != keeper->declining)) {
		keeper->declining = declining;
		cachessd_decline_reads(keeper->view, declining);
	}
	if (declining) {
		interest_miss(&keeper->reads, request->units, keeper->view->slots);
		keeper->stock.clean.reuse.now += request->units;
		keeper->declined++;
	}
	return declining;
}

static void
keeper_request(void *self, const struct cachessd_request *request)
{
	struct keeper *keeper = self;

	if (request->op == CACHESSD_OP_READ) {
		if (!declines(keeper, request) || !cleaner_idle(&keeper->cleaner)) {
			begin_request(keeper, request, true);
		}
	} else if (request->op == CACHESSD_OP_WRITE || request->op == CACHESSD_OP_WRITE_ZEROES) {
		begin_request(keeper, request, false);
	}
}

static void
keeper_timer(void *self)
{
	struct keeper *keeper = self;

	triage_sort(&keeper->triage, &keeper->stock);
	cleaner_work(&keeper->cleaner, &keeper->stock);
}

static bool
keeper_miss(void *self, const struct cachessd_access *access)
{
	struct keeper *keeper = self;

	stock_land(&keeper->stock);
	if (access->cause == CACHESSD_CAUSE_WRITE) {
		interest_miss(&keeper->writes, 1, keeper->view->slots);
		return keeper->reads.lost || !cleaner_holds(&keeper->cleaner, &keeper->stock);
	}
	if (access->cause == CACHESSD_CAUSE_READ) {
		interest_miss(&keeper->reads, 1, keeper->view->slots);
	}
	/* Neither a read nor a prefetch is worth waiting for a program. */
	return keeper->stock.clean.count > 0 || cachessd_free_slots(keeper->view) > 0;
}

static void
keeper_evict(void *self, const struct cachessd_access *access)
{
	struct keeper *keeper = self;
	struct stock *stock = &keeper->stock;
	uint32_t slot = shelf_least(&stock->clean);

	if (slot == CACHESSD_NONE) {
		keeper->overflows++;
		slot = stock->landing.count > 0 ? stock->landing.head
		       : stock->due.count > 0	? stock->due.head
						: shelf_least(&stock->kept);
	}
	cachessd_evict(keeper->view, slot, CACHESSD_NONE);
}

static inline bool
in_sample(uint32_t unit, uint32_t one_in)
{
	return auto_place(auto_spread(unit), one_in) == 0;
}

static inline bool
in_long_sample(uint32_t unit, uint32_t units)
{
	return in_sample(unit, units > LONGEST_UNITS ? IDLE_SAMPLE : LONG_SAMPLE);
}

/* Count a use in a unit's record, unless it only takes up where the last one left off. */
static inline uint32_t
count_use(const struct keeper *keeper, struct reuse_record *record, bool begins_within)
{
	if (record->uses == 0 || !(begins_within && keeper->shape == SHAPE_SEQUENTIAL)) {
		record->uses += record->uses < 15;
	}
	return kinds_level(record->uses);
}

/* Tell the shelves of a read or a write of a slot that is on neither of them. */
static void
label_use(struct keeper *keeper, uint32_t slot, const struct cachessd_access *access)
{
	const struct cachessd_request *request = access->request;
	struct shelf *clean = &keeper->stock.clean, *kept = &keeper->stock.kept;
	bool writing = access->cause == CACHESSD_CAUSE_WRITE;
	struct shelf *own = writing ? kept : clean;
	uint64_t start = (uint64_t)access->unit * keeper->view->unit_bytes;
	bool begins_within = request->offset > start;
	bool open = request->offset + request->length < start + keeper->view->unit_bytes;
	struct reuse_record *record;

	clean->reuse.now++;
	kept->reuse.now += writing;
	if (writing && keeper->writes.lost
		    ? in_sample(access->unit, IDLE_SAMPLE)
		    : request->units <= LONG_UNITS || begins_within || open ||
			      in_long_sample(access->unit, request->units)) {
		record = reuse_touch(&own->reuse, access->unit, true);
		keeper->level = count_use(keeper, record, begins_within);
		reuse_enter(&own->reuse, record, kinds_of_use(keeper->level, keeper->shape, open));
		if (writing) {
			record = reuse_touch(&clean->reuse, access->unit, false);
			keeper->was_read = record->uses > 0;
			reuse_enter(&clean->reuse, record,
				    kinds_of_written(keeper->shape, keeper->was_read));
		}
		cachessd_charge(keeper->view, keeper->step_ns);
	}
	shelf_label(own, slot, kinds_of_use(keeper->level, keeper->shape, open));
	if (writing) {
		shelf_label(clean, slot, kinds_of_written(keeper->shape, keeper->was_read));
	}
}

static void
label_prefetch(struct keeper *keeper, uint32_t slot, uint32_t unit)
{
	struct shelf *clean = &keeper->stock.clean;

	clean->reuse.now++;
	if (keeper->units <= LONG_PREFETCH_UNITS || in_long_sample(unit, keeper->units)) {
		reuse_enter(&clean->reuse, reuse_touch(&clean->reuse, unit, false),
			    KIND_PREFETCHED);
		cachessd_charge(keeper->view, keeper->step_ns);
	}
	shelf_label(clean, slot, KIND_PREFETCHED);
}

static void
keeper_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct keeper *keeper = self;
	struct stock *stock = &keeper->stock;
	enum place place = PLACE_CLEAN;

	if (access->request != NULL) {
		label_use(keeper, slot, access);
	} else if (access->cause == CACHESSD_CAUSE_PREFETCH) {
		label_prefetch(keeper, slot, access->unit);
	} else {
		shelf_label(&stock->clean, slot, KIND_WRITTEN);
		shelf_label(&stock->kept, slot, SHAPE_SMALL);
		place = cachessd_slot_programming(keeper->view, slot) ? PLACE_LANDING : PLACE_CLEAN;
	}
	if (cachessd_slot_dirty(keeper->view, slot)) {
		keeper->triage.new_misses += access->request != NULL;
		place = PLACE_KEPT;
	}
	stock_put(stock, slot, place);
}

static void
keeper_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct keeper *keeper = self;
	struct stock *stock = &keeper->stock;
	enum place place = stock->places[slot];
	bool writing = access->cause == CACHESSD_CAUSE_WRITE;

	interest_hit(writing ? &keeper->writes : &keeper->reads);
	if (!writing && place != PLACE_CLEAN) {
		label_use(keeper, slot, access);
		return;
	}
	keeper->triage.new_misses += writing && (place == PLACE_CLEAN || place == PLACE_LANDING);
	stock_take(stock, slot);
	label_use(keeper, slot, access);
	stock_put(stock, slot, writing ? PLACE_KEPT : PLACE_CLEAN);
}

static void
keeper_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	stock_take(&((struct keeper *)self)->stock, slot);
}

static void
keeper_cleaned(void *self, uint32_t slot)
{
	stock_move(&((struct keeper *)self)->stock, slot, PLACE_LANDING);
}

static double
kept_slots(const void *self)
{
	return ((const struct keeper *)self)->stock.kept.count;
}

static double
due_slots(const void *self)
{
	return ((const struct keeper *)self)->stock.due.count;
}

static double
room_price(const void *self)
{
	return ((const struct keeper *)self)->triage.price;
}

static double
buffering_reads(const void *self)
{
	return !((const struct keeper *)self)->reads.lost;
}

#define FIELD(name) offsetof(struct keeper, name)

static const struct cachessd_option g_options[] = {
	AUTO_STEP_TIME_OPTION(struct keeper, step_ns),
	{"auto.lulls", CACHESSD_OPTION_SWITCH, FIELD(cleaner.use_lulls), "on", NULL,
	 "programs wait for a time at which reads seldom come"},
	{"auto.hold", CACHESSD_OPTION_SWITCH, FIELD(cleaner.may_hold), "on", NULL,
	 "where reads never pause, a write waits for a stripe of programs so that no read does"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"cleaned_in_lulls", "units programmed at a time when reads seldom come",
	 FIELD(cleaner.in_lulls)},
	{"cleaned_with_holds", "units programmed while a write was made to wait for them",
	 FIELD(cleaner.with_holds)},
	{"cleaned_urgently", "units programmed regardless of reads, since room was short",
	 FIELD(cleaner.urgently)},
	{"overflows", "victims that were not yet on flash, since no other was left",
	 FIELD(overflows)},
	{"reads_declined", "reads that were not buffered, since reads were not hitting",
	 FIELD(declined)},
	{"buffering_reads", "1 while reads hit often enough to be buffered",
	 .derive = buffering_reads},
	{"kept_slots", "dirty slots that it keeps now, in the hope of another write",
	 .derive = kept_slots},
	{"due_slots", "dirty slots that now wait for a time to be programmed", .derive = due_slots},
	{"room_price",
	 "hits for each unit written that a buffer of dirty units must promise, to be kept; bursts raise it",
	 .derive = room_price},
	{NULL},
};

static const struct cachessd_policy g_keeper = {
	.kind = CACHESSD_POLICY_REPLACE,
	.flags = CACHESSD_POLICY_CLEANS,
	.name = "auto",
	.summary = "keeps what it has measured to be used again, and programs when reads pause",
	.state_size = sizeof(struct keeper),
	.options = g_options,
	.counters = g_counters,
	.init = keeper_init,
	.metadata_bytes = keeper_metadata_bytes,
	.request = keeper_request,
	.timer = keeper_timer,
	.replace.miss = keeper_miss,
	.replace.evict = keeper_evict,
	.replace.insert = keeper_insert,
	.replace.hit = keeper_hit,
	.replace.remove = keeper_remove,
	.replace.cleaned = keeper_cleaned,
};

CACHESSD_POLICY_REGISTER(g_keeper);
