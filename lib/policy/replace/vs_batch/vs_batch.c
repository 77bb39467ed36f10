/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * VS-Batch (Sha et al. 2022) and VS-Batch+, both as Sha et al. 2023 describe them.
 *
 * Units sit in four recency lists: Hit, Hot, Adjacent and Eviction. A hit moves its unit to Hit,
 * and takes along those that it sees in the visibility graph (graph.h): the more used ones to
 * Hot, the other adjacent ones to Adjacent. The victim is the oldest in Eviction, and whenever
 * that list is empty every list moves down a level. VS-Batch rebuilds the graph after a buffer's
 * worth of writes. VS-Batch+ does so once a share of the graph's members has left, and evicts
 * with the victim the adjacent, no more used units that it sees in Eviction, one an idle channel.
 *
 * Departures from the paper, and what it leaves open:
 * - Algorithm 1's test of levels could only demote a neighbour. It is reversed, as in the prose.
 * - Algorithm 1 lets a batch exceed the idle channels by two, and the prose keeps it below them.
 *   Here it is at most their number, or 1, with the nearest companions first.
 * - Companions are adjacent, as in Algorithm 1; the prose takes any that are less used.
 * - A count is of reads and writes since the unit entered, and an equal count is not higher.
 * - New units enter Eviction until the buffer first fills. Then the first graph is built, and
 *   they enter Hit, as in Figure 4; with vs-batch.enter=eviction they never do.
 * - Only members of the graph count towards a rebuild, however they leave.
 * - The paper gives no time for a rebuild. The default is about six cycles a matrix cell on its
 *   800 MHz processor.
 */

#include "base/util.h"
#include "cachessd/policy.h"
#include "policy/replace/vs_batch/graph.h"

#include <errno.h>

enum level {
	HIT,
	HOT,
	ADJACENT,
	EVICTION,
	LEVELS
};

enum batch_limit {
	LIMIT_IDLE,
	LIMIT_BELOW_IDLE,
	LIMIT_IDLE_PLUS_2,
	LIMIT_SINGLE,
};

enum batch_order {
	ORDER_NEAREST,
	ORDER_ADDRESS
};

enum entrance {
	ENTER_HIT,
	ENTER_EVICTION
};

struct vs_batch {
	struct vs_rules rules;
	bool count_reads;
	double start_share;
	enum entrance entrance;
	uint64_t rebuild_ns;
	double period;
	double threshold;
	enum batch_limit batch_limit;
	enum batch_order batch_order;
	bool stripe;

	const struct cachessd_view *view;
	bool plus;
	bool started; /* the buffer has filled, and there is a graph */
	uint64_t period_bytes;
	uint64_t written_bytes; /* since the last rebuild */
	uint32_t next_channel;

	/* The lists move down by renaming: level l is lists[(top + l) % LEVELS]. */
	struct cachessd_list lists[LEVELS];
	unsigned top;
	struct cachessd_link *links;
	uint8_t *list_of;
	struct vs_graph graph;

	uint64_t rebuilds;
	uint64_t moves[LEVELS];
	uint64_t demotions;
	uint64_t batches;
	uint64_t batch_units;
	uint64_t max_batch;
};

static int
vs_batch_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct vs_batch *vs = self;

	vs->view = view;
	vs->period_bytes = (uint64_t)(vs->period * view->slots * view->unit_bytes);
	for (int list = 0; list < LEVELS; list++) {
		cachessd_list_init(&vs->lists[list]);
	}
	vs->links = cachessd_alloc(view, view->slots, sizeof(*vs->links));
	vs->list_of = cachessd_alloc(view, view->slots, sizeof(*vs->list_of));
	if (vs->links == NULL || vs->list_of == NULL) {
		return -ENOMEM;
	}
	return vs_graph_init(&vs->graph, &vs->rules, view->slots, view->units);
}

static int
vs_batch_plus_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	((struct vs_batch *)self)->plus = true;
	return vs_batch_init(self, view, error);
}

