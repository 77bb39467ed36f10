/* SPDX-License-Identifier: BSD-3-Clause */

/* A policy of each kind. Between them they have every hook, and make every call of policy.h. */

#include <cachessd/policy.h>

#include <errno.h>

#define COUNTER(type, field)                                                                       \
	{                                                                                          \
#field, "see the source", offsetof(struct type, field)                             \
	}
#define TAG 0x5eed

/* Replacement: LRU, which cleans the oldest dirty slot at every eighth eviction. */

struct recent {
	const struct cachessd_view *view;
	struct cachessd_link *links;
	struct cachessd_list list;
	uint64_t misses, inserts, prefetches, hits, evicted, trimmed, bypassed, cleaned;
	uint64_t from_partition, surprises;
};

static int
recent_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct recent *recent = self;

	recent->view = view;
	recent->links = cachessd_alloc(view, view->slots, sizeof(*recent->links));
	cachessd_list_init(&recent->list);
	return recent->links == NULL ? -ENOMEM : 0;
}

static bool
recent_miss(void *self, const struct cachessd_access *access)
{
	struct recent *recent = self;

	recent->misses++;
	recent->from_partition += cachessd_lookup(recent->view, access->unit) != CACHESSD_NONE;
	return true;
}

static void
recent_evict(void *self, const struct cachessd_access *access)
{
	struct recent *recent = self;
	const struct cachessd_view *view = recent->view;
	uint32_t dirty = cachessd_next_dirty(view, CACHESSD_NONE);

	recent->surprises += cachessd_used_slots(view) + cachessd_free_slots(view) > view->slots;
	recent->surprises += (cachessd_dirty_slots(view) == 0) != (dirty == CACHESSD_NONE);
	if (cachessd_evictions(view) % 8 == 0 && cachessd_slot_dirty(view, dirty)) {
		cachessd_clean(view, dirty, CACHESSD_NONE);
	}
	cachessd_evict(view, recent->list.head, CACHESSD_NONE);
}

static void
recent_insert(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct recent *recent = self;

	recent->inserts++;
	recent->prefetches += access->cause == CACHESSD_CAUSE_PREFETCH;
	recent->surprises += cachessd_slot_unit(recent->view, slot) != access->unit;
	cachessd_list_append(&recent->list, recent->links, slot);
}

static void
recent_hit(void *self, uint32_t slot, const struct cachessd_access *access)
{
	struct recent *recent = self;

	recent->hits++;
	cachessd_list_refresh(&recent->list, recent->links, slot);
}

static void
recent_remove(void *self, uint32_t slot, enum cachessd_reason reason)
{
	struct recent *recent = self;

	recent->evicted += reason == CACHESSD_REASON_EVICTED;
	recent->trimmed += reason == CACHESSD_REASON_TRIMMED;
	recent->bypassed += reason == CACHESSD_REASON_BYPASSED;
	cachessd_list_remove(&recent->list, recent->links, slot);
}

static void
recent_cleaned(void *self, uint32_t slot)
{
	((struct recent *)self)->cleaned++;
}

static uint64_t
recent_metadata_bytes(const void *self)
{
	return ((const struct recent *)self)->view->slots * sizeof(struct cachessd_link);
}

static const struct cachessd_counter g_recent_counters[] = {
	COUNTER(recent, misses),
	COUNTER(recent, inserts),
	COUNTER(recent, prefetches),
	COUNTER(recent, hits),
	COUNTER(recent, evicted),
	COUNTER(recent, trimmed),
	COUNTER(recent, bypassed),
	COUNTER(recent, cleaned),
	COUNTER(recent, from_partition),
	COUNTER(recent, surprises),
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"old", "all four policies of this plug-in",
	 "buffer.replace=old-recent buffer.admit=old-short prefetch.policy=old-next "
	 "buffer.partition=old-share buffer.read_allocate=on old-short.most=12KiB"},
	{NULL},
};

static const struct cachessd_policy g_recent = {
	.kind = CACHESSD_POLICY_REPLACE,
	.name = "old-recent",
	.summary = "evicts the least recently used",
	.citation = "none",
	.state_size = sizeof(struct recent),
	.counters = g_recent_counters,
	.schemes = g_schemes,
	.init = recent_init,
	.metadata_bytes = recent_metadata_bytes,
	.replace = {recent_miss, recent_evict, recent_insert, recent_hit, recent_remove,
		    recent_cleaned},
};
CACHESSD_POLICY_REGISTER(g_recent);

/* Admission: short writes only. It adds up what it sees of each request. */

struct brief {
	uint64_t most_bytes;
	uint64_t writes, forced, streams, offsets, lengths, first_units, units, refused, resident;
};

static void
brief_request(void *self, const struct cachessd_request *request)
{
	struct brief *brief = self;

	if (request->op == CACHESSD_OP_WRITE) {
		brief->writes++;
		brief->forced += request->fua;
		brief->streams += request->stream;
		brief->offsets += request->offset;
		brief->lengths += request->length;
		brief->first_units += request->first_unit;
		brief->units += request->units;
	}
}

static bool
brief_admit(void *self, const struct cachessd_access *access, bool resident)
{
	struct brief *brief = self;
	bool admitted = access->request->length <= brief->most_bytes;

	brief->refused += !admitted;
	brief->resident += resident;
	return admitted;
}

