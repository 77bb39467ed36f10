/* SPDX-License-Identifier: BSD-3-Clause */

/* Giving a device an explainer, and a timeline. */

#include "ssd/device.h"

int
cachessd_device_explain(struct cachessd_device *device, cachessd_explained_fn explained, void *arg,
			struct cachessd_error *error)
{
	if (device->explainer == NULL && device->inside > 0) {
		return CACHESSD_FAIL(error, -EBUSY,
				     "explaining cannot begin while requests are in the drive; "
				     "ask for it first, or let them finish");
	}
	if (device->explainer == NULL) {
		device->explainer =
			explainer_create(&device->nand, &device->buffer, device->info.queue_depth);
	}
	if (device->explainer == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	device->explainer->explained = explained;
	device->explainer->explained_arg = arg;
	device->amends_requests = true;
	device->plain_depth = 0;
	device->buffer.done = controller_buffer_done_explained;
	return 0;
}

int
cachessd_device_begin_timeline(struct cachessd_device *device, FILE *file, uint64_t from_ns,
			       uint64_t span_ns, struct cachessd_error *error)
{
	struct explainer *explainer = device->explainer;

	if (explainer == NULL) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "a timeline needs cachessd_device_explain(); call that first");
	}
	if (explainer->timeline.file != NULL) {
		return CACHESSD_FAIL(error, -EBUSY, "the device has a timeline; end that first");
	}
	timeline_begin(&explainer->timeline, &explainer->history, file, from_ns, span_ns);
	return 0;
}

uint64_t
cachessd_device_end_timeline(struct cachessd_device *device)
{
	struct explainer *explainer = device->explainer;

	return explainer == NULL || explainer->timeline.file == NULL
		       ? CACHESSD_NEVER
		       : timeline_end(&explainer->timeline);
}
