/* SPDX-License-Identifier: BSD-3-Clause */

/* The flags that say how to read a trace, which replay and trace share. */

#ifndef APP_TRACE_FLAGS_H
#define APP_TRACE_FLAGS_H

#include "cachessd/trace.h"
#include "common/cli.h"

enum trace_flag {
	TRACE_FLAG_FORMAT = 0x2000,
	TRACE_FLAG_COLUMNS,
	TRACE_FLAG_OPS,
	TRACE_FLAG_TIME_UNIT,
	TRACE_FLAG_OFFSET_UNIT,
	TRACE_FLAG_LENGTH_UNIT,
	TRACE_FLAG_SKIP_BAD,
	TRACE_FLAG_DEVICE,
	TRACE_FLAG_FROM,
	TRACE_FLAG_UNTIL,
	TRACE_FLAG_SKIP,
	TRACE_FLAG_LIMIT,
	TRACE_FLAG_COMBINE,
	TRACE_FLAG_FIT,
};

/* Rows for a command's option table. */
/* clang-format off */
#define TRACE_FLAGS \
	{"format", required_argument, NULL, TRACE_FLAG_FORMAT}, \
	{"columns", required_argument, NULL, TRACE_FLAG_COLUMNS}, \
	{"ops", required_argument, NULL, TRACE_FLAG_OPS}, \
	{"time-unit", required_argument, NULL, TRACE_FLAG_TIME_UNIT}, \
	{"offset-unit", required_argument, NULL, TRACE_FLAG_OFFSET_UNIT}, \
	{"length-unit", required_argument, NULL, TRACE_FLAG_LENGTH_UNIT}, \
	{"skip-bad", no_argument, NULL, TRACE_FLAG_SKIP_BAD}, \
	{"device", required_argument, NULL, TRACE_FLAG_DEVICE}, \
	{"from", required_argument, NULL, TRACE_FLAG_FROM}, \
	{"until", required_argument, NULL, TRACE_FLAG_UNTIL}, \
	{"skip", required_argument, NULL, TRACE_FLAG_SKIP}, \
	{"limit", required_argument, NULL, TRACE_FLAG_LIMIT}, \
	{"combine", required_argument, NULL, TRACE_FLAG_COMBINE}, \
	{"fit", required_argument, NULL, TRACE_FLAG_FIT}

#define TRACE_HELP \
	"INPUT, where a TRACE may be compressed, or - for standard input:\n" \
	"  --format NAME      native, msr, spc, systor, alibaba, tencent, cloudphysics, vscsi,\n" \
	"                     five-column, arc, fiu, biotracer, diskmon, wpa, blkparse, blktrace,\n" \
	"                     ftrace, biosnoop or fio; by default the content decides\n" \
	"  --columns LIST     any other CSV: time,-,op,offset,length or op=3,offset=LBA,length=Size;\n" \
	"                     op=read makes every row a read, and offset:hex needs no 0x\n" \
	"  --ops READ,WRITE   how the two are spelled, such as 0,1 or 'R|RA,W|WS'\n" \
	"  --time-unit U      ns, us, ms, s, or a time such as 100ns\n" \
	"  --offset-unit U    bytes, sectors or a size; also of lengths, where both are alike\n" \
	"  --length-unit U    the same, for lengths alone; 4k reads them as pages\n" \
	"  --skip-bad         skip and count malformed lines\n" \
	"  --device D         only this device: a number, MAJOR:MINOR or a name\n" \
	"  --from T           only from this time after the start\n" \
	"  --until T          only before this one\n" \
	"  --skip N           then leave out N requests\n" \
	"  --limit N          and keep N at most\n" \
	"  --combine HOW      several traces: concat (the default), merge, or parts of one capture\n" \
	"  --fit HOW          keep addresses, pack them, or wrap them and let them alias;\n" \
	"                     by default one device that fits is kept, and any other trace packed\n"
/* clang-format on */

/* Zero it first. It points into argv. */
struct trace_flags {
	struct cachessd_trace_options options;
	enum cachessd_fit fit;
	unsigned flags_given;
	char *const *paths;
	size_t count;
};

/* All of these return an exit status, and report any error themselves. */

/* Keep a result of cli_getopt(). Any but these flags gives EXIT_USAGE, without a message. */
int trace_flags_take(struct trace_flags *flags, int flag, const char *value);

/* Open the traces that the arguments from `optind` on name. */
int trace_flags_open(struct trace_flags *flags, int argc, char **argv,
		     struct cachessd_trace **trace);

#endif
