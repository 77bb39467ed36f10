/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The visibility graph of the buffered units (Lacasa et al. 2008, as Sha et al. 2023 use it).
 *
 * Its members are the units that were there at the last rebuild, in order of address, each as
 * high as its access count was then. Two members see each other if the line between their tops
 * passes strictly above every member between them. A member that leaves still blocks the view.
 *
 * No call takes time that grows with the buffer, a rebuild included, and yet every answer is
 * that of a graph built whole at the rebuild. graph.c says how.
 */

#ifndef VS_BATCH_GRAPH_H
#define VS_BATCH_GRAPH_H

#include "policy/replace/vs_batch/directory.h"

#include <stdbool.h>

#define VS_MAX_WINDOW 256

/* The paper's two bits. A visible member that is neither has code 00, and gets no edge. */
#define VS_HIGHER 0x1
#define VS_ADJACENT 0x2

struct vs_edge {
	uint32_t slot : 30;
	uint32_t code : 2; /* 0 ends a row */
};

struct vs_rules {
	uint32_t window;   /* ranks that a member sees to each side */
	uint32_t adjacent; /* units within which two are adjacent */
	bool adjacent_visible;
	bool equal_is_higher;
};

struct vs_node {
	uint32_t count; /* accesses so far */
	uint32_t leaf;
	uint32_t place; /* in the frozen leaves; CACHESSD_NONE if it is not a member */
	uint32_t row;	/* where it starts in `rows`, or CACHESSD_NONE */
};

struct vs_graph {
	struct vs_rules rules;
	uint64_t epoch;	   /* rebuilds so far */
	uint32_t units;	   /* held now */
	uint32_t members;  /* held at the last rebuild */
	uint32_t departed; /* members that have left since */

	struct vs_node *nodes; /* by slot */
	struct vs_leaf *leaves;
	uint32_t leaves_touched;
	uint32_t free_leaf;
	uint32_t to_prepare;	       /* calls of vs_graph_prepare() that still have work */
	struct vs_directory directory; /* finds a unit's leaf */

	struct vs_edge *rows; /* those computed since the last rebuild, while there is room */
	uint32_t rows_used;
	uint32_t rows_size;
	struct vs_edge scratch[2 * VS_MAX_WINDOW + 1];
};

/* For slots below `slots` and units below `units`. Returns 0 or -ENOMEM; call `fini` either way. */
int vs_graph_init(struct vs_graph *graph, const struct vs_rules *rules, uint32_t slots,
		  uint32_t units);
void vs_graph_fini(struct vs_graph *graph);

/* A newcomer has no edges until the next rebuild. */
void vs_graph_insert(struct vs_graph *graph, uint32_t slot, uint32_t unit, uint32_t count);
void vs_graph_remove(struct vs_graph *graph, uint32_t slot, uint32_t unit);

/* Warm the CPU's caches for an insert of `unit`. */
void vs_graph_warm_unit(const struct vs_graph *graph, uint32_t unit);

/* The same for the row and removal of `slot`, and a turn later of `next`. */
void vs_graph_warm_victims(const struct vs_graph *graph, uint32_t slot, uint32_t next);

/* Count an access, for the next rebuild. */
void vs_graph_count(struct vs_graph *graph, uint32_t slot);

void vs_graph_rebuild(struct vs_graph *graph);

/* Do a little of the work that a rebuild leaves to later calls. */
void vs_graph_prepare(struct vs_graph *graph);

/* The edges from `slot`, in order of address. They last until the next row or rebuild. */
const struct vs_edge *vs_graph_row(struct vs_graph *graph, uint32_t slot);

/* The same, but only those to adjacent members, which is quicker. */
const struct vs_edge *vs_graph_adjacent_row(struct vs_graph *graph, uint32_t slot);

/* Whether the member that `edge` leads to is still there. */
static inline bool
vs_graph_present(const struct vs_graph *graph, struct vs_edge edge)
{
	return graph->nodes[edge.slot].place != CACHESSD_NONE;
}

#endif
