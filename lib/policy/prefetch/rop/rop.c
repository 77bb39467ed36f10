/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ROP, the resource-optimized prefetcher (Xu et al. 2018). A detector picks out sequential reads,
 * which fetch what lies ahead. The others train a Markov chain that keeps one candidate successor
 * a page, by majority vote, and fetch it only if its score s over N observations reaches T.
 *
 * Where the paper is silent:
 * - A read is sequential if the unit before it was read in the last two generations of reads, and
 *   then fetches its own length ahead, within two limits. The paper says only that such reads are
 *   kept from the learner, so rop.sequential_fetch can turn that fetch off.
 * - A read's record is that of its first unit. s and N are halved when N saturates.
 * - Training goes on for ever, unless rop.training_reads ends it.
 * - The hot region is whichever blocks have been read most lately. A block needs no records to
 *   count its reads, so it does not take the count from their N.
 * - One observation is enough, as in Algorithm 1. rop.min_observations asks for more, both of a
 *   candidate and of a sequential run, since random reads chance upon either.
 *
 * The detector hides most of a program's launch from the learner, whose jumps all start at the end
 * of a run. With rop.learn=all, which is not in the paper, the learner sees every read, and the
 * sequential fetch is what a read without an accepted candidate falls back on.
 */

#include "policy/prefetch/extent.h"
#include "policy/prefetch/rop/detector.h"
#include "policy/prefetch/rop/learner.h"

enum learn {
	LEARN_NON_SEQUENTIAL,
	LEARN_ALL,
};

struct rop {
	double threshold;
	uint64_t compute_ns;
	uint32_t min_observations;
	uint32_t max_observations;
	uint32_t training_reads;
	uint32_t max_units;
	uint32_t sequential_min;
	uint32_t sequential_max;
	uint32_t learn;
	bool sequential_fetch;

	const struct cachessd_view *view;
	struct rop_detector detector;
	struct rop_learner learner;
	uint32_t previous; /* where the last read that the learner saw started */
	uint64_t reads;

	uint64_t sequential_reads;
	uint64_t votes;
	uint64_t predictions;
	uint64_t rejections;
};

static inline uint64_t
detector_words(const struct rop *rop)
{
	return DIV_ROUND_UP((uint64_t)rop->view->units, ROP_WORD_UNITS);
}

static int
rop_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct rop *rop = self;

	if (rop->sequential_min > rop->sequential_max) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"rop.sequential_min exceeds rop.sequential_max; lower it to %u",
			rop->sequential_max);
	}
	if (rop->min_observations > rop->max_observations) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"rop.min_observations exceeds rop.max_observations; lower it to %u",
			rop->max_observations);
	}
	rop->view = view;
	rop->previous = CACHESSD_NONE;
	rop->detector.words = cachessd_alloc(view, detector_words(rop), sizeof(struct rop_marks));
	return rop->detector.words == NULL ? -ENOMEM : rop_learner_init(&rop->learner, view, error);
}

static inline bool
training(const struct rop *rop)
{
	return rop->training_reads == 0 || rop->reads < rop->training_reads;
}

static uint64_t
record_bytes(const struct rop *rop)
{
	return (uint64_t)rop->learner.pus * rop->learner.pu_records *
	       (training(rop) ? sizeof(struct rop_record) : ROP_FROZEN_RECORD_BYTES);
}

static uint64_t
rop_metadata_bytes(const void *self)
{
	const struct rop *rop = self;

	return record_bytes(rop) + rop->learner.pus * sizeof(*rop->learner.owners) +
	       rop->learner.block_count * sizeof(struct rop_block) +
	       detector_words(rop) * sizeof(struct rop_marks);
}

static double
rop_record_bytes(const void *self)
{
	return (double)record_bytes(self);
}

static double
rop_predicting_units(const void *self)
{
	return ((const struct rop *)self)->learner.pus;
}

static inline void
train(struct rop *rop, const struct cachessd_request *request)
{
	struct rop_record *record = rop->previous == CACHESSD_NONE
					    ? NULL
					    : rop_learner_record(&rop->learner, rop->previous);

	if (record != NULL) {
		rop_vote(record, request->first_unit, MIN(request->units, rop->max_units),
			 rop->max_observations);
		rop->votes++;
	}
	rop->previous = request->first_unit;
	rop_learner_touch(&rop->learner, request->first_unit);
}

/* Returns whether the unit has a candidate that is accepted. */
static inline bool
fetch_candidate(struct rop *rop, uint32_t unit)
{
	const struct rop_record *record = rop_learner_record(&rop->learner, unit);

	if (record == NULL) {
		return false;
	}
	if (!rop_accepts(record, rop->threshold, rop->min_observations)) {
		rop->rejections += record->observations != 0;
		return false;
	}
	rop->predictions++;
	prefetch_extent(rop->view, record->candidate, record->units);
	return true;
}

/* Start loading the lines that `predict` will need, while the buffer does its work. */
static void
rop_request(void *self, const struct cachessd_request *request)
{
	const struct rop *rop = self;

	if (request->op == CACHESSD_OP_READ) {
		__builtin_prefetch(&rop->detector.words[request->first_unit / ROP_WORD_UNITS]);
		__builtin_prefetch(rop_learner_record(&rop->learner, request->first_unit));
	}
}

