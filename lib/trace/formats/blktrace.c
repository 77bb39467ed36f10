/* SPDX-License-Identifier: BSD-3-Clause */

/* blktrace's binary files: the kernel's struct blk_io_trace, in the traced machine's byte order. */

#include "trace/formats/blk.h"
#include "trace/formats/formats.h"

#include <byteswap.h>
#include <linux/blktrace_api.h>
#include <string.h>

#define FORMAT_VERSION 7

/* False if the bytes are no event. */
static bool
decode(const char *bytes, bool swapped, struct blk_io_trace *event)
{
	memcpy(event, bytes, sizeof(*event));
	if (swapped) {
		event->magic = bswap_32(event->magic);
		event->time = bswap_64(event->time);
		event->sector = bswap_64(event->sector);
		event->bytes = bswap_32(event->bytes);
		event->action = bswap_32(event->action);
		event->pid = bswap_32(event->pid);
		event->device = bswap_32(event->device);
		event->pdu_len = bswap_16(event->pdu_len);
	}
	return (event->magic & ~0xffU) == BLK_IO_TRACE_MAGIC;
}

static bool
has(const struct blk_io_trace *event, unsigned category)
{
	return event->action >> BLK_TC_SHIFT & category;
}

/* blkparse's letter for an event, or 0 for one that cannot stand for a request. */
static char
action_of(const struct blk_io_trace *event)
{
	unsigned action = has(event, BLK_TC_NOTIFY) ? 0 : event->action & 0xff;

	return action == __BLK_TA_ISSUE	     ? 'D'
	       : action == __BLK_TA_QUEUE    ? 'Q'
	       : action == __BLK_TA_COMPLETE ? 'C'
					     : '\0';
}

static int
start(struct reader *reader, bool forced)
{
	struct reader_pass *pass = &reader->pass;
	size_t size = pass->end - pass->at;
	struct blk_io_trace event;

	if (size < sizeof(event) ||
	    (!decode(pass->at, false, &event) && !decode(pass->at, true, &event)) ||
	    (event.magic & 0xff) >= '\t') {
		return forced;
	}
	pass->blk.swapped = !decode(pass->at, false, &event);
	for (size_t at = 0;
	     at + sizeof(event) <= size && decode(pass->at + at, pass->blk.swapped, &event);
	     at += sizeof(event) + event.pdu_len) {
		blk_see_action(reader, action_of(&event));
	}
	blk_choose_action(reader);
	return 1;
}

static int
parse_bytes(struct reader *reader)
{
	struct cachessd_record record;
	struct blk_io_trace event;
	const char *bytes;
	int rc = input_take(reader, sizeof(event), &bytes);

	if (rc != 0) {
		return rc;
	}
	if (!decode(bytes, reader->pass.blk.swapped, &event)) {
		return reader_fail(reader, -EINVAL, "it lacks blktrace's magic number");
	}
	if ((event.magic & 0xff) != FORMAT_VERSION) {
		return reader_fail(
			reader, -EINVAL,
			"it is of blktrace version %u, not %d; give blkparse's text of it",
			event.magic & 0xff, FORMAT_VERSION);
	}
	rc = input_take(reader, event.pdu_len, &bytes);
	if (rc != 0 || action_of(&event) == '\0' || action_of(&event) != reader->pass.blk.action) {
		return rc;
	}
	record = (struct cachessd_record){
		.op = has(&event, BLK_TC_DISCARD) ? CACHESSD_OP_TRIM
		      : has(&event, BLK_TC_WRITE) ? CACHESSD_OP_WRITE
						  : CACHESSD_OP_READ,
		.fua = has(&event, BLK_TC_FUA),
		.stream = event.pid,
		.time_ns = event.time,
		.device = event.device,
		.offset = event.sector,
		.length = has(&event, BLK_TC_PC) ? 0 : event.bytes,
	};
	rc = reader_scale(reader, &record);
	return rc != 0 ? rc : blk_add(reader, &record, has(&event, BLK_TC_FLUSH));
}

const struct format g_blktrace_format = {
	"blktrace", 1, SECTOR_BYTES, 1, start, .parse_bytes = parse_bytes,
};
