/* SPDX-License-Identifier: BSD-3-Clause */

/* What happens as each request begins, if any policy listens or its metadata takes space. */

#include "buffer/policies/policies.h"

/* With policy.charge_space, slots go to metadata as it grows. One is always left. */
static NOINLINE void
measure_metadata(struct buffer *buffer, const struct cachessd_request *request)
{
	/* To the policy, this is like making room for the request's first unit. */
	const struct cachessd_access access = {
		.unit = request->first_unit,
		.cause = request->op == CACHESSD_OP_READ ? CACHESSD_CAUSE_READ
							 : CACHESSD_CAUSE_WRITE,
		.request = request,
		.label = {CACHESSD_NEVER, CACHESSD_NEVER},
	};
	uint64_t bytes = 0;

	for (int kind = 0; buffer->config->charge_space && kind < CACHESSD_POLICY_KINDS; kind++) {
		bytes += policy_metadata_bytes(buffer->policies[kind]);
	}
	buffer->usable = buffer->slot_count - MIN(DIV_ROUND_UP(bytes, 1ULL << buffer->unit_shift),
						  buffer->slot_count - 1);
	watermarks_update(buffer);
	slots_shrink(buffer, &access);
}

NOINLINE void
policies_announce(struct buffer *buffer, const struct cachessd_request *request)
{
	if (buffer->usable != buffer->slot_count ||
	    (buffer->config->charge_space && buffer->slot_count > 0)) {
		measure_metadata(buffer, request);
	}
	for (unsigned left = buffer->listeners; left != 0; left &= left - 1) {
		const struct policy *policy = buffer->policies[__builtin_ctz(left)];

		WITH_HOOK(buffer, MAY_EVICT | MAY_PREFETCH,
			  policy->ops.request(policy->self, request));
	}
}
