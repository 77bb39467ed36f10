/* SPDX-License-Identifier: BSD-3-Clause */

#include "job_flags.h"

#include <strings.h>
#include <unistd.h>

int
job_flags_take(struct job_flags *flags, int flag, const char *value)
{
	if (flag == JOB_FLAG_SHOW) {
		flags->show = true;
		return 0;
	}
	if (flags->count == JOB_MAX_FLAGS) {
		return cli_fail(EXIT_USAGE, "more than %d flags for jobs; use a job file",
				JOB_MAX_FLAGS);
	}
	flags->given[flags->count].flag = flag;
	flags->given[flags->count++].value = value;
	return 0;
}

static bool
is_forced(const struct trace_flags *input)
{
	return input->options.format != NULL && strcasecmp(input->options.format, "job") == 0;
}

static bool
has_flag(const struct job_flags *flags, enum job_flag flag)
{
	for (size_t i = 0; i < flags->count; i++) {
		if (flags->given[i].flag == flag) {
			return true;
		}
	}
	return false;
}

/* A file that cannot be read counts as neither, and gets its error from whoever opens it. */
static int
choose_input(const struct job_flags *flags, const struct trace_flags *input, bool *has_jobs)
{
	const char *trace = NULL;

	*has_jobs = has_flag(flags, JOB_FLAG_JOB) || is_forced(input);
	for (size_t i = 0; i < input->count && !is_forced(input); i++) {
		if (input->options.format == NULL && cachessd_is_job_file(input->paths[i])) {
			*has_jobs = true;
		} else if (access(input->paths[i], R_OK) == 0) {
			trace = input->paths[i];
		}
	}
	if (*has_jobs && trace != NULL) {
		return cli_fail(EXIT_USAGE, "%s is not a job file; replay either traces or jobs",
				trace);
	}
	if (*has_jobs && input->flags_given > (unsigned)is_forced(input)) {
		return cli_fail(
			EXIT_USAGE,
			"--limit, --fit and the other INPUT flags are for traces; give the job "
			"an option such as number_ios or size");
	}
	if (!*has_jobs && has_flag(flags, JOB_FLAG_SECTION) && trace != NULL) {
		return cli_fail(EXIT_USAGE,
				"--section is for job files, and %s is not one; drop it", trace);
	}
	return 0;
}

static int
take_settings(struct device_flags *device, struct cachessd_jobs *jobs, struct cachessd_error *error)
{
	size_t kept = 0;
	int rc = 0;

	for (size_t i = 0; i < device->count && rc == 0; i++) {
		const char *value = device->given[i].value;

		if (device->given[i].flag == DEVICE_FLAG_SET && strncmp(value, "job.", 4) == 0) {
			rc = cachessd_jobs_set(jobs, value + 4, error);
		} else {
			device->given[kept++] = device->given[i];
		}
	}
	device->count = kept;
	return rc;
}

int
job_flags_read(const struct job_flags *flags, const struct trace_flags *input,
	       struct device_flags *device, struct cachessd_jobs **jobs)
{
	struct cachessd_error error;
	bool has_jobs;
	int rc = choose_input(flags, input, &has_jobs);

	if (rc != 0 || !has_jobs) {
		return rc;
	}
	*jobs = cli_must(cachessd_jobs_create());
	for (size_t i = 0; i < flags->count && rc == 0; i++) {
		if (flags->given[i].flag == JOB_FLAG_SECTION) {
			rc = cachessd_jobs_select(*jobs, flags->given[i].value, &error);
		}
	}
	for (size_t i = 0; i < input->count && rc == 0; i++) {
		rc = cachessd_jobs_add_file(*jobs, input->paths[i], &error);
	}
	for (size_t i = 0; i < flags->count && rc == 0; i++) {
		if (flags->given[i].flag == JOB_FLAG_JOB) {
			rc = cachessd_jobs_add(*jobs, flags->given[i].value, &error);
		}
	}
	if (rc == 0) {
		rc = take_settings(device, *jobs, &error);
	}
	return rc == 0 ? 0 : cli_fail_with(rc, &error);
}

void
job_flags_show(const struct cachessd_jobs *jobs, bool as_json)
{
	struct json_object *list = cli_must(json_object_new_array());
	const char *text;

	for (size_t i = 0; jobs != NULL && (text = cachessd_jobs_text(jobs, i)) != NULL; i++) {
		if (as_json) {
			json_object_array_add(list, json_object_new_string(text));
		} else {
			puts(text);
		}
	}
	if (as_json) {
		cli_print_json(list);
	}
	json_object_put(list);
}
