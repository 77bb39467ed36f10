/* SPDX-License-Identifier: BSD-3-Clause */

/* What Python's Device shares with the commands: their flags, and their results object. */

#include "cachessd/streams.h"
#include "common/device_flags.h"
#include "common/host.h"
#include "common/results.h"

static int
configure(int argc, char **argv, struct cachessd_config *config)
{
	static const struct option options[] = {DEVICE_FLAGS, {NULL}};
	struct device_flags flags = {0};
	int flag, status;

	optind = 0;
	while ((flag = cli_getopt(argc, argv, options)) != -1) {
		if (!device_flags_take(&flags, flag, optarg)) {
			return EXIT_USAGE;
		}
	}
	status = device_flags_apply(&flags, config);
	return status != 0 ? status : device_flags_resolve(config);
}

int
cachessd_cli_configure(const struct cli_host *host, int argc, char **argv,
		       struct cachessd_config *config)
{
	const struct cli_host *outer = cli_set_host(host);
	int status = configure(argc, argv, config);

	cli_set_host(outer);
	return status;
}

int
cachessd_cli_results(const struct cli_host *host, const struct cachessd_device *device)
{
	const struct cli_host *outer = cli_set_host(host);
	struct json_builder builder;
	const struct cachessd_writer writer = json_builder_start(&builder);
	struct json_object *streams = cli_must(json_object_new_array());
	int status;

	cachessd_device_results(device, &writer);
	json_object_object_add(builder.open[0], "streams", streams);
	for (uint32_t i = 0; i < cachessd_device_stream_count(device); i++) {
		struct json_builder row;
		const struct cachessd_writer row_writer = json_builder_start(&row);

		cachessd_device_stream_results(device, i, &row_writer);
		json_object_array_add(streams, row.open[0]);
	}
	status = results_print(builder.open[0], true);
	json_object_put(builder.open[0]);
	cli_set_host(outer);
	return status;
}