static void
rop_predict(void *self, const struct cachessd_request *request)
{
	struct rop *rop = self;
	uint32_t first = request->first_unit, units = request->units, run;
	bool predicted = false;

	if (request->op != CACHESSD_OP_READ || units == 0) {
		return;
	}
	if (rop->compute_ns != 0) {
		cachessd_charge(rop->view, rop->compute_ns);
	}
	run = rop_run_length(&rop->detector, first, units, rop->min_observations);
	rop_mark(&rop->detector, first, units);
	rop->sequential_reads += run > 0;

	if (run == 0 || rop->learn == LEARN_ALL) {
		if (training(rop)) {
			train(rop, request);
		}
		predicted = fetch_candidate(rop, first);
	}
	if (run == rop->min_observations && rop->sequential_fetch && !predicted) {
		prefetch_extent(rop->view, (uint64_t)first + units,
				MIN(MAX(units, rop->sequential_min), rop->sequential_max));
	}
	rop->reads++;
}

#define FIELD(type, name) CACHESSD_OPTION_##type, offsetof(struct rop, name)

static const struct cachessd_option g_options[] = {
	{"rop.threshold", FIELD(SHARE, threshold), "50%", NULL,
	 "T, the score over observations from which a candidate is fetched; 2P - 1 for a probability P"},
	{"rop.learn", FIELD(CHOICE, learn), "non-sequential", "non-sequential|all",
	 "the reads that the learner sees; the paper keeps sequential ones from it"},
	{"rop.min_observations", FIELD(COUNT, min_observations), "1", "1..255",
	 "successors seen of a unit, or reads seen of a sequential run, before anything is fetched"},
	{"rop.max_observations", FIELD(COUNT, max_observations), "4095", "2..4095",
	 "observations at which a record's count and score are halved"},
	{"rop.training_reads", FIELD(COUNT, training_reads), "0", NULL,
	 "reads after which the records are frozen; 0 learns for ever"},
	{"rop.memory", FIELD(SIZE, learner.memory_bytes), "128MiB", "8..64GiB",
	 "most memory for records, at 8 bytes each"},
	{"rop.hot_share", FIELD(SHARE, learner.hot_share), "100%", NULL,
	 "share of the drive that may have records; they go where most reads do"},
	{"rop.heat_half_life", FIELD(COUNT, learner.half_life_reads), "65536", "1..",
	 "reads seen by the learner, over which the counts that pick the hot region halve"},
	{"rop.pu_records", FIELD(COUNT, learner.pu_records), "1024", "1..16384",
	 "records allocated together as a predicting unit, a power of two"},
	{"rop.max_units", FIELD(COUNT, max_units), "64", "1..255",
	 "most units fetched of a candidate"},
	{"rop.generation_reads", FIELD(COUNT, detector.generation_reads), "1024", "1..",
	 "reads in each of the two generations that the sequential detector remembers"},
	{"rop.sequential_fetch", FIELD(SWITCH, sequential_fetch), "on", NULL,
	 "a sequential read fetches what lies ahead, which the paper does not describe"},
	{"rop.sequential_min", FIELD(COUNT, sequential_min), "4", "0..1024",
	 "fewest units fetched ahead of a sequential read"},
	{"rop.sequential_max", FIELD(COUNT, sequential_max), "16", "0..1024",
	 "most units fetched ahead of a sequential read"},
	{"rop.compute_time", FIELD(TIME, compute_ns), "0", "0..1s", "firmware time for each read"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"sequential_reads", "reads that the detector found sequential",
	 offsetof(struct rop, sequential_reads)},
	{"votes", "successors observed", offsetof(struct rop, votes)},
	{"predictions", "reads whose candidate was accepted", offsetof(struct rop, predictions)},
	{"rejections", "reads whose candidate was rejected", offsetof(struct rop, rejections)},
	{"predicting_units", "predicting units in use now", .derive = rop_predicting_units},
	{"record_bytes", "memory that their records need now", .derive = rop_record_bytes},
	{"reassigned", "predicting units that went to a hotter block",
	 offsetof(struct rop, learner.reassigned)},
	{NULL},
};

#define ROP "prefetch.policy=rop buffer.partition=fixed"

static const struct cachessd_profile g_schemes[] = {
	{"rop", "the resource-optimized prefetcher, fetching into a fixed partition", ROP},
	{"rop-all", "ROP with a learner that sees sequential reads too", ROP " rop.learn=all"},
	{"rop-learner", "ROP's learner alone, with no sequential fetch",
	 ROP " rop.sequential_fetch=off"},
	{NULL},
};

static const struct cachessd_policy g_rop = {
	.kind = CACHESSD_POLICY_PREFETCH,
	.flags = CACHESSD_POLICY_LEARNS,
	.name = "rop",
	.summary = "follows sequential runs, and fetches a successor that wins a majority vote",
	.citation = "Xu et al. 2018",
	.state_size = sizeof(struct rop),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = rop_init,
	.metadata_bytes = rop_metadata_bytes,
	.request = rop_request,
	.prefetch = {.predict = rop_predict},
};

CACHESSD_POLICY_REGISTER(g_rop);
