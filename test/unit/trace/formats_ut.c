/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/reading.h"

#include <archive.h>
#include <archive_entry.h>
#include <ctype.h>
#include <glob.h>
#include <iconv.h>

#define THREE "0 R 4096+4096, 1000000 W 1048576+8192, 3000000 R 512+1024"
#define THREE_IN_SECONDS "0 R 4096+4096, 1000000000 W 1048576+8192, 3000000000 R 512+1024"
#define THREE_READS "0 R 4096+4096, 0 R 1048576+8192, 0 R 512+1024"
#define HEADER "time_ns,op,offset,length\n"

/* WPA's separators also stand inside its fields. */
#define NO_TABLES "fio blkparse ftrace biosnoop fiu wpa"

static struct bytes
load(const char *path)
{
	static char data[4096];
	FILE *file = fopen(path, "r");
	size_t size;

	UT_REQUIRE(file != NULL);
	size = fread(data, 1, sizeof(data) - 1, file);
	data[size] = '\0';
	fclose(file);
	return (struct bytes){data, size};
}

/* Put `before` above a text, and write each of the bytes in `from` as `to`. */
static struct bytes
respell(struct bytes file, const char *before, const char *from, const char *to)
{
	static char data[16384];
	char *at = stpcpy(data, before);

	for (size_t i = 0; i < file.size; i++) {
		at = strchr(from, file.data[i]) != NULL ? stpcpy(at, to)
							: mempcpy(at, file.data + i, 1);
	}
	return (struct bytes){data, at - data};
}

static struct bytes
as_utf16(struct bytes file, const char *encoding)
{
	static char data[1 << 20];
	iconv_t converter = iconv_open(encoding, "UTF-8");
	char *from = (char *)file.data, *to = data;
	size_t room = sizeof(data);

	UT_EQUAL(iconv(converter, &from, &file.size, &to, &room), 0);
	iconv_close(converter);
	return (struct bytes){data, to - data};
}

static void
expect_three(struct bytes file, const char *format)
{
	bool csv = strcmp(format, "csv") == 0;

	read_bytes(file, OPTIONS(.columns = csv ? "device,time,op,length,offset" : NULL));
	EXPECT_OUTCOME(strcmp(format, "tencent") == 0 ? THREE_IN_SECONDS
		       : strcmp(format, "arc") == 0   ? THREE_READS
						      : THREE);
	UT_CONTAINS(g.trace != NULL ? cachessd_trace_info(g.trace)->format : NULL, format);
}

static void
expect_three_however_saved(struct bytes file, const char *format, bool table)
{
	const char *separators = strchr(file.data, ',') != NULL ? "," : " \t";

	expect_three(respell(file, "", "\n", "\r\n"), format);
	expect_three(respell(file, "", "\n", "\r"), format);
	expect_three(respell(file, "\xef\xbb\xbf", "", ""), format);
	expect_three(as_utf16(respell(file, "\xef\xbb\xbf", "\n", "\r\n"), "UTF-16LE"), format);
	expect_three(as_utf16(respell(file, "\xef\xbb\xbf", "", ""), "UTF-16BE"), format);
	expect_three(respell(file, "\n# made by hand\n", "\n", " \n\n# 1,2,3\n  "), format);
	expect_three((struct bytes){file.data, file.size - 1}, format);
	if (strstr(file.data, "#!") != NULL) {
		return;
	}
	expect_three(respell(file, "Disks in 2024\n", "", ""), format);
	UT_CONTAINS(g.notices, "skipped 1 title line");
	if (table) {
		struct bytes quoted;
		char copy[4096];

		expect_three(respell(file, "", separators, "\t"), format);
		expect_three(respell(file, "", separators, ";"), format);
		expect_three(respell(file, "", separators, " , "), format);
		expect_three(respell(file, "", separators, "   "), format);
		quoted = respell(file, "", separators, "\",\"");
		snprintf(copy, sizeof(copy), "%.*s", (int)quoted.size, quoted.data);
		quoted = respell(text(copy), "\"", "\n", "\"\n\"");
		expect_three((struct bytes){quoted.data, quoted.size - 1}, format);
	} else {
		expect_three(respell(file, "", " ", "\t"), format);
	}
	for (size_t i = 0; i < file.size; i++) {
		((char *)file.data)[i] = (char)toupper(file.data[i]);
	}
	expect_three(file, format);
}

