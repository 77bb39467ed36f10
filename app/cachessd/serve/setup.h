/* SPDX-License-Identifier: BSD-3-Clause */

/* The RPCs that turn a bare target into served drives. */

#ifndef APP_SERVE_SETUP_H
#define APP_SERVE_SETUP_H

#include "plan.h"

/* Make the drives and their listeners. Returns what the RPC that failed did. */
int serve_set_up(struct serve *serve, int rpc, struct cachessd_error *error);

#endif
