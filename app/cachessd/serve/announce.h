/* SPDX-License-Identifier: BSD-3-Clause */

/* What `cachessd serve` says once hosts can connect. */

#ifndef APP_SERVE_ANNOUNCE_H
#define APP_SERVE_ANNOUNCE_H

#include "plan.h"

/* Give the warnings, then "ready" and the commands to attach. */
void serve_announce(const struct serve *serve);

#endif
