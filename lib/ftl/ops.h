/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one interface to every flash translation layer.
 *
 * The layers above name logical units, and never learn where one is on flash. They hand a read,
 * a write or a trim to the FTL, and hear through a callback when it is done. An FTL may take model
 * time over any of them, for example to fetch part of its map.
 *
 * So that latency can be explained, an FTL gives each flash operation its `purpose`, and makes the
 * nand_note_ calls of nand/nand.h where it holds an operation back or lets several share one.
 *
 * On flash that ages only reads fail. An FTL that cannot read a unit which it has to move calls
 * ftl_lose(), and moves it all the same.
 *
 * An FTL embeds a struct ftl in its own state, and fills in a struct ftl_ops. page/page.c is an
 * example.
 */

#ifndef FTL_OPS_H
#define FTL_OPS_H

#include "cachessd/error.h"
#include "cachessd/list.h"
#include "cachessd/request.h"
#include "ftl/config.h"
#include "ftl/lost.h"
#include "ftl/pools.h"

struct cachessd_plane;
struct cachessd_writer;
struct event_queue;
struct ftl_zone_ops;
struct nand;
struct nand_config;
struct stream;

enum ftl_priority {
	FTL_HOST_READ,
	FTL_HOST_WRITE, /* anything else that a host waits for */
	FTL_BACKGROUND,
};

/* What an FTL can say about a unit without taking time. */
enum ftl_lookup {
	FTL_UNMAPPED, /* it reads as zeros, in no time */
	FTL_MAPPED,
	FTL_UNKNOWN, /* finding out takes time; a read of the unit does that first */
};

/* A read or a write of one unit. Its memory is the caller's, and stays put until `done`. */
struct ftl_io {
	/* Called once, from a later event. It may reuse the memory. */
	void (*done)(struct ftl_io *io, enum cachessd_status status);
	uint32_t unit;
	bool prefetch;	 /* a read that no request has asked for */
	bool looking_up; /* the FTL's own: it waits for its entry of the map */

	/* The rest is for writes. */
	uint32_t nsid;	  /* the namespace that the unit is in, or 0 for none */
	uint32_t channel; /* where to put it if there is room there, or CACHESSD_NONE */
	uint32_t die;	  /* likewise */
	uint16_t handle;  /* its pool, and so its frontier: at most config->max_handle */

	/* The caller may set this at any time. The write then goes on, but maps nothing. */
	bool superseded;
	const uint32_t *tags; /* with check=on, the version of each sector */

	uint64_t internal[13]; /* the FTL's own */
};

/* A trim of a range of units. Its memory is the caller's, and stays put until it is done. */
struct ftl_trim {
	uint32_t unit; /* the next to drop; the FTL counts it up */
	uint32_t end;  /* the caller may lower it at any time, to spare the units that are left */

	/*
	 * Called for each unit in turn, in the same step that unmaps it. The caller drops its own
	 * copy now, so that no read can find the buffer empty and older data still on flash.
	 */
	void (*dropping)(struct ftl_trim *trim, uint32_t unit, bool mapped);

	/* Called from a later event, and only if the trim was not done at once. */
	void (*done)(struct ftl_trim *trim, enum cachessd_status status);
};

/* Who picks the block to collect. struct cachessd_gc_ops has the rules. */
struct ftl_gc_policy {
	const char *name;
	uint32_t (*victim)(void *arg, const struct cachessd_plane *plane);
	void *arg;
};

/* The counters of every FTL. Those that it has no use for stay at zero. */
struct ftl_stats {
	uint64_t gc_moved;
	uint64_t wear_moved; /* part of gc_moved */
	uint64_t slc_folded; /* likewise */
	uint64_t padded;     /* likewise */
	uint64_t switch_merges;
	uint64_t partial_merges;
	uint64_t full_merges;
	uint64_t slc_programs;
	uint64_t hints_ignored;
	uint64_t padding;
	uint64_t write_stalls;
	uint64_t unmapped_reads; /* by the host */
	uint64_t trimmed;

	uint64_t map_hits;
	uint64_t map_misses;
	uint64_t map_reads; /* of translation pages, but not to move them */
	uint64_t map_writes;
	uint64_t map_gc_updates;
	uint64_t map_moved; /* part of gc_moved */

