/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The flash array: which operation each die runs next, and how long it takes.
 *
 * Dies are numbered channel first (die d is on channel d % channels) and planes die first
 * (plane p is in die p % dies), so counting upwards stripes as widely as can be.
 */

#ifndef NAND_NAND_H
#define NAND_NAND_H

#include "base/event.h"
#include "cachessd/option.h"
#include "cachessd/request.h"

#include <sys/queue.h>

struct nand_config {
	uint32_t channels;
	uint32_t chips;
	uint32_t dies;
	uint32_t planes; /* at most 16, so that a mask covers them */
	uint32_t blocks;
	uint32_t pages;
	uint64_t page_bytes;
	struct cachessd_times read;
	struct cachessd_times program;
	uint64_t slc_read_ns;
	uint64_t slc_program_ns;
	uint64_t erase_ns;
	uint64_t bus_ps;
	bool multiplane;
	bool suspend;
	uint64_t suspend_ns;
	uint64_t suspend_step_ns;
	uint32_t max_suspends;
	uint32_t max_overtakes;
	uint32_t endurance;
	uint32_t one_shot; /* pages of a word line, or 0 */
	uint64_t one_shot_wait_ns;
	bool cache_read;
	bool cache_program;
	double read_spread;
	double program_spread;
};

extern const struct cachessd_option g_nand_options[];

enum nand_kind {
	NAND_READ,
	NAND_PROGRAM,
	NAND_ERASE,
	NAND_KINDS
};

enum nand_priority {
	NAND_HOST_READ,
	NAND_HOST_WRITE, /* anything else that a host waits for */
	NAND_BACKGROUND,
	NAND_PRIORITIES,
};

/* How many bits a block's cells are made to hold. */
enum nand_cell {
	NAND_CELL_NATIVE, /* one for each page type */
	NAND_CELL_SLC,	  /* one, with times of its own */
};

/* Whose work an operation is. It changes no timing, and says what those behind it wait for. */
enum nand_purpose {
	NAND_FOR_HOST, /* its reads, and its data on the way to flash */
	NAND_FOR_PREFETCH,
	NAND_FOR_GC,  /* all that an FTL moves or erases of its own accord */
	NAND_FOR_MAP, /* translation pages that it reads or rewrites */
	NAND_PURPOSES,
};

struct nand_op;
typedef void (*nand_done_fn)(struct nand_op *op, enum cachessd_status status);

struct nand_op {
	TAILQ_ENTRY(nand_op) link;
	struct nand_op *partner;	   /* once started: the next that runs with it */
	void (*start)(struct nand_op *op); /* programs only: it sets `block` and `page` */
	nand_done_fn done;
	uint32_t plane;
	uint32_t die;	/* which nand_submit() works out, as it does plane_bit */
	uint32_t block; /* counted through all planes; UINT32_MAX for data that is only assumed */
	uint32_t page;	/* in its block, which gives its type */
	uint32_t bytes; /* to move over the channel */
	uint16_t plane_bit; /* within its die */
	uint8_t kind;
	uint8_t cell;
	uint8_t priority;
	bool queued;
	uint8_t purpose;
	bool unreadable; /* on flash that ages: the ECC has given up on this read */
	uint32_t note;	 /* the watcher's */
};

TAILQ_HEAD(nand_ops, nand_op);

enum nand_die_state {
	NAND_DIE_IDLE,
	NAND_DIE_READY, /* in the ready list, to choose its next operation */
	NAND_DIE_SENSING,
	NAND_DIE_SENDING, /* what it has sensed, over the channel */
	NAND_DIE_WRITING, /* a program or an erase */
	NAND_DIE_SUSPENDING,
};

struct nand_die {
	struct event event;
	struct nand *nand;
	struct nand_channel *channel;
	struct nand_die *next_ready;
	struct nand_op *running;
	struct nand_op *suspended;
	enum nand_die_state state;
	bool special;	  /* it has a write suspended, or modes: one test for both */
	uint32_t waiting; /* a bit for each queue that has work */
	uint32_t overtaken[NAND_PRIORITIES]; /* times that each queue's head was passed over */
	struct nand_ops queues[NAND_PRIORITIES];

	uint64_t array_start_ns; /* when the running program has its data */
	uint64_t remaining_ns;
	uint32_t suspends;
	uint32_t reads_while_suspended;

	struct nand_op *ahead; /* begun in the cache register, and next to run */
	bool began_ahead;      /* as the running program was, so its transfer is not new */
	uint64_t retry_ns;     /* the last of the time for which it is sensing */
};

/* Transfers take turns in the order they ask, so one time describes the queue. */
struct nand_channel {
	uint64_t free_ns;
	uint32_t busy_dies;
};

struct nand_stats {
	uint64_t ops[NAND_KINDS];
	uint64_t multiplane; /* operations that rode along with another */
	uint64_t suspends;
	uint64_t channel_busy_ns;
};

