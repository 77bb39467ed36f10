/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The partition of Pattern+ (Li et al. 2022, section 3.3). After each window it decides whether
 * to prefetch at all, by
 *
 *     tau = (writes / reads) * (unused prefetches / all prefetches),
 *
 * and how much room that gets: the share theta* at which one more slot saves as much time on
 * reads as it loses on writes.
 *
 * Where the paper is silent or inconsistent:
 * - It gives no threshold for tau. While prefetching is off tau is writes / reads, so at 1 any
 *   window of mostly reads turns it on again. A window with no reads turns it off.
 * - It derives theta* for densities and then puts in counts. In counts throughout, a unit earns
 *   a slot if it was read at least (beta / alpha) * w_min times in the window, where w_min is the
 *   least that any dirty unit was written. The quota is the number of such units, up to the cap.
 * - Section 3.3 loads those units at once, though Algorithm 1 does not. This loads
 *   them, since on real traces that is where the gain comes from.
 */

#include "base/util.h"
#include "policy/partition/pattern/split.h"
#include "policy/tally.h"

#include <string.h>

/* These keep a hook short, whatever the sizes of requests and of the buffer. */
#define COUNTED_UNITS 256 /* of one request; the rest are taken to be new to the window */
#define SCANNED_SLOTS 256 /* of the dirty ones, oldest first, for w_min */
#define PRELOAD_FETCHES 16
#define PRELOAD_LOOKS 256

enum measure {
	MEASURE_REQUESTS,
	MEASURE_UNITS,
};

/* One window's reads, or its writes. */
struct traffic {
	struct tally counts; /* by unit */
	uint64_t units;
	uint64_t uncounted; /* of those, how many are not in `counts` */
};

struct plus {
	struct split split;
	double tau_threshold;
	uint32_t measure;
	uint64_t alpha_ns;
	uint64_t beta_ns;
	uint32_t tracked;
	bool preloads;

	struct arena arena;
	struct traffic read;
	struct traffic written;
	uint32_t *at_least; /* by r: how many units have been read r times or more */
	uint32_t most_reads;
	uint64_t issued_before; /* prefetches, when the window began */
	uint64_t used;
	double tau;

	struct {
		struct tally counts; /* the previous window's reads */
		uint32_t next;
		uint32_t left;
		uint32_t reads; /* it takes the units that were read more often than this, */
		uint32_t ties;	/* and this many of those read exactly so often */
	} preload;

	uint64_t windows_off;
	uint64_t preloaded;
};

static int
plus_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct plus *plus = self;

	split_init(&plus->split, view);
	plus->arena.view = view;
	plus->issued_before = cachessd_prefetches_issued(view);
	tally_init(&plus->read.counts, &plus->arena, plus->tracked);
	tally_init(&plus->written.counts, &plus->arena, plus->tracked);
	if (plus->preloads) {
		tally_init(&plus->preload.counts, &plus->arena, plus->tracked);
	}
	ARENA_TABLE(&plus->arena, plus->at_least, plus->split.window + 2);
	return plus->arena.status;
}

static uint64_t
plus_metadata_bytes(const void *self)
{
	return ((const struct plus *)self)->arena.bytes;
}

static void
count_units(struct plus *plus, const struct cachessd_request *request)
{
	bool reading = request->op == CACHESSD_OP_READ;
	struct traffic *traffic = reading ? &plus->read : &plus->written;
	uint32_t counted = MIN(request->units, COUNTED_UNITS);

	traffic->units += request->units;
	traffic->uncounted += request->units - counted;
	for (uint32_t i = 0; i < counted; i++) {
		uint32_t entry = tally_enter(&traffic->counts, request->first_unit + i), times;

		if (entry == CACHESSD_NONE) {
			traffic->uncounted++;
			continue;
		}
		times = ++traffic->counts.entries[entry].count;
		if (reading) {
			plus->at_least[times]++;
			plus->most_reads = MAX(plus->most_reads, times);
		}
	}
}

/* Equation 1. With no reads it counts one, to stay finite. */
static double
window_tau(const struct plus *plus)
{
	uint64_t issued = cachessd_prefetches_issued(plus->split.view) - plus->issued_before;
	uint64_t unused = issued - MIN(plus->used, issued);
	bool units = plus->measure == MEASURE_UNITS;
	uint64_t reads = units ? plus->read.units : plus->split.reads;
	uint64_t writes = units ? plus->written.units : plus->split.writes;

	return ratio(writes * MAX(unused, 1U), MAX(reads, 1U) * MAX(issued, 1U));
}

/* w_min. Dirty slots come oldest first, so the walk mostly ends at its first. */
static uint32_t
fewest_writes(const struct plus *plus)
{
	const struct cachessd_view *view = plus->split.view;
	const struct tally *counts = &plus->written.counts;
	uint32_t slot = cachessd_next_dirty(view, CACHESSD_NONE);
	uint32_t fewest = slot == CACHESSD_NONE ? 0 : UINT32_MAX;

	for (uint32_t i = 0; i < SCANNED_SLOTS && slot != CACHESSD_NONE && fewest > 1; i++) {
		uint32_t entry = tally_find(counts, cachessd_slot_unit(view, slot));

		if (entry == CACHESSD_NONE) {
			/* It is from this window only if that wrote enough to account for them all.
			 */
			return plus->written.uncounted > 0 &&
			       counts->size + plus->written.uncounted >= cachessd_dirty_slots(view);
		}
		fewest = MIN(fewest, counts->entries[entry].count);
		slot = cachessd_next_dirty(view, slot);
	}
	return fewest;
}

