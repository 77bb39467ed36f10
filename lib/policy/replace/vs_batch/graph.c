/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sorting 16,384 units and filling their matrix takes about a millisecond, which a live drive
 * cannot spare. So the units are kept sorted all along, in a chain of small leaves, and a rebuild
 * only starts a new epoch. The first call of an epoch that needs a leaf freezes it: it copies
 * the leaf, with its units' counts, before anything changes them. The frozen leaves and those
 * not yet touched are together an exact snapshot, from which a row is computed on demand.
 * Freezing a leaf sooner changes no answer, so spare time can go to that.
 */

#include "policy/replace/vs_batch/graph.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Any two leaves in a row hold more than half of this between them, and only a sole one none. */
#define LEAF_UNITS 64

/* The directory has the last leaf whose fence is in each group of this many units. */
#define GROUP_UNITS 64

/* Edges a slot that are remembered. A row that finds no room is computed at each use. */
#define ROW_ROOM 8

enum side {
	LEFT,
	RIGHT
};

struct entry {
	uint32_t unit;
	uint32_t slot;
};

struct run {
	uint32_t size;
	uint32_t beside[2]; /* leaves, by side */
	struct entry entries[LEAF_UNITS];
};

struct vs_leaf {
	uint64_t epoch; /* in which it was last frozen */
	uint32_t fence; /* it holds the units from here to the next leaf's fence */
	uint32_t peak;	/* of `heights` */
	struct run live;
	struct run frozen; /* stays for the epoch, even if the leaf is freed and used again */
	uint32_t heights[LEAF_UNITS];
};

int
vs_graph_init(struct vs_graph *graph, const struct vs_rules *rules, uint32_t slots, uint32_t units)
{
	uint32_t leaves = slots / (LEAF_UNITS / 4) + 2;

	*graph = (struct vs_graph){
		.rules = *rules,
		.nodes = table_alloc(slots, sizeof(struct vs_node)),
		.leaves = table_alloc(leaves, sizeof(struct vs_leaf)),
		.leaves_touched = 1,
		.free_leaf = CACHESSD_NONE,
		.rows = table_alloc(slots, ROW_ROOM * sizeof(struct vs_edge)),
		.rows_size = slots * ROW_ROOM,
	};
	if (graph->nodes == NULL || graph->leaves == NULL || graph->rows == NULL ||
	    vs_directory_init(&graph->directory, units / GROUP_UNITS + 1, leaves) != 0) {
		return -ENOMEM;
	}
	graph->leaves[0].live.beside[LEFT] = graph->leaves[0].live.beside[RIGHT] = CACHESSD_NONE;
	vs_directory_put(&graph->directory, 0, 0);
	return 0;
}

void
vs_graph_fini(struct vs_graph *graph)
{
	table_free(graph->nodes);
	table_free(graph->leaves);
	table_free(graph->rows);
	vs_directory_fini(&graph->directory);
}

void
vs_graph_rebuild(struct vs_graph *graph)
{
	graph->epoch++;
	/* So that a leaf is frozen early at most once for each unit that has left. */
	graph->to_prepare = graph->departed >= graph->leaves_touched ? graph->leaves_touched : 0;
	graph->members = graph->units;
	graph->departed = 0;
	graph->rows_used = 0;
}

static void
freeze(struct vs_graph *graph, uint32_t index)
{
	struct vs_leaf *leaf = &graph->leaves[index];
	struct vs_node *nodes = graph->nodes;
	uint32_t size = leaf->live.size, peak = 0;

	memcpy(&leaf->frozen, &leaf->live,
	       offsetof(struct run, entries) + size * sizeof(struct entry));
	for (uint32_t i = 0; i < size; i++) {
		struct vs_node *node = &nodes[leaf->live.entries[i].slot];

		leaf->heights[i] = node->count;
		peak = MAX(peak, node->count);
		node->place = index * LEAF_UNITS + i;
		node->row = CACHESSD_NONE;
	}
	leaf->peak = peak;
	leaf->epoch = graph->epoch;
}

