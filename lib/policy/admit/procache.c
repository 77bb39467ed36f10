/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ProCache (Baek et al. 2017). A write to buffered data updates it, whatever its size. Any other
 * write of at most c bytes enters with probability p, so data that is written often gets in
 * before long and the rest seldom does. What does not enter goes to flash, and takes the buffered
 * units that it overlaps with it. `procache-vector` has a probability for each size in place of p
 * and c, and `procache-adaptive` adjusts them as it runs.
 *
 * Departures from the paper, and what it leaves open:
 * - A write of exactly c bytes may enter, as in its Figure 8; Algorithm 1 refuses it.
 * - There is one draw a request, from [0, 1), so that p = 1 always admits.
 * - A write that is only partly buffered is a miss.
 * - The vector's index is the request's size in sectors, as a logarithm rounded up. Larger writes
 *   stay out. The paper gives no values for it.
 * - The paper only suggests adapting: a high p while the buffer fills, and a lower p and c under
 *   heavy replacement. The rule in adapt() and its constants are ours.
 */

#include "base/util.h"
#include "cachessd/policy.h"

#include <errno.h>

enum variant {
	PLAIN,
	VECTOR,
	ADAPTIVE
};

enum partial {
	PARTIAL_MISS,
	PARTIAL_UPDATE
};

struct adaptation {
	double fill_share;
	double fill_p;
	uint32_t interval;
	double high;
	double low;
	double min_p;
	double max_p;
	uint64_t min_cutoff_bytes;

	bool filled;
	uint32_t writes;    /* in this interval */
	uint64_t hit_units; /* likewise */
	uint64_t evictions; /* the buffer's total when it began */
};

/* On the write at hand. */
struct verdict {
	bool judged;
	bool enters;
};

struct procache {
	double set_p;
	uint64_t set_cutoff_bytes; /* 0 for none */
	enum partial partial;
	struct cachessd_shares vector;
	uint64_t vector_unit_bytes;
	struct adaptation adaptation;

	const struct cachessd_view *view;
	enum variant variant;
	double p; /* in force */
	uint64_t cutoff_bytes;
	struct verdict verdicts[2];

	uint64_t requests;
	uint64_t writes;
	uint64_t write_hits;
	uint64_t small_writes;
	uint64_t small_write_hits;
	uint64_t admitted;
	uint64_t rejected;
	uint64_t too_large;
	uint64_t tightenings;
	uint64_t loosenings;
};

static int
procache_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct procache *pc = self;

	pc->view = view;
	pc->p = pc->set_p;
	pc->cutoff_bytes = pc->set_cutoff_bytes;
	return 0;
}

static int
vector_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct procache *pc = self;

	pc->variant = VECTOR;
	pc->set_cutoff_bytes = pc->vector_unit_bytes << (pc->vector.count - 1);
	return procache_init(self, view, error);
}

static int
adaptive_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct procache *pc = self;

	if (pc->adaptation.low > pc->adaptation.high) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "procache-adaptive.low is above procache-adaptive.high; "
				     "make it at most that");
	}
	procache_init(self, view, error);
	pc->variant = ADAPTIVE;
	pc->p = pc->adaptation.fill_p;
	return 0;
}

/* The generator's state, and the adaptive variant's. Nothing is kept for a unit. */
static uint64_t
procache_metadata_bytes(const void *self)
{
	return sizeof(uint64_t) * (((const struct procache *)self)->variant == ADAPTIVE ? 6 : 1);
}

static void
tighten(struct procache *pc)
{
	const struct adaptation *rule = &pc->adaptation;

	if (pc->p > rule->min_p) {
		pc->p = MAX(pc->p / 2, rule->min_p);
		pc->tightenings++;
	} else if (pc->cutoff_bytes > rule->min_cutoff_bytes) {
		pc->cutoff_bytes = MAX(pc->cutoff_bytes / 2, rule->min_cutoff_bytes);
		pc->tightenings++;
	}
}

static void
loosen(struct procache *pc)
{
	if (pc->cutoff_bytes < pc->set_cutoff_bytes) {
		pc->cutoff_bytes = MIN(pc->cutoff_bytes * 2, pc->set_cutoff_bytes);
		pc->loosenings++;
	} else if (pc->p > 0 && pc->p < pc->adaptation.max_p) {
		pc->p = MIN(pc->p * 2, pc->adaptation.max_p);
		pc->loosenings++;
	}
}

/* Before each write: once the buffer has filled, weigh evictions against hits at intervals. */
static void
adapt(struct procache *pc)
{
	struct adaptation *rule = &pc->adaptation;
	uint64_t evictions = cachessd_evictions(pc->view);

	if (!rule->filled) {
		uint32_t used = cachessd_used_slots(pc->view);

		if (ratio(used, used + cachessd_free_slots(pc->view)) < rule->fill_share) {
			return;
		}
		rule->filled = true;
		pc->p = pc->set_p;
	} else if (++rule->writes < rule->interval) {
		return;
	} else {
		double evicted = (double)(evictions - rule->evictions);
		double pressure = evicted == 0 ? 0 : evicted / (double)rule->hit_units;

		if (pressure > rule->high) {
			tighten(pc);
		} else if (pressure < rule->low) {
			loosen(pc);
		}
	}
	rule->writes = 0;
	rule->hit_units = 0;
	rule->evictions = evictions;
}

