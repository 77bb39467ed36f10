/* SPDX-License-Identifier: BSD-3-Clause */

#include "guard.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Lists of option names, with a space before and after each. */

/* They choose the engine or the files, or mean something only to real files. */
static const char g_dropped[] =
	" ioengine filename directory filename_format unique_filename opendir nrfiles nr_files"
	" openfiles unlink unlink_each_loop replay_redirect thread ioscheduler cgroup spdk_rpc_listen_addr"
	" spdk_conf spdk_json_conf env_context mem iomem ";

/* How other engines reach a local drive. These are dropped too. */
static const char g_other_engines[] =
	" userspace_reap nowait hipri hipri_percentage fixedbufs registerfiles sqthread_poll"
	" sqthread_poll_cpu nonvectored force_async uncached cmd_type cmdprio_percentage cmdprio_class"
	" cmdprio_hint cmdprio cmdprio_bssplit thp xnvme_be xnvme_async xnvme_sync xnvme_admin"
	" xnvme_dev_nsid xnvme_dev_subnqn xnvme_mem xnvme_iovec shm_id mem_size_mb hostnqn enable_sgl"
	" sge_size enable_vmd ";

/* They run commands, or jobs that this code never sees. */
static const char g_refused[] = " exec_prerun exec_postrun profile client server daemonize"
				" remote-config trigger trigger-remote trigger-file ";

/* SPDK's plug-in cannot do these, and to leave them out would change the job. */
static const char g_unsupported[] = " create_only sync_file_range ";

/* Whole names that are also the start of a name above. */
static const char g_not_abbreviations[] = " direct ";

/* fio takes a flag's name cut short. These matter to the memory, and each start is unique. */
static const struct {
	const char *whole;
	size_t least;
} g_abbreviated[] = {
	{"numjobs", 4}, {"bsrange", 3},	  {"blocksize_range", 11},
	{"bssplit", 3}, {"stonewall", 3}, {"readwrite", 5},
};

/* Flags that never take the next argument as their value. */
static const char g_bare_flags[] =
	" minimal append-terse bandwidth-log version help cmdhelp enghelp showcmd parse-only readonly"
	" warnings-fatal cpuclock-test crctest merge-blktrace-only thread time_based group_reporting"
	" stonewall wait_for_previous new_group norandommap exitall exitall_on_error refill_buffers"
	" zero_buffers userspace_reap hipri fixedbufs registerfiles nonvectored sqthread_poll ";

static bool
in_list(const char *list, const char *name, size_t length, bool whole)
{
	for (const char *at = list; length > 0 && (at = strchr(at, ' ')) != NULL; at++) {
		if (strncmp(at + 1, name, length) == 0 && (!whole || at[length + 1] == ' ')) {
			return true;
		}
	}
	return false;
}

/* Decide on "name=value". Returns an exit status. */
static int
decide_on_option(struct fio_guard *guard, const char *where, const char *option, bool *keep)
{
	int length = (int)strcspn(option, "= \t");

	if ((int)strspn(option, "abcdefghijklmnopqrstuvwxyz0123456789_-") != length ||
	    length == 0) {
		return cli_fail(
			EXIT_USAGE,
			"%s: cannot tell which fio option '%.60s' is; write its name in plain lower case",
			where, option);
	}
	if (in_list(g_refused, option, length, true)) {
		return cli_fail(EXIT_USAGE, "%s: %.*s could reach other files or disks; remove it",
				where, length, option);
	}
	if (in_list(g_unsupported, option, length, true)) {
		return cli_fail(EXIT_USAGE, "%s: %.*s means nothing on a bare drive; remove it",
				where, length, option);
	}
	*keep = !in_list(g_dropped, option, length, true) &&
		!in_list(g_other_engines, option, length, true);
	if (!*keep && strncmp(option, "thread", length) != 0 &&
	    !in_list(guard->dropped.message, option, length, true)) {
		cachessd_error_append(&guard->dropped, "%.*s ", length, option);
	}
	return 0;
}