	struct ftl_pool_stats pools[FTL_POOL_NUMBERS];
};

struct ftl_wear {
	uint32_t min; /* erases of a block */
	uint32_t max;
	double mean;
	uint32_t blocks;
	uint32_t worn_out; /* blocks that have reached nand.endurance */
	uint32_t erased;
};

/* Who hears how far preconditioning has got, as cachessd_config_watch_start() describes. */
struct ftl_progress {
	void (*report)(void *arg, double share); /* may be NULL */
	void *arg;
};

static inline void
ftl_report(const struct ftl_progress *progress, double share)
{
	if (progress->report != NULL) {
		progress->report(progress->arg, share);
	}
}

/* What an FTL shows of itself. It stays the same for the FTL's life. */
struct ftl {
	const struct ftl_ops *ops;
	const struct ftl_config *config;
	struct nand *nand;
	struct event_queue *events;
	struct cachessd_error *failure; /* takes the device's first failure */
	bool check;			/* it keeps a version tag for each sector */
	uint32_t units_per_page;
	uint32_t units_per_shot; /* that a die would rather program at once: a page, or more */
	uint32_t units_per_block;
	uint32_t units_per_victim; /* in what GC and wear count as a block: one, or a superblock */
	uint32_t units_on_one_plane; /* in a row, so that only later ones use another; or 0 */
	uint32_t channels;
	uint32_t dies;
	uint32_t planes;
	struct ftl_progress progress;
	struct ftl_lost *lost; /* NULL unless the flash ages */
};

struct ftl_ops {
	/* I/O */

	enum ftl_lookup (*lookup)(const struct ftl *ftl, uint32_t unit);

	/*
	 * Returns false, and never calls io->done, if it finds at once that the unit is unmapped.
	 * One that only turns out to be so later is done with CACHESSD_STATUS_OK, and holds zeros.
	 */
	bool (*read)(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);

	/*
	 * The FTL maps the unit and calls io->done in one step. Writes of a unit may end in any
	 * order, so the caller marks the older ones as superseded then. A write that fails leaves
	 * the unit as it was. One in the background may wait for others to fill its page.
	 */
	void (*write)(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);

	/* A host now waits for a read or a write that is under way. */
	void (*hurry_read)(struct ftl *ftl, struct ftl_io *io, enum ftl_priority priority);
	void (*hurry_write)(struct ftl *ftl, struct ftl_io *io);

	/* Returns true if it was done at once. An FTL is given one trim at a time. */
	bool (*trim)(struct ftl *ftl, struct ftl_trim *trim);

	/*
	 * Optional, for an FTL that maps blocks. The writes that are on their way to the block of
	 * `unit` are to go together, with the rest of its data read in to make it whole.
	 */
	void (*pad)(struct ftl *ftl, uint32_t unit);

	/* Optional. Whether writes that are done have left it work, which a drain waits for. */
	bool (*owes_work)(const struct ftl *ftl);

	/* Only a zoned FTL has these, of zone_ops.h. It is given no trim. */
	const struct ftl_zone_ops *zones;

	/* Hints for the CPU's caches, which change nothing. `unit` will be used in a while. */
	void (*warm)(const struct ftl *ftl, uint32_t unit);

	/* The same, and `next_write`, which an earlier hint named, is about to be written. */
	void (*warm_writes)(const struct ftl *ftl, uint32_t unit, uint32_t next_write);

	/* Life. A new FTL is empty. It is preconditioned or loaded, and then its GC is started. */

	/*
	 * Optional. Refuse options that it cannot honour, and say what to change. The unit's size
	 * is known by now, but not yet the counts of units and blocks.
	 */
	int (*check_options)(const struct ftl_config *config, const struct nand_config *nand,
			     struct cachessd_error *error);

	/* Optional. Why the option `key`, which the user set, means nothing to it; or NULL. */
	const char *(*why_idle)(const struct ftl_config *config, const char *key);

	/* The most units that flash of this shape can hold, without ever running out of room. */
	uint64_t (*max_units)(const struct ftl_config *config, const struct nand_config *nand);

	/* Fill in config->start, and check that the flash can be put in that state. */
	int (*plan_precondition)(struct ftl_config *config, const struct nand_config *nand,
				 struct cachessd_error *error);