static void
finds_each_format_however_it_was_saved(void)
{
	glob_t seeds;

	UT_REQUIRE(glob("test/fuzz/seeds/*", 0, NULL, &seeds) == 0);
	for (size_t i = 0; i < seeds.gl_pathc; i++) {
		struct bytes file = load(seeds.gl_pathv[i]);
		char *format = strtok(basename(seeds.gl_pathv[i]), ".");

		expect_three(file, format);
		if (strlen(file.data) == file.size) {
			expect_three_however_saved(file, format, strstr(NO_TABLES, format) == NULL);
		}
	}
	globfree(&seeds);
}

#define BLK "8,0 0 1 0.0 7 "

static void
reads_the_corners_of_each_format(void)
{
	static const struct reading cases[] = {
		{HEADER "0,F,9,9\n1,t,0,4294967296\n2,Z,1,2\n3,U,5,6,7\n",
		 "0 F 0+0, 1 T 0+4294967296, 2 Z 1+2, 3 U 5+6"},
		{"length,note,op,time_ns,offset\n512,x,W,7,1024\n", "0 W 1024+512"},
		{HEADER "0,R,0,512\n,,,\n" HEADER "5,R,4096.0,+512,,\n", "0 R 0+512, 5 R 4096+512"},
		{"0,R,0,512,0\n9,R,0,512,0\n", "0 R 0+512, 9 R 0+512", "without the native header"},
		{"0,R,0,512,0\n0,R,0,512,9\n", "0 R 0+512, 9000 R 0+512"},
		{"0,8,0,w,0.0,extra\n0,8,512,r,1e-05\n", "0 W 4096+0, 10000 R 4096+512"},
		{HEADER "0,R,4.096000e+03,5.12E2\n", "0 R 4096+512"},
		{"1,hm,0,Read,0,512,9\n2,HM,0,Read,1,512,9\n3,web,0,Read,2,512,9\n",
		 "0 R 0+512, 100 R 1+512",
		 NULL,
		 {.device = "Hm"}},
		{"Time (us),op,offset,size\n0,R,0,512\n2,R,0,512\n", "0 R 0+512, 2000 R 0+512"},
		{"time_ms dev lba size op\n0 0 8 8 1\n2 0 8 8 1\n",
		 "0 R 4096+4096, 2000000 R 4096+4096"},
		{"0;8;512;w;0,5\n0;8;512;r;0,75\n", "0 W 4096+512, 250000000 R 4096+512"},
		{"1.5,0.1,R,0,0,512\n1.6,,,0,0,512\n", "0 R 0+512", "left out 1 command"},
		{"1,5,28,512,1\n1,5,12,36,0\n1,5,35,0,0\n1,5,8a,512,2\n1,6,88,512,2\n",
		 "0 R 512+512, 0 F 0+0, 0 W 1024+512, 1000000000 R 1024+512", "taken as s,"},
		{"0 0 8 8 1\n2 0 8 8 0\n", "0 R 4096+4096, 2 W 4096+4096", "taken as ns,"},
		{"0 0 8 8 1\n2.5 0 8 8 0\n", "0 R 4096+4096, 2500000 W 4096+4096", "taken as ms,"},
		{"0 0.0 8.0 8.0 1.0\n2 0.0 8.0 8.0 0.0\n", "0 R 4096+4096, 2 W 4096+4096"},
		{"0 0 8 4096 1\n", "0 R 4096+2097152", "sizes look like bytes"},
		{"0 0 8 4096 1\n2 0 8 512 0\n",
		 "0 W 8+4096, 2000 R 8+512",
		 NULL,
		 {.time_unit_ns = 1000, .offset_unit_bytes = 1, .ops = "0,1"}},
		{"1538323200 0 8 1 1\n1538323201 0 8 1 0\n", "0 R 4096+512, 1 W 4096+512"},
		{"1538323200,16,8,1,1\n1538323201,16,8,1,0\n",
		 "0 W 8192+4096, 1000000000 W 8192+4096"},
		{"LBA,Sz,x,Cmd\n8,512,\"a,b\",GET\n9,512,,PUT\n",
		 "0 R 4096+512, 0 W 4608+512",
		 NULL,
		 {.columns = "op=cmd,offset=LBA,size=2",
		  .ops = "get,put",
		  .offset_unit_bytes = 512,
		  .length_unit_bytes = 1}},
		{"fio version 3 iolog\n5 f sync 0 0\n9 f trim 1 2\nfio version 3 iolog\n1 f read 3 4\n",
		 "0 F 0+0, 4000 T 1+2, 5000 R 3+4"},
		{"fio version 2 iolog\na add\nb add\nb read 1 2\na read 3 4\n",
		 "0 R 1+2",
		 NULL,
		 {.device = "1"}},
		{"fio version 2 iolog\na read 1 2\nb read 3 4\n", "0 R 3+4", NULL, {.device = "b"}},
		{BLK "D FN [k]\n" BLK "D WFS 8 + 8 [a b]\n" BLK "D DS 0 + 16 [k]\n" BLK
		     "D R 36 (12 00 ..) [s]\n" BLK "m N cfq x\n" BLK "D FWS 1 + 1 [k]\n",
		 "0 F 0+0, 0 U 4096+4096, 0 T 0+8192, 0 F 0+0, 0 W 512+512", "left out 1 command"},
		{BLK "Q RA 8 + 8 [k]\n" BLK "C RA 8 + 8 [0]\n", "0 R 4096+4096", "queued (Q)"},
		{BLK "D R 1 + 1 [k]\n8,16 0 1 0.0 7 D R 2 + 1 [k]\n",
		 "0 R 1024+512",
		 NULL,
		 {.device = "8:16"}},
		{HEADER "5,R,1,1\n3,R,2,1\n5,R,3,1\n4,R,4,1\n",
		 "0 R 2+1, 1 R 4+1, 2 R 1+1, 2 R 3+1",
		 "backwards 2 times; the requests were put in order"},
		{HEADER "0,R,x,1\n1,R,2,1\n2,R\n",
		 "0 R 2+1",
		 "skipped 2 bad lines; the first was line 2: the offset 'x'",
		 {.skip_bad = true}},
		{"#!recording 1\n" HEADER "7,R,1,1\n#!lost 8 3\n#!end 9",
		 "7 R 1+1",
		 "lost 3 requests",
		 {.exact = true}},
		{"#!recording 1\n" HEADER "7,R,1,1\n8,R,1,40",
		 "7 R 1+1",
		 "no #!end",
		 {.exact = true}},
		{"#!recording 1\n" HEADER "7,R,1,1\n#!reset 8\n#!end 9\n", "0 R 1+1",
		 "left out 1 option"},
	};

	expect_readings(cases, COUNT_OF(cases));
}

