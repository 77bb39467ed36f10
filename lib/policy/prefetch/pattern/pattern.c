/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The prefetcher of Pattern (Xu et al. 2020) and Pattern+ (Li et al. 2022), which differ only in
 * their partitions. Each window's reads are mined for sets of addresses that recur together.
 * Overlapping sets are merged into patterns, and once most of a pattern has been read, the rest is
 * fetched.
 *
 * Where the paper is silent or says two things:
 * - It mines the previous window in section 3.2.1 and a window's first 256 requests in 4.1.
 *   This follows 3.2.1, and keeps the patterns until the next mining replaces them.
 * - It defines no transactions. Here they are consecutive groups of reads, and an item is a
 *   read's first unit, fetched at the length last read there.
 * - Its support of 4 is an example. 2 gives the mean pattern sizes of its Table 3.
 * - Only maximal sets are kept, since one repeated transaction of 16 has 65,535 subsets.
 * - Figure 5 fires at 4 of 6, yet section 4.5.1 has pairs fire at 50%. Both hold here.
 * - Every read marks, as in 3.2.2, but only a miss fires, as in Algorithm 1, and clears the row.
 * - Mining is spread over the requests after the sample, so patterns come a few requests late.
 */

#include "policy/prefetch/pattern/fpgrowth.h"
#include "policy/prefetch/pattern/matrix.h"
#include "policy/prefetch/pattern/merge.h"
#include "policy/pattern_window.h"

#define MAX_SAMPLE 4096U

struct pattern {
	uint32_t window;
	uint32_t sample_requests;
	uint32_t transaction;
	uint32_t max_units;
	uint32_t effort;
	bool fire_on_hits;
	uint64_t mine_ns;

	struct arena arena;
	uint32_t position;	/* in the window */
	struct sample *filling; /* one of `samples`; the other is being mined */
	bool merging;
	struct matrix matrix;
	struct fpgrowth miner;
	struct merge merge;
	struct sample samples[2];
	struct backlog backlog;

	uint64_t minings;
	uint64_t minings_cut;
	uint64_t patterns;
	uint64_t pattern_addresses;
	uint64_t triggers;
};

static int
pattern_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct pattern *pattern = self;
	struct arena *arena = &pattern->arena;
	struct merge_config merge = pattern->merge.config;
	uint32_t wanted = pattern->sample_requests == 0 ? MAX_SAMPLE : pattern->sample_requests;
	uint32_t reads = MIN(wanted, pattern->window);

	if (merge.min_size > merge.max_size) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "pattern.min_size is %u; make it at most pattern.max_size, %u",
				     merge.min_size, merge.max_size);
	}
	arena->view = view;
	pattern->sample_requests = reads;
	pattern->filling = &pattern->samples[0];
	sample_init(&pattern->samples[0], arena, reads, pattern->transaction);
	sample_init(&pattern->samples[1], arena, reads, pattern->transaction);
	fpgrowth_init(&pattern->miner, arena, pattern->miner.config, reads, pattern->transaction);
	merge_init(&pattern->merge, arena, merge, pattern->miner.config.max_sets);
	matrix_init(&pattern->matrix, arena, pattern->matrix.config, merge.max_size);
	return arena->status;
}

static uint64_t
pattern_metadata_bytes(const void *self)
{
	const struct pattern *pattern = self;

	return pattern->arena.bytes + sizeof(pattern->backlog);
}

static bool
is_mining(const struct pattern *pattern)
{
	return pattern->miner.phase != FPGROWTH_DONE || pattern->merging;
}

static void
start_mining(struct pattern *pattern)
{
	struct sample *full = pattern->filling;

	pattern->filling = &pattern->samples[full == &pattern->samples[0]];
	sample_clear(pattern->filling);
	merge_clear(&pattern->merge);
	pattern->merging = false;
	fpgrowth_start(&pattern->miner, full, merge_offer, &pattern->merge);
	pattern->minings++;
}

