/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libarchive brings a dozen libraries with it, and loading them is two thirds of the command's
 * start. Few commands read an archive, so these stand-ins load it when the trace reader first
 * calls it. If the reader comes to call another function, the linker adds libarchive as usual.
 */

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define LIBARCHIVE "libarchive.so.13"

#define STAND_IN(type, name, parameters, ...)                                                      \
	type name parameters                                                                       \
	{                                                                                          \
		static typeof(name) *_Atomic real;                                                 \
                                                                                                   \
		if (real == NULL) {                                                                \
			real = find(#name);                                                        \
		}                                                                                  \
		return real(__VA_ARGS__);                                                          \
	}

static void *
find(const char *name)
{
	void *library = dlopen(LIBARCHIVE, RTLD_LAZY);
	void *function = library == NULL ? NULL : dlsym(library, name);

	if (function == NULL) {
		fprintf(stderr, "cachessd: error: %s; install libarchive\n", dlerror());
		exit(EXIT_FAILURE);
	}
	return function;
}

/* clang-format off */
STAND_IN(struct archive *, archive_read_new, (void))
STAND_IN(int, archive_read_support_filter_bzip2, (struct archive *a), a)
STAND_IN(int, archive_read_support_filter_gzip, (struct archive *a), a)
STAND_IN(int, archive_read_support_filter_xz, (struct archive *a), a)
STAND_IN(int, archive_read_support_filter_zstd, (struct archive *a), a)
STAND_IN(int, archive_read_support_format_empty, (struct archive *a), a)
STAND_IN(int, archive_read_support_format_raw, (struct archive *a), a)
STAND_IN(int, archive_read_support_format_tar, (struct archive *a), a)
STAND_IN(int, archive_read_support_format_zip_streamable, (struct archive *a), a)
STAND_IN(int, archive_read_open2,
	 (struct archive *a, void *arg, archive_open_callback *start, archive_read_callback *feed,
	  archive_skip_callback *skip, archive_close_callback *end),
	 a, arg, start, feed, skip, end)
STAND_IN(int, archive_read_next_header, (struct archive *a, struct archive_entry **e), a, e)
STAND_IN(la_ssize_t, archive_read_data, (struct archive *a, void *to, size_t size), a, to, size)
STAND_IN(int, archive_filter_count, (struct archive *a), a)
STAND_IN(int, archive_format, (struct archive *a), a)
STAND_IN(const char *, archive_error_string, (struct archive *a), a)
STAND_IN(const char *, archive_entry_pathname, (struct archive_entry *e), e)
STAND_IN(mode_t, archive_entry_filetype, (struct archive_entry *e), e)
/* clang-format on */

/* The reader also frees what it never made. */
int
archive_read_free(struct archive *archive)
{
	return archive == NULL ? ARCHIVE_OK
			       : ((typeof(archive_read_free) *)find(__func__))(archive);
}
