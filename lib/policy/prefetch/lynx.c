/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lynx (Laga et al. 2016): a Markov chain over pages. It counts how often each read follows each
 * other one, and after every read fetches the likeliest successor, however unlikely that is.
 *
 * Departures:
 * - Lynx keeps a matrix for each file. A drive has no files, so the states are the units at which
 *   reads start, the matrix is sparse, and each transition remembers its successor's length.
 * - It learns and predicts at once. Ties go to the latest successor.
 * - The matrix is bounded. It is two set-associative tables, one for each state's leader and one
 *   for the other transitions, so that no state is ever searched. A full set forgets its least
 *   recently counted transition; until then the counts are exact.
 */

#include "base/random.h"
#include "policy/prefetch/extent.h"

#define WAYS 5
#define MAX_COUNT 0xffffff

struct transition {
	uint32_t from;
	uint32_t to;
	uint32_t count : 24; /* 0 if the entry is empty */
	uint32_t units : 8;
};

/* One cache line, most recently counted first. */
struct set {
	struct transition ways[WAYS];
} __attribute__((aligned(64)));

struct table {
	struct set *sets;
	uint64_t count;
};

struct lynx {
	uint64_t memory_bytes;
	uint64_t compute_ns;
	uint32_t depth;
	uint32_t max_units;

	const struct cachessd_view *view;
	struct table leaders; /* by `from` */
	struct table rivals;  /* by `from` and `to` */
	uint32_t previous;    /* where the last read started */
	uint64_t transitions;

	uint64_t predictions;
	uint64_t forgotten;
};

static int
lynx_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct lynx *lynx = self;
	uint64_t sets = lynx->memory_bytes / sizeof(struct set);
	char *memory;

	lynx->view = view;
	lynx->previous = CACHESSD_NONE;
	lynx->leaders.count = MIN(sets / 2, view->units);
	lynx->rivals.count = MIN(sets - lynx->leaders.count, (uint64_t)view->units * view->units);

	memory = cachessd_alloc(view, lynx->leaders.count + lynx->rivals.count + 1,
				sizeof(struct set));
	if (memory == NULL) {
		return -ENOMEM;
	}
	lynx->leaders.sets = (struct set *)(memory + -(uintptr_t)memory % sizeof(struct set));
	lynx->rivals.sets = lynx->leaders.sets + lynx->leaders.count;
	return 0;
}

static uint64_t
lynx_metadata_bytes(const void *self)
{
	return ((const struct lynx *)self)->transitions * sizeof(struct transition);
}

static double
lynx_transitions(const void *self)
{
	return (double)((const struct lynx *)self)->transitions;
}

static inline struct set *
set_of(const struct table *table, uint64_t key)
{
	return &table->sets[random_below(&key, table->count)];
}

static inline struct set *
rival_set(const struct lynx *lynx, uint32_t from, uint32_t to)
{
	return set_of(&lynx->rivals, (uint64_t)from << 32 | to);
}

/* The way that holds a transition, or WAYS. CACHESSD_NONE for `to` matches any successor. */
static inline uint32_t
find(const struct set *set, uint32_t from, uint32_t to)
{
	for (uint32_t way = 0; way < WAYS && set->ways[way].count != 0; way++) {
		if (set->ways[way].from == from &&
		    (to == CACHESSD_NONE || set->ways[way].to == to)) {
			return way;
		}
	}
	return WAYS;
}

/* Put `transition` first in its set, in place of what is in `way` if that is one. */
static inline void
put(struct lynx *lynx, struct set *set, uint32_t way, struct transition transition)
{
	if (way == WAYS) {
		way--;
		*(set->ways[way].count == 0 ? &lynx->transitions : &lynx->forgotten) += 1;
	}
	for (uint32_t i = 0; i <= way; i++) {
		struct transition moved = set->ways[i];

		set->ways[i] = transition;
		transition = moved;
	}
}

/* Take a transition out of the rivals, and return its count, which is 0 for a new one. */
static inline uint32_t
take_rival(struct lynx *lynx, uint32_t from, uint32_t to)
{
	struct set *set = rival_set(lynx, from, to);
	uint32_t way = find(set, from, to), count;

	if (way == WAYS) {
		return 0;
	}
	count = set->ways[way].count;
	for (; way < WAYS - 1; way++) {
		set->ways[way] = set->ways[way + 1];
	}
	set->ways[way].count = 0;
	lynx->transitions--;
	return count;
}

