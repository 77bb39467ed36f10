/* SPDX-License-Identifier: BSD-3-Clause */

#include "jobs.h"

#include "cachessd/jobs.h"

#include <math.h>
#include <sys/stat.h>

#define COMMAND_BYTES (128.0 * KiB) /* a larger I/O is split */
#define QUEUE_COMMANDS 127	    /* what a job's queue holds at least, on either transport */

static const struct fio_job g_default_job = {.copies = 1, .depth = 1, .block_bytes = {4096, 4096}};

void
fio_jobs_init(struct fio_jobs *jobs)
{
	*jobs = (struct fio_jobs){
		.global = g_default_job, .current = &jobs->global, .depth.least = INFINITY};
}

static void
widen(struct fio_range *range, double least, double most)
{
	range->least = range->most == 0 ? least : fmin(range->least, least);
	range->most = fmax(range->most, most);
}

/* The sizes in "4k", "4k,64k", "1k-1m" or, with `shares`, "4k/90:1m/10". Arithmetic is beyond it.
 */
static struct fio_range
read_sizes(struct fio_jobs *jobs, const char *text, bool shares)
{
	struct fio_range range = {0};

	while (*(text += strspn(text, ",:- ")) != '\0') {
		uint64_t size, other; /* under each kb_base */
		const char *end = cachessd_job_number(text, 1024, &size);

		if (end == NULL || cachessd_job_number(text, 1000, &other) == NULL) {
			jobs->unsure = true;
			break;
		}
		widen(&range, (double)MAX(size, other), (double)MAX(size, other));
		text = end;
		text += shares && *text == '/' ? strcspn(text, ",:") : 0;
	}
	return range;
}

/* fio makes its buffers as large as a log's largest request. */
static struct fio_range
read_log(struct fio_jobs *jobs, const char *path)
{
	struct fio_range range = {0};
	struct stat status;
	/* To read from a pipe would take the log away from fio. */
	FILE *log = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	char line[4096];
	bool is_text = log != NULL && fgets(line, sizeof(line), log) != NULL &&
		       strncmp(line, "fio version ", 12) == 0;

	jobs->unsure |= !is_text;
	while (is_text && fgets(line, sizeof(line), log) != NULL) {
		char *last = NULL, *rest = NULL;
		bool is_request = false;

		for (char *word = strtok_r(line, " \t\r\n", &rest); word != NULL;
		     word = strtok_r(NULL, " \t\r\n", &rest)) {
			is_request |= strcmp(word, "read") == 0 || strcmp(word, "write") == 0 ||
				      strcmp(word, "trim") == 0;
			last = word;
		}
		if (is_request) {
			widen(&range, 512, strtod(last, NULL));
		}
	}
	if (log != NULL) {
		fclose(log);
	}
	return range;
}

/* fio takes a flag's name cut short, which matters for those that start no other option's name. */
static bool
abbreviates(const char *name, const char *whole, size_t least)
{
	return strlen(name) >= least && strncmp(name, whole, strlen(name)) == 0;
}

static void
set(struct fio_jobs *jobs, const char *name, const char *value)
{
	struct fio_job *job = jobs->current;

	if (strcmp(name, "iodepth") == 0) {
		job->depth = fmax(read_sizes(jobs, value, false).most, 1);
	} else if (abbreviates(name, "numjobs", 4)) {
		job->copies = fmax(read_sizes(jobs, value, false).most, 1);
	} else if (strcmp(name, "bs") == 0 || strcmp(name, "blocksize") == 0) {
		struct fio_range sizes = read_sizes(jobs, value, false);

		/* A direction that is left out keeps the size that it had. */
		job->block_bytes = strchr(value, ',') == NULL ? sizes : job->block_bytes;
		widen(&job->block_bytes, sizes.least, sizes.most);
	} else if (abbreviates(name, "bsrange", 3) || abbreviates(name, "blocksize_range", 11) ||
		   abbreviates(name, "bssplit", 3)) {
		struct fio_range sizes = read_sizes(jobs, value, name[2] == 's');

		widen(&job->split_bytes, sizes.least, sizes.most);
	} else if (abbreviates(name, "stonewall", 3) || strcmp(name, "wait_for_previous") == 0) {
		job->stonewall = strcmp(value, "0") != 0;
	} else if (strcmp(name, "rw") == 0 || abbreviates(name, "readwrite", 5)) {
		job->trims = strstr(value, "trim") != NULL;
		job->only_trims = job->trims && strstr(value, "write") == NULL;
	} else if (strcmp(name, "fsync") == 0) {
		job->fsync = strcmp(value, "0") != 0;
	} else if (strcmp(name, "fdatasync") == 0) {
		job->fdatasync = strcmp(value, "0") != 0;
	} else if (strcmp(name, "sync") == 0) {
		job->sync = strcmp(value, "0") != 0 && strcmp(value, "none") != 0;
	} else if (strcmp(name, "read_iolog") == 0) {
		job->split_bytes = read_log(jobs, value);
		job->only_trims = false;
		job->replays = true;
	} else if (strcmp(name, "spdk_mem") == 0) {
		jobs->given_bytes = read_sizes(jobs, value, false).most * MiB;
	}
}

