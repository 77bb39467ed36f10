/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * SPDK's default pools take 300 MiB, which DPDK clears page by page, and that is most of a second
 * of every run. fio brings its own buffers, so here the pools are only as large as the jobs need.
 */

#include "plugin.h"

#include <fcntl.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

#define BASE_BYTES (128.0 * MiB)
#define THREAD_BYTES (4.0 * MiB) /* a queue pair, and a thread's rings and caches */
#define REQUEST_BYTES 1024.0	 /* no less than an NVMe request, or half a bdev I/O */

#define BDEV_IO_CACHE 32
#define LEAST_REQUESTS 1024
#define MOST_REQUESTS 16384 /* beyond them I/O waits in the bdev layer */

/* For jobs whose size cannot be told. Memory is touched only as it is used. */
#define UNSURE_BYTES (8.0 * GiB)
#define UNSURE_THREADS 128
#define UNSURE_IOS 16384
#define UNSURE_REQUESTS 4096

/* A line of /proc/meminfo, in its own unit. */
static double
memory_info(const char *name)
{
	FILE *info = fopen("/proc/meminfo", "re");
	char line[128];
	double value = 0;

	while (info != NULL && fgets(line, sizeof(line), info) != NULL) {
		if (strncmp(line, name, strlen(name)) == 0) {
			value = strtod(line + strlen(name), NULL);
		}
	}
	if (info != NULL) {
		fclose(info);
	}
	return value;
}

static int
check_memory(const struct fio_plugin *plugin, double needed_bytes)
{
	double huge_bytes = memory_info("HugePages_Free:") * memory_info("Hugepagesize:") * KiB;
	double machine_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);

	if (needed_bytes > machine_bytes) {
		return cli_fail(
			EXIT_USAGE,
			"the jobs need %.0f MiB of memory and this machine has %.0f; lower bs, iodepth or numjobs",
			needed_bytes / MiB, machine_bytes / MiB);
	}
	/* Pages of another size are not in that count, but then DPDK must be told where they are.
	 */
	if (plugin->hugepages && huge_bytes < needed_bytes &&
	    strstr(plugin->env_context, "--huge-dir") == NULL) {
		return cli_fail(
			EXIT_USAGE,
			"--hugepages: the jobs need %.0f MiB of them and %.0f are free; raise vm.nr_hugepages, or leave the flag out",
			needed_bytes / MiB, huge_bytes / MiB);
	}
	return 0;
}

int
fio_plugin_plan(struct fio_plugin *plugin, const struct fio_jobs *jobs)
{
	/* A group's threads give their pools back while the next one's are starting. */
	double threads = fmax(2 * jobs->peak.threads, jobs->unsure ? UNSURE_THREADS : 0) + 4;
	double ios = fmax(2 * jobs->peak.ios, jobs->unsure ? UNSURE_IOS : 0) + 256 +
		     threads * BDEV_IO_CACHE;
	/* An I/O that is split takes a request besides those of its parts. */
	double requests =
		fmax(fmin(2 * jobs->job_commands, MOST_REQUESTS),
		     fmax(2 * jobs->io_commands, jobs->unsure ? UNSURE_REQUESTS : LEAST_REQUESTS));
	double bytes = BASE_BYTES + jobs->peak.buffer_bytes + 2 * ios * REQUEST_BYTES +
		       2 * jobs->peak.threads * (THREAD_BYTES + requests * REQUEST_BYTES);

	if (check_memory(plugin, bytes) != 0) {
		return EXIT_USAGE;
	}
	if (jobs->unsure && !plugin->hugepages) {
		bytes += UNSURE_BYTES;
	}
	bytes = fmax(bytes, fmax((double)plugin->given_bytes, jobs->given_bytes));
	plugin->memory_bytes = (uint64_t)ceil(bytes / (2 * MiB)) * 2 * MiB;
	plugin->threads = (uint32_t)threads;
	plugin->bdev_ios = (uint32_t)ios;
	plugin->queue_requests = (uint32_t)requests;
	return 0;
}

