/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A buffer of NVM, which is one with a buffer.write_access. DRAM is quicker than any link, so its
 * time is charged once a command. NVM is not: each unit takes its turn in one of buffer.banks.
 */

#include "buffer/tables/tables.h"

NOINLINE uint64_t
nvm_book(struct buffer *buffer, uint32_t first_unit, uint32_t units, uint64_t unit_ns)
{
	uint32_t banks = buffer->bank_count;
	uint64_t now_ns = buffer->events->now_ns, end_ns = now_ns;

	for (uint32_t i = 0; i < MIN(units, banks); i++) {
		uint64_t *free_ns = &buffer->bank_free_ns[((uint64_t)first_unit + i) % banks];

		*free_ns =
			MAX(*free_ns, now_ns) + DIV_ROUND_UP((uint64_t)units - i, banks) * unit_ns;
		end_ns = MAX(end_ns, *free_ns);
	}
	return end_ns - now_ns;
}