/* Every change to a leaf or its nodes, and every look at the snapshot, goes through here. */
static inline struct vs_leaf *
open_leaf(struct vs_graph *graph, uint32_t index)
{
	if (unlikely(graph->leaves[index].epoch != graph->epoch)) {
		freeze(graph, index);
	}
	return &graph->leaves[index];
}

static inline struct vs_node *
open_node(struct vs_graph *graph, uint32_t slot)
{
	open_leaf(graph, graph->nodes[slot].leaf);
	return &graph->nodes[slot];
}

void
vs_graph_prepare(struct vs_graph *graph)
{
	if (graph->to_prepare > 0) {
		open_leaf(graph, --graph->to_prepare);
	}
}

/* Keeping the units sorted */

static inline uint32_t
find_leaf(const struct vs_graph *graph, uint32_t unit)
{
	uint32_t leaf = vs_directory_floor(&graph->directory, unit / GROUP_UNITS);

	while (unlikely(graph->leaves[leaf].fence > unit)) {
		leaf = graph->leaves[leaf].live.beside[LEFT];
	}
	return leaf;
}

static inline uint32_t
group_of(const struct vs_graph *graph, uint32_t leaf)
{
	return leaf == CACHESSD_NONE ? CACHESSD_NONE : graph->leaves[leaf].fence / GROUP_UNITS;
}

/* Put a leaf in the directory, if it is the last of its group. */
static void
publish(struct vs_graph *graph, uint32_t leaf)
{
	if (group_of(graph, graph->leaves[leaf].live.beside[RIGHT]) != group_of(graph, leaf)) {
		vs_directory_put(&graph->directory, group_of(graph, leaf), leaf);
	}
}

static void
chain(struct vs_graph *graph, uint32_t left, uint32_t right)
{
	open_leaf(graph, left)->live.beside[RIGHT] = right;
	if (right != CACHESSD_NONE) {
		open_leaf(graph, right)->live.beside[LEFT] = left;
	}
}

/* Move the entries of leaf `from`, but for the first `keep`, to the end of leaf `to`. */
static void
hand_over(struct vs_graph *graph, uint32_t from, uint32_t keep, uint32_t to)
{
	struct run *source = &open_leaf(graph, from)->live, *target = &open_leaf(graph, to)->live;

	for (uint32_t i = keep; i < source->size; i++) {
		target->entries[target->size++] = source->entries[i];
		graph->nodes[source->entries[i].slot].leaf = to;
	}
	source->size = keep;
}

static void
split(struct vs_graph *graph, uint32_t left)
{
	uint32_t right = graph->free_leaf;

	if (right == CACHESSD_NONE) {
		right = graph->leaves_touched++;
	} else {
		graph->free_leaf = graph->leaves[right].live.beside[RIGHT];
	}
	hand_over(graph, left, LEAF_UNITS / 2, right);
	chain(graph, right, graph->leaves[left].live.beside[RIGHT]);
	chain(graph, left, right);
	graph->leaves[right].fence = graph->leaves[right].live.entries[0].unit;
	publish(graph, right);
}

static bool
merge_if_sparse(struct vs_graph *graph, uint32_t left, uint32_t right)
{
	struct vs_leaf *leaves = graph->leaves;
	uint32_t a, b;

	if (left == CACHESSD_NONE || right == CACHESSD_NONE) {
		return false;
	}
	a = leaves[left].live.size;
	b = leaves[right].live.size;
	if (a + b > LEAF_UNITS / 2 && a != 0 && b != 0) {
		return false;
	}
	hand_over(graph, right, 0, left);
	chain(graph, left, leaves[right].live.beside[RIGHT]);
	if (group_of(graph, leaves[right].live.beside[RIGHT]) != group_of(graph, right)) {
		vs_directory_remove(&graph->directory, group_of(graph, right));
		publish(graph, left);
	}
	leaves[right].live.beside[RIGHT] = graph->free_leaf;
	graph->free_leaf = right;
	return true;
}

/* How many of the entries lie below `unit`. */
static inline uint32_t
search(const struct run *run, uint32_t unit)
{
	uint32_t at = 0, size = run->size;

	for (; size > 1; size -= size / 2) {
		at += run->entries[at + size / 2 - 1].unit < unit ? size / 2 : 0;
	}
	return at + (size == 1 && run->entries[at].unit < unit);
}