static struct json_object *
attach_params(const char *nqn, struct json_object *address)
{
	struct json_object *params = json_literal("{'name':'" FIO_CONTROLLER "'}");
	const char *host = json_text(address, "traddr");

	json_add_text(params, "subnqn", nqn);
	json_add_text(params, "trtype", json_text(address, "trtype"));
	json_add_text(params, "traddr",
		      strcmp(host, "0.0.0.0") == 0 ? "127.0.0.1"
		      : strcmp(host, "::") == 0	   ? "::1"
						   : host);
	if (strcasecmp(json_text(address, "trtype"), "TCP") == 0) {
		json_add_text(params, "adrfam", json_text(address, "adrfam"));
		json_add_text(params, "trsvcid", json_text(address, "trsvcid"));
	}
	return params;
}

/*
 * By default the plug-in would read the drive to look for partitions, and would acknowledge
 * flushes without sending them. Over vfio-user only a timeout makes it look whether the drive is
 * still there; if it is, the command goes on.
 */
char *
fio_plugin_config(const struct fio_plugin *plugin, const char *nqn, struct json_object *address)
{
	struct json_object *attach = attach_params(nqn, address), *config;
	char *text = cli_format(
		"{'subsystems': ["
		"{'subsystem': 'iobuf', 'config': [{'method': 'iobuf_set_options', 'params':"
		" {'small_pool_count': %u, 'large_pool_count': %u, 'large_bufsize': 8192}}]},"
		"{'subsystem': 'accel', 'config': [{'method': 'accel_set_options', 'params':"
		" {'small_cache_size': 1, 'large_cache_size': 1}}]},"
		"{'subsystem': 'bdev', 'config': ["
		" {'method': 'bdev_set_options', 'params': {'bdev_auto_examine': false,"
		"  'bdev_io_pool_size': %u, 'bdev_io_cache_size': %u,"
		"  'iobuf_small_cache_size': 1, 'iobuf_large_cache_size': 1}},"
		" {'method': 'bdev_nvme_set_options', 'params':"
		"  {'io_queue_requests': %u, 'enable_flush': true, 'timeout_us': 5000000}},"
		" {'method': 'bdev_nvme_attach_controller', 'params': %s}]}]}",
		64 + 2 * plugin->threads, 64 + 2 * plugin->threads, plugin->bdev_ios, BDEV_IO_CACHE,
		plugin->queue_requests, json_object_to_json_string(attach));

	config = json_literal(text);
	free(text);
	text = cli_format("%s", json_object_to_json_string(config));
	json_object_put(config);
	json_object_put(attach);
	return text;
}

char *
fio_plugin_env_context(const struct fio_plugin *plugin)
{
	return cli_format("env_context=%s--no-pci --log-level=lib.eal:critical %s",
			  plugin->hugepages ? "" : "--no-huge ", plugin->env_context);
}

/* Its path by descriptor, because LD_PRELOAD cannot hold one with a space in it; or NULL. */
static char *
open_library(const char *relative)
{
	char *path = cli_installed_path(relative);
	int fd = open(path, O_RDONLY);

	if (fd < 0) {
		cli_say("error",
			"fio's plug-in %s is missing; run `make`, with an SPDK that has --with-fio",
			path);
	}
	free(path);
	return fd < 0 ? NULL : cli_format("/proc/%d/fd/%d", (int)getpid(), fd);
}

int
fio_plugin_preload(void)
{
	char *plugin = open_library("../lib/cachessd/spdk_bdev");
	char *shim = plugin == NULL ? NULL : open_library("../lib/cachessd/fio_shim");
	int status = shim == NULL ? EXIT_FAILURE : 0;

	if (status == 0) {
		char *both = cli_format("%s %s", shim, plugin); /* the first one's names win */

		setenv("LD_PRELOAD", both, 1);
		free(both);
		/* DPDK would leave a folder behind, but only logs an error if it can make none. */
		setenv("RUNTIME_DIRECTORY", "/proc", 1);
	}
	free(shim);
	free(plugin);
	return status;
}
