/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef BASE_TEXT_H
#define BASE_TEXT_H

/*
 * A name may hold any bytes, and results must be UTF-8 that keeps to its line. Returns such a copy,
 * which the caller frees; or NULL, if out of memory.
 */
char *text_printable_copy(const char *name);

#endif
