/* SPDX-License-Identifier: BSD-3-Clause */

/* The shim runs inside fio, beside SPDK's plug-in, and sees the jobs as fio has parsed them. */

#ifndef FIO_SHIM_SHIM_H
#define FIO_SHIM_SHIM_H

#include "shared.h"

#include <fio.h>

#define EXPORTED __attribute__((visibility("default")))

/* SPDK's engine, under the name that fio requires of a plug-in. */
extern struct ioengine_ops ioengine;

/* Print an error, and exit as cachessd does for bad input. */
void shim_refuse(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/* The value that `cachessd fio` gave an option, or NULL. */
const char *shim_forced(const char *name);

/* Returns only if every job is bound to the drive, and starts inside it. */
void shim_check_jobs(unsigned long long drive_bytes);

/* Put our functions in front of the engine's. */
void shim_wrap_engine(struct fio_shim_state *state);

#endif
