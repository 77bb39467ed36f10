/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * OPT (Belady 1966): evict the unit that will be needed last. It takes labels that only a replay
 * has. With bypass (Baek et al. 2017), a newcomer that would be needed later still stays out.
 *
 * The labels of Baek et al. count reads as uses, so their OPT is no bound on write hits. With
 * opt.labels=next-write and bypass it is one, for any policy that buffers only what is written.
 * A unit with no label, such as a prefetched or adopted one, counts as never needed. Among equal
 * labels the least recently used goes first.
 */

#include "base/heap.h"
#include "cachessd/policy.h"

#include <errno.h>

enum opt_labels {
	OPT_NEXT_USE,
	OPT_NEXT_WRITE,
};

struct node {
	uint64_t next;
	uint64_t last; /* when it was used, in accesses */
	uint32_t slot;
};

struct opt {
	enum opt_labels labels;
	bool bypass_ties;

	const struct cachessd_view *view;
	struct node *heap; /* the victim on top */
	uint32_t *positions;
	uint32_t count;
	uint64_t accesses;

	uint64_t refused;
};

static int
opt_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct opt *opt = self;

	opt->view = view;
	opt->heap = cachessd_alloc(view, view->slots, sizeof(*opt->heap));
	opt->positions = cachessd_alloc(view, view->slots, sizeof(*opt->positions));
	return opt->heap == NULL || opt->positions == NULL ? -ENOMEM : 0;
}

static inline bool
goes_before(const void *opt, const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return a->next != b->next ? a->next > b->next : a->last < b->last;
}

static inline void
note_position(void *self, const void *item, uint32_t position)
{
	struct opt *opt = self;
	const struct node *node = item;

	opt->positions[node->slot] = position;
}

static const struct heap_kind g_node_heap = {sizeof(struct node), goes_before, note_position};

/* Put `node` in place of the one at `at`, and move it up or down to where it belongs. */
static void
settle(struct opt *opt, uint32_t at, struct node node)
{
	heap_settle(&g_node_heap, opt, opt->heap, opt->count, at, &node);
}

static inline uint64_t
next_need(const struct opt *opt, const struct cachessd_access *access)
{
	return opt->labels == OPT_NEXT_USE ? access->label.next_use : access->label.next_write;
}

static bool
opt_miss(void *self, const struct cachessd_access *access)
{
	struct opt *opt = self;
	uint64_t next = next_need(opt, access);

	/* A unit in the prefetch partition has its slot already. */
	if (opt->count == 0 || cachessd_free_slots(opt->view) > 0 || next < opt->heap[0].next ||
	    (next == opt->heap[0].next && !opt->bypass_ties) ||
	    cachessd_lookup(opt->view, access->unit) != CACHESSD_NONE) {
		return true;
	}
	opt->refused++;
	return false;
}

static void
opt_evict(void *self, const struct cachessd_access *access)
{
	struct opt *opt = self;

	cachessd_evict(opt->view, opt->heap[0].slot, CACHESSD_NONE);
}

static void
opt_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct opt *opt = self;

	settle(opt, opt->positions[slot],
	       (struct node){next_need(opt, access), opt->accesses++, slot});
}

static void
opt_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct opt *opt = self;

	opt->positions[slot] = opt->count++;
	opt_hit(opt, slot, access);
}

static void
opt_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct opt *opt = self;

	if (opt->positions[slot] != --opt->count) {
		settle(opt, opt->positions[slot], opt->heap[opt->count]);
	}
}

/* A newcomer may go before any of them. Naming one fewer than is asked for says so. */
static uint32_t
opt_victims(void *self, uint32_t *slots, uint32_t count)
{
	struct opt *opt = self;
	uint32_t named = 0;

	/* As in a heapsort, each is parked behind the heap, from where it joins it again. */
	do {
		struct node top = opt->heap[0];

		slots[named++] = top.slot;
		opt_remove(opt, top.slot, CACHESSD_REASON_EVICTED);
		opt->heap[opt->count] = top;
	} while (named + 1 < count);
	for (uint32_t i = 0; i < named; i++) {
		opt->count++;
		settle(opt, opt->count - 1, opt->heap[opt->count - 1]);
	}
	return named;
}

/* Plain OPT takes the table from its second row. */
static const struct cachessd_option g_options[] = {
	{"opt.bypass_ties", CACHESSD_OPTION_SWITCH, offsetof(struct opt, bypass_ties), "on", NULL,
	 "a newcomer stays out if it is needed just as late as the victim"},
	{"opt.labels", CACHESSD_OPTION_CHOICE, offsetof(struct opt, labels), "next-use",
	 "next-use|next-write",
	 "what counts as needing a unit: a read or a write, or only a write"},
	{NULL},
};

static const struct cachessd_counter g_bypass_counters[] = {
	{"refused", "newcomers that were kept out", offsetof(struct opt, refused)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"opt", "the offline optimum among buffers that take every write; replay only",
	 "buffer.replace=opt"},
	{NULL},
};

static const struct cachessd_profile g_bypass_schemes[] = {
	{"opt-bypass", "the offline optimum when writes may go straight to flash; replay only",
	 "buffer.replace=opt-bypass"},
	{NULL},
};

/* Neither reports metadata: no firmware could run them, and a bound must keep the whole buffer. */
static const struct cachessd_policy g_opt = {
	.kind = CACHESSD_POLICY_REPLACE,
	.flags = CACHESSD_POLICY_OFFLINE,
	.name = "opt",
	.summary = "evicts the unit that will be needed last",
	.citation = "Belady 1966",
	.state_size = sizeof(struct opt),
	.options = &g_options[1],
	.schemes = g_schemes,
	.init = opt_init,
	.replace.evict = opt_evict,
	.replace.insert = opt_insert,
	.replace.hit = opt_hit,
	.replace.remove = opt_remove,
	.replace.victims = opt_victims,
};

static const struct cachessd_policy g_opt_bypass = {
	.kind = CACHESSD_POLICY_REPLACE,
	.flags = CACHESSD_POLICY_OFFLINE,
	.name = "opt-bypass",
	.summary = "OPT that keeps out a newcomer needed later than all that is buffered",
	.citation = "Baek et al. 2017",
	.state_size = sizeof(struct opt),
	.options = g_options,
	.counters = g_bypass_counters,
	.schemes = g_bypass_schemes,
	.init = opt_init,
	.replace.miss = opt_miss,
	.replace.evict = opt_evict,
	.replace.insert = opt_insert,
	.replace.hit = opt_hit,
	.replace.remove = opt_remove,
	.replace.victims = opt_victims,
};

CACHESSD_POLICY_REGISTER(g_opt);
CACHESSD_POLICY_REGISTER(g_opt_bypass);
