/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Disk Usage table that the Windows Performance Analyzer exports. The user picks its columns
 * and their order. Offsets are hexadecimal, and other numbers are written as the user's region
 * does: 1,048,576 and 1.5, or 1.048.576 and 1,5, or with spaces or apostrophes between thousands.
 */

#include "trace/formats/formats.h"
#include "trace/table/columns.h"

/* A time always has a fraction, so its last mark is the point. */
static const char *
parse_number(const struct field *field, uint64_t unit, bool fractions, uint64_t *value)
{
	const char *at = field->text, *end = at + field->length, *point = end;
	char plain[64];
	struct field bare = {plain};

	if (field_has_0x(field)) {
		return field_hex(field, unit, value);
	}
	if (field->length >= sizeof(plain)) {
		return "is too large";
	}
	while (fractions && point > at && is_digit(*--point)) {
	}
	while (at < end) {
		at += at < point && !is_digit(*at) ? thousands_mark(at, end) : 0;
		plain[bare.length++] = *at++;
	}
	return field_decimal(&bare, unit, fractions, value);
}

static void
find_count(struct reader *reader)
{
	struct table *table = &reader->pass.table;
	struct field header[MAX_FIELDS];

	table->checked = columns_find("Count", header, columns_header(table, header));
}

static int
check_count(struct reader *reader, const struct field *count)
{
	return count->length == 0 || field_is(count, "1")
		       ? 0
		       : reader_bad_field(
				 reader, "Count", count,
				 "shows a sum of requests; export the table without grouping");
}

const struct layout g_wpa_layout = {
	.name = "wpa",
	.columns = "time,op,offset,length,device,stream",
	.header = "Init Time|Init Time (s)|Init Time (ms)|Init Time (us)|Init Time (ns),IO Type,"
		  "Min Offset,Size|Size (B),Disk,Process|Process (Name)",
	.time_unit = NS_PER_S,
	.offset_unit = 1,
	.length_unit = 1,
	.flags = LAYOUT_HEADED | LAYOUT_NAMED_STREAMS,
	.guess = find_count,
	.parse_number = parse_number,
	.check = check_count,
};
