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

uint64_t
warmup_share_of(const struct cachessd_warmup *warmup, uint64_t total)
{
	return (uint64_t)((unsigned __int128)total * warmup->share / CACHESSD_UNITS_ONE);
}

int
warmup_count(const struct cachessd_warmup *warmup, struct cachessd_trace *trace, uint64_t *requests,
	     struct cachessd_error *error)
{
	struct cachessd_record records[BATCH];
	uint64_t total = 0;
	int rc;

	while ((rc = cachessd_trace_read(trace, records, BATCH, error)) > 0) {
		total += (unsigned)rc;
	}
	*requests = warmup_share_of(warmup, total);
	return rc != 0 ? rc : cachessd_trace_rewind(trace, error);
}

int
warmup_refuse_time(const struct cachessd_warmup *warmup, const struct cachessd_trace *trace,
		   struct cachessd_error *error)
{
	return CACHESSD_FAIL(error, -EINVAL,
			     "%s: the trace ends within the warm-up of %s; give a shorter "
			     "time, or a share such as 20%%",
			     cachessd_trace_info(trace)->name,
			     cachessd_units_format(CACHESSD_UNITS_TIME, warmup->time_ns).text);
}
