/* SPDX-License-Identifier: BSD-3-Clause */

#include "new_files.h"

#include "cachessd/drive_file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILES 3

struct new_file {
	char *path;
	char *partial;
	FILE *stream;
	bool named;
};

static const int g_signals[] = {SIGINT, SIGTERM, SIGHUP};

/* These change only while those signals are held. */
static struct new_file g_files[MAX_FILES];
static size_t g_count;

static void
on_signal(int number)
{
	static const char message[] = "cachessd: error: interrupted; nothing was made or changed\n";

	for (size_t i = 0; i < g_count; i++) {
		unlink(g_files[i].partial);
	}
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	signal(number, SIG_DFL);
	raise(number);
}

/* `how` is SIG_BLOCK or SIG_UNBLOCK. */
static void
hold_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(g_signals); i++) {
		sigaddset(&set, g_signals[i]);
	}
	sigprocmask(how, &set, NULL);
}

static void
catch_signals(void)
{
	struct sigaction action = {.sa_handler = on_signal}, before;

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < COUNT_OF(g_signals); i++) {
		sigaction(g_signals[i], NULL, &before);
		if (before.sa_handler != SIG_IGN) { /* as under nohup */
			sigaction(g_signals[i], &action, NULL);
		}
	}
}

static int
refuse_existing(const char *name)
{
	return cli_fail(EXIT_USAGE, "%s is there already; remove it, or choose another name", name);
}

int
new_files_check(const char *path, const char *suffix)
{
	char *name = cli_format("%s%s", path, suffix);
	int status = lstat(name, &(struct stat){0}) == 0 ? refuse_existing(name) : 0;

	free(name);
	return status;
}

static int
fail_to_write(const char *name, int failure)
{
	bool room = failure == ENOSPC || failure == EDQUOT || failure == EFBIG;

	return cli_fail(room || failure == EIO ? EXIT_FAILURE : EXIT_USAGE,
			"cannot write %s: %s; use a folder that %s", name, strerror(failure),
			room ? "has room for it" : "you can write to");
}

int
new_files_fail(int failure)
{
	return fail_to_write(g_files[0].path, failure);
}

int
new_files_add(const char *path, const char *suffix, mode_t mode, FILE **stream)
{
	struct new_file file = {cli_format("%s%s", path, suffix),
				cli_format("%s%s.%d.partial", path, suffix, getpid())};
	int fd, status = 0;

	assert(g_count < MAX_FILES);
	hold_signals(SIG_BLOCK);
	catch_signals();
	fd = open(file.partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd >= 0) {
		*stream = file.stream = cli_must(fdopen(fd, "wb"));
		g_files[g_count++] = file;
	} else {
		status = errno == EEXIST ? refuse_existing(file.partial)
					 : fail_to_write(file.path, errno);
		free(file.partial);
		free(file.path);
	}
	hold_signals(SIG_UNBLOCK);
	return status;
}

static int
name_file(struct new_file *file)
{
	/* NFS cannot rename without replacing, and FAT cannot link. */
	file->named =
		renameat2(AT_FDCWD, file->partial, AT_FDCWD, file->path, RENAME_NOREPLACE) == 0 ||
		(errno == EINVAL && link(file->partial, file->path) == 0);
	if (file->named && cachessd_drive_file_sync_folder(file->path) == 0) {
		return 0;
	}
	return errno == EEXIST ? refuse_existing(file->path) : fail_to_write(file->path, errno);
}

int
new_files_finish(int status)
{
	for (size_t i = 0; i < g_count && status == 0; i++) {
		if (fflush(g_files[i].stream) != 0 || fsync(fileno(g_files[i].stream)) != 0) {
			status = fail_to_write(g_files[i].path, errno);
		}
	}
	/* What little is left is not worth interrupting, so they stay held. */
	hold_signals(SIG_BLOCK);
	for (size_t i = g_count; i > 0 && status == 0; i--) {
		status = name_file(&g_files[i - 1]);
	}
	for (; g_count > 0; g_count--) {
		struct new_file *file = &g_files[g_count - 1];

		fclose(file->stream);
		unlink(file->partial);
		if (status != 0 && file->named) {
			unlink(file->path);
		}
		free(file->partial);
		free(file->path);
	}
	return status;
}
