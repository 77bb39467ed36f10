/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The policy interface. Policies decide; the buffer and the FTL act. A policy sees requests, and
 * slot or block numbers, never data, so a faulty one can cost time but cannot corrupt a drive.
 *
 * A policy is one struct cachessd_policy and one CACHESSD_POLICY_REGISTER(), in the tree or
 * in a plug-in. Each hook's `self` is the policy's own state: `state_size` zeroed bytes, with
 * its options filled in. Every hook is optional unless it says otherwise.
 *
 * Decisions take effect at once, in the order requests arrive: a victim's slot number is free
 * for the next unit even while flash is still being programmed, and only the host waits.
 */

#ifndef CACHESSD_POLICY_H
#define CACHESSD_POLICY_H

#include "cachessd/config.h"
#include "cachessd/list.h"
#include "cachessd/request.h"

#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if a plug-in built for the old value would break. */
#define CACHESSD_POLICY_ABI 1

enum cachessd_policy_kind {
	CACHESSD_POLICY_REPLACE,   /* whom to evict */
	CACHESSD_POLICY_ADMIT,	   /* whether a write enters */
	CACHESSD_POLICY_PREFETCH,  /* what to fetch early */
	CACHESSD_POLICY_PARTITION, /* how much room prefetched data gets */
	CACHESSD_POLICY_GC,	   /* which block to collect */
	CACHESSD_POLICY_PLACE,	   /* which pool of blocks a write goes to */
};

#define CACHESSD_POLICY_KINDS 6

/* Such as "replace", and the option that chooses one: "buffer.replace". */
const char *cachessd_policy_kind_name(enum cachessd_policy_kind kind);
const char *cachessd_policy_kind_option(enum cachessd_policy_kind kind);

/* The device as one policy sees it, read-only and always current. */
struct cachessd_view {
	uint32_t slots; /* slot numbers are below this; it is at least 1 */
	uint32_t units; /* unit numbers are below this */
	uint32_t unit_bytes;
	uint32_t units_per_page;
	uint32_t
		units_per_block; /* for a GC policy under ftl.gc_unit=superblock, of a superblock */
	uint32_t channels;
	uint32_t dies;	  /* in all; die d is on channel d % channels */
	uint32_t planes;  /* in all; a page on each is the most that flash programs at once */
	uint32_t pools;	  /* of blocks, whose data is kept apart; at least 1 */
	uint32_t handles; /* FDP's placement handles, which is then `pools` too; or 0 */
};

enum cachessd_cause {
	CACHESSD_CAUSE_READ,
	CACHESSD_CAUSE_WRITE,
	CACHESSD_CAUSE_PREFETCH, /* with buffer.partition=shared */
	CACHESSD_CAUSE_ADOPT,	 /* it was there when this policy took over a running drive */
};

/* One unit being touched. */
struct cachessd_access {
	uint32_t unit;
	enum cachessd_cause cause;
	const struct cachessd_request *request; /* NULL unless the cause is a read or a write */
	struct cachessd_label label;		/* CACHESSD_NEVER where it is not known */
};

/* Why a unit left its slot. */
enum cachessd_reason {
	CACHESSD_REASON_EVICTED,
	CACHESSD_REASON_TRIMMED,  /* or formatted, or lost in a power cut */
	CACHESSD_REASON_BYPASSED, /* a write to it went straight to flash */
};

/* What became of a prefetch. Each has exactly one outcome, once it is known. */
enum cachessd_outcome {
	CACHESSD_OUTCOME_USED,	 /* a read found it there */
	CACHESSD_OUTCOME_LATE,	 /* a read found it on its way */
	CACHESSD_OUTCOME_UNUSED, /* evicted, overwritten or trimmed first */
};

/*
 * A replacement policy holds the slots from `insert` until `remove`: all that are in use,
 * except those of a separate prefetch partition.
 */
struct cachessd_replace_ops {
	/* A unit is about to enter, before room is made. Return false to keep it out. */
	bool (*miss)(void *self, const struct cachessd_access *access);

	/*
	 * Required. Room is needed for `access`: call cachessd_evict() at least once. The policy
	 * holds at least one slot, but may hold far fewer than view->slots.
	 */
	void (*evict)(void *self, const struct cachessd_access *access);

	/* Required. Adoption calls it with no `miss` before it. */
	void (*insert)(void *self, uint32_t slot, const struct cachessd_access *access);

	void (*hit)(void *self, uint32_t slot, const struct cachessd_access *access);

	/* Required, and called from within cachessd_evict() too. The slot is still as it was. */
	void (*remove)(void *self, uint32_t slot, enum cachessd_reason reason);

