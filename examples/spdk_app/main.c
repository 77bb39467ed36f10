/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An SPDK application of your own, with the cachessd bdev linked in. It makes the drive "ssd0", and
 * then serves RPCs until Ctrl-C. docs/rpc.md says how to build it.
 */

#include "bdev_cachessd.h"

#include "spdk/event.h"

static void
on_created(void *arg, int rc, const struct cachessd_error *error)
{
	if (rc != 0) {
		fprintf(stderr, "%s\n", error->message);
		spdk_app_stop(rc);
		return;
	}
	/* From here on it is a bdev like any other, for spdk_bdev_open_ext(). */
	printf("ssd0 has %" PRIu64 " blocks\n",
	       spdk_bdev_get_num_blocks(spdk_bdev_get_by_name("ssd0")));
	fflush(stdout);
}

static void
on_started(void *arg)
{
	struct cachessd_config *config = cachessd_config_create();
	struct bdev_cachessd_opts opts = {.name = "ssd0", .store = "ram", .config = config};
	struct cachessd_error error = {"out of memory"};

	if (config == NULL ||
	    cachessd_config_set(config, CACHESSD_LAYER_SET, "capacity", "1GiB", &error) != 0 ||
	    bdev_cachessd_create(&opts, on_created, NULL, &error) != 0) {
		on_created(NULL, -EINVAL, &error);
	}
	cachessd_config_destroy(config);
}

int
main(int argc, char **argv)
{
	struct spdk_app_opts opts;
	int rc;

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "my_app";
	rc = spdk_app_parse_args(argc, argv, &opts, NULL, NULL, NULL, NULL);
	if (rc != SPDK_APP_PARSE_ARGS_SUCCESS) {
		return rc == SPDK_APP_PARSE_ARGS_HELP ? 0 : 2;
	}
	signal(SIGXFSZ, SIG_IGN); /* so that a file store's write past `ulimit -f` only fails */
	rc = spdk_app_start(&opts, on_started, NULL);
	spdk_app_fini();
	return rc != 0 || bdev_cachessd_lost_anything();
}
