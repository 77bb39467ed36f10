/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "policy/replace/vs_batch/graph.h"
#include "ut.h"

#define SLOTS 700
#define LAST_UNIT (CACHESSD_NONE - 1)

static const struct vs_rules g_paper = {.window = 64, .adjacent = 4};

/* The edges of units `stride` apart with these counts, as "0-1:10 ...", by rank and code. */
static const char *
edges_of(const struct vs_rules *rules, const uint32_t *counts, uint32_t size, uint32_t stride)
{
	static char text[1024];
	struct vs_graph graph;
	int length = 0;

	UT_REQUIRE(vs_graph_init(&graph, rules, size, size * stride) == 0);
	for (uint32_t slot = 0; slot < size; slot++) {
		vs_graph_insert(&graph, slot, slot * stride, counts[slot]);
	}
	vs_graph_rebuild(&graph);
	text[0] = '\0';
	for (uint32_t slot = 0; slot < size; slot++) {
		for (const struct vs_edge *e = vs_graph_row(&graph, slot); e->code != 0; e++) {
			length += sprintf(text + length, "%s%u-%u:%d%d", length == 0 ? "" : " ",
					  slot, (unsigned)e->slot, e->code >> 1, e->code & 1);
		}
	}
	vs_graph_fini(&graph);
	return text;
}

static void
worked_example(void)
{
	static const uint32_t counts[] = {5, 1, 3, 1, 2, 9};
	const struct vs_rules all_adjacent = {.window = 64, .adjacent = 5};

	/* Consecutive ranks, and 0-2, 0-4, 0-5, 2-4, 2-5 and 3-5. */
	CU_ASSERT_STRING_EQUAL(edges_of(&all_adjacent, counts, 6, 1),
			       "0-1:10 0-2:10 0-4:10 0-5:11 1-0:11 1-2:11 "
			       "2-0:11 2-1:10 2-3:10 2-4:10 2-5:11 3-2:11 3-4:11 3-5:11 "
			       "4-0:11 4-2:11 4-3:10 4-5:11 5-0:10 5-2:10 5-3:10 5-4:10");

	/* Far apart, the same eleven links remain, each only upwards. */
	CU_ASSERT_STRING_EQUAL(edges_of(&g_paper, counts, 6, 5),
			       "0-5:01 1-0:01 1-2:01 2-0:01 2-5:01 3-2:01 3-4:01 3-5:01 "
			       "4-0:01 4-2:01 4-5:01");
}

static void
equal_counts_link_only_consecutive_ranks(void)
{
	static const uint32_t counts[] = {7, 7, 7, 7};

	CU_ASSERT_STRING_EQUAL(edges_of(&g_paper, counts, 4, 1),
			       "0-1:10 1-0:10 1-2:10 2-1:10 2-3:10 3-2:10");
	CU_ASSERT_STRING_EQUAL(edges_of(&g_paper, counts, 4, 5), "");
}

struct page {
	uint32_t unit;
	uint32_t slot;
	int64_t count;
	bool held;
};

/* The graph under test, beside a plain table and a sorted copy of it from the last rebuild. */
struct trial {
	struct vs_graph graph;
	uint64_t random;
	struct page pages[SLOTS];
	struct page members[SLOTS];
	int size;
	uint64_t edges;
};

static int
by_unit(const void *a, const void *b)
{
	return ((const struct page *)a)->unit < ((const struct page *)b)->unit ? -1 : 1;
}

static void
rebuild(struct trial *t)
{
	t->size = 0;
	for (int slot = 0; slot < SLOTS; slot++) {
		if (t->pages[slot].held) {
			t->members[t->size++] = t->pages[slot];
		}
	}
	qsort(t->members, t->size, sizeof(struct page), by_unit);
	vs_graph_rebuild(&t->graph);
	UT_EQUAL(t->graph.members, t->size);
}

/* The rank of the member that is still in `slot`, or -1. */
static int
rank_of(const struct trial *t, uint32_t slot)
{
	for (int rank = 0; rank < t->size; rank++) {
		if (t->members[rank].held && t->members[rank].slot == slot) {
			return rank;
		}
	}
	return -1;
}

/* The paper's inequality, tried for every member between. */
static unsigned
brute_force_code(const struct trial *t, int from, int to)
{
	const struct vs_rules *rules = &t->graph.rules;
	const struct page *m = t->members;
	int a = MIN(from, to), b = MAX(from, to);
	bool adjacent = m[b].unit - m[a].unit <= rules->adjacent;
	bool higher =
		rules->equal_is_higher ? m[to].count >= m[from].count : m[to].count > m[from].count;

	if (a == b || b - a > (int)rules->window) {
		return 0;
	}
	for (int c = a + 1; c < b && !(adjacent && rules->adjacent_visible); c++) {
		if (!((m[c].count - m[b].count) * (b - a) < (m[a].count - m[b].count) * (b - c))) {
			return 0;
		}
	}
	return adjacent << 1 | higher;
}

