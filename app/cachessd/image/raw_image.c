/* SPDX-License-Identifier: BSD-3-Clause */

#include "raw_image.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 1024
#define GPT_OFFSET 512

#define CONVERT "convert it with `qemu-img convert -O raw`"
#define UNPACK "unpack it first"
#define MAGIC(text) text, sizeof(text) - 1

static const struct format {
	const char *name;
	const char *remedy;
	size_t offset;
	const char *magic;
	size_t length;
} g_formats[] = {
	{"qcow2", CONVERT, 0, MAGIC("QFI\xfb")},
	{"QED", CONVERT, 0, MAGIC("QED\0")},
	{"VMDK", CONVERT, 0, MAGIC("KDMV")},
	{"VMDK", CONVERT, 0, MAGIC("# Disk DescriptorFile")},
	{"VHD", CONVERT, 0, MAGIC("conectix")},
	{"VHDX", CONVERT, 0, MAGIC("vhdxfile")},
	{"VDI", CONVERT, 64, MAGIC("\x7f\x10\xda\xbe")},
	{"gzip", UNPACK, 0, MAGIC("\x1f\x8b\x08")},
	{"bzip2", UNPACK, 4, MAGIC("1AY&SY")},
	{"xz", UNPACK, 0, MAGIC("\3757zXZ\0")},
	{"zstd", UNPACK, 0, MAGIC("\x28\xb5\x2f\xfd")},
	{"zip", UNPACK, 0, MAGIC("PK\3\4")},
	{"tar", UNPACK, 257, MAGIC("ustar")},
};

static int
check_format(const struct raw_image *image, const char *head)
{
	for (const struct format *format = g_formats; format < g_formats + COUNT_OF(g_formats);
	     format++) {
		if (memcmp(head + format->offset, format->magic, format->length) == 0) {
			return cli_fail(
				EXIT_USAGE,
				"%s is not a raw image, but %s; %s, or give --as-is for these very bytes",
				image->path, format->name, format->remedy);
		}
	}
	return 0;
}

int
raw_image_open(struct raw_image *image, bool as_is)
{
	char head[HEAD_BYTES] = {0};
	struct stat status;
	off_t end;

	/* Without O_NONBLOCK, a FIFO would wait for a writer. */
	image->fd = open(image->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (image->fd < 0 || fstat(image->fd, &status) != 0) {
		return cli_fail(EXIT_USAGE, "%s: %s; name a raw image that you can read",
				image->path, strerror(errno));
	}
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode)) {
		return cli_fail(EXIT_USAGE,
				"%s is not a file or a block device; put the image in a file",
				image->path);
	}
	/* A drive's own file is a raw image too. */
	if (flock(image->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		return cli_fail(EXIT_USAGE, "%s is in use; stop the drive or program that has it",
				image->path);
	}
	end = lseek(image->fd, 0, SEEK_END);
	if (end < 0 || pread(image->fd, head, sizeof(head), 0) < 0) {
		return cli_fail(EXIT_FAILURE, "cannot read %s: %s", image->path, strerror(errno));
	}
	if (end == 0) {
		return cli_fail(
			EXIT_USAGE,
			"%s is empty; for a blank drive, use `cachessd serve --store file:PATH`",
			image->path);
	}
	image->bytes = end;
	image->has_512_byte_gpt = memcmp(head + GPT_OFFSET, MAGIC("EFI PART")) == 0;
	return as_is ? 0 : check_format(image, head);
}
