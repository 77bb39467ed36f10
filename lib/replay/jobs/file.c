/* SPDX-License-Identifier: BSD-3-Clause */

/* A job file's lines: its encoding, comments and includes. */

#include "replay/jobs/job.h"

#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_BYTES (4 * MiB)
#define SAMPLE_BYTES (64 * KiB)
#define MAX_INCLUDE_DEPTH 16
#define MAX_LINE 4000 /* fio splits a longer one into two */

struct reader {
	cachessd_job_line_fn take;
	void *arg;
	struct cachessd_error *error;
	int depth;
};

/* It frees `raw`. A character that is cut short ends the text. */
static char *
from_utf16(char *raw, size_t *size)
{
	size_t room = 2 * *size;
	char *text = calloc(room + 1, 1), *in = raw, *out = text;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool opened = (intptr_t)converter != -1;

	if (text != NULL && opened &&
	    (iconv(converter, &in, size, &out, &room) != (size_t)-1 || errno == EINVAL)) {
		*size = out - text;
	} else {
		free(text);
		text = NULL;
	}
	if (opened) {
		iconv_close(converter);
	}
	free(raw);
	return text;
}

/* Up to `most` bytes of a file, as UTF-8 with a NUL after its `*size`; or NULL, with errno set. */
static char *
load(const char *path, size_t most, size_t *size)
{
	FILE *file = path == NULL ? stdin : fopen(path, "re");
	char *text = file == NULL ? NULL : calloc(most + 2, 1);

	if (text != NULL) {
		*size = fread(text, 1, most, file);
		if (ferror(file)) {
			free(text);
			text = NULL;
		}
	}
	if (file != NULL && path != NULL) {
		fclose(file);
	}
	if (text != NULL && *size <= MAX_BYTES &&
	    (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
		return from_utf16(text, size);
	}
	return text;
}

/* The line as fio understands it: with no comment and no space around it. */
static char *
strip_line(char *line)
{
	size_t length;

	line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	while (isspace((unsigned char)*line)) {
		line++;
	}
	length = strcspn(line, ";#");
	while (length > 0 && isspace((unsigned char)line[length - 1])) {
		length--;
	}
	line[length] = '\0';
	return line;
}

static char *
next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");

	*rest = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
	*end = '\0';
	return strip_line(line);
}

static int read_file(struct reader *reader, const char *path);

/* fio looks for an included file in the working folder, and then beside the including one. */
static int
include(struct reader *reader, const char *parent, const char *name)
{
	int folder = *name == '/' || access(name, F_OK) == 0 ? 0 : (int)(basename(parent) - parent);
	char path[PATH_MAX + MAX_LINE];
	int rc;

	snprintf(path, sizeof(path), "%.*s%s", folder, parent, name);
	if (reader->depth == MAX_INCLUDE_DEPTH) {
		return CACHESSD_FAIL(reader->error, -EINVAL,
				     "%s: includes nest too deeply; remove the loop", path);
	}
	reader->depth++;
	rc = read_file(reader, path);
	reader->depth--;
	return rc;
}

static int
read_line(struct reader *reader, const char *path, int number, char *line)
{
	char where[PATH_MAX];

	snprintf(where, sizeof(where), "%s:%d", path, number);
	if (strlen(line) > MAX_LINE) {
		return CACHESSD_FAIL(reader->error, -EINVAL,
				     "%s: the line is too long; keep it under %d bytes", where,
				     MAX_LINE);
	}
	/* fio takes any character as the separator, so "include=FILE" is one too. */
	if (strncmp(line, "include", 7) != 0) {
		return *line == '\0' ? 0 : reader->take(reader->arg, where, line);
	}
	if (strlen(line) <= 8) {
		return CACHESSD_FAIL(reader->error, -EINVAL, "%s: include names no file; add one",
				     where);
	}
	return include(reader, path, strip_line(line + 8));
}

static int
read_file(struct reader *reader, const char *path)
{
	bool piped = strcmp(path, "-") == 0 && reader->depth == 0;
	size_t size;
	char *text = load(piped ? NULL : path, MAX_BYTES + 1, &size), *rest = text;
	int rc = 0;

	if (text == NULL) {
		return CACHESSD_FAIL(reader->error, -EINVAL,
				     "job file %s: %s; name one that can be read", path,
				     strerror(errno));
	}
	if (size > MAX_BYTES || strlen(text) < size) {
		rc = CACHESSD_FAIL(reader->error, -EINVAL,
				   "job file %s: it is over 4 MiB, or not text; save it as UTF-8",
				   path);
	}
	for (int number = 1; rc == 0 && *rest != '\0'; number++) {
		rc = read_line(reader, path, number, next_line(&rest));
	}
	free(text);
	return rc;
}

int
job_file_read(const char *path, cachessd_job_line_fn take, void *arg, struct cachessd_error *error)
{
	return read_file(&(struct reader){take, arg, error}, path);
}

/* The name decides only for a file that is neither, since an iolog may be called *.fio too. */
bool
cachessd_is_job_file(const char *path)
{
	const char *suffix = strrchr(path, '.'), *line = "";
	struct stat status;
	size_t size;
	bool regular =
		strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
	char *text = regular ? load(path, SAMPLE_BYTES, &size) : NULL, *rest = text;
	bool is_job;

	if (text == NULL) {
		return false;
	}
	while (*line == '\0' && *rest != '\0') {
		line = next_line(&rest);
	}
	is_job = (*line == '[' && strchr(line, ']') == line + strlen(line) - 1) ||
		 (suffix != NULL && strcmp(suffix, ".fio") == 0 &&
		  (*line == '\0' || *line == '[' || strchr(line, '=') != NULL ||
		   strncmp(line, "include", 7) == 0));
	free(text);
	return is_job;
}
