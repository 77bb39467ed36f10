/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * C-Miner's correlation rules, and the mining of them. The reads are cut into sequences. A
 * subsequence is in a sequence if its addresses occur there in order, each within the gap of the
 * one before, and its support is the number of sequences that it is in. A frequent "a b" gives
 * the rule a -> b, and a frequent "a b c" gives a b -> c.
 */

#ifndef POLICY_PREFETCH_C_MINER_RULES_H
#define POLICY_PREFETCH_C_MINER_RULES_H

#include "policy/prefetch/backlog.h"
#include "policy/tally.h"

#define RULES_MAX_ANTECEDENT 2
#define RULES_MAX_CONSEQUENTS 16

/* No item, and no place in the history. */
#define RULES_NONE UINT16_MAX

struct rules_config {
	uint32_t history; /* reads */
	uint32_t sequence;
	uint32_t gap;
	uint32_t support;
	double confidence;
	uint32_t antecedent;  /* most addresses in one */
	uint32_t consequents; /* kept for each */
	uint32_t max_antecedents;
};

struct consequent {
	uint16_t item;
	uint16_t support; /* with the antecedent before it; 0 ends a short list */
};

/* What one mining found. */
struct rulebook {
	struct tally items;		/* by address; the count is the units of its latest read */
	bool *frequent;			/* by item */
	struct tally antecedents;	/* the count is its support */
	struct consequent *consequents; /* for each antecedent, best first */
};

static inline uint32_t
antecedent_key(uint32_t first, uint32_t second)
{
	return first << 16 | second; /* which is RULES_NONE for a single address */
}

/* A prefix of the search, and what follows it. */
struct projection {
	uint32_t key;
	uint32_t support;
	uint32_t place;	  /* the next at which the prefix ends; RULES_NONE after the last */
	uint32_t scanned; /* places below this have been counted */
	uint32_t count;
	uint32_t grown;
	uint16_t *items; /* that follow it, in order of first sight */

	/*
	 * By item, or 0: its support in the low half. The high half is its last place, or just the
	 * start of that sequence if the places are not chained.
	 */
	uint32_t *sightings;

	/*
	 * The chains of the places where the prefix and an item end. The entry of a place leads to
	 * the next, and entry `history` plus the item to the first.
	 */
	uint16_t *next;
	uint32_t kept;
	uint32_t needed; /* support, to get into `best` */
	struct consequent best[RULES_MAX_CONSEQUENTS];
};

/* Where a place's sequence starts, and the first place that is too far on to follow it. */
struct span {
	uint16_t start;
	uint16_t end;
};

struct rule_miner {
	struct rules_config config;
	struct extent *reads; /* a ring of the latest */
	uint64_t read_count;

	struct rulebook *book; /* being written; NULL between minings */
	uint64_t first_read;
	uint32_t places;
	uint32_t numbered;
	uint16_t *item_at; /* by place, as is the next */
	struct span *spans;
	uint32_t depth;
	struct projection stack[RULES_MAX_ANTECEDENT + 1];

	uint32_t rules; /* in the book so far */
	bool overflowed;
};

void rulebook_init(struct rulebook *book, struct arena *arena, const struct rules_config *config);

/* The miner's `config` is filled in already. */
void rule_miner_init(struct rule_miner *miner, struct arena *arena);

/* While a mining is under way, call rule_miner_run() at least once for each of these. */
void rule_miner_record(struct rule_miner *miner, struct extent read);

/* Begin to mine the history as it is now. No mining may be under way. */
void rule_miner_start(struct rule_miner *miner, struct rulebook *book);

/* Do about `effort` steps. Returns true if that finishes the book. */
bool rule_miner_run(struct rule_miner *miner, uint32_t effort);

#endif