void
vs_graph_insert(struct vs_graph *graph, uint32_t slot, uint32_t unit, uint32_t count)
{
	uint32_t leaf = find_leaf(graph, unit), at;
	struct run *run;

	if (graph->leaves[leaf].live.size == LEAF_UNITS) {
		split(graph, leaf);
		leaf = find_leaf(graph, unit);
	}
	run = &open_leaf(graph, leaf)->live;
	at = search(run, unit);
	memmove(&run->entries[at + 1], &run->entries[at], (run->size - at) * sizeof(struct entry));
	run->entries[at] = (struct entry){unit, slot};
	run->size++;
	graph->nodes[slot] = (struct vs_node){count, leaf, CACHESSD_NONE, CACHESSD_NONE};
	graph->units++;
}

void
vs_graph_remove(struct vs_graph *graph, uint32_t slot, uint32_t unit)
{
	struct vs_node *node = open_node(graph, slot);
	struct run *run = &graph->leaves[node->leaf].live;
	uint32_t at = search(run, unit);

	run->size--;
	memmove(&run->entries[at], &run->entries[at + 1], (run->size - at) * sizeof(struct entry));
	if (run->size < LEAF_UNITS / 2 && !merge_if_sparse(graph, run->beside[LEFT], node->leaf)) {
		merge_if_sparse(graph, node->leaf, run->beside[RIGHT]);
	}
	graph->departed += node->place != CACHESSD_NONE;
	node->place = CACHESSD_NONE;
	graph->units--;
}

static inline void
warm_bytes(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE) {
		cache_warm((const char *)start + at);
	}
}

void
vs_graph_warm_unit(const struct vs_graph *graph, uint32_t unit)
{
	warm_bytes(&graph->leaves[vs_directory_floor(&graph->directory, unit / GROUP_UNITS)],
		   offsetof(struct vs_leaf, frozen));
}

void
vs_graph_warm_victims(const struct vs_graph *graph, uint32_t slot, uint32_t next)
{
	const struct vs_node *node = &graph->nodes[slot];

	warm_bytes(&graph->leaves[node->leaf], offsetof(struct vs_leaf, frozen));
	if (node->place != CACHESSD_NONE) {
		const struct vs_leaf *leaf = &graph->leaves[node->place / LEAF_UNITS];

		cache_warm(&leaf->frozen);
		cache_warm(&leaf->frozen.entries[node->place % LEAF_UNITS]);
		cache_warm(&leaf->heights[node->place % LEAF_UNITS]);
	}
	cache_warm(&graph->nodes[next]);
}

void
vs_graph_count(struct vs_graph *graph, uint32_t slot)
{
	struct vs_node *node = open_node(graph, slot);

	node->count += node->count < UINT32_MAX;
}

/* Rows */

/*
 * A look to one side from a member. Another is visible if the slope up to it is steeper than
 * that to any before it, which is the paper's inequality with the member as origin.
 */
struct gaze {
	const struct vs_leaf *leaf;
	int at;	  /* the entry to look at next; it may be just outside the leaf */
	int step; /* -1 or 1 */
	int64_t distance;
	int64_t height;
	int64_t rise, run; /* the steepest slope so far */
	struct vs_edge *out;
};

/* Returns false at the end of the window or of the graph. */
static inline bool
find_next(struct vs_graph *graph, struct gaze *gaze)
{
	uint32_t next = gaze->leaf->frozen.beside[gaze->step > 0];

	if (gaze->distance > graph->rules.window) {
		return false;
	}
	if ((uint32_t)gaze->at < gaze->leaf->frozen.size) {
		return true;
	}
	if (next == CACHESSD_NONE) {
		return false;
	}
	gaze->leaf = open_leaf(graph, next);
	gaze->at = gaze->step > 0 ? 0 : (int)gaze->leaf->frozen.size - 1;
	return true;
}

static inline bool
clears(const struct gaze *gaze, uint32_t height)
{
	return (height - gaze->height) * gaze->run > gaze->rise * gaze->distance;
}

static inline bool
sees_next(struct gaze *gaze)
{
	uint32_t height = gaze->leaf->heights[gaze->at];

	if (!clears(gaze, height)) {
		return false;
	}
	gaze->rise = height - gaze->height;
	gaze->run = gaze->distance;
	return true;
}

