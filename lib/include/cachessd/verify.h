/* SPDX-License-Identifier: BSD-3-Clause */

/* The model's property tests, for any combination of policies, plug-ins included. */

#ifndef CACHESSD_VERIFY_H
#define CACHESSD_VERIFY_H

#include "cachessd/config.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Run the policies of `config`, with their options, on the small random drive and request mix
 * that `seed` stands for, with check=on and a few power cuts. It holds if no read is
 * stale, no request is stuck, the tables and counters agree, and a second run that is polled
 * differently gives the same results.
 * Returns 0, or a negative errno with the fault and the drive's settings in `error`.
 */
int cachessd_verify(const struct cachessd_config *config, uint32_t seed, uint32_t requests,
		    struct cachessd_error *error);

/* Write the drive that `seed` stands for to `settings`, as KEY=VALUE words. No hook runs. */
int cachessd_verify_drive(const struct cachessd_config *config, uint32_t seed,
			  struct cachessd_error *settings, struct cachessd_error *error);

#ifdef __cplusplus
}
#endif

#endif
