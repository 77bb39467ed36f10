/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The replacement half of the scheme `auto`. It evicts the clean unit that is least likely to be
 * read soon, and does its own destaging, so that there is always such a unit.
 *
 *   labeler	sorts each use of a unit into one of the `kinds`
 *   reuse	measures how soon each kind is used again, and so what a unit is worth
 *   shelf	ranks slots by that
 *   stock	says whether a slot is clean, kept dirty, due to be programmed, or landing
 *   triage	picks the dirty units that are not worth keeping
 *   lulls	measures when reads pause
 *   cleaner	programs the due units then
 *   holds	or makes a write wait for them, so that no read does
 *   interest	notices when nothing is used again, so that the rest may idle
 */

#include "policy/replace/auto/cleaner.h"
#include "policy/replace/auto/interest.h"
#include "policy/replace/auto/labeler.h"
#include "policy/replace/auto/triage.h"

/* Written units are sorted a batch at a time: this part of the buffer, up to so many. */
#define BATCH_PARTS 128
#define LARGEST_BATCH 32

struct keeper {
	const struct cachessd_view *view;
	uint64_t bytes;
	struct stock stock;
	struct labeler labeler;
	struct triage triage;
	struct cleaner cleaner;
	struct interest reads;
	struct interest writes;
	bool declining;
	uint32_t unsorted; /* units written since the last triage */
	uint32_t batch;

	uint64_t overflows;
	uint64_t declined;
};

static int
keeper_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct keeper *keeper = self;
	struct arena arena = {.view = view};

	keeper->view = view;
	keeper->batch = auto_entries(view->slots, BATCH_PARTS, 1, LARGEST_BATCH);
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

static NOINLINE FLATTEN void
begin_request(struct keeper *keeper, const struct cachessd_request *request, bool reading)
{
	labeler_request(&keeper->labeler, &keeper->stock, request);
	if (!reading) {
		triage_before_write(&keeper->triage, &keeper->stock, keeper->cleaner.in_bulk);
	}
	if (!reading || !cleaner_idle(&keeper->cleaner)) {
		cleaner_request(&keeper->cleaner, &keeper->stock, request);
	}
}

/* Without interest, only a sample of the reads is buffered, to see whether they hit again. */
static inline bool
declines(struct keeper *keeper, const struct cachessd_request *request)
{
	bool declining = !interest_samples(&keeper->reads);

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

	/* Where reads are all random, long bouts of programs cost the host least, as under LRU. */
	keeper->cleaner.in_bulk = keeper->reads.lost;
	if (keeper->unsorted > 0) {
		keeper->unsorted = 0;
		triage_sort(&keeper->triage, &keeper->stock);
	}
	keeper->cleaner.leeway = keeper->reads.lost ? 1 - keeper->triage.wariness : 0;
	cleaner_work(&keeper->cleaner, &keeper->stock);
}

/* That may be long after the request arrived, if it had a slow link to cross. */
static inline void
note_written(struct keeper *keeper)
{
	if (++keeper->unsorted == keeper->batch) {
		/* By then, the units that came with this one have entered. */
		cleaner_wake(&keeper->cleaner, keeper->view, cachessd_now(keeper->view) + 1);
	}
}

static bool
keeper_miss(void *self, const struct cachessd_access *access)
{
	struct keeper *keeper = self;

	stock_land(&keeper->stock);
	if (access->cause == CACHESSD_CAUSE_WRITE) {
		interest_miss(&keeper->writes, 1, keeper->view->slots);
		note_written(keeper);
		return !cleaner_holds(&keeper->cleaner, &keeper->stock);
	}
	if (access->cause == CACHESSD_CAUSE_READ) {
		interest_miss(&keeper->reads, 1, keeper->view->slots);
		if (access->unit == access->request->first_unit) {
			holds_earn(&keeper->cleaner.holds, 1);
		}
	} else {
		reuse_warm(&keeper->stock.clean.reuse, access->unit);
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

/* A slot that was there when the policy took over. */
static NOINLINE void
adopt(struct keeper *keeper, uint32_t slot)
{
	struct stock *stock = &keeper->stock;

	shelf_label(&stock->clean, slot, KIND_WRITTEN);
	shelf_label(&stock->kept, slot, SHAPE_SMALL);
	stock_put(stock, slot,
		  cachessd_slot_dirty(keeper->view, slot)	  ? PLACE_KEPT
		  : cachessd_slot_programming(keeper->view, slot) ? PLACE_LANDING
								  : PLACE_CLEAN);
}

static FLATTEN void
keeper_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct keeper *keeper = self;
	struct stock *stock = &keeper->stock;

	if (access->cause == CACHESSD_CAUSE_WRITE) {
		labeler_write(&keeper->labeler, stock, slot, access, &keeper->writes, true);
		keeper->triage.new_misses++;
		stock_put(stock, slot, PLACE_KEPT);
	} else if (access->cause == CACHESSD_CAUSE_READ) {
		labeler_read(&keeper->labeler, stock, slot, access, &keeper->reads, true);
		stock_put(stock, slot, PLACE_CLEAN);
	} else if (access->cause == CACHESSD_CAUSE_PREFETCH) {
		labeler_prefetch(&keeper->labeler, stock, slot, access->unit);
		stock_put(stock, slot, PLACE_CLEAN);
	} else {
		adopt(keeper, slot);
	}
}

static FLATTEN void
keeper_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct keeper *keeper = self;
	struct stock *stock = &keeper->stock;
	enum place place = stock->places[slot];

	if (access->cause == CACHESSD_CAUSE_WRITE) {
		interest_hit(&keeper->writes);
		note_written(keeper);
		keeper->triage.new_misses += place == PLACE_CLEAN || place == PLACE_LANDING;
		stock_take(stock, slot);
		labeler_write(&keeper->labeler, stock, slot, access, &keeper->writes, false);
		stock_put(stock, slot, PLACE_KEPT);
		return;
	}
	interest_hit(&keeper->reads);
	if (place == PLACE_CLEAN) {
		shelf_remove(&stock->clean, slot);
	}
	labeler_read(&keeper->labeler, stock, slot, access, &keeper->reads, false);
	if (place == PLACE_CLEAN) {
		shelf_add(&stock->clean, slot);
	}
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
	AUTO_STEP_TIME_OPTION(struct keeper, labeler.step_ns),
	{"auto.lulls", CACHESSD_OPTION_SWITCH, FIELD(cleaner.use_lulls), "on", NULL,
	 "programs wait for a time at which reads seldom come"},
	{"auto.hold", CACHESSD_OPTION_SWITCH, FIELD(cleaner.holds.allowed), "on", NULL,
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
