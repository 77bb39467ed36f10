/* SPDX-License-Identifier: BSD-3-Clause */

/* A list of jobs, from job files and from single lines: sections, global options and changes. */

#include "replay/jobs/job.h"

#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	struct job job;
	char *text; /* the options that made it, with its name first; NULL if there are none */
	size_t name_length; /* of that first option */
	bool selected;
};

struct cachessd_jobs {
	struct entry *entries[JOB_MAX_TASKS];
	size_t count;
	bool any_selected;
	struct entry global; /* of single lines; each file has its own */
};

/* An option that waits for the end of its section, since in a file kb_base holds for all of that.
 */
struct line {
	struct line *next;
	const char *where;
	char option[];
};

struct reader {
	struct cachessd_jobs *jobs;
	struct cachessd_error *error;
	struct entry *global;
	struct entry *section; /* NULL before the first */
	struct line *lines;
	struct line **end;
};

struct cachessd_jobs *
cachessd_jobs_create(void)
{
	struct cachessd_jobs *jobs = calloc(1, sizeof(*jobs));

	if (jobs != NULL) {
		job_init(&jobs->global.job);
	}
	return jobs;
}

void
cachessd_jobs_destroy(struct cachessd_jobs *jobs)
{
	if (jobs == NULL) {
		return;
	}
	for (size_t i = 0; i < jobs->count; i++) {
		free(jobs->entries[i]->text);
		free(jobs->entries[i]);
	}
	free(jobs->global.text);
	free(jobs);
}

static int
no_memory(struct cachessd_error *error)
{
	return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
}

/* Add an option to the entry's text, so that next_word() gives it back. */
static int
note(struct entry *entry, const char *name, const char *value, struct cachessd_error *error)
{
	const char *quote = value[strcspn(value, " \t\r\n'\"")] != '\0' ? "'" : "";
	size_t used = entry->text == NULL ? 0 : strlen(entry->text);
	char *text = realloc(entry->text, used + strlen(name) + 5 * strlen(value) + 5), *at;

	if (text == NULL) {
		return no_memory(error);
	}
	entry->text = text;
	at = text + used;
	at += sprintf(at, "%s%s%s%s", used > 0 ? " " : "", name, *value != '\0' ? "=" : "", quote);
	for (; *value != '\0'; value++) {
		at = *value == '\'' ? stpcpy(at, "'\"'\"'") : mempcpy(at, value, 1);
	}
	stpcpy(at, quote);
	return 0;
}

static int
rename_job(struct entry *entry, const char *where, const char *name, struct cachessd_error *error)
{
	char *before = entry->text, *first;
	const char *rest = before == NULL ? "" : before + entry->name_length;

	if (*name == '\0' || strlen(name) >= JOB_MAX_NAME) {
		return CACHESSD_FAIL(error, -EINVAL, "%s: give the job a name of 1 to %d bytes",
				     where, JOB_MAX_NAME - 1);
	}
	snprintf(entry->job.name, sizeof(entry->job.name), "%s", name);
	entry->text = NULL;
	if (note(entry, "name", name, error) == 0) {
		first = entry->text;
		entry->name_length = strlen(first);
		if (asprintf(&entry->text, "%s%s%s", first,
			     *rest == '\0' || *rest == ' ' ? "" : " ", rest) < 0) {
			entry->text = NULL;
		}
		free(first);
	}
	free(before);
	return entry->text != NULL ? 0 : no_memory(error);
}

/* Take "name=value" or "name". */
static int
apply(struct entry *entry, const char *where, const char *option, struct cachessd_error *error)
{
	size_t length = strcspn(option, "= \t");
	char *name = strndup(option, length);
	char *value = cachessd_job_value(option + length + strspn(option + length, "= \t"),
					 &(bool){false});
	int rc;

	if (name == NULL || value == NULL) {
		rc = no_memory(error);
	} else if (strcmp(name, "name") == 0) {
		rc = rename_job(entry, where, value, error);
	} else if ((rc = job_set(&entry->job, where, name, value, error)) > 0) {
		rc = note(entry, name, value, error);
	}
	free(name);
	free(value);
	return rc;
}