static inline void
add_edge(struct gaze *gaze, unsigned code)
{
	*gaze->out = (struct vs_edge){gaze->leaf->frozen.entries[gaze->at].slot, code};
	gaze->out += gaze->step;
}

static inline void
advance(struct gaze *gaze, int ranks)
{
	gaze->at += ranks * gaze->step;
	gaze->distance += ranks;
}

static inline void
look_near(struct vs_graph *graph, struct gaze *gaze, uint32_t unit)
{
	const struct vs_rules *rules = &graph->rules;

	for (; find_next(graph, gaze); advance(gaze, 1)) {
		uint32_t other = gaze->leaf->frozen.entries[gaze->at].unit;
		bool higher = gaze->leaf->heights[gaze->at] > gaze->height - rules->equal_is_higher;

		if ((gaze->step > 0 ? other - unit : unit - other) > rules->adjacent) {
			break;
		}
		if (sees_next(gaze) || rules->adjacent_visible) {
			add_edge(gaze, VS_ADJACENT | (higher ? VS_HIGHER : 0));
		}
	}
}

/* Beyond the adjacent members only higher ones count, and lower ones cannot hide those. */
static inline void
look_far(struct vs_graph *graph, struct gaze *gaze)
{
	if (gaze->rise < 0) {
		/* Level, or so little below it that only an equal height gains. */
		gaze->rise = graph->rules.equal_is_higher ? -1 : 0;
		gaze->run = VS_MAX_WINDOW + 1;
	}
	while (find_next(graph, gaze)) {
		int left = gaze->step > 0 ? (int)gaze->leaf->frozen.size - gaze->at : gaze->at + 1;
		uint32_t peak = gaze->leaf->peak;

		left = MIN(left, (int)(graph->rules.window + 1 - gaze->distance));
		for (; left > 0 && clears(gaze, peak); left--, advance(gaze, 1)) {
			if (sees_next(gaze)) {
				add_edge(gaze, VS_HIGHER);
			}
		}
		advance(gaze, left);
	}
}

/* Write edges from `out` on in the direction of `step`, and return where the next would go. */
static ALWAYS_INLINE struct vs_edge *
look(struct vs_graph *graph, uint32_t place, int step, bool far, struct vs_edge *out)
{
	const struct vs_leaf *leaf = &graph->leaves[place / LEAF_UNITS];
	int at = (int)(place % LEAF_UNITS);
	struct gaze gaze = {leaf, at + step, step, 1, leaf->heights[at], -1, 0, out};

	look_near(graph, &gaze, leaf->frozen.entries[at].unit);
	if (far) {
		look_far(graph, &gaze);
	}
	return gaze.out;
}

/* Compute a row in the scratch space, from its middle outwards. `size` counts the end mark. */
static const struct vs_edge *
compute_row(struct vs_graph *graph, uint32_t place, bool far, uint32_t *size)
{
	struct vs_edge *first = &graph->scratch[VS_MAX_WINDOW], *end = first;

	if (place != CACHESSD_NONE) {
		first = look(graph, place, -1, far, first - 1) + 1;
		end = look(graph, place, 1, far, end);
	}
	*end = (struct vs_edge){0};
	*size = (uint32_t)(end - first) + 1;
	return first;
}

const struct vs_edge *
vs_graph_row(struct vs_graph *graph, uint32_t slot)
{
	struct vs_node *node = open_node(graph, slot);
	const struct vs_edge *row;
	uint32_t size;

	if (node->row != CACHESSD_NONE) {
		return &graph->rows[node->row];
	}
	row = compute_row(graph, node->place, true, &size);
	if (node->place != CACHESSD_NONE && size <= graph->rows_size - graph->rows_used) {
		node->row = graph->rows_used;
		graph->rows_used += size;
		memcpy(&graph->rows[node->row], row, size * sizeof(*row));
	}
	return row;
}

const struct vs_edge *
vs_graph_adjacent_row(struct vs_graph *graph, uint32_t slot)
{
	uint32_t size;

	return compute_row(graph, open_node(graph, slot)->place, false, &size);
}