	/* An FTL whose struct ftl is a copy of `base`, or NULL for lack of memory. */
	struct ftl *(*create)(const struct ftl *base);
	void (*destroy)(struct ftl *ftl);

	/* Optional. It comes before preconditioning and GC, and may change between events. */
	void (*use_gc_policy)(struct ftl *ftl, struct ftl_gc_policy policy);

	void (*precondition)(struct ftl *ftl, uint64_t seed);

	/* Returns what is wrong with the saved state, or NULL. */
	const char *(*load)(struct ftl *ftl, struct stream *stream);

	void (*start_gc)(struct ftl *ftl); /* optional */

	/* Optional. The power has gone and come back. What is in flight goes on. */
	void (*power_cut)(struct ftl *ftl);

	/* Optional. Begin no more work for room, and end what has begun. No write is left. */
	void (*stop_gc)(struct ftl *ftl);

	/* No flash operation may be in flight. It changes nothing. */
	void (*save)(const struct ftl *ftl, struct stream *stream);
	const char *state_tag; /* four characters that name what it saves */

	/* Pools. These are called only if ftl_has_pools(), which ftl_check_options() may refuse. */

	/* End the pool's open blocks after the writes that it has been given. */
	void (*close_pool)(struct ftl *ftl, uint32_t pool);

	void (*watch_pools)(struct ftl *ftl, struct ftl_pool_watcher watcher);

	/* `usage` starts as zeros. It looks at every block, and takes no model time. */
	void (*pool_usage)(const struct ftl *ftl, struct ftl_pool_usage usage[FTL_POOL_NUMBERS]);

	/* Looking from outside the model. These take no model time, and are always right. */

	/* The first unit from `unit` on that is mapped, or CACHESSD_NONE. */
	uint32_t (*next_mapped)(const struct ftl *ftl, uint32_t unit);

	/* With check=on, the version of each sector of `unit`; NULL if it is unmapped. */
	const uint32_t *(*tags)(const struct ftl *ftl, uint32_t unit);

	/* The caller may zero them. */
	struct ftl_stats *(*stats)(struct ftl *ftl);

	/* Optional. Add its own members to the results' `ftl`. Those that count are in its stats.
	 */
	void (*write_results)(const struct ftl *ftl, const struct cachessd_writer *writer);

	struct ftl_wear (*wear)(const struct ftl *ftl);

	/* Of one of wear's `blocks`; CACHESSD_NONE if it has been retired. */
	uint32_t (*erases)(const struct ftl *ftl, uint32_t block);

	/* Check the tables against each other. Returns what is wrong, or NULL. */
	const char *(*audit)(const struct ftl *ftl);
};

/* These go to the FTL that `config` chooses. */

int ftl_check_options(const struct ftl_config *config, const struct nand_config *nand,
		      struct cachessd_error *error);
const char *ftl_why_idle(const struct ftl_config *config, const char *key);
uint64_t ftl_max_units(const struct ftl_config *config, const struct nand_config *nand);
int ftl_plan_precondition(struct ftl_config *config, const struct nand_config *nand,
			  struct cachessd_error *error);

/* NULL for lack of memory. All three pointers must outlive the FTL. */
struct ftl *ftl_create(const struct ftl_config *config, struct nand *nand, bool check,
		       struct cachessd_error *failure);
void ftl_destroy(struct ftl *ftl);

void ftl_use_gc_policy(struct ftl *ftl, struct ftl_gc_policy policy);

/* How busy the flash is, which is the same under every FTL. */

bool ftl_die_idle(const struct ftl *ftl, uint32_t die);
bool ftl_channel_idle(const struct ftl *ftl, uint32_t channel);

/* Call `on_idle` whenever a die runs out of work. NULL stops that. */
void ftl_watch_dies(struct ftl *ftl, void (*on_idle)(void *arg, uint32_t die), void *arg);

/* Bytes a second, with every die reading whole pages. */
uint64_t ftl_read_bandwidth(const struct ftl *ftl);

/* How long a lone read of a unit, or program of a page, holds its die. */
uint64_t ftl_read_time(const struct ftl *ftl);
uint64_t ftl_program_time(const struct ftl *ftl);

#endif
