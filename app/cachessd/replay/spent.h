/* SPDX-License-Identifier: BSD-3-Clause */

/* The table that --explain adds to the summary. */

#ifndef APP_SPENT_H
#define APP_SPENT_H

#include "common/rpc.h"

/* It prints nothing if the results have no `spent_us`. */
void spent_print(struct json_object *results);

#endif
