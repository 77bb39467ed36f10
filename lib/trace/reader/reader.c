/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/reader/reader.h"

#include "trace/reader/damage.h"
#include "trace/reader/input.h"
#include "trace/reader/order.h"
#include "trace/table/table.h"
#include "trace/source/utf16.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_NAMES ((1U << (DEVICE_FILE_SHIFT - DEVICE_NAME_SHIFT)) - 1)
#define QUOTED_BYTES 40U

/* Those with a signature come first. */
static const struct format *const g_formats[] = {
	&g_blktrace_format, &g_vscsi_format,	&g_fio_format, &g_blkparse_format,
	&g_ftrace_format,   &g_biosnoop_format, &g_fiu_format, &g_table_format,
};

int
reader_fail(struct reader *reader, int rc, const char *format, ...)
{
	bool binary = reader->format != NULL && reader->format->parse_bytes != NULL;
	char cause[sizeof(reader->error.message)];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	cachessd_error_set(&reader->error, "%s: ", reader->name);
	if (reader->pass.line != 0) {
		cachessd_error_append(&reader->error, "%s %" PRIu64 ": ",
				      binary ? "record" : "line", reader->pass.line);
	}
	cachessd_error_append(&reader->error, "%s", cause);
	return rc;
}

int
reader_bad_field(struct reader *reader, const char *name, const struct field *field,
		 const char *fault)
{
	if (field->length == 0) {
		return reader_fail(reader, READER_BAD, "the %s is missing", name);
	}
	if (memchr(field->text, '\0', field->length) != NULL) {
		return reader_fail(reader, READER_BAD, "the %s holds a NUL byte", name);
	}
	return reader_fail(reader, READER_BAD, "the %s '%.*s%s' %s", name,
			   field_prefix(field, QUOTED_BYTES), field->text,
			   field->length > QUOTED_BYTES ? "..." : "", fault);
}

int
reader_number(struct reader *reader, const char *name, const struct field *field, uint64_t unit,
	      bool fractions, uint64_t *value)
{
	const char *fault = field_number(field, unit, fractions, value);

	return fault == NULL ? 0 : reader_bad_field(reader, name, field, fault);
}

int
reader_other_line(struct reader *reader, const struct line *line, const char *shape)
{
	struct field text = field_of(line->text, line->end - line->text);

	if (text.length == 0 || *text.text == '#') {
		return 0;
	}
	if (!reader->pass.started && !is_digit(*text.text)) {
		reader->pass.titles++;
		return 0;
	}
	return reader_fail(reader, READER_BAD, "the line is not %s", shape);
}

static void __attribute__((format(printf, 2, 0)))
tell(struct reader *reader, const char *format, va_list args)
{
	struct cachessd_error notice;
	char text[sizeof(notice.message)];

	if (reader->options->notice != NULL) {
		vsnprintf(text, sizeof(text), format, args);
		cachessd_error_set(&notice, "%s: %s", reader->name, text);
		reader->options->notice(reader->options->arg, notice.message);
	}
}

void
reader_tell(struct reader *reader, const char *format, ...)
{
	va_list args;

	if (reader_is_new(reader)) {
		va_start(args, format);
		tell(reader, format, args);
		va_end(args);
	}
}

void
reader_tell_if(struct reader *reader, bool condition, const char *format, ...)
{
	va_list args;

	if (condition) {
		va_start(args, format);
		tell(reader, format, args);
		va_end(args);
	}
}