static void
check_row(struct trial *t, uint32_t slot, bool adjacent_only)
{
	const struct vs_edge *edge = adjacent_only ? vs_graph_adjacent_row(&t->graph, slot)
						   : vs_graph_row(&t->graph, slot);
	int from = rank_of(t, slot);

	for (int to = 0; from >= 0 && to < t->size; to++) {
		unsigned code = brute_force_code(t, from, to);

		if (adjacent_only ? code & VS_ADJACENT : code) {
			UT_REQUIRE(edge->code == code && edge->slot == t->members[to].slot);
			UT_REQUIRE(vs_graph_present(&t->graph, *edge) == t->members[to].held);
			edge++;
			t->edges++;
		}
	}
	UT_REQUIRE(edge->code == 0);
}

static void
insert(struct trial *t, uint32_t slot, uint32_t unit, uint32_t count)
{
	for (int other = 0; other < SLOTS; other++) {
		if (t->pages[other].held && t->pages[other].unit == unit) {
			return;
		}
	}
	t->pages[slot] = (struct page){unit, slot, count, true};
	vs_graph_insert(&t->graph, slot, unit, count);
}

static void
drop(struct trial *t, uint32_t slot)
{
	int rank = rank_of(t, slot);
	uint32_t departed = t->graph.departed;

	if (rank >= 0) {
		t->members[rank].held = false;
	}
	t->pages[slot].held = false;
	vs_graph_remove(&t->graph, slot, t->pages[slot].unit);
	UT_REQUIRE(t->graph.departed == departed + (rank >= 0));
}

/* Flat, mildly uneven, spiky, or a bowl in which everything sees everything. */
static uint32_t
pick_count(struct trial *t, uint32_t shape, uint32_t unit)
{
	switch (shape) {
	case 0:
		return 1;
	case 1:
		return (uint32_t)random_below(&t->random, 5);
	case 2:
		return (uint32_t)random_next(&t->random) >> random_below(&t->random, 32);
	default:
		return unit % 1024 * (unit % 1024);
	}
}

static void
run_trial(uint32_t seed, const struct vs_rules *rules)
{
	static const uint32_t spans[] = {800, 3000, LAST_UNIT};
	struct trial *t = calloc(1, sizeof(*t));
	uint32_t span = spans[seed % COUNT_OF(spans)], next = 0;

	UT_REQUIRE(t != NULL && vs_graph_init(&t->graph, rules, SLOTS, span + 1) == 0);
	t->random = seed;
	for (int step = 0; step < 9000; step++) {
		uint32_t slot = (uint32_t)random_below(&t->random, SLOTS);
		uint32_t unit = (uint32_t)random_below(&t->random, span + 1ULL);
		uint64_t dice = random_below(&t->random, 1000);

		if (seed % 2 == 1 && step % 16 == 0) {
			vs_graph_prepare(&t->graph);
		}
		if (dice < 3) {
			rebuild(t);
		} else if (dice == 3) {
			/* A range of addresses goes at once, and with it whole leaves. */
			for (slot = 0; slot < SLOTS; slot++) {
				if (t->pages[slot].held && t->pages[slot].unit - unit < span / 2) {
					drop(t, slot);
				}
			}
		} else if (!t->pages[slot].held) {
			unit = dice % 2 ? unit : span - next++ % span;
			insert(t, slot, unit, pick_count(t, seed % 4, unit));
		} else if (dice < 200) {
			drop(t, slot);
		} else if (dice < 500) {
			t->pages[slot].count = MIN(t->pages[slot].count + 1, UINT32_MAX);
			vs_graph_count(&t->graph, slot);
		} else {
			check_row(t, slot, dice > 900);
		}
	}
	CU_ASSERT(t->edges > 100);
	vs_graph_fini(&t->graph);
	free(t);
}

/* Rows are asked for amid changes, which must not show until the next rebuild. */
static void
rows_equal_brute_force(void)
{
	for (uint32_t seed = 0; seed < 12; seed++) {
		run_trial(seed, &g_paper);
	}
}

static void
and_under_other_rules(void)
{
	static const struct vs_rules rules[] = {
		{1, 4, false, false},
		{3, 32, true, false},
		{64, 0, false, true},
		{64, 4, true, true},
		{VS_MAX_WINDOW, 32, false, false},
	};

	for (uint32_t seed = 0; seed < 4 * COUNT_OF(rules); seed++) {
		run_trial(seed, &rules[seed % COUNT_OF(rules)]);
	}
}

UT_MAIN(UT_TEST(worked_example), UT_TEST(equal_counts_link_only_consecutive_ranks),
	UT_TEST(rows_equal_brute_force), UT_TEST(and_under_other_rules))