static void
names_the_line_and_the_cause(void)
{
	static const struct refusal cases[] = {
		{"", "the trace is empty"},
		{"# nothing\n\n", "the trace is empty"},
		{HEADER, "the trace is empty"},
		{"hello world\n", "line 1: 'hello world' starts no known format"},
		{"time,op,size,offset\n0,R,512,4096\n", "starts no known format"},
		{"PK\3\4", "the archive is cut off"},
		{HEADER "0,R,\"4,096\",512\n",
		 "'4,096' is not a whole number; if numbers have thousands"},
		{"1.538.323.200;8;8;0;1.063\n", "if numbers have thousands separators"},
		{HEADER "0,R,1.8E+11,512\n", "line 2: the offset '1.8E+11' has lost digits"},
		{HEADER "0,R,-1,512\n", "line 2: the offset '-1' is negative"},
		{HEADER "0,R,4.000,512\n", "line 2: the offset '4.000' is not a whole number"},
		{HEADER "0,R,0x10,512\n", "line 2: the offset '0x10' is not a number"},
		{HEADER "0,R,,512\n", "line 2: the offset is missing"},
		{HEADER "0,R,18446744073709551616,1\n", "is too large"},
		{HEADER "0,R,18446744073709551615,2\n", "line 2: the request is too large"},
		{HEADER "0,R,0,1073741825\n",
		 "line 2: the length, 1073741825 bytes, is over the limit"},
		{HEADER "0,R,0,1\n\n1,X,0,1\n", "line 4: the op 'X' is not"},
		{HEADER "0,R,0,1\n1,R,0\n", "line 3: there are 3 fields, not 4"},
		{HEADER "0.5,R,0,1\n", "line 2: the time '0.5' is not a whole number of ns"},
		{HEADER "0,R,0,1\n9223372036854775807,R,0,1\n", "146 years"},
		{HEADER "#VALUE!,R,0,512\n", "line 2: the time '#VALUE!'"},
		{"1,h,0,Read,0,512,9\n2,h,0,Read,0,512,9\n3,h,0,Read,0,51",
		 "line 3: there are 6 fields, not 7"},
		{HEADER "oops\n0,R,0,512\n", "line 2: there is 1 field, not 4"},
		{"\xff\xfetim", "the UTF-16 text is cut off"},
		{"x,R,y,512\n0,R,0,512\n", "line 1: the time 'x'"},
		{"0 0 36028797018963968 8 1\n",
		 "line 1: the offset '36028797018963968' is too large"},
		{"0 0 8 8 1\n1 0 8 8 7\n", "line 2: the op '7'"},
		{"fio version 4 iolog\n", "line 1: only iolog versions 2 and 3"},
		{"fio version 3 iolog\n1 f wait 5 0\n", "line 2: the action 'wait'"},
		{BLK "D R 8 + 8 [k]\n" BLK "D R 8 +\n", "line 2: the event lacks"},
		{BLK "D R 8 + 8 [k]\n8,0 0 1\n", "line 2: the line is not an event"},
		{"#!recording 2\n", "line 1: the recording is of version 2"},
		{"#!recording 1\n0,R,0,1\n#!warp 5\n",
		 "line 3: the control record '#!warp' is unknown",
		 {.skip_bad = true}},
		{"#!recording 1\n#!end 5\n6,R,0,1\n", "line 3: a request follows #!end"},
		{"#!recording 1\n0,R,0,1\n#!config a=1\n", "line 3: #!config belongs at the top"},
		{HEADER "0,R,0,1\n#!reset 5\n", "line 3: #!reset belongs in a recording"},
		{HEADER "0,R,0,1\n", "no request is for device 4", {.device = "4"}},
		{HEADER "0,R,0,1\n", "empty in the range", {.skip = 1}},
		{"", "there are: msr, native,", {.format = "nope"}},
		{"", "csv needs --columns", {.format = "csv"}},
		{"", "--columns lacks length", {.columns = "op,offset"}},
		{"", "no role 'colour'", {.columns = "colour"}},
		{"a,b,c\n",
		 "is not a header with the names",
		 {.columns = "op=a,offset=b,length=d"}},
		{"0,8,8\n", "--ops READ,WRITE", {.columns = "op,offset,length"}},
	};

	expect_refusals(cases, COUNT_OF(cases));
}

