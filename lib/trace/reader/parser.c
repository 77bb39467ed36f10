/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/reader/parser.h"

#include "trace/reader/order.h"

#include <inttypes.h>

#define MAX_NAMES ((1U << (DEVICE_FILE_SHIFT - DEVICE_NAME_SHIFT)) - 1)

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