/* Begin to load the `quota` most read units. The caller knows that so many qualify. */
static void
start_preload(struct plus *plus, uint32_t quota)
{
	struct tally spare = plus->preload.counts;
	uint32_t reads = plus->most_reads;

	while (reads > 1 && plus->at_least[reads] < quota) {
		reads--;
	}
	plus->preload.counts = plus->read.counts;
	plus->read.counts = spare;
	plus->preload.next = 0;
	plus->preload.left = quota;
	plus->preload.reads = reads;
	plus->preload.ties = quota - MIN(plus->at_least[reads + 1], quota);
}

static void
preload_some(struct plus *plus)
{
	const struct tally *counts = &plus->preload.counts;
	uint32_t end = MIN(plus->preload.next + PRELOAD_LOOKS, counts->size), fetches = 0;

	while (plus->preload.next < end && plus->preload.left > 0 && fetches < PRELOAD_FETCHES) {
		const struct tally_entry *entry = &counts->entries[plus->preload.next++];
		bool tie = entry->count == plus->preload.reads && plus->preload.ties > 0;

		if (tie || entry->count > plus->preload.reads) {
			plus->preload.ties -= tie;
			plus->preload.left--;
			fetches += cachessd_prefetch(plus->split.view, entry->key, 0) == 0;
		}
	}
	plus->preloaded += fetches;
}

/* theta*, in slots. */
static uint32_t
best_quota(const struct plus *plus)
{
	uint64_t reads = DIV_ROUND_UP(plus->beta_ns * fewest_writes(plus), plus->alpha_ns);
	uint64_t units = reads <= 1		     ? plus->at_least[1] + plus->read.uncounted
			 : reads <= plus->most_reads ? plus->at_least[reads]
						     : 0;

	return MIN(units, plus->split.cap);
}

static void
traffic_clear(struct traffic *traffic)
{
	tally_clear(&traffic->counts);
	traffic->units = traffic->uncounted = 0;
}

static void
end_window(struct plus *plus)
{
	struct split *split = &plus->split;
	bool on;

	plus->tau = window_tau(plus);
	on = split->reads > 0 && plus->tau < plus->tau_threshold;
	plus->windows_off += split->limit == 0;
	split->limit = on ? split->cap : 0;
	split_next_window(split, on ? best_quota(plus) : 0);
	if (plus->preloads) {
		start_preload(plus, split->quota);
	}

	traffic_clear(&plus->read);
	traffic_clear(&plus->written);
	memset(plus->at_least, 0, (plus->most_reads + 1) * sizeof(*plus->at_least));
	plus->most_reads = 0;
	plus->issued_before = cachessd_prefetches_issued(split->view);
	plus->used = 0;
}

static void
plus_request(void *self, const struct cachessd_request *request)
{
	struct plus *plus = self;

	if (!window_counts(request)) {
		return;
	}
	if (unlikely(split_window_over(&plus->split))) {
		end_window(plus);
	}
	split_count(&plus->split, request);
	count_units(plus, request);
	if (unlikely(plus->preload.left > 0)) {
		preload_some(plus);
	}
}

static void
plus_outcome(void *self, uint32_t unit, uint32_t tag, enum cachessd_outcome outcome)
{
	((struct plus *)self)->used += outcome != CACHESSD_OUTCOME_UNUSED;
}

static double
plus_tau(const void *self)
{
	return ((const struct plus *)self)->tau;
}

#define AT(name) offsetof(struct plus, name)

static const struct cachessd_option g_options[] = {
	SPLIT_OPTIONS,
	{"pattern-plus.tau", CACHESSD_OPTION_REAL, AT(tau_threshold), "1", "0..",
	 "prefetching stops when (writes / reads) x (unused / all prefetches) reaches this"},
	{"pattern-plus.measure", CACHESSD_OPTION_CHOICE, AT(measure), "requests", "requests|units",
	 "how those reads and writes are counted; prefetches are always in units"},
	{"pattern-plus.alpha", CACHESSD_OPTION_TIME, AT(alpha_ns), "74us", "1ns..10s",
	 "time that a read hit saves"},
	{"pattern-plus.beta", CACHESSD_OPTION_TIME, AT(beta_ns), "1999us", "0..10s",
	 "time that a write hit saves"},
	{"pattern-plus.tracked", CACHESSD_OPTION_COUNT, AT(tracked), "8192", "1..16777216",
	 "units whose reads, and writes, are counted in a window; others count as touched once"},
	{"pattern-plus.preload", CACHESSD_OPTION_SWITCH, AT(preloads), "on", NULL,
	 "after each window, fetch its most read units, up to the quota"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	SPLIT_COUNTERS,
	{"windows_off", "windows ended in which prefetching was off", AT(windows_off)},
	{"tau", "tau of the latest window ended", 0, plus_tau},
	{"preloaded", "units fetched by pattern-plus.preload", AT(preloaded)},
	{NULL},
};

static const struct cachessd_policy g_plus = {
	.kind = CACHESSD_POLICY_PARTITION,
	.flags = CACHESSD_POLICY_LEARNS,
	.name = "pattern-plus",
	.summary = "prefetched data gets the room that saves the most time, or none",
	.citation = "Li et al., ACM TOS 2022",
	.state_size = sizeof(struct plus),
	.options = g_options,
	.counters = g_counters,
	.init = plus_init,
	.metadata_bytes = plus_metadata_bytes,
	.request = plus_request,
	.outcome = plus_outcome,
	.partition = {.quota = split_quota, .limit = split_limit},
};

CACHESSD_POLICY_REGISTER(g_plus);