static int
add_line(struct reader *reader, const char *where, const char *option)
{
	struct line *line = calloc(1, sizeof(*line) + strlen(option) + strlen(where) + 2);
	char *copy;

	if (line == NULL) {
		return no_memory(reader->error);
	}
	copy = stpcpy(line->option, option) + 1;
	stpcpy(copy, where);
	line->where = copy;
	*reader->end = line;
	reader->end = &line->next;
	return 0;
}

/* Apply the section's lines, unless `rc` is a failure already. */
static int
end_section(struct reader *reader, int rc)
{
	bool in_file = reader->global != &reader->jobs->global;

	for (int turn = 0; turn < 2; turn++) {
		for (struct line *line = reader->lines; line != NULL && rc == 0;
		     line = line->next) {
			if ((in_file && strncmp(line->option, "kb_base", 7) == 0) == (turn == 0)) {
				rc = apply(reader->section, line->where, line->option,
					   reader->error);
			}
		}
	}
	while (reader->lines != NULL) {
		struct line *line = reader->lines;

		reader->lines = line->next;
		free(line);
	}
	reader->end = &reader->lines;
	return rc;
}

static int
begin_section(struct reader *reader, const char *where, const char *name)
{
	struct cachessd_jobs *jobs = reader->jobs;
	const struct entry *global = reader->global;
	struct entry *entry;

	if (strncmp(name, "global", 6) == 0) {
		reader->section = reader->global;
		return 0;
	}
	if (jobs->count == JOB_MAX_TASKS) {
		return CACHESSD_FAIL(reader->error, -EINVAL,
				     "%s: there are over %d jobs; replay fewer at a time", where,
				     JOB_MAX_TASKS);
	}
	if ((entry = calloc(1, sizeof(*entry))) == NULL) {
		return no_memory(reader->error);
	}
	reader->section = jobs->entries[jobs->count++] = entry;
	entry->job = global->job;
	if (global->text != NULL && (entry->text = strdup(global->text)) == NULL) {
		return no_memory(reader->error);
	}
	return rename_job(entry, where, name, reader->error);
}

static int
take_line(void *arg, const char *where, const char *line)
{
	struct reader *reader = arg;
	char name[JOB_MAX_NAME + 1];
	int rc;

	if (*line != '[' && reader->section != NULL) {
		/* A section's own name would replace it. */
		return reader->section == reader->global && strncmp(line, "name=", 5) == 0
			       ? 0
			       : add_line(reader, where, line);
	}
	if (*line != '[' || line[strlen(line) - 1] != ']') {
		return CACHESSD_FAIL(
			reader->error, -EINVAL,
			"%s: '%.60s' is in no section; start one with a line such as [job]", where,
			line);
	}
	snprintf(name, sizeof(name), "%.*s", (int)strlen(line) - 2, line + 1);
	rc = end_section(reader, 0);
	return rc != 0 ? rc : begin_section(reader, where, name);
}

int
cachessd_jobs_add_file(struct cachessd_jobs *jobs, const char *path, struct cachessd_error *error)
{
	struct entry global = {0};
	struct reader reader = {jobs, error, &global, .end = &reader.lines};
	size_t first = jobs->count;
	int rc;

	job_init(&global.job);
	rc = end_section(&reader, cachessd_job_file_read(path, take_line, &reader, error));
	free(global.text);
	if (rc == 0 && jobs->count == first) {
		return CACHESSD_FAIL(error, -EINVAL, "%s holds no job; add a section such as [job]",
				     path);
	}
	return rc == 0 && first > 0 ? apply(jobs->entries[first], path, "stonewall", error) : rc;
}

/* Copy the next word to `word`, less its quotes. Returns 1, 0 at the end, or -1 for an open quote.
 */
