/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Namespaces: ranges of a drive that each have addresses of their own, from 0. They share its
 * controller, buffer and flash, so they slow each other down.
 *
 * A drive starts with none, and then a request's `nsid` is not read. Once it has one, `nsid`
 * names the namespace that a request's offset counts in, and 0 stands for the whole drive.
 * Policies, observers and `first_unit` always count in the whole drive, and so does the
 * request's `offset` from submit until it finishes.
 */

#ifndef CACHESSD_NAMESPACE_H
#define CACHESSD_NAMESPACE_H

#include "cachessd/device.h"

#ifdef __cplusplus
extern "C" {
#endif

struct cachessd_namespace {
	uint64_t start_bytes; /* in the whole drive */
	uint64_t capacity_bytes;
};

/*
 * Make a namespace of the next `capacity_bytes` of the drive, which are whole units and blocks.
 * They are numbered from 1, and saved with the drive. No request may be inside.
 */
int cachessd_device_add_namespace(struct cachessd_device *device, uint64_t capacity_bytes,
				  uint32_t *nsid, struct cachessd_error *error);

/* The namespace numbered `nsid`, or the whole drive for 0; NULL if there is none. */
const struct cachessd_namespace *cachessd_device_namespace(const struct cachessd_device *device,
							   uint32_t nsid);

/*
 * Whether the device would carry out `request`: 0, or the status that it would be refused with.
 * On 0, `drive_offset` is where its bytes are in the whole drive. Whoever keeps the bytes asks
 * before touching them. Any thread may, while no namespace is being added.
 */
int cachessd_device_validate(const struct cachessd_device *device,
			     const struct cachessd_request *request, uint64_t *drive_offset);

#ifdef __cplusplus
}
#endif

#endif
