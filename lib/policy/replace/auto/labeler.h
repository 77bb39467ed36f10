/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Gives a slot the kind of its latest use, and tells the shelves' tables of that use. The units of
 * a long request or run fare alike, so only a sample of them is looked up, and the rest take after
 * those.
 */

#ifndef POLICY_AUTO_LABELER_H
#define POLICY_AUTO_LABELER_H

#include "policy/replace/auto/interest.h"
#include "policy/replace/auto/kinds.h"
#include "policy/replace/auto/stock.h"

struct labeler_past {
	uint32_t level;
	bool was_read;
};

/* Reads and writes each have one, since either may come between the units of the other. */
struct labeler_side {
	struct kinds_ends ends;

	/* Of the request at hand, and the last of its units that was looked up. */
	enum shape shape;
	uint32_t units;
	bool in_run; /* a long one */
	struct labeler_past past;

	struct labeler_past run_past; /* the same for the last request that was in a long run */
};

struct labeler {
	uint64_t step_ns; /* the option: what each unit that is looked up costs */

	struct labeler_side reads;
	struct labeler_side writes;
};

void labeler_request(struct labeler *labeler, const struct stock *stock,
		     const struct cachessd_request *request);

/*
 * A read or a write, which `missed` or not, with the `interest` in its direction. The slot must be
 * on no shelf, except that one which is read may be on the kept shelf.
 */
void labeler_read(struct labeler *labeler, struct stock *stock, uint32_t slot,
		  const struct cachessd_access *access, struct interest *interest, bool missed);
void labeler_write(struct labeler *labeler, struct stock *stock, uint32_t slot,
		   const struct cachessd_access *access, struct interest *interest, bool missed);

void labeler_prefetch(const struct labeler *labeler, struct stock *stock, uint32_t slot,
		      uint32_t unit);

#endif