static const struct cachessd_option g_brief_options[] = {
	{"old-short.most", CACHESSD_OPTION_SIZE, offsetof(struct brief, most_bytes), "1MiB",
	 "512..1GiB", "the longest write that enters"},
	{NULL},
};

static const struct cachessd_counter g_brief_counters[] = {
	COUNTER(brief, writes),	  COUNTER(brief, forced),
	COUNTER(brief, streams),  COUNTER(brief, offsets),
	COUNTER(brief, lengths),  COUNTER(brief, first_units),
	COUNTER(brief, units),	  COUNTER(brief, refused),
	COUNTER(brief, resident), {NULL},
};

static const struct cachessd_policy g_brief = {
	.kind = CACHESSD_POLICY_ADMIT,
	.name = "old-short",
	.summary = "keeps long writes out",
	.state_size = sizeof(struct brief),
	.options = g_brief_options,
	.counters = g_brief_counters,
	.request = brief_request,
	.admit = {brief_admit},
};
CACHESSD_POLICY_REGISTER(g_brief);

/* Prefetching: the units after a read that missed. Its hooks that follow time only count. */

struct next {
	const struct cachessd_view *view;
	uint32_t depth;
	uint64_t misses, issued, found, unused, random, surprises;
	uint64_t timer_ran, die_went_idle;
};

static int
next_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct next *next = self;

	if (next->depth > 64) {
		return CACHESSD_FAIL(error, -EINVAL, "%u is too deep", next->depth);
	}
	next->view = view;
	next->random = cachessd_random(view) % 1000000;
	cachessd_set_timer(view, 1000);
	return 0;
}

static void
next_fini(void *self)
{
	((struct next *)self)->view = NULL;
}

static void
next_predict(void *self, const struct cachessd_request *request)
{
	struct next *next = self;
	uint64_t before = cachessd_prefetches_issued(next->view), issued = 0;

	if (request->op != CACHESSD_OP_READ || request->misses == 0) {
		return;
	}
	for (uint64_t i = 0; i < next->depth; i++) {
		issued += cachessd_prefetch(next->view, request->first_unit + request->units + i,
					    TAG) == 0;
	}
	next->misses += request->misses;
	next->issued += issued;
	next->surprises += cachessd_prefetches_issued(next->view) != before + issued;
	next->surprises += cachessd_prefetched_slots(next->view) < issued;
	next->surprises += cachessd_prefetch_quota(next->view) > next->view->slots;
	next->surprises += cachessd_now(next->view) < request->arrival_ns;
	cachessd_charge(next->view, 100);
}

static void
next_outcome(void *self, uint32_t unit, uint32_t tag, enum cachessd_outcome outcome)
{
	struct next *next = self;

	next->found += outcome == CACHESSD_OUTCOME_USED || outcome == CACHESSD_OUTCOME_LATE;
	next->unused += outcome == CACHESSD_OUTCOME_UNUSED;
	next->surprises += tag != TAG;
}

static void
next_timer(void *self)
{
	struct next *next = self;

	next->timer_ran = cachessd_read_bandwidth(next->view) > 0;
}

static void
next_die_idle(void *self, uint32_t die)
{
	struct next *next = self;

	next->die_went_idle |= cachessd_die_idle(next->view, die) &&
			       cachessd_channel_idle(next->view, die % next->view->channels);
}

#define VIEW(field)                                                                                \
	static double view_##field(const void *self)                                               \
	{                                                                                          \
		return ((const struct next *)self)->view->field;                                   \
	}
VIEW(slots)
VIEW(units)
VIEW(unit_bytes)
VIEW(units_per_page)
VIEW(units_per_block)
VIEW(channels)
VIEW(dies)
#define SEEN(field)                                                                                \
	{                                                                                          \
#field, "of the view", .derive = view_##field                                      \
	}

static const struct cachessd_option g_next_options[] = {
	{"old-next.depth", CACHESSD_OPTION_COUNT, offsetof(struct next, depth), "2", NULL,
	 "units fetched after a miss"},
	{NULL},
};

static const struct cachessd_counter g_next_counters[] = {
	COUNTER(next, misses),
	COUNTER(next, issued),
	COUNTER(next, found),
	COUNTER(next, unused),
	COUNTER(next, random),
	COUNTER(next, surprises),
	COUNTER(next, timer_ran),
	COUNTER(next, die_went_idle),
	SEEN(slots),
	SEEN(units),
	SEEN(unit_bytes),
	SEEN(units_per_page),
	SEEN(units_per_block),
	SEEN(channels),
	SEEN(dies),
	{NULL},
};

static const struct cachessd_policy g_next = {
	.kind = CACHESSD_POLICY_PREFETCH,
	.name = "old-next",
	.summary = "fetches the units after a miss",
	.state_size = sizeof(struct next),
	.options = g_next_options,
	.counters = g_next_counters,
	.init = next_init,
	.fini = next_fini,
	.timer = next_timer,
	.die_idle = next_die_idle,
	.outcome = next_outcome,
	.prefetch = {next_predict},
};
CACHESSD_POLICY_REGISTER(g_next);

/* Partition: a few slots. */

static uint32_t
share_quota(const void *self)
{
	return 4;
}

static uint32_t
share_limit(const void *self)
{
	return 6;
}

static const struct cachessd_policy g_share = {
	.kind = CACHESSD_POLICY_PARTITION,
	.name = "old-share",
	.summary = "gives prefetched data four slots, and six while there is room",
	.partition = {share_quota, share_limit},
};
CACHESSD_POLICY_REGISTER(g_share);