static int
next_word(const char **text, char *word)
{
	const char *at = *text + strspn(*text, " \t\r\n");
	bool found = *at != '\0';
	char quote = '\0';

	for (; *at != '\0' && (quote != '\0' || !isspace((unsigned char)*at)); at++) {
		if (*at == quote) {
			quote = '\0';
		} else if (quote == '\0' && (*at == '\'' || *at == '"')) {
			quote = *at;
		} else {
			*word++ = *at;
		}
	}
	*word = '\0';
	*text = at + (*at != '\0');
	return quote != '\0' ? -1 : found;
}

int
cachessd_jobs_add(struct cachessd_jobs *jobs, const char *options, struct cachessd_error *error)
{
	struct reader reader = {jobs, error, &jobs->global, .end = &reader.lines};
	char name[JOB_MAX_NAME + 1], *word = malloc(strlen(options) + 1);
	int rc = word == NULL ? no_memory(error) : 0, found;
	bool named = false;

	snprintf(name, sizeof(name), "job%zu", jobs->count + 1);
	while (rc == 0 && (found = next_word(&options, word)) != 0) {
		const char *option =
			word + strspn(word, "-"); /* as pasted from fio's command line */

		if (found < 0) {
			rc = CACHESSD_FAIL(error, -EINVAL, "--job: a quote is left open; close it");
		} else if (strncmp(option, "name=", 5) != 0) {
			rc = add_line(&reader, "--job", option);
		} else if (named) {
			rc = CACHESSD_FAIL(
				error, -EINVAL,
				"--job: it names two jobs; give each a --job of its own");
		} else {
			snprintf(name, sizeof(name), "%s", option + 5);
			named = true;
		}
	}
	free(word);
	return end_section(&reader, rc != 0 ? rc : begin_section(&reader, "--job", name));
}

/* Names match in either case, since a sweep's keys are in lower case. */
static bool
is_named(const struct entry *entry, const char *name, size_t length)
{
	return strlen(entry->job.name) == length && strncasecmp(entry->job.name, name, length) == 0;
}

static int
check_name(const struct cachessd_jobs *jobs, const char *name, size_t length,
	   struct cachessd_error *error)
{
	for (size_t i = 0; i < jobs->count; i++) {
		if (is_named(jobs->entries[i], name, length)) {
			return 0;
		}
	}
	cachessd_error_set(error, "no job is called '%.*s'; use one of",
			   (int)MIN(length, JOB_MAX_NAME), name);
	for (size_t i = 0; i < jobs->count; i++) {
		cachessd_error_append(error, "%s %s", i > 0 ? "," : "", jobs->entries[i]->job.name);
	}
	return -EINVAL;
}

int
cachessd_jobs_set(struct cachessd_jobs *jobs, const char *setting, struct cachessd_error *error)
{
	const char *dot = memrchr(setting, '.', strcspn(setting, "="));
	int rc = dot == NULL ? 0 : check_name(jobs, setting, dot - setting, error);

	for (size_t i = 0; i < jobs->count && rc == 0; i++) {
		if (dot == NULL || is_named(jobs->entries[i], setting, dot - setting)) {
			rc = apply(jobs->entries[i], "--set", dot == NULL ? setting : dot + 1,
				   error);
		}
	}
	return rc;
}

int
cachessd_jobs_select(struct cachessd_jobs *jobs, const char *name, struct cachessd_error *error)
{
	for (size_t i = 0; i < jobs->count; i++) {
		jobs->entries[i]->selected |= is_named(jobs->entries[i], name, strlen(name));
	}
	jobs->any_selected = true;
	return check_name(jobs, name, strlen(name), error);
}

static const struct entry *
entry_at(const struct cachessd_jobs *jobs, size_t index)
{
	for (size_t i = 0; i < jobs->count; i++) {
		if ((!jobs->any_selected || jobs->entries[i]->selected) && index-- == 0) {
			return jobs->entries[i];
		}
	}
	return NULL;
}

const struct job *
jobs_at(const struct cachessd_jobs *jobs, size_t index)
{
	const struct entry *entry = entry_at(jobs, index);

	return entry == NULL ? NULL : &entry->job;
}

const char *
cachessd_jobs_text(const struct cachessd_jobs *jobs, size_t index)
{
	const struct entry *entry = entry_at(jobs, index);

	return entry == NULL ? NULL : entry->text;
}
