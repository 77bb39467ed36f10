/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The prefetching half of the scheme `auto`. Three predictors make guesses after each read, a judge
 * learns how often each sort of guess comes true, and only those that pay are fetched.
 *
 *   nearby	guesses at a read's neighbours, from `runs` and `zones`
 *   strides	guesses that equal gaps go on
 *   successors	guesses that the `history` repeats
 *   judge	learns the odds of a guess
 *   buyer	fetches it if they are good enough
 *   fallow	spares the guesses of a sort that has long been of no use
 *   nap	switches all of them off while nothing comes true
 *   landmarks	end a nap if the host goes round a loop
 *
 * A read is served first, and studied straight afterwards. So the firmware time holds up the
 * next command, if that comes soon, and not the read itself.
 */

#include "policy/prefetch/auto/landmarks.h"
#include "policy/prefetch/auto/nap.h"
#include "policy/prefetch/auto/nearby.h"
#include "policy/prefetch/auto/strides.h"
#include "policy/prefetch/auto/successors.h"

/* A run that is longer than this predicts itself, and stays out of the history. */
#define LONGEST_LOGGED_RUN 64

/* The steps that are charged for a read, besides those of the judge and of each match. */
#define STEPS_A_READ 3

struct fetcher {
	uint64_t step_ns;
	bool use_nearby;
	bool use_strides;
	bool use_successors;

	struct nap nap;
	uint64_t last_end; /* in bytes, of the last read */
	uint64_t napped;
	bool foreseen; /* the read at hand has used a prefetch */
	bool begun;    /* there has been a read */
	struct history history;
	uint64_t bytes;
	struct landmarks landmarks;
	struct runs runs;
	struct zones zones;
	struct strides strides;
	struct successors successors;
	struct buyer buyer;
};

static int
fetcher_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct fetcher *fetcher = self;
	struct arena arena = {.view = view, .bytes = sizeof(*fetcher)};
	uint64_t bytes = auto_prefetch_bytes(view);

	fetcher->buyer.view = view;
	judge_init(&fetcher->buyer.judge, &arena, bytes / 7);
	zones_init(&fetcher->zones, &arena, bytes / 7);
	runs_init(&fetcher->runs, &arena, bytes / 64);
	history_init(&fetcher->history, &arena, bytes - MIN(arena.bytes, bytes));
	fetcher->bytes = arena.bytes;
	return arena.status;
}

/* The tables are made at the first read, and the history grows as it is used. */
static uint64_t
fetcher_metadata_bytes(const void *self)
{
	const struct fetcher *fetcher = self;

	return fetcher->begun ? fetcher->bytes - history_spare_bytes(&fetcher->history)
			      : sizeof(*fetcher);
}

static void
fetcher_outcome(void *self, uint32_t unit, uint32_t tag, enum cachessd_outcome outcome)
{
	struct fetcher *fetcher = self;

	/* A partition policy may prefetch too, with tags of its own. */
	if (outcome != CACHESSD_OUTCOME_UNUSED && tag - BUYER_FIRST_TAG < BUYER_TAGS) {
		buyer_note_used(&fetcher->buyer, tag);
		fetcher->foreseen = true;
	}
}

static inline void
guess(struct fetcher *fetcher, const struct seen_read *read, bool news)
{
	struct buyer *buyer = &fetcher->buyer;
	uint32_t reads = read->run->reads;

	buyer_begin(buyer);
	if (fetcher->use_nearby && (news || reads > 1)) {
		nearby_guess(&fetcher->zones, read, buyer);
	}
	if (fetcher->use_strides && reads == 1) {
		strides_guess(&fetcher->strides, read, buyer);
	}
	if (fetcher->use_successors && news && reads <= LONGEST_LOGGED_RUN) {
		history_add(&fetcher->history, read->request);
		successors_guess(&fetcher->successors, &fetcher->history, read, buyer);
	}
}

/* A run that is well ahead of its reads needs topping up only now and then. */
static inline bool
coasts(const struct seen_read *read)
{
	const struct run *run = read->run;
	uint32_t pace = runs_pace(run, read->units);

	return (run->reads & (pace - 1)) != 0 && run->frontier > run->next + 2 * pace * read->units;
}

static NOINLINE FLATTEN void
study(struct fetcher *fetcher, const struct cachessd_request *request)
{
	struct buyer *buyer = &fetcher->buyer;
	struct seen_read read = {
		.request = request,
		.first = request->first_unit,
		.units = request->units,
		.jump = (int32_t)(request->first_unit - fetcher->runs.end),
		.last_run = fetcher->runs.broken,
		.foreseen = fetcher->foreseen,
	};
	bool news = request->misses > 0 || read.foreseen; /* else it is hot, and was seen lately */

	if (request->misses > 0) {
		history_warm(&fetcher->history, read.first);
		zones_warm(&fetcher->zones, read.first);
	}
	fetcher->nap.left = 0;
	fetcher->begun = true;
	read.run = runs_add(&fetcher->runs, buyer->view, request);
	buyer_follow(buyer, &read);
	if (!coasts(&read)) {
		guess(fetcher, &read, news);
	}
	zones_mark(&fetcher->zones, read.first, read.units);
	cachessd_charge_after(buyer->view, (STEPS_A_READ + buyer->judge.steps) * fetcher->step_ns);
	buyer->judge.steps = 0;
	if (news && nap_watch(&fetcher->nap)) {
		nap_decide(&fetcher->nap, buyer->judge.came_true);
		buyer->judge.came_true = 0;
	}
}

