/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads a trace that a test holds in memory. */

#ifndef UT_TRACE_READING_H
#define UT_TRACE_READING_H

#include "cachessd/trace.h"
#include "ut.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_FILES 3
#define MAX_RECORDS 20000

#define OPTIONS(...) (&(struct cachessd_trace_options){__VA_ARGS__})

struct bytes {
	const char *data;
	size_t size;
};

/* What the last trace gave. */
static struct {
	struct cachessd_trace *trace;
	int files[MAX_FILES];
	char names[MAX_FILES][32];
	const char *paths[MAX_FILES];
	int rc;
	struct cachessd_error error;
	char notices[4096];
	struct cachessd_record records[MAX_RECORDS];
	size_t count;
} g;

static inline struct bytes
text(const char *data)
{
	return (struct bytes){data, strlen(data)};
}

static inline void
note(void *arg, const char *notice)
{
	size_t used = strlen(g.notices);

	snprintf(g.notices + used, sizeof(g.notices) - used, "%s\n", notice);
}

static inline int
open_files(const struct bytes *files, size_t count, struct cachessd_trace_options *options)
{
	cachessd_trace_close(g.trace);
	g.trace = NULL;
	g.count = 0;
	g.notices[0] = g.error.message[0] = '\0';
	for (size_t i = 0; i < count; i++) {
		g.files[i] = g.files[i] != 0 ? g.files[i] : memfd_create("trace", 0);
		UT_REQUIRE(ftruncate(g.files[i], 0) == 0 &&
			   pwrite(g.files[i], files[i].data, files[i].size, 0) ==
				   (ssize_t)files[i].size);
		snprintf(g.names[i], sizeof(g.names[i]), "/proc/self/fd/%d", g.files[i]);
		g.paths[i] = g.names[i];
	}
	options->notice = note;
	return g.rc = cachessd_trace_open(g.paths, count, options, &g.trace, &g.error);
}

static inline int
read_rest(void)
{
	for (g.count = 0; g.rc == 0 && g.count + 100 <= MAX_RECORDS;) {
		int count = cachessd_trace_read(g.trace, g.records + g.count, 100, &g.error);

		if (count <= 0) {
			return g.rc = count;
		}
		g.count += count;
	}
	return g.rc;
}

static inline int
read_bytes(struct bytes file, struct cachessd_trace_options *options)
{
	open_files(&file, 1, options);
	return read_rest();
}

/* The requests as "TIME OP OFFSET+LENGTH ...", or the error. */
static inline const char *
outcome(void)
{
	static char out[4096];
	size_t used = 0;

	out[0] = '\0';
	for (size_t i = 0; i < g.count && used < sizeof(out) - 100; i++) {
		const struct cachessd_record *record = &g.records[i];

		if (record->kind == CACHESSD_RECORD_REQUEST) {
			used += sprintf(out + used, "%s%" PRIu64 " %c %" PRIu64 "+%" PRIu64,
					used > 0 ? ", " : "", record->time_ns,
					record->fua ? 'U' : "RWFTZ"[record->op], record -> offset,
					record -> length);
		}
	}
	return g.rc == 0 ? out : g.error.message;
}

#define EXPECT_OUTCOME(expected)                                                                   \
	do {                                                                                       \
		UT_CONTAINS(outcome(), expected);                                                  \
		UT_EQUAL(strlen(outcome()), strlen(expected));                                     \
	} while (0)

/* A text, the requests that it must give, and part of a notice or NULL. */
struct reading {
	const char *text, *outcome, *notice;
	struct cachessd_trace_options options;
};

static inline void
expect_readings(const struct reading *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cachessd_trace_options options = cases[i].options;

		read_bytes(text(cases[i].text), &options);
		EXPECT_OUTCOME(cases[i].outcome);
		if (cases[i].notice != NULL) {
			UT_CONTAINS(g.notices, cases[i].notice);
		}
	}
}

/* A text, and part of the error that it must give. */
struct refusal {
	const char *text, *message;
	struct cachessd_trace_options options;
};

static inline void
expect_refusals(const struct refusal *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct cachessd_trace_options options = cases[i].options;

		UT_EQUAL(read_bytes(text(cases[i].text), &options), -EINVAL);
		UT_CONTAINS(g.error.message, cases[i].message);
	}
}

#endif