static inline void
put_rival(struct lynx *lynx, struct transition transition)
{
	struct set *set = rival_set(lynx, transition.from, transition.to);

	put(lynx, set, find(set, transition.from, transition.to), transition);
}

static void
learn(struct lynx *lynx, uint32_t from, uint32_t to, uint32_t units)
{
	struct set *set = set_of(&lynx->leaders, from);
	uint32_t way = find(set, from, CACHESSD_NONE), count;
	struct transition seen = {from, to, 1, units}, leader;

	if (way == WAYS) {
		put(lynx, set, way, seen);
		return;
	}
	leader = set->ways[way];
	count = leader.to == to ? leader.count : take_rival(lynx, from, to);
	seen.count = MIN(count + 1, MAX_COUNT);
	put(lynx, set, way, seen.count >= leader.count ? seen : leader);
	if (leader.to != to) {
		put_rival(lynx, seen.count >= leader.count ? leader : seen);
	}
}

/* Start loading the lines that `predict` will need, while the buffer does its work. */
static void
lynx_request(void *self, const struct cachessd_request *request)
{
	const struct lynx *lynx = self;

	if (request->op == CACHESSD_OP_READ) {
		__builtin_prefetch(set_of(&lynx->leaders, request->first_unit));
		__builtin_prefetch(rival_set(lynx, lynx->previous, request->first_unit));
	}
}

static void
lynx_predict(void *self, const struct cachessd_request *request)
{
	struct lynx *lynx = self;
	uint32_t state = request->first_unit;

	if (request->op != CACHESSD_OP_READ || request->units == 0) {
		return;
	}
	if (lynx->compute_ns != 0) {
		cachessd_charge(lynx->view, lynx->compute_ns);
	}
	if (lynx->previous != CACHESSD_NONE) {
		learn(lynx, lynx->previous, state, MIN(request->units, lynx->max_units));
	}
	lynx->previous = state;

	for (uint32_t step = 0; step < lynx->depth; step++) {
		const struct set *set = set_of(&lynx->leaders, state);
		uint32_t way = find(set, state, CACHESSD_NONE);

		if (way == WAYS) {
			break;
		}
		/* Where the leader goes if the next read unseats it. */
		__builtin_prefetch(rival_set(lynx, state, set->ways[way].to));
		state = set->ways[way].to;
		lynx->predictions++;
		prefetch_extent(lynx->view, state, set->ways[way].units);
	}
}

#define FIELD(type, name) CACHESSD_OPTION_##type, offsetof(struct lynx, name)

static const struct cachessd_option g_options[] = {
	{"lynx.memory", FIELD(SIZE, memory_bytes), "32MiB", "128..64GiB",
	 "most memory for transitions; 64 bytes hold five"},
	{"lynx.depth", FIELD(COUNT, depth), "1", "1..64",
	 "steps of the likeliest path that are fetched after a read"},
	{"lynx.max_units", FIELD(COUNT, max_units), "64", "1..255",
	 "most units fetched of one predicted read"},
	{"lynx.compute_time", FIELD(TIME, compute_ns), "0", "0..1s", "firmware time for each read"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"predictions", "successors predicted", offsetof(struct lynx, predictions)},
	{"transitions", "transitions known now", .derive = lynx_transitions},
	{"forgotten", "transitions dropped for lack of memory", offsetof(struct lynx, forgotten)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"lynx", "Lynx's Markov chain, fetching into a fixed partition",
	 "prefetch.policy=lynx buffer.partition=fixed"},
	{NULL},
};

static const struct cachessd_policy g_lynx = {
	.kind = CACHESSD_POLICY_PREFETCH,
	.flags = CACHESSD_POLICY_LEARNS,
	.name = "lynx",
	.summary = "fetches the read that has most often followed this one",
	.citation = "Laga et al. 2016",
	.state_size = sizeof(struct lynx),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = lynx_init,
	.metadata_bytes = lynx_metadata_bytes,
	.request = lynx_request,
	.prefetch = {.predict = lynx_predict},
};

CACHESSD_POLICY_REGISTER(g_lynx);
