/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/formats/blk.h"

/* The events that can stand for a request, the best first. */
static const char g_actions[] = "DQCI";
static const char *const g_action_names[] = {"issued", "queued", "completed", "inserted"};

static size_t
rank(char action)
{
	return strchrnul(g_actions, action) - g_actions;
}

void
blk_see_action(struct reader *reader, char action)
{
	if (rank(action) < rank(reader->pass.blk.action)) {
		reader->pass.blk.action = action;
	}
}

void
blk_choose_action(struct reader *reader)
{
	char action = reader->pass.blk.action;

	if (action == '\0') {
		reader->pass.blk.action = 'D';
	} else if (action != 'D') {
		reader_tell(reader,
			    "it starts without issued (D) events, so the %s (%c) ones are read",
			    g_action_names[rank(action)], action);
	}
}

/* RWBS is [F]lush, then [R]ead, [W]rite, [D]iscard or [N]one, then [F]UA and other flags. */
const char *
blk_parse_rwbs(const struct field *field, struct cachessd_record *record, bool *flush, bool *data)
{
	char letters[10] = "";
	const char *at = letters;

	for (uint32_t i = 0; i < MIN(field->length, sizeof(letters) - 1); i++) {
		letters[i] = (char)(field->text[i] & ~0x20);
	}
	*flush = *at == 'F';
	at += *flush;
	*data = *at == 'R' || *at == 'W' || *at == 'D';
	if (!*data) {
		return *flush || *at == 'N' || *at == 'Z' ? NULL
							  : "is not a set of blkparse's letters";
	}
	record->op = *at == 'R'	    ? CACHESSD_OP_READ
		     : *at == 'D'   ? CACHESSD_OP_TRIM
		     : at[1] == 'Z' ? CACHESSD_OP_WRITE_ZEROES
				    : CACHESSD_OP_WRITE;
	record->fua = at[1] == 'F';
	return NULL;
}

int
blk_add(struct reader *reader, struct cachessd_record *record, bool flush)
{
	struct cachessd_record before = *record;
	int rc = 0;

	before.op = CACHESSD_OP_FLUSH;
	before.fua = false;
	before.offset = before.length = 0;
	if (flush) {
		rc = reader_add(reader, &before);
	}
	if (rc != 0 || record->length == 0) {
		reader->pass.foreign += !flush;
		return rc;
	}
	record->fua &= record->op == CACHESSD_OP_WRITE;
	return reader_add(reader, record);
}