/*
 * The option with any arithmetic on a keyword done. fio would give that to bc, through a shell that
 * cannot start with SPDK's plug-in preloaded. The caller frees it.
 */
static char *
translate(const char *option)
{
	size_t length = strcspn(option, "= \t");
	bool computed;
	char *value = cli_must(
		cachessd_job_value(option + length + strspn(option + length, "= \t"), &computed));
	char *text = computed ? cli_format("%.*s=%s", (int)length, option, value)
			      : cli_format("%s", option);

	free(value);
	return text;
}

/* The plug-in would take the first job's spdk_mem, so it is noted and then given for them all. */
static bool
takes_memory(struct fio_guard *guard, const char *option)
{
	size_t length = strcspn(option, "= \t");
	char *value;
	uint64_t mib;

	if (!in_list(" spdk_mem ", option, length, true)) {
		return false;
	}
	value = cli_must(cachessd_job_value(option + length + strspn(option + length, "= \t"),
					    &(bool){false}));
	if (cachessd_job_number(value, 1024, &mib) != NULL) {
		guard->jobs.given_bytes = (double)mib * MiB;
	} else {
		guard->jobs.unsure = true;
	}
	free(value);
	return true;
}

char *
fio_memory_file(const char *text)
{
	int fd = memfd_create("cachessd-fio", 0);

	if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text)) {
		cli_say("error", "cannot make a file in memory: %s", strerror(errno));
		return NULL;
	}
	return cli_format("/proc/self/fd/%d", fd);
}

struct reading {
	struct fio_guard *guard;
	struct cachessd_jobs *jobs;
	FILE *copy; /* of the job file that is being read */
};

static int
copy_line(void *arg, const char *where, const char *line)
{
	struct reading *reading = arg;
	bool keep = *line == '[';
	int status = keep ? 0 : decide_on_option(reading->guard, where, line, &keep);

	if (status == 0 && keep) {
		char *text = translate(line);

		if (!takes_memory(reading->guard, text)) {
			fprintf(reading->copy, "%s\n", text);
		}
		free(text);
	}
	return status;
}

static void
push(struct fio_strings *strings, char *item)
{
	strings->items = cli_must(reallocarray(strings->items, strings->count + 2, sizeof(char *)));
	strings->items[strings->count++] = item;
	strings->items[strings->count] = NULL;
}

static int
read_job_file(struct reading *reading, const char *path)
{
	char *text = NULL;
	size_t size;
	struct cachessd_error error;
	int status;

	reading->copy = cli_must(open_memstream(&text, &size));
	status = cachessd_jobs_add_file(reading->jobs, path, &error);
	fclose(reading->copy);
	push(&reading->guard->job_files, cli_must(text));
	return status < 0 ? cli_fail_with(status, &error) : status;
}

static int
note_flag(struct cachessd_jobs *jobs, const char *flag)
{
	size_t length = strcspn(flag, "=");
	struct cachessd_error error;
	char *whole = NULL;
	int rc;

	for (size_t i = 0; i < COUNT_OF(g_abbreviated) && whole == NULL; i++) {
		if (length >= g_abbreviated[i].least &&
		    strncmp(flag, g_abbreviated[i].whole, length) == 0) {
			whole = cli_format("%s%s", g_abbreviated[i].whole, flag + length);
		}
	}
	rc = cachessd_jobs_add_flag(jobs, whole ?: flag, &error);
	free(whole);
	return rc == 0 ? 0 : cli_fail_with(rc, &error);
}

/*
 * Pass the flag at argv[*at] on as one "--name=value", so that fio can take nothing but our own
 * copies for a job file. fio also accepts any unique start of a name, and a single dash.
 */