	/* A dirty slot has turned clean and stays. */
	void (*cleaned)(void *self, uint32_t slot);

	/*
	 * For buffer.destage=eager: put the next victims in `slots`, soonest first, and return how
	 * many they are. Name those that would go before a unit that entered now, if new units kept
	 * coming, up to `count`. A good guess will do, and it must change no decision.
	 */
	uint32_t (*victims)(void *self, uint32_t *slots, uint32_t count);
};

struct cachessd_admit_ops {
	/*
	 * Whether this unit of a write goes to the buffer; if not, it goes to flash and takes a
	 * `resident` copy with it. The units of one write come in order, before those of the next.
	 */
	bool (*admit)(void *self, const struct cachessd_access *access, bool resident);
};

struct cachessd_prefetch_ops {
	/* A request has been issued, and request->misses is known: call cachessd_prefetch(). */
	void (*predict)(void *self, const struct cachessd_request *request);
};

/* Prefetched data lives in an LRU list of its own until it is written. */
struct cachessd_partition_ops {
	/*
	 * In a full buffer, a prefetch displaces other data only while prefetched data holds fewer
	 * slots than this, and other data displaces prefetched only while it holds more. With no
	 * such hook there is no partition, and prefetched data goes to the replacement policy.
	 */
	uint32_t (*quota)(const void *self);

	/* The most slots that it may hold even while others are free. The default is the quota. */
	uint32_t (*limit)(const void *self);
};

/*
 * A plane that is short of room. A block is closed from when it is full until GC takes it. Under
 * ftl.gc_unit=superblock there is one plane, and its blocks are the superblocks.
 */
struct cachessd_plane {
	uint32_t first_block; /* blocks are numbered through all planes */
	uint32_t blocks;
	uint32_t fewest_valid; /* units that its emptiest closed block holds */
	uint32_t most_valid; /* a block that holds more gives back no page; at least fewest_valid */
};

struct cachessd_gc_ops {
	/*
	 * Required. Return a closed block of `plane` to collect. Given any other, the FTL takes the
	 * emptiest and the device reports a failure. It also takes the emptiest, without asking,
	 * once twice as many victims in a row as the plane has blocks have given back nothing.
	 */
	uint32_t (*victim)(void *self, const struct cachessd_plane *plane);
};

#define CACHESSD_MAX_POOLS 64

struct cachessd_place_ops {
	/*
	 * Return the pool for this unit of a write, below view->pools. The buffer has yet to make
	 * the unit dirty, and keeps the answer for its destage. Given any other, it takes 0 and the
	 * device reports a failure. With no such hook, all goes to 0, where preconditioning puts
	 * its data.
	 */
	uint32_t (*pool)(void *self, const struct cachessd_access *access);

	/* How many it wants, unless ftl.pools or fdp.handles says. 0 stands for two. */
	uint32_t pools;
};

/* A figure for the results. A table ends with a row that has no name. */
struct cachessd_counter {
	const char *name;
	const char *help;
	uint32_t offset; /* of a uint64_t in the state, which a statistics reset zeroes */
	double (*derive)(const void *self); /* if set, gives the value instead */
};

/* It needs cachessd_access.label, so it runs in replay only. */
#define CACHESSD_POLICY_OFFLINE 0x1
/* It remembers what followed what, so warming up on the measured trace itself flatters it. */
#define CACHESSD_POLICY_LEARNS 0x2
/* A replacement policy that calls cachessd_clean() in good time, so eager destaging leaves it be.
 */
#define CACHESSD_POLICY_CLEANS 0x4
/* A replacement policy that relies on its choice of dies or channels, which some drives ignore. */
#define CACHESSD_POLICY_PLACES 0x8

struct cachessd_policy {
	enum cachessd_policy_kind kind;
	uint32_t flags;
	const char *name;
	const char *summary;
	const char *citation;
	size_t state_size;

	const struct cachessd_option *options; /* named "POLICY.NAME"; policies may share names */
	const struct cachessd_counter *counters;
	const struct cachessd_profile *schemes;

	/* Return 0, -ENOMEM, or -EINVAL with `error` filled in. Keep `view`; do not act yet. */
	int (*init)(void *self, const struct cachessd_view *view, struct cachessd_error *error);

	/* Called even if `init` failed. Memory from cachessd_alloc() needs no freeing. */
	void (*fini)(void *self);

	/* The memory that firmware would need for this policy now. Keep it cheap. */
	uint64_t (*metadata_bytes)(const void *self);

