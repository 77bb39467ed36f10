/* SPDX-License-Identifier: BSD-3-Clause */

/* The output of tracing tools in its variants, and tables that --columns describes. */

#include "trace/reading.h"

#define WPA "IO Type;Init Time (s);Size (B);Min Offset;Count\n"
#define SNOOP "TIME(s) COMM PID DISK T SECTOR BYTES LAT(ms)\n"
#define ISSUE "a-1 [000] ..... 1.0: block_rq_issue: 8,0 "

static void
reads_what_each_tool_prints(void)
{
	static const struct reading cases[] = {
		{"9 1 a b c 8 8 W 6 0\n10 2 R 16 1 R 6 1 ff\n", "0 W 4096+4096, 1 R 8192+512"},
		{"9 1 a 8 8 W 6 0 ff\n10 2 a 16 1 R 6 1 ff\n",
		 "0 R 8192+512",
		 NULL,
		 {.device = "6:1"}},
		{"Tracing block I/O...\n" SNOOP
		 "0.0 ? 0 R 8 512 0.1\n0.1 W 1 2 7 sda W 16 512 0.1\n"
		 "Possibly lost 3 samples\n0.2 k 7 sda R -1 0 0.1\n^C",
		 "0 R 4096+512, 100000000 W 8192+512", "the tracer lost 3 events"},
		{"0.0 k 7 sda FF -1 0 0.0 0.1\n0.0 k 7 sda WFS 8 512 -1.0 0.1\n"
		 "0.0 k 7 sdb D 8 512 0.0 0.1\n0.0 k 7 sda RA 8 512 S 0.1\n",
		 "0 F 0+0, 0 U 4096+512, 0 R 4096+512",
		 NULL,
		 {.device = "sda"}},
		{"cpus=2\n" ISSUE "FF 0 () 18446744073709551615 + 0 [a]\n => submit_bio\n"
		 "CPU:1 [LOST 5 EVENTS]\n" ISSUE "R 8 (4a 01 00) 0 + 0 [a]\n" ISSUE
		 "DS 512 () 8 + 1 [a]\n" ISSUE "WFS 512 () 8 + 1 [a]\n",
		 "0 F 0+0, 0 T 4096+512, 0 U 4096+512", "the tracer lost 5 events"},
		{"a b 12 [001] 1.5: block:block_bio_queue: 8,0 RA 8 + 8 [a b]\n", "0 R 4096+4096",
		 "queued (Q)"},
		{"a-1 [000] 1.5: block_rq_insert: 8,0 W 512 () 8 + 1 [a]\n", "0 W 4096+512",
		 "inserted (I)"},
		{"1 1 0 0\n9 2 0 0\n", "0 R 512+512, 0 R 4608+1024", NULL, {.format = "arc"}},
		{"5 1 7 40\n9 2 7 41\n3 1 7 42\n", "0 R 2560+512, 0 R 4608+1024, 0 R 1536+512",
		 "as an ARC trace"},
		{WPA "Flush;1,5;0;0xFFFFFFFFFFFFFFFF;1\nRead;2,500;1.048.576;0x10;1\n",
		 "0 F 0+0, 1000000000 R 16+1048576"},
		{WPA "Read;999,5;4\xc2\xa0"
		     "096;0xA;1\nRead;1 000,5;512'000;0xa;1\n",
		 "0 R 10+4096, 1000000000 R 10+512000"},
		{"Init Time (\xc2\xb5s)\tIO Type\tSize\tMin Offset\n1.000\tRead\t512\t0x0\n1,002.500\tWrite\t512\t0x0\n",
		 "0 R 0+512, 1001500 W 0+512"},
		{"fio version 2 iolog\nf read 0 1\nf wait 5 0\nf read 1 1\nf wait 7 0\nf read 2 1\n"
		 "f wait 6 0\nf read 3 1\n",
		 "0 R 0+1, 5000000 R 1+1, 7000000 R 2+1, 7000000 R 3+1", "ms after the start"},
	};

	expect_readings(cases, COUNT_OF(cases));
}

static void
takes_the_process_for_the_stream(void)
{
	static const char *const texts[] = {
		"9 700 a b 8 8 W 6 0 ff\n",
		SNOOP "0.0 a 1 700 sda W 8 512 0.1\n",
		SNOOP "0.0 a 700 W 8 512 0.1\n",
		"a b-1-700 [000] d..1. 1.0: block_rq_issue: 8,0 W 512 () 8 + 1 [a]\n",
		"a-700 (    650) [000] 1.0: block_rq_issue: 8,0 W 512 () 8 + 1 [a]\n",
		"a 700 [000] 1.0: block:block_rq_issue: 8,0 W 512 () 8 + 1 [a]\n",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		UT_EQUAL(read_bytes(text(texts[i]), OPTIONS()), 0);
		UT_EQUAL(g.records[0].stream, 700);
	}
	UT_EQUAL(read_bytes(text("Process;" WPA "a b;Read;1,0;1;0x0;1\nc;Read;1,0;1;0x0;1\n"
				 "a b;Read;1,0;1;0x0;1\n"),
			    OPTIONS()),
		 0);
	CU_ASSERT(g.records[0].stream == g.records[2].stream &&
		  g.records[0].stream != g.records[1].stream);
}

