/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The critical path through the flash, followed backwards from the operation that has just ended.
 * Both calls add the time from `from_ns` to now to `spent_ns`, which has a time for each part.
 */

#ifndef EXPLAIN_PATH_H
#define EXPLAIN_PATH_H

#include "explain/history.h"

/* A request has waited for its own data. */
void path_of_data(const struct history *history, uint64_t from_ns, uint64_t *spent_ns);

/* A request has waited for other data to leave the buffer's memory. */
void path_of_memory(const struct history *history, uint64_t from_ns, uint64_t *spent_ns);

#endif