static int
read_flag(struct reading *reading, int argc, char **argv, int *at)
{
	struct fio_guard *guard = reading->guard;
	const char *option = argv[*at] + strspn(argv[*at], "-"), *value = NULL;
	size_t length = strcspn(option, "=");
	bool keep, whole = in_list(g_dropped, option, length, true) ||
			   in_list(g_refused, option, length, true) ||
			   in_list(g_not_abbreviations, option, length, true);
	int status;

	if (!whole && (in_list(g_dropped, option, length, false) ||
		       in_list(g_refused, option, length, false))) {
		return cli_fail(EXIT_USAGE, "fio flag %s is cut short; write its whole name",
				argv[*at]);
	}
	if (option[length] == '\0' && !in_list(g_bare_flags, option, length, true) &&
	    *at + 1 < argc && argv[*at + 1][0] != '-') {
		value = argv[++*at];
	}
	status = decide_on_option(guard, "fio's arguments", option, &keep);
	if (status == 0 && keep) {
		char *joined = cli_format("%s%s%s", option, value == NULL ? "" : "=",
					  value == NULL ? "" : value);
		char *text = translate(joined);

		status = note_flag(reading->jobs, text);
		if (!takes_memory(guard, text)) {
			push(&guard->flags, cli_format("%s", text));
		}
		if (strncmp(text, "name=", 5) == 0 && strncmp(text, "name=global", 11) != 0) {
			push(&guard->flags, cli_format("filename=%s", guard->filename));
		}
		free(text);
		free(joined);
	}
	return status;
}

/* As in fio, every flag comes before any job file. */
int
fio_guard_read(struct fio_guard *guard, int argc, char **argv)
{
	struct reading reading = {guard};
	struct fio_strings paths = {0};
	int status = 0;

	cachessd_error_set(&guard->dropped, " ");
	reading.jobs = cli_must(cachessd_jobs_create_for_fio(copy_line, &reading));
	for (int at = 0; at < argc && status == 0; at++) {
		if (argv[at][0] != '-' || argv[at][1] == '\0') {
			push(&paths, argv[at]);
		} else if (strcmp(argv[at], "--") != 0) {
			status = read_flag(&reading, argc, argv, &at);
		}
	}
	for (size_t i = 0; i < paths.count && status == 0; i++) {
		status = read_job_file(&reading, paths.items[i]);
	}
	fio_jobs_add_up(&guard->jobs, reading.jobs);
	cachessd_jobs_destroy(reading.jobs);
	free(paths.items);
	return status;
}

/* fio forgets the global options between job files, so each starts with the forced ones. */
static char *
copy_job_file(const struct fio_guard *guard, const char *const *forced, const char *body)
{
	char *text = NULL, *path;
	size_t size;
	FILE *out = cli_must(open_memstream(&text, &size));

	fprintf(out, "[global]\nfilename=%s\n", guard->filename);
	for (; *forced != NULL; forced++) {
		fprintf(out, "%s\n", *forced);
	}
	fputs(body, out);
	fclose(out);
	path = fio_memory_file(cli_must(text));
	free(text);
	return path;
}

char **
fio_guard_argv(const struct fio_guard *guard, char *first_flag, const char *const *forced)
{
	static struct fio_strings argv;

	push(&argv, cli_format("fio"));
	push(&argv, first_flag);
	for (const char *const *option = forced; *option != NULL; option++) {
		push(&argv, cli_format("--%s", *option));
	}
	for (size_t i = 0; i < guard->flags.count; i++) {
		push(&argv, cli_format("--%s", guard->flags.items[i]));
	}
	for (size_t i = 0; i < guard->job_files.count; i++) {
		char *path = copy_job_file(guard, forced, guard->job_files.items[i]);

		if (path == NULL) {
			return NULL;
		}
		push(&argv, path);
	}
	return argv.items;
}

static void
free_strings(struct fio_strings *strings)
{
	for (size_t i = 0; i < strings->count; i++) {
		free(strings->items[i]);
	}
	free(strings->items);
}

void
fio_guard_free(struct fio_guard *guard)
{
	free_strings(&guard->flags);
	free_strings(&guard->job_files);
}
