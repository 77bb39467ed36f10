/* SPDX-License-Identifier: BSD-3-Clause */

/* Temporary files, for what may be too large for memory. */

#ifndef BASE_SCRATCH_H
#define BASE_SCRATCH_H

const char *scratch_directory(void);

/* A new file there, which has no name and so goes when it is closed; or -1, with errno set. */
int scratch_open(void);

#endif
