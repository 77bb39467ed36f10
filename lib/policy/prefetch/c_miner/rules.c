/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The search grows prefixes depth first over projected databases, as CloSpan (Yan, Han and Afshar
 * 2003) does. With a gap, every place at which a prefix ends matters, not only the first in each
 * sequence. The stack is explicit, so that the search can stop anywhere.
 */

#include "policy/prefetch/c_miner/rules.h"

#include "base/util.h"

/* What a look-up in a tally counts for, against one for a place or an item. */
#define TALLY_WORK 12

void
rulebook_init(struct rulebook *book, struct arena *arena, const struct rules_config *config)
{
	tally_init(&book->items, arena, config->history);
	tally_init(&book->antecedents, arena, config->max_antecedents);
	ARENA_TABLE(arena, book->frequent, config->history);
	ARENA_TABLE(arena, book->consequents,
		    (size_t)config->max_antecedents * config->consequents);
}

void
rule_miner_init(struct rule_miner *miner, struct arena *arena)
{
	uint32_t history = miner->config.history;

	ARENA_TABLE(arena, miner->reads, history);
	ARENA_TABLE(arena, miner->item_at, history);
	ARENA_TABLE(arena, miner->spans, history);
	for (uint32_t depth = 0; depth <= miner->config.antecedent; depth++) {
		ARENA_TABLE(arena, miner->stack[depth].items, history + 1);
		ARENA_TABLE(arena, miner->stack[depth].sightings, history);
		ARENA_TABLE(arena, miner->stack[depth].next, 2 * history);
	}
}

void
rule_miner_record(struct rule_miner *miner, struct extent read)
{
	miner->reads[miner->read_count++ % miner->config.history] = read;
}

/* The least support at which a rule of this antecedent is frequent and confident enough. */
static uint32_t
least_support(const struct rules_config *config, uint32_t of)
{
	uint32_t support = MAX((uint32_t)(config->confidence * of), config->support);

	return support + (ratio(support, of) < config->confidence);
}

static void
projection_start(struct projection *projection, uint32_t key, uint32_t support, uint32_t place)
{
	projection->key = key;
	projection->support = support;
	projection->place = place;
	projection->scanned = projection->count = projection->grown = projection->kept = 0;
}

void
rule_miner_start(struct rule_miner *miner, struct rulebook *book)
{
	tally_clear(&book->items);
	tally_clear(&book->antecedents);
	miner->book = book;
	miner->places = (uint32_t)MIN(miner->read_count, miner->config.history);
	miner->first_read = miner->read_count - miner->places;
	miner->numbered = miner->depth = miner->rules = 0;
	miner->overflowed = false;
	projection_start(&miner->stack[0], 0, 0, RULES_NONE);
	miner->stack[0].needed = UINT32_MAX; /* the empty prefix makes no rules */
}

/*
 * The items from place `from` to the end of `span` follow the prefix, and new ones add to `count`.
 * Their places are `chained` only if longer prefixes will need them. Nearly all of the time goes
 * here, so it has no branch that depends on the data.
 */
static inline void
extend(const struct rule_miner *miner, const struct projection *projection, size_t *count,
       size_t from, struct span span, bool chained)
{
	const uint32_t in_sequence = (uint32_t)span.start << 16 | 1, firsts = miner->config.history;
	const uint16_t *item_at = miner->item_at;
	uint16_t *items = projection->items, *next = projection->next;
	uint32_t *sightings = projection->sightings;

#pragma GCC unroll 2
	for (size_t place = from; place < span.end; place++) {
		uint32_t item = item_at[place], before = sightings[item];

		sightings[item] = ((chained ? place : span.start) << 16) + (uint16_t)before +
				  (before < in_sequence);
		items[*count] = item;
		*count += before == 0;
		if (chained) {
			next[(before >> 16) + ((firsts + item) & -(before == 0))] = place;
			next[place] = RULES_NONE;
		}
	}
}

/* Copy the history out of the ring, oldest first, which also projects the empty prefix. */
static NOINLINE uint32_t
number_reads(struct rule_miner *miner, uint32_t effort)
{
	const struct rules_config config = miner->config;
	struct tally *items = &miner->book->items;
	const uint32_t places = miner->places, from = miner->numbered;
	const uint32_t end = from + MIN(DIV_ROUND_UP(effort, TALLY_WORK), places - from);
	uint32_t at = (miner->first_read + from) % config.history;
	uint32_t offset = (miner->first_read + from) % config.sequence;
	size_t count = miner->stack[0].count;

	for (uint32_t ahead = at; ahead < MIN(at + end - from, config.history); ahead++) {
		tally_warm(items, miner->reads[ahead].unit);
	}
	for (uint32_t place = from; place < end; place++) {
		uint32_t item = tally_enter(items, miner->reads[at].unit);
		uint32_t reach = MIN(config.gap + 1, config.sequence - offset);
		uint16_t start = place - MIN(offset, place);

		items->entries[item].count = miner->reads[at].units;
		miner->book->frequent[item] = false;
		miner->item_at[place] = item;
		miner->spans[place] = (struct span){start, MIN(place + reach, places)};
		extend(miner, &miner->stack[0], &count, place, (struct span){start, place + 1},
		       true);
		at = at + 1 == config.history ? 0 : at + 1;
		offset = offset + 1 == config.sequence ? 0 : offset + 1;
	}
	miner->stack[0].count = count;
	miner->numbered = end;
	return (end - from) * TALLY_WORK;
}