/* The old patterns go now, and the new ones arrive best first. */
static void
start_merging(struct pattern *pattern)
{
	pattern->minings_cut += pattern->miner.phase != FPGROWTH_DONE ||
				pattern->miner.sets == pattern->miner.config.max_sets;
	pattern->miner.phase = FPGROWTH_DONE;
	matrix_clear(&pattern->matrix);
	pattern->merging = !merge_done(&pattern->merge);
}

static uint32_t
merge_some(struct pattern *pattern)
{
	struct matrix *matrix = &pattern->matrix;
	struct extent members[MERGE_MAX_SIZE];
	struct candidate finished;
	uint32_t work = merge_step(&pattern->merge, &finished);

	for (uint32_t i = 0; i < finished.size; i++) {
		members[i] = sample_extent(pattern->miner.sample, finished.addresses[i]);
	}
	if (finished.size > 0 && matrix_add(matrix, members, finished.size)) {
		pattern->patterns++;
		pattern->pattern_addresses += finished.size;
	}
	pattern->merging = !merge_done(&pattern->merge) && matrix->row_count < matrix->config.rows;
	return work + 8 * finished.size;
}

/*
 * One request's share of the mining. The search for sets ends half a window after the sample at
 * the latest, so that even the densest sample yields patterns before the next is due.
 */
static void
mine_some(struct pattern *pattern)
{
	uint32_t deadline = (pattern->sample_requests + pattern->window / 2) % pattern->window;

	for (uint32_t work = 0; work < pattern->effort && is_mining(pattern);) {
		if (pattern->merging) {
			work += merge_some(pattern);
			continue;
		}
		work += fpgrowth_step(&pattern->miner);
		if (pattern->miner.phase == FPGROWTH_DONE ||
		    (work >= pattern->effort && pattern->position == deadline)) {
			start_merging(pattern);
		}
	}
}

static void
pattern_timer(void *self)
{
	struct pattern *pattern = self;

	backlog_issue(&pattern->backlog, pattern->arena.view);
}

static void
see_read(struct pattern *pattern, const struct cachessd_request *request)
{
	struct extent read = {request->first_unit, MIN(request->units, pattern->max_units)};

	if (pattern->matrix.row_count > 0) {
		uint32_t fired = matrix_mark(&pattern->matrix, read,
					     request->misses > 0 || pattern->fire_on_hits,
					     &pattern->backlog);

		if (fired > 0) {
			pattern->triggers += fired;
			backlog_issue(&pattern->backlog, pattern->arena.view);
		}
	}
	if (pattern->position < pattern->sample_requests) {
		sample_add(pattern->filling, read);
		cachessd_charge(pattern->arena.view, pattern->mine_ns);
	}
}

static void
pattern_predict(void *self, const struct cachessd_request *request)
{
	struct pattern *pattern = self;

	if (!window_counts(request)) {
		return;
	}
	if (request->op == CACHESSD_OP_READ) {
		see_read(pattern, request);
	}
	if (++pattern->position == pattern->sample_requests) {
		start_mining(pattern);
	}
	if (pattern->position == pattern->window) {
		pattern->position = 0;
	}
	if (is_mining(pattern)) {
		mine_some(pattern);
	}
}

static double
mean_pattern_size(const void *self)
{
	const struct pattern *pattern = self;

	return ratio(pattern->pattern_addresses, pattern->patterns);
}

static double
paper_matrix_bytes(const void *self)
{
	return (double)matrix_bytes(&((const struct pattern *)self)->matrix);
}

#define AT(name) offsetof(struct pattern, name)