static inline bool
within(uint64_t bytes, uint64_t cutoff_bytes)
{
	return cutoff_bytes == 0 || bytes <= cutoff_bytes;
}

static bool
rest_is_buffered(const struct procache *pc, const struct cachessd_access *access)
{
	uint32_t end = access->request->first_unit + access->request->units;

	for (uint32_t unit = access->unit + 1; unit < end; unit++) {
		if (cachessd_lookup(pc->view, unit) == CACHESSD_NONE) {
			return false;
		}
	}
	return true;
}

/* For a write within the cutoff. */
static double
probability(const struct procache *pc, uint64_t bytes)
{
	uint32_t index = 0;

	if (pc->variant != VECTOR) {
		return pc->p;
	}
	while (bytes > pc->vector_unit_bytes << index) {
		index++;
	}
	return pc->vector.share[index];
}

/* Algorithm 1, at the first unit of a write. */
static bool
judge(struct procache *pc, const struct cachessd_access *access, bool resident)
{
	uint64_t bytes = access->request->length;
	bool hit = resident && rest_is_buffered(pc, access), enters;

	if (pc->variant == ADAPTIVE) {
		adapt(pc);
	}
	pc->requests++;
	pc->writes++;
	pc->write_hits += hit;
	if (within(bytes, pc->set_cutoff_bytes)) {
		pc->small_writes++;
		pc->small_write_hits += hit;
	}

	if (hit) {
		return true;
	}
	if (!within(bytes, pc->cutoff_bytes)) {
		pc->too_large++;
		return false;
	}
	enters = (double)(cachessd_random(pc->view) >> 11) * 0x1p-53 < probability(pc, bytes);
	pc->admitted += enters;
	pc->rejected += !enters;
	return enters;
}

/* A Write Zeroes may come between the pieces of a long write, but another write cannot. */
static struct verdict *
verdict_on(struct procache *pc, const struct cachessd_request *request)
{
	return &pc->verdicts[request->op == CACHESSD_OP_WRITE_ZEROES];
}

static void
procache_request(void *self, const struct cachessd_request *request)
{
	struct procache *pc = self;

	/* A Write Zeroes that covers part of a unit has to write it, and is then a write here. */
	if (request->op == CACHESSD_OP_WRITE || request->op == CACHESSD_OP_WRITE_ZEROES) {
		verdict_on(pc, request)->judged = false;
	}
	pc->requests += request->op == CACHESSD_OP_READ;
}

static bool
procache_admit(void *self, const struct cachessd_access *access, bool resident)
{
	struct procache *pc = self;
	struct verdict *verdict = verdict_on(pc, access->request);
	bool enters;

	if (!verdict->judged) {
		verdict->enters = judge(pc, access, resident);
		verdict->judged = true;
	}
	enters = verdict->enters || (resident && pc->partial == PARTIAL_UPDATE);
	pc->adaptation.hit_units += enters && resident;
	return enters;
}

static double
hits_per_write(const void *self)
{
	const struct procache *pc = self;

	return ratio(pc->write_hits, pc->writes);
}

static double
hits_per_request(const void *self)
{
	const struct procache *pc = self;

	return ratio(pc->write_hits, pc->requests);
}

static double
hits_per_small_write(const void *self)
{
	const struct procache *pc = self;

	return ratio(pc->small_write_hits, pc->small_writes);
}

static double
current_p(const void *self)
{
	return ((const struct procache *)self)->p;
}

static double
current_cutoff(const void *self)
{
	return (double)((const struct procache *)self)->cutoff_bytes;
}

#define AT(name) offsetof(struct procache, name)
#define FIELD(type, name) CACHESSD_OPTION_##type, AT(name)

/* clang-format off */
#define SHARED_COUNTERS                                                                            \
	{"requests", "read and write requests", AT(requests)},                                     \
	{"writes", "write requests", AT(writes)},                                                  \
	{"write_hits", "writes that found all of their units buffered", AT(write_hits)},           \
	{"small_writes", "writes within the cutoff as it was set", AT(small_writes)},              \
	{"small_write_hits", "hits among those", AT(small_write_hits)},                            \
	{"admitted", "misses that won the draw", AT(admitted)},                                    \
	{"rejected", "misses that lost it", AT(rejected)},                                         \
	{"too_large", "misses above the cutoff", AT(too_large)},                                   \
	{"hit_ratio_writes", "write_hits / writes", .derive = hits_per_write},                     \
	{"hit_ratio_requests", "write_hits / requests", .derive = hits_per_request},               \
	{"hit_ratio_small", "small_write_hits / small_writes", .derive = hits_per_small_write}