/* Count what comes within the gap of the prefix's next places. */
static ALWAYS_INLINE uint32_t
scan_places(const struct rule_miner *miner, struct projection *projection, uint32_t effort,
	    bool chained)
{
	const uint16_t *next = projection[-1].next;
	uint32_t place = projection->place, scanned = projection->scanned, work = 0;
	size_t count = projection->count;

	for (; place != RULES_NONE && work < effort; place = next[place]) {
		struct span span = miner->spans[place];
		uint32_t from = MAX(place + 1, scanned);

		extend(miner, projection, &count, from, span, chained);
		scanned = span.end;
		work += 2 + span.end - from;
	}
	projection->place = place;
	projection->scanned = scanned;
	projection->count = count;
	return work;
}

static NOINLINE uint32_t
scan(const struct rule_miner *miner, struct projection *projection, uint32_t effort)
{
	return miner->depth < miner->config.antecedent
		       ? scan_places(miner, projection, effort, true)
		       : scan_places(miner, projection, effort, false);
}

/* Keep a rule that has the support needed. Of equal ones, the first to follow is the better. */
static inline void
keep_rule(struct projection *projection, uint32_t width, struct consequent rule)
{
	struct consequent *best = projection->best;
	uint32_t at = projection->kept < width ? projection->kept++ : width - 1;

	for (; at > 0 && best[at - 1].support < rule.support; at--) {
		best[at] = best[at - 1];
	}
	best[at] = rule;
	if (projection->kept == width) {
		projection->needed = best[width - 1].support + 1;
	}
}

/* Forget the sightings of items with less than `support`, and stop at the first other one. */
static inline size_t
skip_rare(const struct projection *projection, size_t from, size_t end, uint32_t support)
{
	const uint16_t *items = projection->items;
	uint32_t *sightings = projection->sightings;

	for (; from < end && (uint16_t)sightings[items[from]] < support; from++) {
		sightings[items[from]] = 0;
	}
	return from;
}

/* Go through what follows the prefix, until something frequent makes a longer one. */
static NOINLINE uint32_t
grow_prefix(struct rule_miner *miner, struct projection *projection, uint32_t effort)
{
	const struct rules_config *config = &miner->config;
	uint32_t first = projection->grown, end = MIN(first + effort, projection->count);
	uint32_t grows_at = miner->depth < config->antecedent ? config->support : UINT32_MAX;

	for (size_t i = first;
	     (i = skip_rare(projection, i, end, MIN(projection->needed, grows_at))) < end; i++) {
		uint32_t item = projection->items[i],
			 support = (uint16_t)projection->sightings[item];

		projection->sightings[item] = 0;
		if (support >= projection->needed) {
			keep_rule(projection, config->consequents,
				  (struct consequent){item, support});
		}
		if (support >= grows_at) {
			uint32_t key = miner->depth++ == 0
					       ? antecedent_key(item, RULES_NONE)
					       : antecedent_key(projection->key >> 16, item);

			miner->book->frequent[item] = true;
			projection_start(projection + 1, key, support,
					 projection->next[config->history + item]);
			tally_warm(&miner->book->antecedents, key);
			projection[1].needed = least_support(config, support);
			end = i + 1;
			break;
		}
	}
	projection->grown = end;
	return 4 + end - first;
}

static void
write_rules(struct rule_miner *miner, const struct projection *projection)
{
	struct rulebook *book = miner->book;
	uint32_t width = miner->config.consequents;
	uint32_t antecedent = tally_enter(&book->antecedents, projection->key);

	if (antecedent == CACHESSD_NONE) {
		miner->overflowed = true;
		return;
	}
	book->antecedents.entries[antecedent].count = projection->support;
	for (uint32_t i = 0; i < width; i++) {
		book->consequents[antecedent * width + i] =
			i < projection->kept ? projection->best[i] : (struct consequent){0};
	}
	miner->rules += projection->kept;
}

bool
rule_miner_run(struct rule_miner *miner, uint32_t effort)
{
	for (uint32_t work = 0; work < effort;) {
		struct projection *projection = &miner->stack[miner->depth];

		if (miner->numbered < miner->places) {
			work += number_reads(miner, effort - work);
		} else if (projection->place != RULES_NONE) {
			work += scan(miner, projection, effort - work);
		} else if (projection->grown < projection->count) {
			work += grow_prefix(miner, projection, effort - work);
		} else if (miner->depth > 0) {
			if (projection->kept > 0) {
				write_rules(miner, projection);
				work += TALLY_WORK;
			}
			miner->depth--;
		} else {
			miner->book = NULL;
			return true;
		}
	}
	return false;
}
