/* SPDX-License-Identifier: BSD-3-Clause */

/* What passes between `cachessd fio` and the shim, our library that it preloads into fio. */

#ifndef FIO_SHIM_SHARED_H
#define FIO_SHIM_SHARED_H

#include <stdatomic.h>

/*
 * fio's first argument is this flag with "FD,BYTES": a file that holds the struct below, and the
 * drive's size. Only the shim knows the flag, so a fio that has not loaded it will not start.
 */
#define FIO_SHIM_FLAG "--cachessd-shim="

struct fio_shim_state {
	/* The jobs set these two, and the command clears them each time it looks. */
	atomic_bool waited;
	atomic_bool succeeded;

	/* Threads that are attaching or detaching. SPDK lets nothing interrupt those. */
	atomic_int blocked;

	/* A job sets this to ask whether the drive is still there, and the command clears it if so.
	 */
	atomic_bool in_doubt;

	/* Set by the command: the drive will not answer, so fail the I/O and end. */
	atomic_bool abandoned;
};

#endif
