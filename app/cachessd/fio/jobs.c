/* SPDX-License-Identifier: BSD-3-Clause */

#include "jobs.h"

#include <math.h>
#include <sys/stat.h>

#define COMMAND_BYTES (128.0 * KiB) /* a larger I/O is split */
#define QUEUE_COMMANDS 127	    /* what a job's queue holds at least, on either transport */

/* Jobs that run together. */
struct group {
	struct fio_demand demand;
	struct fio_range depth;
};

static void
widen(struct fio_range *range, double least, double most)
{
	range->least = range->most == 0 ? least : fmin(range->least, least);
	range->most = fmax(range->most, most);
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

static void
end_group(struct fio_jobs *jobs, struct group *group)
{
	if (group->demand.threads > 0) {
		jobs->depth.least = fmin(jobs->depth.least, group->depth.least);
		jobs->depth.most = fmax(jobs->depth.most, group->depth.most);
		jobs->peak.threads = fmax(jobs->peak.threads, group->demand.threads);
		jobs->peak.ios = fmax(jobs->peak.ios, group->demand.ios);
		jobs->peak.buffer_bytes = fmax(jobs->peak.buffer_bytes, group->demand.buffer_bytes);
	}
	*group = (struct group){0};
}

static void
add_job(struct fio_jobs *jobs, struct group *group, const struct cachessd_job_demand *job)
{
	bool replays = job->iolog != NULL; /* a log may hold anything */
	bool transfers = job->transfers || replays;
	double copies = (double)job->copies, ios = (double)job->depth, pieces, depth;
	struct fio_range bytes = replays ? read_log(jobs, job->iolog) : (struct fio_range){0};

	if (transfers) {
		widen(&bytes, (double)job->least_bytes, (double)job->most_bytes);
	}
	jobs->unsure |= job->unsure;
	group->demand.threads += copies;
	group->demand.ios += copies * ios;
	group->demand.buffer_bytes += copies * ios * bytes.most;

	pieces = fmax(ceil(bytes.most / COMMAND_BYTES), 1);
	jobs->io_commands = fmax(jobs->io_commands, pieces);
	jobs->job_commands = fmax(jobs->job_commands, ios * pieces);

	/*
	 * An I/O is replaced only when the last of its commands is done, so on average half of them
	 * are. The drive's depth counts only reads and writes, so others may be all that it has.
	 */
	pieces = fmax(floor(bytes.least / COMMAND_BYTES / 2), 1);
	depth = copies * fmin(ios * pieces, QUEUE_COMMANDS);
	group->depth.least += job->trims || job->flushes || replays ? 0 : depth;
	group->depth.most += transfers ? depth : 0;
}

void
fio_jobs_add_up(struct fio_jobs *jobs, const struct cachessd_jobs *list)
{
	struct cachessd_job_demand job;
	struct group group = {0};

	jobs->depth.least = INFINITY;
	for (size_t i = 0; cachessd_jobs_demand(list, i, &job); i++) {
		if (job.stonewall) {
			end_group(jobs, &group);
		}
		add_job(jobs, &group, &job);
	}
	end_group(jobs, &group);
}