static const struct cachessd_option g_options[] = {
	WINDOW_OPTION(AT(window)),
	{"pattern.sample", CACHESSD_OPTION_COUNT, AT(sample_requests), "0", "0..4096",
	 "requests at the start of a window whose reads are mined; 0 is all, up to 4,096"},
	{"pattern.transaction", CACHESSD_OPTION_COUNT, AT(transaction), "16", "2..64",
	 "consecutive reads in a transaction"},
	{"pattern.support", CACHESSD_OPTION_COUNT, AT(miner.config.support), "2", "1..4096",
	 "transactions that a set of addresses must be in"},
	{"pattern.maximal", CACHESSD_OPTION_SWITCH, AT(miner.config.maximal), "on", NULL,
	 "leave out sets that lie within a larger frequent one"},
	{"pattern.max_sets", CACHESSD_OPTION_COUNT, AT(miner.config.max_sets), "1024", "1..8192",
	 "frequent sets at which a mining stops"},
	{"pattern.min_size", CACHESSD_OPTION_COUNT, AT(merge.config.min_size), "2", "2..64",
	 "fewest addresses in a pattern"},
	{"pattern.max_size", CACHESSD_OPTION_COUNT, AT(merge.config.max_size), "10", "2..64",
	 "most addresses in a pattern; a larger set is split by address"},
	{"pattern.overlap", CACHESSD_OPTION_SHARE, AT(merge.config.overlap), "50%", NULL,
	 "two patterns merge if more than this share of one is in the other"},
	{"pattern.rows", CACHESSD_OPTION_COUNT, AT(matrix.config.rows), "32", "1..256",
	 "patterns that the matching matrix holds"},
	{"pattern.columns", CACHESSD_OPTION_COUNT, AT(matrix.config.columns), "128", "2..4096",
	 "addresses that the matching matrix holds"},
	{"pattern.threshold", CACHESSD_OPTION_SHARE, AT(matrix.config.threshold), "50%", NULL,
	 "a pattern fires when more than this share of it has been read"},
	{"pattern.eager_pairs", CACHESSD_OPTION_SWITCH, AT(matrix.config.eager_pairs), "on", NULL,
	 "at a threshold of 50%, a pattern of two addresses fires on the first"},
	{"pattern.fire_on_hits", CACHESSD_OPTION_SWITCH, AT(fire_on_hits), "off", NULL,
	 "a read that the buffer serves may fire a pattern too"},
	{"pattern.clear_fired", CACHESSD_OPTION_SWITCH, AT(matrix.config.clear_fired), "on", NULL,
	 "a pattern forgets what has been read when it fires"},
	{"pattern.max_units", CACHESSD_OPTION_COUNT, AT(max_units), "256", "1..65536",
	 "most units fetched at one address"},
	{"pattern.effort", CACHESSD_OPTION_COUNT, AT(effort), "1000", "1..1000000000",
	 "steps of mining done with each request; more finishes sooner and stalls longer"},
	{"pattern.mine_time", CACHESSD_OPTION_TIME, AT(mine_ns), "1us", "0..1s",
	 "firmware time for each read that is mined, matching included"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"minings", "samples mined", AT(minings)},
	{"minings_cut", "of those, stopped by pattern.max_sets or for lack of time",
	 AT(minings_cut)},
	{"patterns", "patterns put in the matrix", AT(patterns)},
	{"pattern_addresses", "addresses in those patterns", AT(pattern_addresses)},
	{"mean_pattern_size", "addresses in a pattern, on average", 0, mean_pattern_size},
	{"triggers", "times that a pattern fired with addresses left to fetch", AT(triggers)},
	{"matrix_bytes", "size of the matrix alone, as the paper counts it", 0, paper_matrix_bytes},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"pattern", "frequent-pattern prefetching, with room by the share of reads",
	 "prefetch.policy=pattern buffer.partition=pattern"},
	{"pattern-plus", "frequent-pattern prefetching, with room by a model of its return",
	 "prefetch.policy=pattern buffer.partition=pattern-plus"},
	{NULL},
};

static const struct cachessd_policy g_pattern = {
	.kind = CACHESSD_POLICY_PREFETCH,
	.flags = CACHESSD_POLICY_LEARNS,
	.name = "pattern",
	.summary = "mines sets of addresses that are read together, and completes them",
	.citation = "Xu et al., DATE 2020; Li et al., ACM TOS 2022",
	.state_size = sizeof(struct pattern),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = pattern_init,
	.metadata_bytes = pattern_metadata_bytes,
	.timer = pattern_timer,
	.prefetch = {.predict = pattern_predict},
};

CACHESSD_POLICY_REGISTER(g_pattern);