static void
vs_batch_fini(void *self)
{
	vs_graph_fini(&((struct vs_batch *)self)->graph);
}

/* As the paper's Table 4 has it: LRU's links, the matrix at two bits a cell, and a byte a slot. */
static uint64_t
vs_batch_metadata_bytes(const void *self)
{
	const struct vs_batch *vs = self;
	uint64_t slots = vs->view->slots, cells = slots * 2 * vs->rules.window;

	return slots * (sizeof(*vs->links) + 1) + DIV_ROUND_UP(cells, 4);
}

/* The four lists */

static inline struct cachessd_list *
list_at(struct vs_batch *vs, enum level level)
{
	return &vs->lists[(vs->top + level) % LEVELS];
}

static inline enum level
level_of(const struct vs_batch *vs, uint32_t slot)
{
	return (vs->list_of[slot] - vs->top) % LEVELS;
}

static inline void
join_list(struct vs_batch *vs, uint32_t slot, enum level level)
{
	vs->list_of[slot] = (vs->top + level) % LEVELS;
	cachessd_list_append(list_at(vs, level), vs->links, slot);
}

static inline void
leave_list(struct vs_batch *vs, uint32_t slot)
{
	cachessd_list_remove(&vs->lists[vs->list_of[slot]], vs->links, slot);
}

static inline void
promote(struct vs_batch *vs, uint32_t slot, enum level level)
{
	if (level_of(vs, slot) >= level) {
		leave_list(vs, slot);
		join_list(vs, slot, level);
		vs->moves[level]++;
	}
}

static inline void
demote_if_drained(struct vs_batch *vs)
{
	while (list_at(vs, EVICTION)->count == 0 && vs->graph.units > 0) {
		vs->top = (vs->top + EVICTION) % LEVELS;
		vs->demotions++;
	}
}

/* Rebuilding */

/*
 * Commands wait out a rebuild, and then come all at once. So the graph does its work a leaf at a
 * time meanwhile, when a live drive has little else to do.
 */
static void
vs_batch_timer(void *self)
{
	struct vs_batch *vs = self;

	vs_graph_prepare(&vs->graph);
	if (vs->graph.to_prepare > 0) {
		cachessd_set_timer(vs->view,
				   vs->rebuild_ns * vs->graph.members / vs->graph.leaves_touched);
	}
}

static void
rebuild(struct vs_batch *vs)
{
	vs_graph_rebuild(&vs->graph);
	cachessd_charge(vs->view, vs->rebuild_ns * vs->graph.members);
	if (vs->rebuild_ns > 0) {
		vs_batch_timer(vs);
	}
	vs->started = true;
	vs->written_bytes = 0;
	vs->rebuilds++;
}

/* How much of a write falls in the unit at hand. */
static inline uint64_t
bytes_written(const struct vs_batch *vs, const struct cachessd_access *access)
{
	const struct cachessd_request *request = access->request;
	uint64_t start = (uint64_t)access->unit * vs->view->unit_bytes;

	return MIN(request->offset + request->length, start + vs->view->unit_bytes) -
	       MAX(request->offset, start);
}

static inline void
rebuild_if_due(struct vs_batch *vs, const struct cachessd_access *access)
{
	bool due = false;

	if (unlikely(!vs->started)) {
		uint32_t used = cachessd_used_slots(vs->view);

		due = used >= vs->start_share * (used + cachessd_free_slots(vs->view));
	} else if (vs->plus) {
		due = vs->graph.departed > vs->threshold * vs->graph.members;
	} else if (access->cause == CACHESSD_CAUSE_WRITE) {
		vs->written_bytes += bytes_written(vs, access);
		due = vs->written_bytes >= vs->period_bytes;
	}
	if (unlikely(due)) {
		rebuild(vs);
	}
}

/* Batch adjustment */

