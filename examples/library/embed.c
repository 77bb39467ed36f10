/* SPDX-License-Identifier: BSD-3-Clause */

/* Step a drive by hand: write 4 KiB, and read it back. Each argument is an option, KEY=VALUE. */

#include <cachessd/device.h>
#include <stdio.h>

static double
latency_us(struct cachessd_device *device, enum cachessd_op op)
{
	uint64_t now_ns = cachessd_device_now(device);
	struct cachessd_request request = {.op = op, .length = 4096, .arrival_ns = now_ns};

	cachessd_device_submit(device, &request, now_ns);
	cachessd_device_wait(device, CACHESSD_NEVER); /* until a request has finished */
	return (double)(cachessd_device_reap(device)->complete_ns - now_ns) / 1000;
}

int
main(int argc, char **argv)
{
	struct cachessd_config *config = cachessd_config_create();
	struct cachessd_error error = {"out of memory"};
	struct cachessd_device *device;
	bool ok = config != NULL;

	for (int i = 1; i < argc && ok; i++) {
		ok = cachessd_config_assign(config, CACHESSD_LAYER_SET, argv[i], &error) == 0;
	}
	ok = ok && cachessd_device_create(config, &device, &error) == 0;
	cachessd_config_destroy(config);
	if (!ok) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	printf("write %.2f us\n", latency_us(device, CACHESSD_OP_WRITE));
	printf("read  %.2f us\n", latency_us(device, CACHESSD_OP_READ));
	cachessd_device_destroy(device);
}
