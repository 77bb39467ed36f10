/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * C-Miner (Li, Chen, Srinivasan and Zhou 2004), inside the drive as Li et al. 2022 run it. It
 * mines frequent ordered subsequences of the recent reads, turns them into rules with
 * confidences, and fetches what the rules say will follow the reads just seen.
 *
 * Departures:
 * - Li et al. 2022 give only its fixed 8% partition, so every other default is ours.
 * - The original mines a whole trace beforehand. This mines a sliding history, spread over
 *   requests, and the old rules serve until the new ones are complete.
 * - Rules need subsequences of three addresses at most, so the search stops there and has no use
 *   for CloSpan's test for closed ones.
 */

#include "base/util.h"
#include "policy/prefetch/c_miner/rules.h"

#define MAX_GAP 64

struct c_miner {
	uint32_t period;
	uint32_t max_units;
	uint32_t effort;
	uint64_t mine_ns;

	struct arena arena;
	uint32_t waited; /* requests since a mining began */
	struct rule_miner miner;
	struct rulebook books[2];
	struct rulebook *book; /* in use; the other is being written */
	uint32_t rules;

	/* The latest reads, at their numbers modulo MAX_GAP. */
	uint32_t recent_units[MAX_GAP];
	uint16_t recent_items[MAX_GAP]; /* in `book`; RULES_NONE if not frequent */
	struct backlog backlog;

	uint64_t minings;
	uint64_t minings_cut;
	uint64_t triggers;
};

/* The consequents that one read will fetch, best first. */
struct choice {
	uint32_t count;
	uint32_t settled; /* these first ones came from longer antecedents, and stay */
	struct chosen {
		uint16_t item;
		uint16_t support;
		uint32_t of; /* the confidence is support / of */
	} best[RULES_MAX_CONSEQUENTS];
};

static int
c_miner_init(void *self, const struct cachessd_view *view, struct cachessd_error *error)
{
	struct c_miner *c_miner = self;

	c_miner->arena.view = view;
	rule_miner_init(&c_miner->miner, &c_miner->arena);
	rulebook_init(&c_miner->books[0], &c_miner->arena, &c_miner->miner.config);
	rulebook_init(&c_miner->books[1], &c_miner->arena, &c_miner->miner.config);
	c_miner->book = &c_miner->books[0];
	for (uint32_t i = 0; i < MAX_GAP; i++) {
		c_miner->recent_units[i] = CACHESSD_NONE;
		c_miner->recent_items[i] = RULES_NONE;
	}
	return c_miner->arena.status;
}

static uint64_t
c_miner_metadata_bytes(const void *self)
{
	const struct c_miner *c_miner = self;

	return c_miner->arena.bytes + sizeof(c_miner->backlog);
}

static uint32_t
frequent_item(const struct rulebook *book, uint32_t unit)
{
	uint32_t item = tally_find(&book->items, unit);

	return item != CACHESSD_NONE && book->frequent[item] ? item : RULES_NONE;
}

static bool
surer(struct chosen a, struct chosen b)
{
	return a.support * b.of > b.support * a.of;
}

/* Returns false if `rule` is too unsure for a full choice, as any weaker one will be. */
static bool
offer(struct choice *choice, uint32_t width, struct chosen rule)
{
	struct chosen *best = choice->best;
	uint32_t at = 0;

	if (choice->count == width && (choice->settled == width || !surer(rule, best[width - 1]))) {
		return false;
	}
	while (at < choice->count && best[at].item != rule.item) {
		at++;
	}
	if (at < choice->count) {
		if (at < choice->settled || !surer(rule, best[at])) {
			return true;
		}
	} else if (at == width) {
		at--;
	} else {
		choice->count++;
	}
	for (; at > choice->settled && surer(rule, best[at - 1]); at--) {
		best[at] = best[at - 1];
	}
	best[at] = rule;
	return true;
}

static void
match(const struct c_miner *c_miner, uint32_t key, struct choice *choice)
{
	const struct rulebook *book = c_miner->book;
	uint32_t width = c_miner->miner.config.consequents;
	uint32_t antecedent = tally_find(&book->antecedents, key);

	for (uint32_t i = 0; antecedent != CACHESSD_NONE && i < width; i++) {
		struct consequent rule = book->consequents[antecedent * width + i];
		struct chosen chosen = {rule.item, rule.support,
					book->antecedents.entries[antecedent].count};

		if (rule.support == 0 || !offer(choice, width, chosen)) {
			break;
		}
	}
}

/* The rules of two addresses choose first, and those of this one alone fill what is left. */
static void
fetch_consequents(struct c_miner *c_miner, uint32_t item)
{
	const struct rules_config *config = &c_miner->miner.config;
	struct choice choice;

	choice.count = choice.settled = 0;
	for (uint32_t back = 1; config->antecedent > 1 && back <= config->gap; back++) {
		uint32_t earlier =
			c_miner->recent_items[(c_miner->miner.read_count - back) % MAX_GAP];

		if (earlier != RULES_NONE) {
			match(c_miner, antecedent_key(earlier, item), &choice);
		}
	}
	choice.settled = choice.count;
	match(c_miner, antecedent_key(item, RULES_NONE), &choice);

	for (uint32_t i = 0; i < choice.count; i++) {
		const struct tally_entry *read = &c_miner->book->items.entries[choice.best[i].item];

		backlog_add(&c_miner->backlog, (struct extent){read->key, read->count});
	}
	if (choice.count > 0) {
		c_miner->triggers++;
		backlog_issue(&c_miner->backlog, c_miner->arena.view);
	}
}

