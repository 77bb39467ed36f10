/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One file of a trace: its buffer, its format, and a window that puts its records in order.
 *
 * A format's parser takes lines or bytes from the buffer and hands records to reader_add().
 */

#ifndef TRACE_READER_H
#define TRACE_READER_H

#include "trace/common/field.h"
#include "trace/common/index.h"
#include "trace/common/record.h"

#include <errno.h>

#define READER_WINDOW 4094U /* records that a late one can overtake */
#define READER_AHEAD 128U   /* more that may be parsed early, if they are in order */
#define READER_RING (READER_WINDOW + READER_AHEAD)

/* A record's `device` is a number, above that a name, and above that the file. */
#define DEVICE_NAME_SHIFT 32
#define DEVICE_FILE_SHIFT 52
#define STREAM_FILE_SHIFT 22 /* above any process id */

/* From a parser: this line or record is bad, but the next can be read. */
#define READER_BAD (-EBADMSG)

struct reader;

struct format {
	const char *name;
	/* The usual units, unless `start` knows better. */
	uint64_t time_unit;
	uint32_t offset_unit;
	uint32_t length_unit;
	/*
	 * Look at the start of the file, which is in the buffer, and prepare to parse it. Returns
	 * 1, 0 if it is not of this format, or an error. With `forced`, give it the benefit of the
	 * doubt.
	 */
	int (*start)(struct reader *reader, bool forced);
	/* A format has one of these. Each adds up to two records, and returns 0 or an error. */
	int (*parse_line)(struct reader *reader, struct line *line);
	int (*parse_bytes)(struct reader *reader); /* called while there are any */
	/* Optional: take the lines that follow, for as long as they need no thought. */
	void (*parse_ahead)(struct reader *reader);
};

extern const struct format g_biosnoop_format, g_blkparse_format, g_blktrace_format, g_fio_format,
	g_fiu_format, g_ftrace_format, g_table_format, g_vscsi_format;

/* What a column of a table holds. */
enum role {
	ROLE_TIME,
	ROLE_OP,
	ROLE_OFFSET,
	ROLE_LENGTH,
	ROLE_DEVICE,
	ROLE_HOST,
	ROLE_STREAM,
	ROLE_COUNT,
};

extern const char *const g_role_names[ROLE_COUNT];

#define NO_COLUMN UINT8_MAX
#define OP_LISTS 4 /* read, write, trim and flush */

struct table {
	const struct layout *layout;
	char delimiter;
	uint8_t column[ROLE_COUNT];
	uint8_t min_fields;
	uint8_t max_fields;
	bool fractions;	  /* a time may have one */
	bool has_header;  /* the layout's own */
	bool plain;	  /* its rows may take the quick way */
	uint8_t hex;	  /* a bit for each role that is hexadecimal even without 0x */
	uint8_t checked;  /* the column that the layout's `check` looks at */
	char constant_op; /* 'R' or 'W', if no column gives the op */
	char letters[2];  /* the commonest way to write a read and a write in one byte, or 0 */
	struct field ops[OP_LISTS]; /* spellings with bars between; empty for the usual words */
	char header[1024];	    /* the row that names the columns, if there is one */
};

#define RESTART_RECORDS 64 /* too late in a row, which show that the clock has started again */

/* What order.c keeps. */
struct order {
	bool steady; /* a record that is in order, and no leap, needs only a place in the ring */
	bool holding;
	struct cachessd_record held; /* it leaps, and the next one will show whether rightly */
	uint64_t held_line;
	uint64_t first_line;
	uint64_t earliest_ns;
	uint64_t shift_ns; /* added to times since the clock started again */
	uint32_t strays;   /* the last records, which came too late */
	uint64_t stray_ns[RESTART_RECORDS];
	uint64_t stray_line;

	/* For notices, each with the line of the first. */
	uint64_t backwards, backwards_line;
	uint64_t clamped;
	uint64_t restarts, restart_line;
	uint64_t lull_ns, lull_line; /* the longest */
};

/* What starts afresh on each pass. */
struct reader_pass {
	char *at;
	char *end;
	bool drained;	 /* the buffer holds all that is left */
	bool unfinished; /* the last line has no newline */
	bool text;
	bool carriage_returns; /* they end the lines */
	bool overlong;	       /* the rest of a refused line is yet to be skipped */
	int status;	       /* 1 at the end, or the error that follows the window's records */
	int fill_error;	       /* that of the source, which follows the buffer's bytes */
	uint64_t line;	       /* or, in a binary file, record */

	uint32_t head; /* in the ring */
	uint32_t count;
	uint32_t window;
	uint64_t previous_ns; /* of the last record added */
	uint64_t latest_ns;
	uint64_t floor_ns; /* of the last record taken */
	struct order order;

	uint64_t requests;
	uint64_t titles;
	uint64_t bad;
	uint64_t foreign;      /* commands that are no block I/O */
	uint64_t doubted_line; /* the last, if it may have been cut short */
	enum role doubted_role;
	uint64_t lost;
	bool started; /* past the title rows */
	bool ended;   /* a recording's #!end has been read */

