/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/reader/reader.h"

#include "trace/reader/order.h"
#include "trace/reader/parser.h"
#include "trace/source/utf16.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void
tell_counts(struct reader *reader)
{
	const struct reader_pass *pass = &reader->pass;

	reader_tell_if(reader, pass->titles > 0,
		       "skipped %" PRIu64 " title line%s above the requests", pass->titles,
		       plural(pass->titles));
	damage_tell(reader);
	reader_tell_if(reader, pass->foreign > 0,
		       "left out %" PRIu64
		       " command%s of a kind other than read, write, trim or flush",
		       pass->foreign, plural(pass->foreign));
	order_tell(reader);
	reader_tell_if(reader, pass->lost > 0 && !reader->recording,
		       "the tracer lost %" PRIu64 " event%s, so requests may be missing",
		       pass->lost, plural(pass->lost));
	reader_tell_if(reader, pass->lost > 0 && reader->recording,
		       "the recorder lost %" PRIu64
		       " request%s, so a replay differs from the live drive",
		       pass->lost, plural(pass->lost));
	reader_tell_if(
		reader, reader->recording && pass->status > 0 && !pass->ended,
		"the recording is cut short (it has no #!end), so a replay differs from the live drive");
}

int
reader_account(struct reader *reader)
{
	int rc = damage_check_skipped(reader);

	if (rc == 0 && reader->member >= reader->counts_told) {
		reader->counts_told = reader->member + 1;
		tell_counts(reader);
	}
	return rc;
}

/* Returns 0, 1 at the end, or an error. */
static int
parse_next(struct reader *reader)
{
	struct line line;
	int rc;

	if (reader->format->parse_bytes != NULL) {
		rc = input_record(reader);
		return rc != 0 ? rc : reader->format->parse_bytes(reader);
	}
	if (reader->format->parse_ahead != NULL) {
		reader->format->parse_ahead(reader);
		if (reader->pass.count > reader->pass.window) {
			return 0;
		}
	}
	rc = input_line(reader, &line);
	return rc != 0 || line.text == line.end ? rc : reader->format->parse_line(reader, &line);
}

void
reader_advance(struct reader *reader)
{
	struct reader_pass *pass = &reader->pass;

	while (pass->count <= pass->window && pass->status == 0) {
		int rc = parse_next(reader);

		if (likely(rc == 0)) {
			continue;
		}
		rc = rc == READER_BAD ? damage_bad_line(reader) : rc;
		if (rc != 0) {
			pass->status = order_finish(reader, rc);
		}
	}
}

static int
begin_pass(struct reader *reader)
{
	int rc;

	reader->pass = (struct reader_pass){.window = READER_WINDOW};
	reader->timed = true;
	reader->recording = false;
	rc = input_begin(reader);
	if (rc == 0) {
		rc = reader->choose_format(reader);
	}
	reader->guesses_told = MAX(reader->guesses_told, reader->member + 1);
	return rc == READER_BAD ? -EINVAL : rc;
}

/* Returns 1, 0 if there is no other member, or an error. */
static int
step_to_member(struct reader *reader)
{
	int rc = source_next(reader->source);
	const char *member = source_member(reader->source);

	if (rc == 0) {
		return 0;
	}
	reader->name = reader->file_name;
	if (member != NULL) {
		snprintf(reader->member_name, sizeof(reader->member_name), "%s(%s)",
			 reader->file_name, member);
		reader->name = reader->member_name;
	}
	reader->pass.line = reader->format == NULL;
	return rc < 0 ? reader_fail(reader, rc, "%s", reader->source_error.message) : 1;
}

static int
begin_file(struct reader *reader)
{
	int rc = 1;

	reader->member = 0;
	reader->format = NULL;
	for (size_t i = 0; i <= reader->first_member && rc > 0; i++) {
		rc = step_to_member(reader);
	}
	if (rc == 0) {
		reader->pass.line = 0;
		return reader_fail(reader, -EINVAL, "the archive is empty, or holds no trace");
	}
	return rc < 0 ? rc : begin_pass(reader);
}

static int
choose_device(struct reader *reader, const char *text)
{
	struct field field = field_of(text, strlen(text));
	int rc = 0;

	reader->device_mask = UINT32_MAX;
	if (field.whole) {
		reader->device_wanted = field.value;
	} else if (field_device(&field, &reader->device_wanted) != NULL) {
		rc = reader_name(reader, &field, &reader->device_wanted);
		reader->device_mask = ~reader->device_mask;
		reader->device_wanted &= reader->device_mask;
	}
	return rc;
}

int
reader_open(struct reader *reader, const char *path, const struct cachessd_trace_options *options,
	    struct index *names, int (*choose_format)(struct reader *reader))
{
	int rc;

	reader->name = reader->file_name = strcmp(path, "-") == 0 ? "standard input" : path;
	reader->options = options;
	reader->names = names;
	reader->choose_format = choose_format;
	rc = source_open(path, options->rewindable, &reader->source, &reader->source_error);
	if (rc != 0) {
		return reader_fail(reader, rc, "%s", reader->source_error.message);
	}
	if (options->device != NULL) {
		rc = choose_device(reader, options->device);
	}
	return rc != 0 ? rc : begin_file(reader);
}

int
reader_next_member(struct reader *reader)
{
	int rc = step_to_member(reader);

	if (rc <= 0) {
		return rc;
	}
	reader->member++;
	return begin_pass(reader) ?: 1;
}

int
reader_rewind(struct reader *reader)
{
	int rc = source_rewind(reader->source);

	reader->pass.line = 0;
	return rc != 0 ? reader_fail(reader, rc, "%s", reader->source_error.message)
		       : begin_file(reader);
}

void
reader_close(struct reader *reader)
{
	for (size_t i = 0; i < reader->header_count; i++) {
		free((char *)reader->header[i].text);
	}
	free(reader->header);
	free(reader->buffer);
	utf16_close(reader->utf16);
	source_close(reader->source);
}