#define P_AND_CUTOFF_OPTIONS                                                                       \
	{"procache.p", FIELD(SHARE, set_p), "0.1", NULL,                                           \
	 "probability that a write within the cutoff enters"},                                     \
	{"procache.cutoff", FIELD(SIZE, set_cutoff_bytes), "8KiB", "0..128TiB",                    \
	 "largest write that may enter; 0 is no limit"}

#define PARTIAL_OPTION                                                                             \
	{"procache.partial", FIELD(CHOICE, partial), "miss", "miss|update",                        \
	 "a partly buffered write that stays out takes those units to flash, or updates them"}
/* clang-format on */

static const struct cachessd_counter g_counters[] = {
	SHARED_COUNTERS,
	{NULL},
};

static const struct cachessd_counter g_adaptive_counters[] = {
	SHARED_COUNTERS,
	{"tightenings", "times that p or the cutoff was lowered", AT(tightenings)},
	{"loosenings", "times that one was raised", AT(loosenings)},
	{"p", "the probability now", .derive = current_p},
	{"cutoff_bytes", "the cutoff now", .derive = current_cutoff},
	{NULL},
};

static const struct cachessd_option g_options[] = {
	P_AND_CUTOFF_OPTIONS,
	PARTIAL_OPTION,
	{NULL},
};

static const struct cachessd_option g_vector_options[] = {
	{"procache-vector.p", FIELD(SHARES, vector), "0.4,0.4,0.3,0.2,0.1", NULL,
	 "probabilities for writes of up to 1, 2, 4, ... sectors; larger ones stay out"},
	{"procache-vector.sector", FIELD(SIZE, vector_unit_bytes), "512", "512..1GiB",
	 "largest write that gets the first probability"},
	PARTIAL_OPTION,
	{NULL},
};

static const struct cachessd_option g_adaptive_options[] = {
	P_AND_CUTOFF_OPTIONS,
	PARTIAL_OPTION,
	{"procache-adaptive.fill", FIELD(SHARE, adaptation.fill_share), "90%", NULL,
	 "share of the buffer in use at which procache.p takes over and adapting starts"},
	{"procache-adaptive.fill_p", FIELD(SHARE, adaptation.fill_p), "1", NULL,
	 "probability until then"},
	{"procache-adaptive.interval", FIELD(COUNT, adaptation.interval), "4096", "1..",
	 "write requests between adjustments"},
	{"procache-adaptive.high", FIELD(REAL, adaptation.high), "1", NULL,
	 "units evicted for each write hit above which p halves, and at its floor the cutoff"},
	{"procache-adaptive.low", FIELD(REAL, adaptation.low), "0.25", NULL,
	 "the same ratio below which the cutoff doubles, and once back at its setting p"},
	{"procache-adaptive.min_p", FIELD(SHARE, adaptation.min_p), "0.01", NULL,
	 "p is not halved below this"},
	{"procache-adaptive.max_p", FIELD(SHARE, adaptation.max_p), "1", NULL,
	 "p is not doubled above this"},
	{"procache-adaptive.min_cutoff", FIELD(SIZE, adaptation.min_cutoff_bytes), "4KiB", "512..",
	 "the cutoff is not halved below this"},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"procache", "an LRU write buffer that small writes enter by chance",
	 "buffer.admit=procache"},
	{NULL},
};

static const struct cachessd_profile g_vector_schemes[] = {
	{"procache-vector", "procache with a probability for each size of write",
	 "buffer.admit=procache-vector"},
	{NULL},
};

static const struct cachessd_profile g_adaptive_schemes[] = {
	{"procache-adaptive", "procache that adjusts its probability and cutoff",
	 "buffer.admit=procache-adaptive"},
	{NULL},
};

#define SHARED_MEMBERS                                                                             \
	.kind = CACHESSD_POLICY_ADMIT, .citation = "Baek et al. 2017",                             \
	.state_size = sizeof(struct procache), .metadata_bytes = procache_metadata_bytes,          \
	.request = procache_request, .admit = {.admit = procache_admit}

static const struct cachessd_policy g_procache = {
	SHARED_MEMBERS,
	.name = "procache",
	.summary = "admits a small write with a fixed probability",
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = procache_init,
};

static const struct cachessd_policy g_procache_vector = {
	SHARED_MEMBERS,
	.name = "procache-vector",
	.summary = "admits a write with a probability that depends on its size",
	.options = g_vector_options,
	.counters = g_counters,
	.schemes = g_vector_schemes,
	.init = vector_init,
};

static const struct cachessd_policy g_procache_adaptive = {
	SHARED_MEMBERS,
	.name = "procache-adaptive",
	.summary = "procache that admits less while evictions outnumber hits, and more when few",
	.options = g_adaptive_options,
	.counters = g_adaptive_counters,
	.schemes = g_adaptive_schemes,
	.init = adaptive_init,
};

CACHESSD_POLICY_REGISTER(g_procache);
CACHESSD_POLICY_REGISTER(g_procache_vector);
CACHESSD_POLICY_REGISTER(g_procache_adaptive);