	union {
		struct table table;
		struct {
			unsigned version;
			uint64_t clock_ns;
			uint64_t base_ns;
		} fio;
		struct {
			char action; /* the event that stands for a request: D, Q or C */
			bool swapped;
		} blk;
		unsigned vscsi_version;
	};
};

struct reader {
	const char *name; /* one of the next two */
	const char *file_name;
	char member_name[512]; /* "ARCHIVE(MEMBER)" */
	const struct cachessd_trace_options *options;
	struct source *source;
	struct utf16 *utf16; /* NULL unless the text is */
	size_t first_member; /* of an archive */
	size_t member;	     /* counted from that */
	const struct format *format;
	const char *format_name;
	uint64_t time_unit;
	uint64_t offset_unit;
	uint64_t length_unit;
	bool timed;
	bool recording;
	size_t guesses_told; /* for how many members */
	size_t counts_told;

	struct index *names; /* of devices; shared by the files of a trace */
	uint64_t device_mask;
	uint64_t device_wanted;

	struct cachessd_record *header;
	size_t header_count;
	size_t header_room;

	struct reader_pass pass;
	struct cachessd_error error;
	struct cachessd_error source_error;
	struct cachessd_error first_bad;
	char *buffer;
	struct cachessd_record ring[READER_RING];
};

/*
 * `reader` is all zeros, apart from `first_member`. On failure these fill in reader->error, and it
 * must still be closed.
 */
int reader_open(struct reader *reader, const char *path,
		const struct cachessd_trace_options *options, struct index *names);
int reader_next_member(struct reader *reader); /* returns 1, 0 if there is none, or an error */
int reader_rewind(struct reader *reader);
void reader_close(struct reader *reader);

/* Parse until the window is full. */
void reader_advance(struct reader *reader);

/* The earliest record, or NULL: then pass.status says why. */
static inline const struct cachessd_record *
reader_peek(struct reader *reader)
{
	if (reader->pass.count <= reader->pass.window) {
		reader_advance(reader);
	}
	return reader->pass.count == 0 ? NULL : &reader->ring[reader->pass.head];
}

/* How many records from the earliest on lie side by side, and can no longer be overtaken. */
static inline uint32_t
reader_settled(const struct reader *reader)
{
	const struct reader_pass *pass = &reader->pass;

	return MIN(pass->count - MIN(pass->count, pass->window), READER_RING - pass->head);
}

/* Drop the earliest record, or up to reader_settled() of them. */
static inline void
reader_pop(struct reader *reader, uint32_t count)
{
	struct reader_pass *pass = &reader->pass;

	pass->floor_ns = reader->ring[pass->head + count - 1].time_ns;
	pass->head = (pass->head + count) % READER_RING;
	pass->count -= count;
}

/* Tell the user what was skipped, moved or lost so far. Only the first call does. */
void reader_tell_counts(struct reader *reader);

/* For parsers */

/* Put the file, the line and this cause in reader->error. Returns `rc`. */
int reader_fail(struct reader *reader, int rc, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The same for a field and what is wrong with it. Returns READER_BAD. */
int reader_bad_field(struct reader *reader, const char *name, const struct field *field,
		     const char *fault);

/* Parse a field as field_number() does. Returns 0, or READER_BAD with the field's `name`. */
int reader_number(struct reader *reader, const char *name, const struct field *field, uint64_t unit,
		  bool fractions, uint64_t *value);

/* For a line that is not the `shape` of a request: 0 if it is a comment or title, or READER_BAD. */
int reader_other_line(struct reader *reader, const struct line *line, const char *shape);

/* Tell the user of a guess, unless an earlier pass has. */
void reader_tell(struct reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void reader_tell_if(struct reader *reader, bool condition, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Whether this is the first time that the file or member is started. */
static inline bool
reader_is_new(const struct reader *reader)
{
	return reader->member >= reader->guesses_told;
}

/* Set the units to these, apart from those that the user gave. */
void reader_set_units(struct reader *reader, uint64_t time, uint32_t offset, uint32_t length);

/* The bits of `device` for a named one. Returns 0 or an error. */
int reader_name(struct reader *reader, const struct field *name, uint64_t *device);

/* The number of a name that reader_name() has seen, or -1. */
int64_t reader_find_name(const struct reader *reader, const struct field *name);

static inline uint64_t
name_bits(int64_t number)
{
	return (uint64_t)(number + 1) << DEVICE_NAME_SHIFT;
}

static inline void
reader_add_lost(struct reader *reader, uint64_t count)
{
	reader->pass.lost += MIN(count, UINT64_MAX - reader->pass.lost);
}

static inline bool
reader_wants(const struct reader *reader, const struct cachessd_record *record)
{
	return (record->device & reader->device_mask) == reader->device_wanted;
}

/* Check a record and put it in the window. Returns 0 or an error. */
int reader_add(struct reader *reader, const struct cachessd_record *record);

/* Multiply a request's time, offset and length by the units. Returns 0 or an error. */
int reader_scale(struct reader *reader, struct cachessd_record *record);

#endif
