/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/table/sample.h"

#include "trace/table/row.h"

#define JUDGED_ROWS 100

unsigned
table_sample_line(const struct reader *reader, char **cursor, char delimiter, struct line *line,
		  struct field *fields)
{
	unsigned count = 0;

	while (count == 0 && input_sample(reader, cursor, line)) {
		count = is_comment(line->text, line->end) ? 0
							  : split_fields(line, delimiter, fields);
	}
	return count;
}

unsigned
table_sample(const struct reader *reader, char **cursor, char delimiter, struct field *fields)
{
	struct line line;

	return table_sample_line(reader, cursor, delimiter, &line, fields);
}

bool
table_mostly(const struct reader *reader,
	     bool (*test)(const struct field *row, const struct field *before))
{
	const struct table *table = &reader->pass.table;
	struct field rows[2][MAX_FIELDS];
	char *cursor = reader->pass.at;
	unsigned seen = 0, passed = 0, count;

	while (seen < JUDGED_ROWS &&
	       (count = table_sample(reader, &cursor, table->delimiter, rows[seen % 2])) > 0) {
		if (count >= table->min_fields && !table_is_title(table, rows[seen % 2], count)) {
			passed += test(rows[seen % 2], seen > 0 ? rows[(seen - 1) % 2] : NULL);
			seen++;
		}
	}
	return seen > 0 && passed * 10 >= seen * 9;
}