static void
take_option(struct fio_jobs *jobs, const char *option)
{
	int length = (int)strcspn(option, "= \t");
	char *name = cli_format("%.*s", length, option);
	char *value = cli_must(cachessd_job_value(option + length + strspn(option + length, "= \t"),
						  &(bool){false}));

	set(jobs, name, value);
	free(value);
	free(name);
}

static void
end_group(struct fio_jobs *jobs)
{
	if (jobs->group.threads > 0) {
		jobs->depth.least = fmin(jobs->depth.least, jobs->group_depth.least);
		jobs->depth.most = fmax(jobs->depth.most, jobs->group_depth.most);
		jobs->peak.threads = fmax(jobs->peak.threads, jobs->group.threads);
		jobs->peak.ios = fmax(jobs->peak.ios, jobs->group.ios);
		jobs->peak.buffer_bytes = fmax(jobs->peak.buffer_bytes, jobs->group.buffer_bytes);
	}
	jobs->group = (struct fio_demand){0};
	jobs->group_depth = (struct fio_range){0};
}

static void
add_job(struct fio_jobs *jobs, const struct fio_job *job)
{
	struct fio_range bytes = job->block_bytes;
	bool flushes = job->fsync || job->fdatasync || job->sync || job->replays;
	double pieces, depth;

	if (job->split_bytes.most > 0) {
		widen(&bytes, job->split_bytes.least, job->split_bytes.most);
	}
	bytes = job->only_trims ? (struct fio_range){0} : bytes;
	if (job->stonewall) {
		end_group(jobs);
	}
	jobs->group.threads += job->copies;
	jobs->group.ios += job->copies * job->depth;
	jobs->group.buffer_bytes += job->copies * job->depth * bytes.most;

	pieces = fmax(ceil(bytes.most / COMMAND_BYTES), 1);
	jobs->io_commands = fmax(jobs->io_commands, pieces);
	jobs->job_commands = fmax(jobs->job_commands, job->depth * pieces);

	/*
	 * An I/O is replaced only when the last of its commands is done, so on average half of them
	 * are. The drive's depth counts only reads and writes, so others may be all that it has.
	 */
	pieces = fmax(floor(bytes.least / COMMAND_BYTES / 2), 1);
	depth = job->copies * fmin(job->depth * pieces, QUEUE_COMMANDS);
	jobs->group_depth.least += job->trims || flushes ? 0 : depth;
	jobs->group_depth.most += job->only_trims ? 0 : depth;
}

static void
end_section(struct fio_jobs *jobs)
{
	if (jobs->current == &jobs->job && !jobs->skipped) {
		add_job(jobs, &jobs->job);
	}
	jobs->current = &jobs->global;
	jobs->skipped = false;
}

static void
begin_section(struct fio_jobs *jobs, const char *name)
{
	end_section(jobs);
	if (strncmp(name, "global", 6) != 0) {
		jobs->job = jobs->global;
		jobs->current = &jobs->job;
	}
}

void
fio_jobs_flag(struct fio_jobs *jobs, const char *flag)
{
	if (strncmp(flag, "name=", 5) == 0) {
		begin_section(jobs, flag + 5);
	} else if (strncmp(flag, "section=", 8) != 0) {
		take_option(jobs, flag);
	} else if (jobs->section_count < FIO_MAX_SECTIONS) {
		jobs->sections[jobs->section_count++] = flag + 8;
	} else {
		jobs->unsure = true;
	}
}

/* The first file goes on from the flags. Each later one starts afresh, when the last is done. */
void
fio_jobs_begin_file(struct fio_jobs *jobs)
{
	end_section(jobs);
	if (jobs->any_file) {
		end_group(jobs);
		jobs->global = g_default_job;
	}
	jobs->any_file = true;
}

void
fio_jobs_line(struct fio_jobs *jobs, const char *line)
{
	char *name;

	if (*line != '[') {
		if (!jobs->skipped) {
			take_option(jobs, line);
		}
		return;
	}
	name = cli_format("%.*s", (int)strcspn(line + 1, "]"), line + 1);
	begin_section(jobs, name);
	jobs->skipped = jobs->section_count > 0 && jobs->current == &jobs->job;
	for (size_t i = 0; i < jobs->section_count; i++) {
		jobs->skipped &= strcmp(jobs->sections[i], name) != 0;
	}
	free(name);
}

void
fio_jobs_finish(struct fio_jobs *jobs)
{
	end_section(jobs);
	end_group(jobs);
}
