/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/transform/fit.h"

#include "base/util.h"

#include <errno.h>
#include <inttypes.h>

struct cachessd_units_text
fit_round_size(uint64_t bytes)
{
	uint64_t unit = bytes > 16 * GiB ? GiB : MiB;

	return cachessd_units_format(CACHESSD_UNITS_SIZE,
				     DIV_ROUND_UP(MIN(bytes, UINT64_MAX - GiB), unit) * unit);
}

static int
refuse_keeping(const struct fit *fit, const struct cachessd_record *record,
	       struct cachessd_error *error)
{
	if (record->device != fit->device) {
		return CACHESSD_FAIL(
			error, -ERANGE,
			"%s: the trace has several devices; choose one with --device, or use --fit pack",
			fit->name);
	}
	return CACHESSD_FAIL(
		error, -ERANGE,
		"%s: request %" PRIu64 " needs capacity=%s; raise that, or use --fit pack",
		fit->name, fit->requests, fit_round_size(record->offset + record->length).text);
}

inline int
fit_request(struct fit *fit, struct cachessd_record *record, struct cachessd_error *error)
{
	if (fit->how == CACHESSD_FIT_AUTO) {
		return 0;
	}
	fit->requests++;
	if (unlikely(record->op == CACHESSD_OP_FLUSH)) {
		/* It has no address. */
	} else if (fit->how == CACHESSD_FIT_KEEP) {
		if (unlikely(!fit->has_device)) {
			fit->has_device = true;
			fit->device = record->device;
		}
		if (unlikely(record->device != fit->device ||
			     record->offset + record->length > fit->capacity_bytes)) {
			return refuse_keeping(fit, record, error);
		}
	} else if (fit->how == CACHESSD_FIT_PACK) {
		const struct extent *extent = extents_find(&fit->extents, record);

		if (extent == NULL) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "%s: it changed while it was being read", fit->name);
		}
		record->offset += extent->target - extent->start;
	} else if (record->length > fit->capacity_bytes) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "%s: request %" PRIu64
				     " is longer than the drive; it needs capacity=%s",
				     fit->name, fit->requests, fit_round_size(record->length).text);
	} else {
		/* One that would run off the end moves back, and so stays one request. */
		record->offset = MIN(record->offset % fit->capacity_bytes,
				     fit->capacity_bytes - record->length);
	}
	record->device = 0;
	return 0;
}