static inline bool
is_counted(const struct vs_batch *vs, const struct cachessd_access *access)
{
	return access->cause == CACHESSD_CAUSE_READ ? vs->count_reads
						    : access->cause != CACHESSD_CAUSE_PREFETCH;
}

static inline enum level
newcomer_level(const struct vs_batch *vs)
{
	return vs->started && vs->entrance == ENTER_HIT ? HIT : EVICTION;
}

static void
vs_batch_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct vs_batch *vs = self;

	vs_graph_insert(&vs->graph, slot, access->unit, is_counted(vs, access));
	join_list(vs, slot, newcomer_level(vs));
	demote_if_drained(vs);
	/* The buffer looks full from the first slot that is adopted. */
	if (access->cause != CACHESSD_CAUSE_ADOPT) {
		rebuild_if_due(vs, access);
	}
}

static void
vs_batch_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct vs_batch *vs = self;

	promote(vs, slot, HIT);
	for (const struct vs_edge *edge = vs_graph_row(&vs->graph, slot); edge->code != 0; edge++) {
		if (vs_graph_present(&vs->graph, *edge)) {
			promote(vs, edge->slot, edge->code & VS_HIGHER ? HOT : ADJACENT);
		}
	}
	if (is_counted(vs, access)) {
		vs_graph_count(&vs->graph, slot);
	}
	demote_if_drained(vs);
	rebuild_if_due(vs, access);
}

static void
vs_batch_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct vs_batch *vs = self;

	leave_list(vs, slot);
	vs_graph_remove(&vs->graph, slot, cachessd_slot_unit(vs->view, slot));
	demote_if_drained(vs);
}

/* Batch eviction */

#define MAX_BATCH (2 * VS_MAX_WINDOW + 1)

static inline uint32_t
gap(const struct vs_batch *vs, uint32_t slot, uint32_t other)
{
	uint32_t a = cachessd_slot_unit(vs->view, slot), b = cachessd_slot_unit(vs->view, other);

	return a < b ? b - a : a - b;
}

/* Put after the victim, batch[0], all that may go with it, best first. Returns the total. */
static uint32_t
find_companions(struct vs_batch *vs, uint32_t *batch)
{
	uint32_t victim = batch[0], size = 1;

	for (const struct vs_edge *edge = vs_graph_adjacent_row(&vs->graph, victim);
	     edge->code != 0; edge++) {
		uint32_t at = size;

		if (edge->code != VS_ADJACENT || !vs_graph_present(&vs->graph, *edge) ||
		    level_of(vs, edge->slot) != EVICTION) {
			continue;
		}
		for (; vs->batch_order == ORDER_NEAREST && at > 1 &&
		       gap(vs, victim, batch[at - 1]) > gap(vs, victim, edge->slot);
		     at--) {
			batch[at] = batch[at - 1];
		}
		batch[at] = edge->slot;
		size++;
	}
	return size;
}

/* Up to `wanted` idle channels. The search goes round, so that all get their share of writes. */
static uint32_t
find_idle_channels(const struct vs_batch *vs, uint32_t wanted, uint32_t *channels)
{
	uint32_t found = 0, channel = vs->next_channel;

	do {
		if (cachessd_channel_idle(vs->view, channel)) {
			channels[found++] = channel;
		}
		channel = channel + 1 == vs->view->channels ? 0 : channel + 1;
	} while (found < wanted && channel != vs->next_channel);
	return found;
}

static uint32_t
largest_batch(enum batch_limit limit, uint32_t idle)
{
	switch (limit) {
	case LIMIT_IDLE:
		return MAX(idle, 1U);
	case LIMIT_BELOW_IDLE:
		return MAX(idle, 2U) - 1;
	case LIMIT_IDLE_PLUS_2:
		return idle + 2;
	default:
		return 1;
	}
}

/* Warm the CPU's caches for the next eviction. */
static inline void
warm_victims(struct vs_batch *vs)
{
	const struct cachessd_list *list = list_at(vs, EVICTION);

	if (list->count >= 2) {
		uint32_t next = vs->links[list->head].next;

		vs_graph_warm_victims(&vs->graph, list->head, next);
		cache_warm(&vs->links[next]);
	}
}

