/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/transform/cut.h"

bool
cut_is_asked_for(const struct cachessd_trace_options *options)
{
	return (options->from_ns | options->until_ns | options->skip | options->limit) != 0;
}

void
cut_begin(struct cut *cut, const struct cachessd_trace_options *options)
{
	*cut = (struct cut){
		.from_ns = options->from_ns,
		.last_ns = options->until_ns != 0 ? options->until_ns - 1 : UINT64_MAX,
		.skip = options->skip,
		.limit = options->limit != 0 ? options->limit : UINT64_MAX,
	};
}

bool
cut_keeps(struct cut *cut, uint64_t time_ns)
{
	if (time_ns > cut->last_ns) {
		cut->finished = true;
		return false;
	}
	if (time_ns < cut->from_ns) {
		return false;
	}
	if (cut->skip > 0) {
		cut->skip--;
		return false;
	}
	cut->finished = ++cut->kept == cut->limit;
	return true;
}