/* It hears of each operation's life, and changes nothing. */
struct nand_watcher {
	void (*stalled)(struct nand_watcher *watcher, struct nand_op *op);
	void (*queued)(struct nand_watcher *watcher, struct nand_op *op);
	void (*suspending)(struct nand_watcher *watcher, const struct nand_die *die);
	void (*ended)(struct nand_watcher *watcher, const struct nand_op *op);
	void (*joined)(struct nand_watcher *watcher, struct nand_op *rider);
	void (*carried)(struct nand_watcher *watcher, const struct nand_op *rider);
	void (*working_ahead)(struct nand_watcher *watcher, const struct nand_die *die,
			      uint64_t until_ns);
};

/* See modes/modes.h. */
struct nand_modes {
	void (*submit)(struct nand *nand, struct nand_op *op);
	void (*hurry)(struct nand *nand, struct nand_op *op); /* before it changes queues */
	bool (*dispatch)(struct nand_die *die);		      /* false if it has no work */
};

struct nand {
	const struct nand_config *config;
	struct event_queue *events;
	uint32_t die_count;
	struct nand_die *dies;
	struct nand_channel *channels;
	struct nand_die *ready;
	struct nand_die **ready_tail;
	void (*on_idle)(void *arg, uint32_t die); /* optional */
	void *on_idle_arg;

	/* Optional: gives the status of each operation as it ends. Without it, flash never fails.
	 */
	enum cachessd_status (*status_of)(void *arg, const struct nand_op *op);
	void *status_arg;
	struct nand_watcher *watcher;	/* optional */
	const struct nand_modes *modes; /* likewise */
	bool special;			/* it has either: one test for both */
	struct die_modes *die_modes;
	struct aging *aging; /* or NULL */
	uint64_t random;
	struct nand_stats stats;
};

static inline uint32_t
nand_die_count(const struct nand_config *config)
{
	return config->channels * config->chips * config->dies;
}

static inline uint32_t
nand_plane_count(const struct nand_config *config)
{
	return nand_die_count(config) * config->planes;
}

static inline uint64_t
nand_page_count(const struct nand_config *config)
{
	return (uint64_t)nand_plane_count(config) * config->blocks * config->pages;
}

/* How many pages a die gathers for one program. */
static inline uint32_t
nand_shot_pages(const struct nand_config *config)
{
	return MAX(config->one_shot * config->planes, 1U);
}

static inline uint64_t
nand_transfer_time(const struct nand_config *config, uint64_t bytes)
{
	return DIV_ROUND_UP(bytes * config->bus_ps, 1000);
}

/* The first of the operations that a die is busy with, or NULL. */
static inline const struct nand_op *
nand_die_work(const struct nand_die *die)
{
	return die->state == NAND_DIE_SUSPENDING ? die->suspended : die->running;
}

/* An FTL tells a watcher these four things, which the array cannot see. */

/* `op` cannot be submitted until GC has made room. */
static inline void
nand_note_stalled(struct nand *nand, struct nand_op *op)
{
	if (unlikely(nand->watcher != NULL)) {
		nand->watcher->stalled(nand->watcher, op);
	}
}

/* `op` waits in the FTL for other work of its die. It may yet turn out to be a rider. */
static inline void
nand_note_waiting(struct nand *nand, struct nand_op *op)
{
	if (unlikely(nand->watcher != NULL)) {
		op->die = op->plane % nand->die_count;
		nand->watcher->queued(nand->watcher, op);
	}
}

/* `rider` is never submitted, since another operation, which has yet to start, does its work. */
static inline void
nand_note_joined(struct nand *nand, struct nand_op *rider)
{
	if (unlikely(nand->watcher != NULL)) {
		nand->watcher->joined(nand->watcher, rider);
	}
}

/* That operation has just ended, and what follows is for the rider. */
static inline void
nand_note_carried(struct nand *nand, const struct nand_op *rider)
{
	if (unlikely(nand->watcher != NULL)) {
		nand->watcher->carried(nand->watcher, rider);
	}
}

/* `config` must outlive the array; its times may change at any moment. */
int nand_init(struct nand *nand, const struct nand_config *config, struct event_queue *events);
void nand_fini(struct nand *nand);

/* Queue an operation. Nothing starts before nand_dispatch(). */
void nand_submit(struct nand *nand, struct nand_op *op);

/* Raise the priority of an operation, whether or not it has been submitted or has started. */
void nand_promote(struct nand *nand, struct nand_op *op, enum nand_priority priority);

/*
 * Let free dies choose. Call it after each input and event, so that everything submitted at
 * once competes by priority and can share a page or a multi-plane operation.
 */
void nand_dispatch(struct nand *nand);

/* What every die's event runs. */
void nand_on_event(struct event *event);

/* Bytes a second, with every die reading whole pages. */
uint64_t nand_read_bandwidth(const struct nand_config *config);

/* The mean of `times` over the page types, with the transfer of `bytes`. */
uint64_t nand_mean_time(const struct nand_config *config, const struct cachessd_times *times,
			uint64_t bytes);

#endif