void
reader_tell_counts(struct reader *reader)
{
	const struct reader_pass *pass = &reader->pass;

	if (reader->member < reader->counts_told) {
		return;
	}
	reader->counts_told = reader->member + 1;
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

void
reader_set_units(struct reader *reader, uint64_t time, uint32_t offset, uint32_t length)
{
	const struct cachessd_trace_options *options = reader->options;

	reader->time_unit = options->time_unit_ns != 0 ? options->time_unit_ns : time;
	reader->offset_unit = options->offset_unit_bytes != 0 ? options->offset_unit_bytes : offset;
	/* Where a format counts both alike, the length follows the offset. */
	reader->length_unit = options->length_unit_bytes != 0 ? options->length_unit_bytes
			      : length == offset	      ? reader->offset_unit
							      : length;
}

int64_t
reader_find_name(const struct reader *reader, const struct field *name)
{
	return index_find(reader->names, field_hash(name), name->length);
}

int
reader_name(struct reader *reader, const struct field *name, uint64_t *device)
{
	int64_t number = index_add(reader->names, field_hash(name), name->length);

	if (number < 0) {
		return reader_fail(reader, -ENOMEM, "out of memory");
	}
	if (number >= MAX_NAMES) {
		return reader_fail(reader, -EINVAL, "there are over %u named devices", MAX_NAMES);
	}
	*device = name_bits(number) | (uint64_t)number;
	return 0;
}

static int
refuse_range(struct reader *reader, const struct cachessd_record *record)
{
	if (record->op <= CACHESSD_OP_WRITE && record->length > CACHESSD_TRACE_MAX_TRANSFER) {
		return reader_fail(reader, READER_BAD,
				   "the length, %" PRIu64
				   " bytes, is over the limit of 1GiB; check --length-unit",
				   record->length);
	}
	return reader_fail(reader, READER_BAD,
			   "the request is too large: it ends past the limit of 2^62 bytes");
}

int
reader_add(struct reader *reader, const struct cachessd_record *record)
{
	if (likely(record->kind == CACHESSD_RECORD_REQUEST)) {
		uint64_t longest = record->op <= CACHESSD_OP_WRITE ? CACHESSD_TRACE_MAX_TRANSFER
								   : CACHESSD_TRACE_MAX_OFFSET;

		if (unlikely(record->length > longest ||
			     record->offset > CACHESSD_TRACE_MAX_OFFSET - record->length)) {
			return refuse_range(reader, record);
		}
		reader->pass.requests++;
		if (!reader_wants(reader, record)) {
			return 0;
		}
	}
	return order_add(reader, record);
}

int
reader_scale(struct reader *reader, struct cachessd_record *record)
{
	if (__builtin_mul_overflow(record->time_ns, reader->time_unit, &record->time_ns) ||
	    __builtin_mul_overflow(record->offset, reader->offset_unit, &record->offset) ||
	    __builtin_mul_overflow(record->length, reader->length_unit, &record->length)) {
		return reader_fail(reader, READER_BAD, "the time, offset or length is too large");
	}
	return 0;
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

static bool
is_wanted(const struct format *format, const struct cachessd_trace_options *options)
{
	if (format == &g_table_format) {
		return options->columns != NULL || layout_exists(options->format);
	}
	return options->columns == NULL && strcasecmp(format->name, options->format) == 0;
}

static int
refuse_format(struct reader *reader)
{
	cachessd_error_set(&reader->error,
			   "there is no format '%s'; there are: ", reader->options->format);
	layout_list(&reader->error);
	for (size_t i = 0; g_formats[i] != &g_table_format; i++) {
		cachessd_error_append(&reader->error, ", %s", g_formats[i]->name);
	}
	return -EINVAL;
}

static int
choose_format(struct reader *reader)
{
	const struct cachessd_trace_options *options = reader->options;
	bool forced = options->format != NULL || options->columns != NULL;

	for (size_t i = 0; i < COUNT_OF(g_formats); i++) {
		const struct format *format = g_formats[i];
		int rc;

		if (forced && !is_wanted(format, options)) {
			continue;
		}
		if (format->parse_line != NULL && (rc = input_as_text(reader)) != 0) {
			return rc;
		}
		reader->format = format;
		reader->format_name = format->name;
		reader_set_units(reader, format->time_unit, format->offset_unit,
				 format->length_unit);
		rc = format->start(reader, forced);
		if (rc > 0 && options->ops != NULL && format != &g_table_format) {
			return reader_fail(reader, -EINVAL, "--ops does not apply to %s",
					   format->name);
		}
		if (rc != 0) {
			return MIN(rc, 0);
		}
	}
	return refuse_format(reader);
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
		rc = choose_format(reader);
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
	    struct index *names)
{
	int rc;

	reader->name = reader->file_name = strcmp(path, "-") == 0 ? "standard input" : path;
	reader->options = options;
	reader->names = names;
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