	/* Any request, before its first unit is looked up. Others may come between its units. */
	void (*request)(void *self, const struct cachessd_request *request);

	void (*timer)(void *self);
	void (*die_idle)(void *self, uint32_t die);
	void (*outcome)(void *self, uint32_t unit, uint32_t tag, enum cachessd_outcome outcome);

	/* Each has room to grow without moving the others. */
	union {
		struct cachessd_replace_ops replace;
		struct cachessd_admit_ops admit;
		struct cachessd_prefetch_ops prefetch;
		struct cachessd_partition_ops partition;
		struct cachessd_gc_ops gc;
		struct cachessd_place_ops place;
		void *reserved[16];
	};
};

/*
 * For a tool that watches a plug-in's hooks by standing in for them: the library's own copy of the
 * plug-in's policy that `config` chooses for `kind`, or NULL if it chooses a built-in one. All
 * copies of `config` share it, so change it before any device is made from them.
 */
struct cachessd_policy *cachessd_config_plugin_policy(struct cachessd_config *config,
						      enum cachessd_policy_kind kind);

/* Looking. These work in any hook. */

uint64_t cachessd_now(const struct cachessd_view *view);

/* The slot that holds or awaits `unit`, or CACHESSD_NONE. */
uint32_t cachessd_lookup(const struct cachessd_view *view, uint32_t unit);

/* The unit in `slot`, or CACHESSD_NONE if it is free. */
uint32_t cachessd_slot_unit(const struct cachessd_view *view, uint32_t slot);

bool cachessd_slot_dirty(const struct cachessd_view *view, uint32_t slot);

/* Walk the dirty slots, least recently written first. CACHESSD_NONE starts and ends the walk. */
uint32_t cachessd_next_dirty(const struct cachessd_view *view, uint32_t slot);

uint32_t cachessd_used_slots(const struct cachessd_view *view);
uint32_t cachessd_free_slots(const struct cachessd_view *view);
uint32_t cachessd_dirty_slots(const struct cachessd_view *view);

/* Slots that a prefetch filled and that have not been written since. */
uint32_t cachessd_prefetched_slots(const struct cachessd_view *view);

/* The prefetch partition's quota of slots, or all of them in `init` or with no partition. */
uint32_t cachessd_prefetch_quota(const struct cachessd_view *view);

/* Units that any policy has prefetched since the drive was made. A statistics reset leaves it. */
uint64_t cachessd_prefetches_issued(const struct cachessd_view *view);

/* Units evicted so far, by any policy. A statistics reset leaves it alone. */
uint64_t cachessd_evictions(const struct cachessd_view *view);

/* A die is idle if it has no work, and a channel if all of its dies are. */
bool cachessd_die_idle(const struct cachessd_view *view, uint32_t die);
bool cachessd_channel_idle(const struct cachessd_view *view, uint32_t channel);

/* The most bytes a second that flash can deliver to the host. */
uint64_t cachessd_read_bandwidth(const struct cachessd_view *view);

/* How long a lone read of a unit, or program of a page, holds its die; the mean of the page types.
 */
uint64_t cachessd_read_time(const struct cachessd_view *view);
uint64_t cachessd_program_time(const struct cachessd_view *view);

/* Whether `slot` lacks some of its unit, which must be read before the unit can be programmed. */
bool cachessd_slot_partial(const struct cachessd_view *view, uint32_t slot);

/* Whether the data of `slot` is still on its way to flash. Evicting it frees no memory until then.
 */
bool cachessd_slot_programming(const struct cachessd_view *view, uint32_t slot);

/* Units on their way to flash, whether cleaned, evicted or bypassing. */
uint32_t cachessd_programming_units(const struct cachessd_view *view);

/* Looking at a plane, in `victim`. A block of another plane is not closed, and gives 0. */

bool cachessd_block_closed(const struct cachessd_plane *plane, uint32_t block);
uint32_t cachessd_block_valid(const struct cachessd_plane *plane, uint32_t block);
uint32_t cachessd_block_erases(const struct cachessd_plane *plane, uint32_t block);

/* The pool of a closed block. Data that is in none of the policy's has view->pools or more. */
uint32_t cachessd_block_pool(const struct cachessd_plane *plane, uint32_t block);

/* Since a closed block was filled or last lost a unit, counted in such changes to any block. */
uint64_t cachessd_block_age(const struct cachessd_plane *plane, uint32_t block);

/* Of the closed blocks that hold `valid` units, the one of greatest age; or CACHESSD_NONE. */
uint32_t cachessd_block_with_valid(const struct cachessd_plane *plane, uint32_t valid);

