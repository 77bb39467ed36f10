/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/reader/input.h"

#include "trace/common/digits.h"
#include "trace/reader/report.h"
#include "trace/source/utf16.h"

#include <stdlib.h>
#include <string.h>

#define BUFFER_BYTES (2 * CACHESSD_TRACE_MAX_LINE)
#define PADDING_BYTES DIGITS_AT_ONCE /* newlines after the end */
#define FIRST_LINES 100		     /* apart from comments */

_Static_assert(BUFFER_BYTES <= UTF16_START_BYTES, "a full buffer may turn out to be UTF-16");

static void
mend_line_ends(char *at, const char *end)
{
	while ((at = memchr(at, '\r', end - at)) != NULL) {
		*at = '\n';
	}
}

/* Keep what is unread, and fill up the rest. An error waits until those bytes are used up. */
static void
fill(struct reader *reader)
{
	struct reader_pass *pass = &reader->pass;
	size_t kept = pass->end - pass->at, size = kept;

	memmove(reader->buffer, pass->at, kept);
	while (size + UTF8_LONGEST <= BUFFER_BYTES && !pass->drained) {
		char *to = reader->buffer + size;
		ssize_t done = reader->utf16 != NULL
				       ? utf16_read(reader->utf16, to, BUFFER_BYTES - size,
						    &reader->source_error)
				       : source_read(reader->source, to, BUFFER_BYTES - size);

		pass->drained = done <= 0;
		pass->fill_error = (int)MIN(done, 0);
		size += MAX(done, 0);
	}
	pass->at = reader->buffer;
	pass->end = reader->buffer + size;
	memset(pass->end, '\n', PADDING_BYTES);
	if (pass->carriage_returns) {
		mend_line_ends(pass->at + kept, pass->end);
	}
}

static int
source_failed(struct reader *reader)
{
	return reader_fail(reader, reader->pass.fill_error, "%s", reader->source_error.message);
}

int
input_begin(struct reader *reader)
{
	struct reader_pass *pass = &reader->pass;

	if (reader->buffer == NULL &&
	    (reader->buffer = malloc(BUFFER_BYTES + PADDING_BYTES)) == NULL) {
		return reader_fail(reader, -ENOMEM, "out of memory");
	}
	utf16_close(reader->utf16);
	reader->utf16 = NULL;
	reader->format = NULL;
	pass->at = pass->end = reader->buffer;
	fill(reader);
	if (pass->fill_error != 0 && pass->at == pass->end) {
		pass->line = 1;
		return source_failed(reader);
	}
	return 0;
}

int
input_as_text(struct reader *reader)
{
	struct reader_pass *pass = &reader->pass;

	if (pass->text) {
		return 0;
	}
	if (memcmp(pass->at, "\xff\xfe", 2) == 0 || memcmp(pass->at, "\xfe\xff", 2) == 0) {
		reader->utf16 = utf16_open(reader->source, pass->at, pass->end - pass->at);
		if (reader->utf16 == NULL) {
			return reader_fail(reader, -ENOMEM, "cannot convert its UTF-16: %s",
					   strerror(errno));
		}
		pass->end = pass->at;
		pass->drained = false;
		fill(reader);
	}
	if (memchr(pass->at, '\n', pass->end - pass->at) == NULL) {
		pass->carriage_returns = true;
		mend_line_ends(pass->at, pass->end);
	}
	pass->text = true;
	return 0;
}

/* Tabs stay at the start, where they may stand after empty fields. */
static inline void
trim(char *text, char *end, struct line *line)
{
	/* Joining files leaves a byte-order mark on any line. */
	if (unlikely(*text == '\xef') && end - text >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
		text += 3;
	}
	while (end > text && unlikely((uint8_t)end[-1] <= ' ') &&
	       (is_blank(end[-1]) || end[-1] == '\x1a')) {
		end--;
	}
	while (text < end && unlikely(*text == ' ')) {
		text++;
	}
	*line = (struct line){text, end};
}

bool
input_sample(const struct reader *reader, char **cursor, struct line *line)
{
	const struct reader_pass *pass = &reader->pass;
	char *end;

	if (*cursor >= pass->end) {
		return false;
	}
	end = rawmemchr(*cursor, '\n');
	if (end == pass->end && (!pass->drained || pass->fill_error != 0)) {
		return false;
	}
	trim(*cursor, end, line);
	*cursor = MIN(end + 1, pass->end);
	return true;
}

bool
input_starts_with(const struct reader *reader,
		  bool (*fits)(const struct field *fields, unsigned count))
{
	struct field fields[MAX_FIELDS];
	char *cursor = reader->pass.at;
	struct line line;

	for (int lines = 0; lines < FIRST_LINES && input_sample(reader, &cursor, &line);) {
		if (line.text == line.end || *line.text == '#') {
			continue;
		}
		if (fits(fields, split_fields(&line, ' ', fields))) {
			return true;
		}
		lines++;
	}
	return false;
}

/* For a line that the buffer does not hold whole, or that is too long. */
static int
input_awkward_line(struct reader *reader, struct line *line)
{
	struct reader_pass *pass = &reader->pass;
	char *end;

	fill(reader);
	while (pass->overlong) {
		end = rawmemchr(pass->at, '\n');
		pass->overlong = end == pass->end && !pass->drained;
		pass->at = MIN(end + 1, pass->end);
		fill(reader);
	}
	if (pass->at == pass->end && pass->fill_error == 0) {
		return 1;
	}
	pass->line++;
	end = rawmemchr(pass->at, '\n');
	if (end - pass->at >= CACHESSD_TRACE_MAX_LINE) {
		pass->overlong = true;
		return reader_fail(reader, READER_BAD, "the line is over the limit of %d bytes",
				   CACHESSD_TRACE_MAX_LINE);
	}
	if (end == pass->end && pass->fill_error != 0) {
		return source_failed(reader);
	}
	pass->unfinished = end == pass->end;
	trim(pass->at, end, line);
	pass->at = MIN(end + 1, pass->end);
	return 0;
}

int
input_line(struct reader *reader, struct line *line)
{
	struct reader_pass *pass = &reader->pass;
	char *end = rawmemchr(pass->at, '\n');

	if (unlikely(end == pass->end || end - pass->at >= CACHESSD_TRACE_MAX_LINE)) {
		return input_awkward_line(reader, line);
	}
	pass->line++;
	trim(pass->at, end, line);
	pass->at = end + 1;
	return 0;
}

int
input_record(struct reader *reader)
{
	struct reader_pass *pass = &reader->pass;

	if (pass->at == pass->end) {
		fill(reader);
	}
	if (pass->at == pass->end && pass->fill_error == 0) {
		return 1;
	}
	pass->line++;
	return 0;
}

int
input_take(struct reader *reader, size_t size, const char **bytes)
{
	struct reader_pass *pass = &reader->pass;

	if ((size_t)(pass->end - pass->at) < size) {
		fill(reader);
	}
	*bytes = pass->at;
	if ((size_t)(pass->end - pass->at) < size) {
		pass->at = pass->end;
		return pass->fill_error != 0
			       ? source_failed(reader)
			       : reader_fail(reader, READER_BAD, "the file is cut off inside it");
	}
	pass->at += size;
	return 0;
}
