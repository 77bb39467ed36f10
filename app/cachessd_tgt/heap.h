/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef HEAP_H
#define HEAP_H

/* The process is about to end: from now on, spdk_free() leaves its memory to the kernel. */
void heap_abandon(void);

#endif