static void
vs_batch_evict(void *self, const struct cachessd_access *access)
{
	struct vs_batch *vs = self;
	uint32_t batch[MAX_BATCH], channels[MAX_BATCH + 1], size = 1, idle = 0;

	/* Adoption or another policy may have filled the buffer. */
	if (unlikely(!vs->started)) {
		rebuild(vs);
	}
	vs_graph_warm_unit(&vs->graph, access->unit);
	batch[0] = list_at(vs, EVICTION)->head;
	if (vs->plus) {
		size = find_companions(vs, batch);
		idle = find_idle_channels(vs, size + (vs->batch_limit == LIMIT_BELOW_IDLE),
					  channels);
		size = MIN(size, largest_batch(vs->batch_limit, idle));
	}

	for (uint32_t i = 0; i < size; i++) {
		uint32_t channel = CACHESSD_NONE;

		/* Past the idle ones, keep our own turn: the FTL's would land on the same dies. */
		if (vs->stripe) {
			channel = i < idle ? channels[i] : vs->next_channel;
			vs->next_channel = (channel + 1) % vs->view->channels;
		}
		cachessd_evict(vs->view, batch[i], channel);
	}

	warm_victims(vs);
	vs->batches++;
	vs->batch_units += size;
	vs->max_batch = MAX(vs->max_batch, size);
}

static uint32_t
vs_batch_victims(void *self, uint32_t *slots, uint32_t count)
{
	struct vs_batch *vs = self;
	uint32_t named = 0;

	for (int level = EVICTION; level >= (int)newcomer_level(vs); level--) {
		named = cachessd_list_copy(list_at(vs, level), vs->links, slots, named, count);
	}
	return named;
}

static double
hot_moves_per_hit(const void *self)
{
	const struct vs_batch *vs = self;

	return ratio(vs->moves[HOT], vs->moves[HIT]);
}

static double
adjacent_moves_per_hit(const void *self)
{
	const struct vs_batch *vs = self;

	return ratio(vs->moves[ADJACENT], vs->moves[HIT]);
}

static double
mean_batch(const void *self)
{
	const struct vs_batch *vs = self;

	return ratio(vs->batch_units, vs->batches);
}

#define AT(name) offsetof(struct vs_batch, name)

static const struct cachessd_counter g_counters[] = {
	{"rebuilds", "graphs built, the first included", AT(rebuilds)},
	{"hits", "read and write hits, each a move to Hit", AT(moves[HIT])},
	{"hot_moves", "neighbours that hits moved to Hot", AT(moves[HOT])},
	{"adjacent_moves", "neighbours that hits moved to Adjacent", AT(moves[ADJACENT])},
	{"hot_moves_per_hit", "hot_moves / hits", .derive = hot_moves_per_hit},
	{"adjacent_moves_per_hit", "adjacent_moves / hits", .derive = adjacent_moves_per_hit},
	{"demotions", "times that every list moved down a level", AT(demotions)},
	{"batches", "rounds of eviction", AT(batches)},
	{"batch_units", "units that they evicted", AT(batch_units)},
	{"mean_batch", "batch_units / batches", .derive = mean_batch},
	{"max_batch", "units in the largest batch", AT(max_batch)},
	{NULL},
};

#define FIELD(type, name) CACHESSD_OPTION_##type, AT(name)

