/* SPDX-License-Identifier: BSD-3-Clause */

/* An option's value, as fio will see it. */

#ifndef APP_FIO_VALUE_H
#define APP_FIO_VALUE_H

#include "common/cli.h"

/* With ${VARIABLES} and keywords such as $ncpus filled in. The caller frees it. */
char *fio_value_expand(const char *value);

/*
 * Whether it is whole-number arithmetic on a keyword, such as 2*$ncpus. fio would give that to bc,
 * through a shell that cannot start with SPDK's plug-in preloaded.
 */
bool fio_value_compute(const char *value, long long *result);

#endif
