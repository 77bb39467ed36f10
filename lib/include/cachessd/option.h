/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An option is one row of a table. The row drives --set, INI files, the RPCs, validation,
 * `cachessd options` and the reference page.
 */

#ifndef CACHESSD_OPTION_H
#define CACHESSD_OPTION_H

#include "cachessd/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How a value is written, and the type of the field that receives it. */
enum cachessd_option_type {
	CACHESSD_OPTION_SWITCH,	   /* on, off: bool */
	CACHESSD_OPTION_COUNT,	   /* 12: uint32_t */
	CACHESSD_OPTION_SIZE,	   /* 4KiB, 4k: uint64_t, bytes */
	CACHESSD_OPTION_TIME,	   /* 75us: uint64_t, nanoseconds */
	CACHESSD_OPTION_SHARE,	   /* 0.2, 20%: double */
	CACHESSD_OPTION_REAL,	   /* 2.5: double */
	CACHESSD_OPTION_CHOICE,	   /* a word of `range`: uint32_t or an enum, its index */
	CACHESSD_OPTION_RATE,	   /* 3360MB/s, 1GiB/s: uint64_t, bytes a second */
	CACHESSD_OPTION_FINE_TIME, /* 1.25ns: uint64_t, picoseconds */
	CACHESSD_OPTION_TIMES,	   /* 90us,120us: struct cachessd_times */
	CACHESSD_OPTION_SHARES,	   /* 0.4,0.2: struct cachessd_shares */
	CACHESSD_OPTION_WORD,	   /* char[CACHESSD_WORD_SIZE] */
	CACHESSD_OPTION_POLICY, /* likewise: a choice among one kind of policy. Not for plug-ins */
};

#define CACHESSD_LIST_MAX 16
#define CACHESSD_WORD_SIZE 48
#define CACHESSD_VALUE_SIZE 400 /* holds any value as text */

/* What a size or time receives for "auto". */
#define CACHESSD_AUTO UINT64_MAX

struct cachessd_times {
	uint32_t count;
	uint64_t ns[CACHESSD_LIST_MAX];
};

struct cachessd_shares {
	uint32_t count;
	double share[CACHESSD_LIST_MAX];
};

/* The option may change on a running drive. A policy's options always may. */
#define CACHESSD_OPTION_LIVE 0x1
/* A size or time that also takes "auto". */
#define CACHESSD_OPTION_AUTO 0x2

/* A table ends with a row that has no name. */
struct cachessd_option {
	const char *name;
	enum cachessd_option_type type;
	uint32_t offset;      /* of the field */
	const char *fallback; /* the default, as a user would write it */
	const char *range;    /* "1..64", "1us..", or "lru|fifo" for a choice; NULL for any */
	const char *help;
	uint32_t flags;
};

/* Parse and check `text`, and store it in the option's field of `fields`. */
int cachessd_option_parse(const struct cachessd_option *option, const char *text, void *fields,
			  struct cachessd_error *error);

/* Write the option's field of `fields` as text that parses to the same value. */
void cachessd_option_format(const struct cachessd_option *option, const void *fields,
			    char text[CACHESSD_VALUE_SIZE]);

const char *cachessd_option_type_name(enum cachessd_option_type type);

#ifdef __cplusplus
}
#endif

#endif
