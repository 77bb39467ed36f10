/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef APP_VERIFY_SEED_H
#define APP_VERIFY_SEED_H

#include "cachessd/config.h"

/*
 * cachessd_verify() in a process of its own. A hook that crashes, exits, or computes for
 * `timeout_ns` without returning gives -EIO, with its name and its policy's in `error`.
 */
int verify_seed(struct cachessd_config *config, uint32_t seed, uint64_t timeout_ns,
		struct cachessd_error *error);

#endif
