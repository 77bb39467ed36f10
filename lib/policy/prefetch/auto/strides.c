/* SPDX-License-Identifier: BSD-3-Clause */

#include "policy/prefetch/auto/strides.h"

#define PART_BITS 14
#define DEEPEST 16

void
strides_guess(struct strides *strides, const struct seen_read *read, struct buyer *buyer)
{
	struct stride *stride =
		&strides->parts[auto_place(auto_hash(read->first >> PART_BITS), STRIDES_COUNT)];
	uint32_t gap = read->first - stride->last, units = buyer_trim(buyer, read->units), streak;

	*stride = (struct stride){read->first, gap, gap == stride->gap ? stride->repeats + 1 : 0};
	if (stride->repeats == 0 || MIN(gap, -gap) <= read->units) {
		return;
	}
	buyer_tries(buyer, FIELD_NONE);
	streak = auto_half_octave(MIN(stride->repeats, 64U));
	for (uint32_t depth = 1; depth <= DEEPEST; depth++) {
		const struct guess guess = {
			GUESS_STRIDE,
			read->first + depth * gap,
			units,
			units,
			depth,
			{CLUE2(streak, auto_half_octave(depth)), streak, depth, gap, units,
			 read->request->stream, read->first >> GUESS_AREA_BITS},
		};

		if (!buyer_has(buyer, guess.first, units) &&
		    buyer_offer(buyer, &guess) != VERDICT_FETCHED) {
			break;
		}
	}
}
