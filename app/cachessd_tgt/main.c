/* SPDX-License-Identifier: BSD-3-Clause */

/* An ordinary SPDK NVMe-oF target that has the cachessd bdev linked in. */

#include "../../bdev_cachessd/bdev_cachessd.h"
#include "../nap.h"
#include "heap.h"
#include "idle.h"
#include "metrics/server.h"

#include "spdk/bdev.h"
#include "spdk/event.h"
#include "spdk/module/bdev/nvme.h"

#include <sys/sysinfo.h>

#define FLAG_IDLE 0x1000 /* above SPDK's own */
#define IOS_PER_CPU 8192
#define NAPPING_IOS_PER_CPU 2048
#define MESSAGES_PER_CPU 16384

static bool g_idle;

static int
parse_flag(int flag, char *value)
{
	g_idle |= flag == FLAG_IDLE;
	return flag == FLAG_IDLE ? 0 : -EINVAL;
}

static void
print_flags(void)
{
	printf("     --idle                sleep while no cachessd bdev has I/O\n");
}

/* Everything else comes from the JSON configuration or over RPC. */
static void
on_started(void *arg)
{
	if ((g_idle || nap_is_wanted()) && idle_start() != 0) {
		idle_stop();
		spdk_app_stop(-ENOMEM);
	}
}

static void
stop(void *arg)
{
	idle_stop();
	heap_abandon();
	spdk_app_stop(0);
}

static void
on_shutdown(void)
{
	metrics_server_stop(stop);
}

/* By default SPDK drops them, and a drive's base may be a partition or an array of NVMe drives. */
static void
pass_flushes_to_nvme(void)
{
	struct spdk_bdev_nvme_opts opts;

	spdk_bdev_nvme_get_opts(&opts, sizeof(opts));
	opts.enable_flush = true;
	spdk_bdev_nvme_set_opts(&opts);
}

/*
 * Making SPDK's pool of 65,535 I/Os is most of a start. A machine with few CPUs has few queues, so
 * there it is smaller, and more so if speed is of no account. Commands beyond it wait their turn,
 * and bdev_set_options can raise it.
 */
static void
fit_io_pool_to_machine(void)
{
	uint32_t each = nap_is_wanted() ? NAPPING_IOS_PER_CPU : IOS_PER_CPU;
	struct spdk_bdev_opts opts;

	spdk_bdev_get_opts(&opts, sizeof(opts));
	opts.bdev_io_pool_size = spdk_min(opts.bdev_io_pool_size, each * get_nprocs() - 1);
	spdk_bdev_set_opts(&opts);
}

/* Likewise its 262,143 messages, to two for each of those I/Os. --msg-mempool-size overrides it. */
static void
fit_message_pool_to_machine(struct spdk_app_opts *opts)
{
	size_t messages = (size_t)MESSAGES_PER_CPU * get_nprocs() - 1;

	if (messages < SPDK_DEFAULT_MSG_MEMPOOL_SIZE) {
		opts->msg_mempool_size = messages;
	}
}

int
main(int argc, char **argv)
{
	static const struct option flags[] = {{"idle", no_argument, NULL, FLAG_IDLE}, {NULL}};
	struct spdk_app_opts opts;
	int rc;

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "cachessd_tgt";
	opts.shutdown_cb = on_shutdown;
	fit_message_pool_to_machine(&opts);
	rc = spdk_app_parse_args(argc, argv, &opts, "", flags, parse_flag, print_flags);
	if (rc != SPDK_APP_PARSE_ARGS_SUCCESS) {
		return rc == SPDK_APP_PARSE_ARGS_HELP ? 0 : 2;
	}
	signal(SIGXFSZ, SIG_IGN); /* so that a write past `ulimit -f` only fails */
	pass_flushes_to_nvme();
	fit_io_pool_to_machine();
	rc = spdk_app_start(&opts, on_started, NULL);
	spdk_app_fini();
	return rc != 0 || bdev_cachessd_lost_anything();
}
