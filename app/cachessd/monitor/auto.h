/* SPDX-License-Identifier: BSD-3-Clause */

/* For `top`: what the policies named auto are doing, in words. With others, these print nothing. */

#ifndef APP_AUTO_H
#define APP_AUTO_H

#include "common/interval.h"

#include <stdio.h>

/* A line for each of the two policies. */
void auto_draw(FILE *screen, const struct interval *interval);

/* The same, for the `first` interval and those in which a part was switched on or off. */
void auto_say_changes(FILE *out, const struct interval *interval, bool first);

#endif
