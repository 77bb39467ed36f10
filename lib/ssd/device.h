/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SSD_DEVICE_H
#define SSD_DEVICE_H

#include "buffer/stakes.h"
#include "cachessd/namespace.h"
#include "ssd/arbiter.h"
#include "explain/explainer.h"
#include "ssd/faults/faults.h"
#include "ssd/fdp.h"
#include "ssd/namespace_table.h"
#include "ssd/turns.h"
#include "ssd/zones/zones.h"

struct namespace_stats {
	struct host_stats host;
	uint64_t last_ns; /* when a request last finished */
	uint64_t hits[2]; /* in units, of reads and of writes */
	uint64_t misses[2];
};

struct cachessd_device {
	struct event_queue events;
	struct settings settings; /* which the three layers below point into */
	struct nand nand;
	struct ftl *ftl;
	struct buffer buffer;

	/* With these two, namespaces add no test to the requests of a plain drive. */
	uint64_t direct_bytes; /* a request within these is valid as it stands */
	bool amends_requests;  /* as they finish: for namespaces, streams, check=on or explaining */

	enum cachessd_op direct_op; /* the last that needs no judging: on a zoned drive, a read */

	struct explainer *explainer; /* or NULL */

	/* The queue depth, or 0 if commands need more than firmware and zones. It tests both. */
	uint32_t plain_depth;

	uint32_t inside;
	uint64_t busy_since_ns; /* past.busy_ns is counted up to here; idle, when work last ended */
	struct arbiter arbiter;
	struct command_queue blocked;
	struct command_queue finished;
	struct event unblock;
	uint64_t link_free_ns[2]; /* for reads and for writes */

	struct cachessd_config *config;
	struct cachessd_device_info info;
	struct cachessd_error failure;
	struct host_stats stats;
	struct streams streams;
	struct cachessd_lifetime past; /* less what the clock and the statistics hold now */

	uint64_t busy_before_ns; /* past.busy_ns, when the statistics began */
	struct turns turns;
	uint64_t erases_before; /* since power-on, up to when the statistics began */
	uint64_t configs_taken;
	bool may_refuse;	     /* it ages, or has been read-only */
	uint64_t read_only_since_ns; /* by health.read_only */
	bool judges_writes;	     /* for good: see cachessd_device_judges_writes() */
	struct fdp *fdp;	     /* or NULL */

	struct namespace_table namespaces;
	struct namespace_stats *namespace_stats[1 + CACHESSD_MAX_NAMESPACES]; /* while divided */

	struct faults faults;
	struct zones *zones; /* or NULL */
};

/* namespace.c */

/* The table is new or has changed. */
void namespaces_take_table(struct cachessd_device *device);

void namespaces_reset_results(struct cachessd_device *device);
void namespaces_fini(struct cachessd_device *device);

int namespace_input_create(struct cachessd_device *device, const char *text,
			   struct cachessd_error *error);
int namespace_input_format(struct cachessd_device *device, const char *text,
			   struct cachessd_error *error);
int namespace_input_delete(struct cachessd_device *device, const char *text,
			   struct cachessd_error *error);

/*
 * For a request that leaves a divided drive. On any other, `nsid` may be the padding of a program
 * that was built with the headers of 0.1.0.
 */
void namespace_count(struct cachessd_device *device, const struct cachessd_request *request);

/* device.c */

typedef int (*device_fill_fn)(struct cachessd_device *device, void *arg,
			      struct cachessd_error *error);

/* Make an empty drive, let `fill` give it its tables and its past, and power it on. */
int device_make(const struct cachessd_config *config, device_fill_fn fill, void *arg,
		struct cachessd_device **made, struct cachessd_error *error);

/* controller.c */

/* The settings are new or have changed. */
void controller_take_settings(struct cachessd_device *device);

/* The buffer is through with a command, which is done after `delay_ns`. */
void controller_buffer_done(struct command *command, uint64_t delay_ns);

/* What the buffer calls instead, once the device has an explainer. */
void controller_buffer_done_explained(struct command *command, uint64_t delay_ns);

/* Carry on with whatever the last input or event made possible. */
void controller_settle(struct cachessd_device *device);

/* A fault has let go of a command. Either let it carry on as if it came now, or end it. */
void controller_resume(struct cachessd_device *device, struct command *command);
void controller_abort(struct cachessd_device *device, struct command *command);

/* Undo what submitting a request has made of its op and its offset. */
void controller_restore_request(const struct cachessd_device *device,
				struct cachessd_request *request);

/* Cancel the commands that wait for firmware or the link, which only their events lead to. */
void controller_cancel_timed(struct event_queue *events, struct command_queue *cancelled);

/* cut.c */

int cut_input(struct cachessd_device *device, const char *arguments, struct cachessd_error *error);

/* pools.c */

void pools_write_results(struct ftl *ftl, const struct cachessd_writer *writer);
void fdp_write_results(const struct cachessd_device *device, const struct cachessd_writer *writer);

/* power.c */

/* Cut the power now, and restore it. Of what was unsafe, only the `stakes` that are not lost stay.
 */
void device_power_cycle(struct cachessd_device *device, const struct stakes *stakes);

/* Empty the buffer, and let each plane finish the block that it is collecting. */
void device_shut_down(struct cachessd_device *device);

/* Add what has been counted since the last statistics reset. */
void lifetime_add_stats(const struct cachessd_device *device, struct cachessd_lifetime *lifetime);

void lifetime_get(const struct cachessd_device *device, const struct ftl_wear *wear,
		  struct cachessd_lifetime *lifetime);

#endif
