/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/warmup.h"

#include <errno.h>
#include <string.h>

#define BATCH 256

int
cachessd_warmup_parse(const char *text, struct cachessd_warmup *warmup,
		      struct cachessd_error *error)
{
	size_t length = strlen(text);
	const char *fault;

	*warmup = (struct cachessd_warmup){0};
	if (cachessd_units_parse(CACHESSD_UNITS_COUNT, text, length, &warmup->passes) == NULL) {
		return 0;
	}
	if (cachessd_units_parse(CACHESSD_UNITS_SHARE, text, length, &warmup->share) == NULL) {
		fault = warmup->share < CACHESSD_UNITS_ONE ? NULL : "leaves nothing to measure";
	} else {
		fault = cachessd_units_parse(CACHESSD_UNITS_TIME, text, length, &warmup->time_ns);
	}
	return fault == NULL
		       ? 0
		       : CACHESSD_FAIL(
				 error, -EINVAL,
				 "--warmup: '%s' %s; give a share such as 20%%, a time such as "
				 "10s, or a whole number of passes",
				 text, fault);
}

int
warmup_count(const struct cachessd_warmup *warmup, struct cachessd_trace *trace, uint64_t *requests,
	     struct cachessd_error *error)
{
	struct cachessd_record records[BATCH];
	unsigned __int128 total = 0;
	int rc;

	while ((rc = cachessd_trace_read(trace, records, BATCH, error)) > 0) {
		total += (unsigned)rc;
	}
	*requests = (uint64_t)(total * warmup->share / CACHESSD_UNITS_ONE);
	return rc != 0 ? rc : cachessd_trace_rewind(trace, error);
}