static void
see_read(struct c_miner *c_miner, const struct cachessd_request *request)
{
	struct extent read = {request->first_unit, MIN(request->units, c_miner->max_units)};
	uint32_t item = frequent_item(c_miner->book, read.unit);

	if (item != RULES_NONE) {
		fetch_consequents(c_miner, item);
	}
	c_miner->recent_units[c_miner->miner.read_count % MAX_GAP] = read.unit;
	c_miner->recent_items[c_miner->miner.read_count % MAX_GAP] = item;
	rule_miner_record(&c_miner->miner, read);
	cachessd_charge(c_miner->arena.view, c_miner->mine_ns);
}

static void
use_book(struct c_miner *c_miner, struct rulebook *book)
{
	c_miner->book = book;
	c_miner->rules = c_miner->miner.rules;
	c_miner->minings++;
	c_miner->minings_cut += c_miner->miner.overflowed;
	for (uint32_t i = 0; i < MAX_GAP; i++) {
		c_miner->recent_items[i] = frequent_item(book, c_miner->recent_units[i]);
	}
}

static void
c_miner_predict(void *self, const struct cachessd_request *request)
{
	struct c_miner *c_miner = self;
	struct rule_miner *miner = &c_miner->miner;
	struct rulebook *spare = &c_miner->books[c_miner->book == &c_miner->books[0]];

	if (request->op == CACHESSD_OP_READ && request->units > 0) {
		see_read(c_miner, request);
	} else if (request->op != CACHESSD_OP_WRITE) {
		return;
	}

	/* A mining waits for the one before it, and for a read that the last one did not have. */
	c_miner->waited += c_miner->waited < c_miner->period;
	if (c_miner->waited == c_miner->period && miner->book == NULL &&
	    miner->read_count > miner->first_read + miner->places) {
		c_miner->waited = 0;
		rule_miner_start(miner, spare);
	}
	if (miner->book != NULL && rule_miner_run(miner, c_miner->effort)) {
		use_book(c_miner, spare);
	}
}

static void
c_miner_timer(void *self)
{
	struct c_miner *c_miner = self;

	backlog_issue(&c_miner->backlog, c_miner->arena.view);
}

static double
rules_in_use(const void *self)
{
	return ((const struct c_miner *)self)->rules;
}

#define AT(name) offsetof(struct c_miner, name)
#define COUNT(name) CACHESSD_OPTION_COUNT, AT(name)

static const struct cachessd_option g_options[] = {
	{"c-miner.history", COUNT(miner.config.history), "8192", "2..65535",
	 "latest reads that are mined"},
	{"c-miner.period", COUNT(period), "1024", "1..",
	 "reads and writes from one mining to the next"},
	{"c-miner.sequence", COUNT(miner.config.sequence), "100", "2..65535",
	 "reads in a sequence"},
	{"c-miner.gap", COUNT(miner.config.gap), "10", "1..64",
	 "most reads from one address of a rule to the next; 1 is adjacent"},
	{"c-miner.support", COUNT(miner.config.support), "3", "1..65535",
	 "sequences that a rule must hold in"},
	{"c-miner.confidence", CACHESSD_OPTION_SHARE, AT(miner.config.confidence), "10%", NULL,
	 "least share of its antecedent's sequences that a rule must hold in"},
	{"c-miner.antecedent", COUNT(miner.config.antecedent), "2", "1..2",
	 "most addresses that a rule matches"},
	{"c-miner.consequents", COUNT(miner.config.consequents), "4", "1..16",
	 "most addresses fetched after a read"},
	{"c-miner.max_antecedents", COUNT(miner.config.max_antecedents), "32768", "1..4194304",
	 "antecedents whose rules are kept"},
	{"c-miner.max_units", COUNT(max_units), "256", "1..65536",
	 "most units fetched at one address"},
	{"c-miner.effort", COUNT(effort), "500", "1..1000000000",
	 "steps of mining done with each request; more finishes sooner and stalls longer"},
	{"c-miner.mine_time", CACHESSD_OPTION_TIME, AT(mine_ns), "0", "0..1s",
	 "firmware time for each read, for mining and matching"},
	{NULL},
};

static const struct cachessd_counter g_counters[] = {
	{"minings", "minings finished", AT(minings)},
	{"minings_cut", "of those, how many lost rules to c-miner.max_antecedents",
	 AT(minings_cut)},
	{"rules", "rules in use now", 0, rules_in_use},
	{"triggers", "reads that matched a rule", AT(triggers)},
	{NULL},
};

static const struct cachessd_profile g_schemes[] = {
	{"c-miner", "prefetching by mined block correlations, into a fixed partition",
	 "prefetch.policy=c-miner buffer.partition=fixed"},
	{NULL},
};

static const struct cachessd_policy g_c_miner = {
	.kind = CACHESSD_POLICY_PREFETCH,
	.flags = CACHESSD_POLICY_LEARNS,
	.name = "c-miner",
	.summary = "mines rules for which reads follow which, and fetches what they predict",
	.citation = "Li et al., FAST 2004",
	.state_size = sizeof(struct c_miner),
	.options = g_options,
	.counters = g_counters,
	.schemes = g_schemes,
	.init = c_miner_init,
	.metadata_bytes = c_miner_metadata_bytes,
	.timer = c_miner_timer,
	.prefetch = {.predict = c_miner_predict},
};

CACHESSD_POLICY_REGISTER(g_c_miner);
