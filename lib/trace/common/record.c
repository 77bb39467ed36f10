/* SPDX-License-Identifier: BSD-3-Clause */

/* One record as a native line. A served drive calls this for each request that it records. */

#include "trace/common/record.h"

#include "base/util.h"

#include <string.h>

static const struct control_syntax g_controls[] = {
	[CACHESSD_RECORD_RECORDING] = {"#!recording", .count = true},
	[CACHESSD_RECORD_PLUGIN] = {"#!plugin", .text = true},
	[CACHESSD_RECORD_CONFIG] = {"#!config", .text = true},
	[CACHESSD_RECORD_UNTIMED] = {"#!untimed"},
	[CACHESSD_RECORD_SET] = {"#!set", .time = true, .text = true},
	[CACHESSD_RECORD_RESET] = {"#!reset", .time = true},
	[CACHESSD_RECORD_POWER_CUT] = {"#!power-cut", .time = true},
	[CACHESSD_RECORD_LOST] = {"#!lost", .time = true, .count = true},
	[CACHESSD_RECORD_END] = {"#!end", .time = true},
	[CACHESSD_RECORD_POWER_CYCLE] = {"#!power-cycle", .time = true},
};

const struct control_syntax *
control_syntax(enum cachessd_record_kind kind)
{
	return kind < COUNT_OF(g_controls) && g_controls[kind].word != NULL ? &g_controls[kind]
									    : NULL;
}

char *
put_number(char *at, uint64_t value, char after)
{
	char digits[20];
	char *first = digits + sizeof(digits);

	do {
		*--first = (char)('0' + value % 10);
		value /= 10;
	} while (value != 0);
	at = mempcpy(at, first, digits + sizeof(digits) - first);
	*at++ = after;
	return at;
}

static char *
put_request(char *at, const struct cachessd_record *record)
{
	static const char letters[] = {
		[CACHESSD_OP_READ] = 'R',	  [CACHESSD_OP_WRITE] = 'W',
		[CACHESSD_OP_FLUSH] = 'F',	  [CACHESSD_OP_TRIM] = 'T',
		[CACHESSD_OP_WRITE_ZEROES] = 'Z',
	};

	at = put_number(at, record->time_ns, ',');
	*at++ = record->op == CACHESSD_OP_WRITE && record->fua ? 'U' : letters[record->op];
	if (record->fua &&
	    (record->op == CACHESSD_OP_READ || record->op == CACHESSD_OP_WRITE_ZEROES)) {
		*at++ = 'U';
	}
	*at++ = ',';
	at = put_number(at, record->offset, ',');
	at = put_number(at, record->length, ',');
	return put_number(at, record->stream, ' ');
}

static char *
put_control(char *at, const struct cachessd_record *record, const struct control_syntax *syntax)
{
	bool version = record->kind == CACHESSD_RECORD_RECORDING;

	at = stpcpy(at, syntax->word);
	*at++ = ' ';
	if (syntax->time) {
		at = put_number(at, record->time_ns, ' ');
	}
	if (syntax->count) {
		at = put_number(at, version ? CACHESSD_RECORDING_VERSION : record->count, ' ');
	}
	return at;
}

size_t
cachessd_record_format(const struct cachessd_record *record, char *buffer, size_t size)
{
	const struct control_syntax *syntax = control_syntax(record->kind);
	const char *text = syntax != NULL && syntax->text ? record->text : NULL;
	size_t text_size = text != NULL ? strlen(text) + 1 : 0;
	char head[CACHESSD_RECORD_SIZE];
	size_t length;

	/* The head ends in a space and the text in a NUL. The last of them becomes the newline. */
	if (record->kind == CACHESSD_RECORD_REQUEST) {
		length = put_request(head, record) - head;
	} else if (syntax != NULL) {
		length = put_control(head, record, syntax) - head;
	} else {
		length = stpcpy(head, "time_ns,op,offset,length,stream ") - head;
	}
	if (length + text_size > MIN(size, CACHESSD_TRACE_MAX_LINE) ||
	    (text != NULL && strpbrk(text, "\r\n") != NULL)) {
		return 0;
	}
	memcpy(buffer, head, length);
	if (text != NULL) {
		memcpy(buffer + length, text, text_size);
	}
	buffer[length + text_size - 1] = '\n';
	return length + text_size;
}