/* Walk the closed blocks in the order they were filled. CACHESSD_NONE starts and ends the walk. */
uint32_t cachessd_next_closed_block(const struct cachessd_plane *plane, uint32_t block);

/* Services. These work in any hook. */

/* Zeroed memory that lives as long as the policy, or NULL. It is meant for `init`. */
void *cachessd_alloc(const struct cachessd_view *view, size_t count, size_t size);

/* 64 random bits, from `seed`. Each kind of policy has a stream of its own. */
uint64_t cachessd_random(const struct cachessd_view *view);

/* Call `timer` once, after `delay_ns` (at least 1) of model time, in place of any earlier call. */
void cachessd_set_timer(const struct cachessd_view *view, uint64_t delay_ns);

/*
 * For a replacement policy under buffer.read_allocate: while `declining`, read misses take no slot,
 * and its `miss` hook is not asked. That is quicker than refusing each. Other kinds are ignored.
 */
void cachessd_decline_reads(const struct cachessd_view *view, bool declining);

/* Spend firmware time. It delays the request at hand, and later ones wait until it is over. */
void cachessd_charge(const struct cachessd_view *view, uint64_t time_ns);

/* The same for work that the request at hand need not wait for, so that only later ones do. */
void cachessd_charge_after(const struct cachessd_view *view, uint64_t time_ns);

/* Give up: the device reports a failure with this reason, which ends a replay. */
void cachessd_fail(const struct cachessd_view *view, const char *reason);

/*
 * Acting. These work in `request`, `timer`, `die_idle` and `predict`; evicting and cleaning
 * also work in `miss` and `evict`. Anywhere else, or given a slot that is not in use, they do
 * nothing and the device reports a failure.
 */

/* Free `slot`. Dirty data is programmed on `channel` if it has room; CACHESSD_NONE for any. */
void cachessd_evict(const struct cachessd_view *view, uint32_t slot, uint32_t channel);

/* Program a dirty `slot` in the background and keep it. `die` is a hint likewise. */
void cachessd_clean(const struct cachessd_view *view, uint32_t slot, uint32_t die);

/*
 * Page padding, for an FTL that maps blocks. Clean all that is dirty in the erase block's worth of
 * addresses around `slot`, and have the rest read from flash, so that the block is written whole.
 * It works in `cleaned` too. Under any other FTL it does nothing.
 */
void cachessd_pad(const struct cachessd_view *view, uint32_t slot);

/*
 * Fetch `unit` in the background; `outcome` gets `tag` back. Returns 0, -EEXIST if the buffer
 * has it, -ENOENT if it is unmapped or beyond the drive, or -ENOSPC if there is no room.
 */
int cachessd_prefetch(const struct cachessd_view *view, uint64_t unit, uint32_t tag);

/* The linker gathers these, so that adding a policy edits no list. */
struct cachessd_policy_entry {
	const struct cachessd_policy *policy;

	/*
	 * CACHESSD_POLICY_ABI in the low half. The high half is the size of *policy, so that the
	 * structure can grow at its end; 0 stands for its size in release 0.1.0.
	 */
	uint64_t abi;
};

struct cachessd_policy_table {
	const struct cachessd_policy_entry *first;
	const struct cachessd_policy_entry *end;
};

/*
 * As cachessd_config_load_plugin(), for policies that the program has made itself. `name` stands
 * for the path. What they point to must outlive `config`, its copies and their devices.
 */
int cachessd_config_add_policies(struct cachessd_config *config, const char *name,
				 const struct cachessd_policy_table *table,
				 struct cachessd_error *error);

extern const struct cachessd_policy_entry __start_cachessd_policies[]
	__attribute__((visibility("hidden")));
extern const struct cachessd_policy_entry __stop_cachessd_policies[]
	__attribute__((visibility("hidden")));

/* What a plug-in's loader calls. Each file that includes this header offers the same one. */
struct cachessd_policy_table cachessd_policy_table(void);

#if defined(__PIC__) && !defined(__PIE__)
__attribute__((weak, visibility("default"))) struct cachessd_policy_table
cachessd_policy_table(void)
{
	struct cachessd_policy_table table = {__start_cachessd_policies, __stop_cachessd_policies};

	return table;
}
#endif

#define CACHESSD_POLICY_REGISTER(policy)                                                           \
	static const struct cachessd_policy_entry policy##_entry                                   \
		__attribute__((used, section("cachessd_policies"), aligned(16))) = {               \
			&(policy), CACHESSD_POLICY_ABI | (uint64_t)sizeof(policy) << 32}

#ifdef __cplusplus
}
#endif

#endif
