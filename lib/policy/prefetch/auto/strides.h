/* SPDX-License-Identifier: BSD-3-Clause */

/* The predictor of strides: three reads in one part of the drive, equally far apart, will go on. */

#ifndef POLICY_AUTO_STRIDES_H
#define POLICY_AUTO_STRIDES_H

#include "policy/prefetch/auto/buyer.h"

#define STRIDES_COUNT 32

struct stride {
	uint32_t last;
	uint32_t gap; /* modulo 2^32, so it may lead backwards */
	uint32_t repeats;
};

struct strides {
	struct stride parts[STRIDES_COUNT];
};

void strides_guess(struct strides *strides, const struct seen_read *read, struct buyer *buyer);

#endif
