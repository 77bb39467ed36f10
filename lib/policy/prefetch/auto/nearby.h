/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The predictor of neighbours. It guesses at the units after a read, a read's length at a time, for
 * as long as the guesses are fetched; and at those before it likewise, unless it goes on with a
 * run. So it finds runs in either direction, runs out of order, and the parts of a file that are
 * used.
 */

#ifndef POLICY_AUTO_NEARBY_H
#define POLICY_AUTO_NEARBY_H

#include "policy/prefetch/auto/buyer.h"
#include "policy/prefetch/auto/zones.h"

void nearby_guess(struct zones *zones, const struct seen_read *read, struct buyer *buyer);

#endif