static void
refuses_or_skips_a_long_line(void)
{
	static char data[400000];
	const size_t lengths[] = {CACHESSD_TRACE_MAX_LINE, 131072 - 33, 300000};

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		char *at = stpcpy(data, HEADER "0,R,0,1\n");

		memset(at, '7', lengths[i]);
		stpcpy(at + lengths[i], "\n1,W,0,1\n");
		read_bytes(text(data), OPTIONS());
		UT_CONTAINS(outcome(), "line 3: the line is over the limit");
		read_bytes(text(data), OPTIONS(.skip_bad = true));
		EXPECT_OUTCOME("0 R 0+1, 1 W 0+1");
	}
}

static void
refuses_a_binary_file_that_is_cut_off(void)
{
	struct bytes file = load("test/fuzz/seeds/vscsi");

	read_bytes((struct bytes){file.data, file.size - 1}, OPTIONS());
	UT_CONTAINS(outcome(), "record 3: the file is cut off");
	file = load("test/fuzz/seeds/blktrace");
	read_bytes((struct bytes){file.data, file.size - 1}, OPTIONS());
	UT_CONTAINS(outcome(), "record 10: the file is cut off");
}

static struct bytes
compress(struct bytes file, int filter, int format, int members)
{
	static char data[1 << 20];
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	size_t size = 0;

	archive_write_add_filter(archive, filter);
	archive_write_set_options(archive, "compression-level=1");
	archive_write_set_format(archive, format);
	archive_write_set_bytes_in_last_block(archive, 1);
	archive_write_open_memory(archive, data, sizeof(data), &size);
	archive_entry_set_pathname(entry, "trace");
	archive_entry_set_filetype(entry, AE_IFREG);
	archive_entry_set_size(entry, (la_int64_t)file.size);
	while (members-- > 0) {
		archive_write_header(archive, entry);
		archive_write_data(archive, file.data, file.size);
	}
	UT_EQUAL(archive_write_free(archive), ARCHIVE_OK);
	archive_entry_free(entry);
	return (struct bytes){data, size};
}