static void
fetcher_request(void *self, const struct cachessd_request *request)
{
	struct fetcher *fetcher = self;

	if (fetcher->nap.left == 0) {
		cache_warm(history_chain(&fetcher->history, request->first_unit));
		fetcher->foreseen = false;
		if (request->op == CACHESSD_OP_READ) {
			buyer_sample_load(&fetcher->buyer);
		}
	}
}

/* A write, or a read in a nap. They are logged so that a long loop is known when it comes again. */
static NOINLINE void
only_log(struct fetcher *fetcher, const struct cachessd_request *request)
{
	if (!fetcher->use_successors || !fetcher->begun || request->misses == 0) {
		return;
	}
	history_add(&fetcher->history, request);
	if (request->op == CACHESSD_OP_READ && landmarks_has(request->first_unit) &&
	    landmarks_pass(&fetcher->landmarks, &fetcher->history)) {
		fetcher->nap = (struct nap){0};
	}
}

static void
fetcher_predict(void *self, const struct cachessd_request *request)
{
	struct fetcher *fetcher = self;
	bool follows = request->offset == fetcher->last_end;

	if (request->op != CACHESSD_OP_READ || request->units == 0) {
		if (request->op == CACHESSD_OP_WRITE) {
			only_log(fetcher, request);
		}
		return;
	}
	fetcher->last_end = request->offset + request->length;
	if (fetcher->nap.left > 0 && !follows) {
		fetcher->nap.left--;
		fetcher->napped++;
		if (!nap_deep(&fetcher->nap) || landmarks_has(request->first_unit)) {
			only_log(fetcher, request);
		}
	} else if (follows || request->misses > 0 || fetcher->foreseen ||
		   runs_expect(&fetcher->runs, request->first_unit)) {
		study(fetcher, request);
	} else {
		/* It is hot, so what goes with it was fetched, or not, when it was last news. */
		buyer_skip(&fetcher->buyer, request->units);
	}
}

static double
prefetching(const void *self)
{
	return !nap_resigned(&((const struct fetcher *)self)->nap);
}

static double
least_chance(const void *self)
{
	return (double)judge_chance(((const struct fetcher *)self)->buyer.bar) / JUDGE_SURE;
}

static double
recent_waste(const void *self)
{
	const struct buyer *buyer = &((const struct fetcher *)self)->buyer;

	return MAX(buyer->wasted, 0) / MAX(buyer->read, 1);
}

static double
busy_dies(const void *self)
{
	return ((const struct fetcher *)self)->buyer.busy;
}

#define FIELD(name) offsetof(struct fetcher, name)

static const struct cachessd_option g_options[] = {
	{"auto.waste", CACHESSD_OPTION_REAL, FIELD(buyer.allowance), "0.19", "0.001..10",
	 "prefetches that it aims to waste for each unit read; more buys quicker reads"},
	{"auto.nearby", CACHESSD_OPTION_SWITCH, FIELD(use_nearby), "on", NULL,
	 "guess at the units just after and before a read"},
	{"auto.strides", CACHESSD_OPTION_SWITCH, FIELD(use_strides), "on", NULL,
	 "guess that reads at equal gaps go on"},
	{"auto.successors", CACHESSD_OPTION_SWITCH, FIELD(use_successors), "on", NULL,
	 "guess that what followed a read before will follow it again"},
	AUTO_STEP_TIME_OPTION(struct fetcher, step_ns),
	{NULL},
};

#define SOURCE_COUNTERS(name, source, what)                                                        \
	{name "_issued", "units fetched " what, FIELD(buyer.issued[source])},                      \
	{                                                                                          \
		name "_used", "of those, the ones that were read", FIELD(buyer.used[source])       \
	}

static const struct cachessd_counter g_counters[] = {
	{"guesses", "guesses that were weighed, whether fetched or not", FIELD(buyer.guesses)},
	SOURCE_COUNTERS("ahead", GUESS_AHEAD, "because they lie after a read"),
	SOURCE_COUNTERS("behind", GUESS_BEHIND, "because they lie before a read"),
	SOURCE_COUNTERS("stride", GUESS_STRIDE, "because reads came at equal gaps"),
	SOURCE_COUNTERS("successor", GUESS_SUCCESSOR, "because they once followed the read"),
	{"reads_ignored", "reads that came while it was switched off", FIELD(napped)},
	{"prefetching", "1 while guesses come true; 0 while it is switched off for lack of that",
	 .derive = prefetching},
	{"least_chance", "the chance of being read soon that a unit now needs, to be fetched",
	 .derive = least_chance},
	{"recent_waste", "unused prefetches for each unit read lately; it raises least_chance",
	 .derive = recent_waste},
	{"busy_dies", "the share of dies that reads have found busy lately; it raises least_chance",
	 .derive = busy_dies},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"auto", "learns what to prefetch, what to keep and when to program; needs no tuning",
	 "buffer.replace=auto prefetch.policy=auto buffer.read_allocate=on"},
	{NULL},
};

static const struct cachessd_policy g_fetcher = {
	.kind = CACHESSD_POLICY_PREFETCH,
	.flags = CACHESSD_POLICY_LEARNS,
	.name = "auto",
	.summary = "fetches neighbours, strides and successors where it has measured that they pay",
	.state_size = sizeof(struct fetcher),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = fetcher_init,
	.metadata_bytes = fetcher_metadata_bytes,
	.request = fetcher_request,
	.outcome = fetcher_outcome,
	.prefetch = {.predict = fetcher_predict},
};

CACHESSD_POLICY_REGISTER(g_fetcher);
