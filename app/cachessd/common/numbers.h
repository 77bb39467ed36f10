/* SPDX-License-Identifier: BSD-3-Clause */

/* Shorthands for sizes, times and arithmetic. The library's public headers claim no such names. */

#ifndef APP_NUMBERS_H
#define APP_NUMBERS_H

#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KiB 1024ULL
#define MiB (1024 * KiB)
#define GiB (1024 * MiB)
#define TiB (1024 * GiB)

#define NS_PER_US 1000ULL
#define NS_PER_MS (1000 * NS_PER_US)
#define NS_PER_S (1000 * NS_PER_MS)

#endif