/* clang-format off */
#define SHARED_OPTIONS                                                                             \
	{"vs-batch.window", FIELD(COUNT, rules.window), "64", "1..256",                            \
	 "buffered units to each side that a unit may see"},                                       \
	{"vs-batch.adjacent", FIELD(COUNT, rules.adjacent), "4", "0..32",                          \
	 "difference in address, in units, up to which two are adjacent"},                         \
	{"vs-batch.adjacent_visible", FIELD(SWITCH, rules.adjacent_visible), "off", NULL,          \
	 "adjacent units see each other whatever lies between"},                                   \
	{"vs-batch.equal_is_higher", FIELD(SWITCH, rules.equal_is_higher), "off", NULL,            \
	 "an equal access count is taken as a higher one"},                                        \
	{"vs-batch.count_reads", FIELD(SWITCH, count_reads), "on", NULL,                           \
	 "reads add to a unit's access count, as writes do"},                                      \
	{"vs-batch.start", FIELD(SHARE, start_share), "100%", NULL,                                \
	 "share of the buffer in use at which the first graph is built"},                          \
	{"vs-batch.enter", FIELD(CHOICE, entrance), "hit", "hit|eviction",                         \
	 "the list that new units enter once there is a graph"},                                   \
	{"vs-batch.rebuild_time", FIELD(TIME, rebuild_ns), "1us", "0..1ms",                        \
	 "firmware time of a rebuild, for each unit in the graph"}
/* clang-format on */

static const struct cachessd_option g_options[] = {
	SHARED_OPTIONS,
	{"vs-batch.period", FIELD(REAL, period), "1", "0.001..1000",
	 "bytes written to the buffer between rebuilds, as a multiple of its size"},
	{NULL},
};

static const struct cachessd_option g_plus_options[] = {
	SHARED_OPTIONS,
	{"vs-batch-plus.threshold", FIELD(SHARE, threshold), "20%", "0..29.3%",
	 "the graph is rebuilt once more than this share of its members has left"},
	{"vs-batch-plus.batch_limit", FIELD(CHOICE, batch_limit), "idle",
	 "idle|below-idle|idle-plus-2|single",
	 "most units in a batch, by the number of idle channels; the victim always goes"},
	{"vs-batch-plus.batch_order", FIELD(CHOICE, batch_order), "nearest", "nearest|address",
	 "which of the victim's companions go first"},
	{"vs-batch-plus.stripe", FIELD(SWITCH, stripe), "on", NULL,
	 "a batch is programmed on the idle channels, not wherever the FTL would write next"},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"vs-batch", "a write buffer that promotes neighbours by a visibility graph",
	 "buffer.replace=vs-batch"},
	{NULL},
};

static const struct cachessd_profile g_plus_schemes[] = {
	{"vs-batch-plus", "vs-batch with adaptive rebuilds and batch eviction",
	 "buffer.replace=vs-batch-plus"},
	{NULL},
};

#define SHARED_MEMBERS                                                                             \
	.kind = CACHESSD_POLICY_REPLACE, .state_size = sizeof(struct vs_batch),                    \
	.counters = g_counters, .fini = vs_batch_fini, .metadata_bytes = vs_batch_metadata_bytes,  \
	.timer = vs_batch_timer,                                                                   \
	.replace = {.evict = vs_batch_evict,                                                       \
		    .insert = vs_batch_insert,                                                     \
		    .hit = vs_batch_hit,                                                           \
		    .remove = vs_batch_remove,                                                     \
		    .victims = vs_batch_victims}

static const struct cachessd_policy g_vs_batch = {
	SHARED_MEMBERS,
	.name = "vs-batch",
	.summary = "a hit also promotes the units that it sees in a visibility graph of counts",
	.citation = "Sha et al. 2022",
	.options = g_options,
	.schemes = g_schemes,
	.init = vs_batch_init,
};

static const struct cachessd_policy g_vs_batch_plus = {
	SHARED_MEMBERS,
	.flags = CACHESSD_POLICY_PLACES,
	.name = "vs-batch-plus",
	.summary = "vs-batch that rebuilds as its graph ages and evicts batches to idle channels",
	.citation = "Sha et al. 2023",
	.options = g_plus_options,
	.schemes = g_plus_schemes,
	.init = vs_batch_plus_init,
};

CACHESSD_POLICY_REGISTER(g_vs_batch);
CACHESSD_POLICY_REGISTER(g_vs_batch_plus);