static void
reads_archives_and_refuses_any_that_is_cut_off(void)
{
	const int filters[] = {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_ZSTD,
			       ARCHIVE_FILTER_BZIP2};
	static char data[400000];
	char *at = stpcpy(data, HEADER);

	for (unsigned i = 0; i < 15000; i++) {
		at += sprintf(at, "%u,R,%u,512\n", i, i * 2654435761U);
	}
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		struct bytes file = compress(text(data), filters[i], ARCHIVE_FORMAT_RAW, 1);
		const size_t sizes[] = {
			8, 40, file.size / 2, file.size - 9, file.size - 4, file.size - 1};

		UT_EQUAL(read_bytes(file, OPTIONS()), 0);
		UT_EQUAL(g.count, 15000);
		UT_EQUAL(g.records[14999].offset, 14999 * 2654435761U);
		for (size_t j = 0; j < COUNT_OF(sizes); j++) {
			read_bytes((struct bytes){file.data, sizes[j]}, OPTIONS(.skip_bad = true));
			UT_CONTAINS(outcome(), "the archive is cut off");
			UT_CONTAINS(outcome(), ": line ");
		}
	}
	read_bytes(compress(text(data), ARCHIVE_FILTER_GZIP, ARCHIVE_FORMAT_TAR_USTAR, 1),
		   OPTIONS());
	UT_EQUAL(g.count, 15000);
	read_bytes(compress(text(data), ARCHIVE_FILTER_NONE, ARCHIVE_FORMAT_ZIP, 1), OPTIONS());
	UT_EQUAL(g.count, 15000);
	read_bytes(compress(text(HEADER "5,R,0,1\n7,W,0,1\n"), ARCHIVE_FILTER_GZIP,
			    ARCHIVE_FORMAT_TAR_USTAR, 2),
		   OPTIONS());
	EXPECT_OUTCOME("0 R 0+1, 2 W 0+1, 2 R 0+1, 4 W 0+1");
}

/* Characters of every length fall across the ends of the buffers. */
static void
reads_long_utf16(void)
{
	static char data[500000];
	char *at = stpcpy(data, "\xef\xbb\xbf" HEADER);

	for (unsigned i = 0; i < 10000; i++) {
		at += sprintf(at, "%u,R,%u,512\n# \xf0\x9f\x92\xbe\xe2\x82\xac\xc3\xa9\n", i, i);
	}
	UT_EQUAL(read_bytes(as_utf16(text(data), "UTF-16LE"), OPTIONS()), 0);
	UT_REQUIRE(g.count == 10000);
	for (unsigned i = 0; i < 10000; i++) {
		UT_REQUIRE(g.records[i].time_ns == i && g.records[i].offset == i);
	}
}

static void
says_that_a_field_holds_a_nul(void)
{
	static const char data[] = HEADER "0,R,0,512\n1,R\0,0,512\n";

	read_bytes((struct bytes){data, sizeof(data) - 1}, OPTIONS());
	UT_CONTAINS(outcome(), "line 3: the op holds a NUL byte");
}

UT_MAIN(UT_TEST(finds_each_format_however_it_was_saved), UT_TEST(reads_the_corners_of_each_format),
	UT_TEST(names_the_line_and_the_cause), UT_TEST(refuses_or_skips_a_long_line),
	UT_TEST(refuses_a_binary_file_that_is_cut_off),
	UT_TEST(reads_archives_and_refuses_any_that_is_cut_off), UT_TEST(reads_long_utf16),
	UT_TEST(says_that_a_field_holds_a_nul))
