/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How the shim gets control. fio calls only the engine that a job names, so an engine cannot keep
 * the others out. Instead the shim stands in for two functions of libc: the one that reads fio's
 * flags, and the one that starts its helper thread. fio does that once it has parsed every job,
 * and before it opens any job's file.
 */

#include "shim.h"

#include <dlfcn.h>
#include <getopt.h>
#include <stdarg.h>
#include <sys/mman.h>

#define EXIT_USAGE 2

static char *const *g_forced; /* the flags that follow ours */
static struct fio_shim_state *g_state;
static unsigned long long g_drive_bytes;

void
shim_refuse(const char *format, ...)
{
	va_list args;

	fputs("cachessd: error: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_USAGE);
}

/* The forced flags come before any of the user's. */
const char *
shim_forced(const char *name)
{
	size_t length = strlen(name);

	for (char *const *flag = g_forced; *flag != NULL; flag++) {
		if (strncmp(*flag, "--", 2) == 0 && strncmp(*flag + 2, name, length) == 0 &&
		    (*flag)[2 + length] == '=') {
			return *flag + 2 + length + 1;
		}
	}
	return NULL;
}

static void
take_own_flag(char *const *argv)
{
	char *comma;
	int fd;

	if (argv[1] == NULL || strncmp(argv[1], FIO_SHIM_FLAG, strlen(FIO_SHIM_FLAG)) != 0) {
		shim_refuse("fio_shim is part of `cachessd fio`; run that");
	}
	fd = (int)strtol(argv[1] + strlen(FIO_SHIM_FLAG), &comma, 10);
	g_drive_bytes = strtoull(comma + (*comma == ','), NULL, 10);
	g_state = mmap(NULL, sizeof(*g_state), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (g_state == MAP_FAILED) {
		shim_refuse("fio cannot share memory with `cachessd fio`: %s", strerror(errno));
	}
	g_forced = argv + 2;
	optind = 2;
}

EXPORTED int
getopt_long_only(int argc, char *const *argv, const char *letters, const struct option *options,
		 int *index)
{
	typeof(getopt_long_only) *next = dlsym(RTLD_NEXT, "getopt_long_only");
	int flag;

	if (g_state == NULL) {
		take_own_flag(argv);
	}
	/* fio acts on --client and --server at once, and their jobs run in another process. */
	flag = next(argc, argv, letters, options, index);
	if (flag == 'C' || flag == 'S') {
		shim_refuse(
			"fio's client and server modes could reach other files or disks; remove --%s",
			flag == 'C' ? "client" : "server");
	}
	return flag;
}

EXPORTED int
pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
	       void *arg)
{
	typeof(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
	static bool checked;

	if (is_local_backend && !checked) {
		checked = true;
		shim_check_jobs(g_drive_bytes);
		shim_wrap_engine(g_state);
	}
	return next(thread, attributes, start, arg);
}
