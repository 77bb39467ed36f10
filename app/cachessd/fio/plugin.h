/* SPDX-License-Identifier: BSD-3-Clause */

/* Setting up SPDK's fio plug-in for the jobs in hand. */

#ifndef APP_FIO_PLUGIN_H
#define APP_FIO_PLUGIN_H

#include "jobs.h"

/* The plug-in's bdev for namespace N is this, "n" and N. */
#define FIO_CONTROLLER "cachessd"

struct fio_plugin {
	/* As given. */
	bool hugepages;
	uint64_t given_bytes;
	const char *env_context;

	uint64_t memory_bytes;
	uint32_t threads;
	uint32_t bdev_ios;
	uint32_t queue_requests;
};

/* Size the memory and the pools, or say why the jobs cannot run here. Returns an exit status. */
int fio_plugin_plan(struct fio_plugin *plugin, const struct fio_jobs *jobs);

/* Its SPDK configuration, to attach to `address` of the subsystem `nqn`. The caller frees it. */
char *fio_plugin_config(const struct fio_plugin *plugin, const char *nqn,
			struct json_object *address);

/* fio's option that passes DPDK its flags. The caller frees it. */
char *fio_plugin_env_context(const struct fio_plugin *plugin);

/* Make the next program in this process load the plug-in and our shim. Returns an exit status. */
int fio_plugin_preload(void);

#endif