static void
columns_take_hex_constants_and_spellings(void)
{
	static const struct reading cases[] = {
		{"0x10,0X200,R\n0xfF,512,W\n",
		 "0 R 16+512, 0 W 255+512",
		 NULL,
		 {.columns = "offset,length,op"}},
		{"10,200,R\n10,200,R\n1e3,A,W\n",
		 "0 R 16+512, 0 R 16+512, 0 W 483+10",
		 NULL,
		 {.columns = "offset:hex,length=2:hex,op"}},
		{"1,2\n3,4\n", "0 W 1+2, 0 W 3+4", NULL, {.columns = "op=write,offset,length"}},
		{"1,2,W\n3,4,R\n", "0 R 1+2, 0 R 3+4", NULL, {.columns = "offset=1,length=2,op=R"}},
		{"at,n\n1,2\n3,4\n",
		 "0 R 1+2, 0 R 3+4",
		 NULL,
		 {.columns = "offset=at,length=n,op=read"}},
		{"at,n,write\n1,2,0\n3,4,1\n",
		 "0 R 1+2, 0 W 3+4",
		 NULL,
		 {.columns = "offset=at,length=n,op=write", .ops = "0,1"}},
		{"R,1,2\nra,1,2\nWS,1,2\nW,1,2\nDS,1,2\nFF,0,0\n",
		 "0 R 1+2, 0 R 1+2, 0 W 1+2, 0 W 1+2, 0 T 1+2, 0 F 0+0",
		 NULL,
		 {.columns = "op,offset,length", .ops = "R|RA,W | WS,DS,FF"}},
		{"Time (s),op,sector,Size (KiB)\n1,R,1,4\n2,W,2,8\n",
		 "0 R 512+4096, 1000000000 W 1024+8192",
		 NULL,
		 {.columns = "time,op,offset,length"}},
		{"Time (\xc2\xb5s),op,lba,bytes\n1,R,1,4\n2,W,2,8\n",
		 "0 R 512+4, 1000 W 1024+8",
		 NULL,
		 {.columns = "time,op,offset,length", .offset_unit_bytes = 512}},
	};

	expect_readings(cases, COUNT_OF(cases));
}

static void
says_when_lengths_look_like_pages(void)
{
	static char data[4096];

	for (unsigned sectors = 1; sectors <= 8; sectors *= 8) {
		char *at = data;

		/* Unaligned, so that only the steps tell. */
		for (unsigned i = 0; i < 20; i++) {
			at += sprintf(at, "%u 0 %u %u 1\n", i, 63 + i * 24, 3 * sectors);
		}
		read_bytes(text(data), OPTIONS());
		UT_EQUAL(strstr(g.notices, "--length-unit 4k") != NULL, sectors == 1);
	}
}

static void
names_the_line_and_the_cause(void)
{
	static const struct refusal cases[] = {
		{"9 1 a 8 8 W 6 0 ff\n9 1 a 8 8 X 6 0 ff\n", "line 2: the line is not TIME PID"},
		{"9 1 a 8 8 W 6 0 ff\n9 1 a x 8 W 6 0 ff\n", "line 2: the sector 'x'"},
		{SNOOP "0.0 a 1 sda W 8 81", "line 2: the line is not TIME COMM"},
		{SNOOP "0.0 a 1 sda X 8 512 0.1\n", "line 2: the type 'X'"},
		{ISSUE "W 8192 () 8 + 1", "line 1: the event lacks"},
		{"a-1 [000] 15: block_rq_issue: 8,0 W 512 () 8 + 1 [a]\n",
		 "line 1: the time '15' is in a trace clock's"},
		{"0 8 8 0\n1 8 8 1\n2 8 8 0\n3 8 8 1\n", "line 1: "},
		{"8 8 1000 4 1.0 1.0 1.0 1.0\n", "line 1: "},
		{WPA "Read;1,0;8.192;0x0;2\n", "line 2: the Count '2' shows a sum"},
		{WPA "Read;1,0;8,19;0x0;1\n", "line 2: the length '8,19' is not a whole"},
		{"a;b\n", "is not the header", {.format = "wpa"}},
		{"R,0xg,1\n",
		 "the offset '0xg' is not a hexadecimal",
		 {.columns = "op,offset,length"}},
		{"R,10000000000000000,1\n", "is too large", {.columns = "op,offset:hex,length"}},
		{"", "takes :hex after", {.columns = "op:hex,offset,length"}},
		{"", "or op=read or op=write", {.columns = "offset,length"}},
		{"", "each in its own way", {.columns = "op,offset,length", .ops = "a|b,c|B"}},
	};

	expect_refusals(cases, COUNT_OF(cases));
}

UT_MAIN(UT_TEST(reads_what_each_tool_prints), UT_TEST(takes_the_process_for_the_stream),
	UT_TEST(columns_take_hex_constants_and_spellings),
	UT_TEST(says_when_lengths_look_like_pages), UT_TEST(names_the_line_and_the_cause))
