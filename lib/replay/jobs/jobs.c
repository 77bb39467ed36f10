/* SPDX-License-Identifier: BSD-3-Clause */

/* A list of jobs, from job files and from single lines: sections, global options and changes. */

#include "replay/jobs/job.h"

#include "base/text.h"
#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	struct job job;
	char *text; /* the options that made it, with its name first; NULL if there are none */
	size_t name_length; /* of that first option */
	bool for_fio;
	struct job_extras extras;
};

struct selected {
	struct selected *next;
	bool found;
	char name[];
};

struct cachessd_jobs {
	struct entry *entries[JOB_MAX_TASKS];
	size_t count;
	size_t seen; /* selected or not */
	size_t files;
	struct entry global;	/* of single lines and flags, and the start of the first file's */
	struct entry *of_flags; /* the section that a flag goes to */
	struct selected *selected;
	struct cachessd_error sections; /* their names, selected or not */
	cachessd_job_line_fn watch;
	void *watch_arg;
};

/* An option waits for the end of its section, since in a file kb_base holds for all of that. */
struct line {
	struct line *next;
	const char *where;
	char option[];
};

struct reader {
	struct cachessd_jobs *jobs;
	struct cachessd_error *error;
	struct entry *global;
	struct entry *section; /* NULL before the first, and in one that is passed over */
	bool any_section;
	struct line *lines;
	struct line **end;
};

struct cachessd_jobs *
cachessd_jobs_create(void)
{
	struct cachessd_jobs *jobs = calloc(1, sizeof(*jobs));

	if (jobs != NULL) {
		job_init(&jobs->global.job);
		jobs->of_flags = &jobs->global;
	}
	return jobs;
}

struct cachessd_jobs *
cachessd_jobs_create_for_fio(cachessd_job_line_fn watch, void *arg)
{
	struct cachessd_jobs *jobs = cachessd_jobs_create();

	if (jobs != NULL) {
		jobs->global.for_fio = true;
		jobs->watch = watch;
		jobs->watch_arg = arg;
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
	for (struct selected *each = jobs->selected, *next; each != NULL; each = next) {
		next = each->next;
		free(each);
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
	char *before = entry->text, *first, *printable;
	const char *rest = before == NULL ? "" : before + entry->name_length;

	if (entry->for_fio) {
		return 0;
	}
	if (*name == '\0' || strlen(name) >= JOB_MAX_NAME) {
		return CACHESSD_FAIL(error, -EINVAL, "%s: give the job a name of 1 to %d bytes",
				     where, JOB_MAX_NAME - 1);
	}
	if ((printable = text_printable_copy(name)) == NULL) {
		return no_memory(error);
	}
	snprintf(entry->job.name, sizeof(entry->job.name), "%s", printable);
	entry->text = NULL;
	if (note(entry, "name", printable, error) == 0) {
		first = entry->text;
		entry->name_length = strlen(first);
		if (asprintf(&entry->text, "%s%s%s", first,
			     *rest == '\0' || *rest == ' ' ? "" : " ", rest) < 0) {
			entry->text = NULL;
		}
		free(first);
	}
	free(printable);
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
	int rc = 0;

	if (name == NULL || value == NULL) {
		rc = no_memory(error);
	} else if (entry->for_fio) {
		job_set_for_fio(&entry->job, &entry->extras, name, value);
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

	for (int turn = 0; turn < 2 && reader->section != NULL; turn++) {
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
copy_entry(struct entry *to, const struct entry *from, struct cachessd_error *error)
{
	*to = *from;
	return from->text != NULL && (to->text = strdup(from->text)) == NULL ? no_memory(error) : 0;
}

static bool
is_global(const char *name)
{
	return strncmp(name, "global", 6) == 0;
}

/* Add a job that has the global options, as `*made`. */
static int
add_entry(struct cachessd_jobs *jobs, const struct entry *global, const char *where,
	  const char *name, struct entry **made, struct cachessd_error *error)
{
	if (jobs->count == JOB_MAX_TASKS) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "%s: there are over %d jobs; run fewer at a time", where,
				     JOB_MAX_TASKS);
	}
	if ((*made = malloc(sizeof(**made))) == NULL) {
		return no_memory(error);
	}
	jobs->entries[jobs->count++] = *made;
	return copy_entry(*made, global, error) ?: rename_job(*made, where, name, error);
}

/* Names match in either case, since a sweep's keys are in lower case. */
static bool
is_selected(struct cachessd_jobs *jobs, const char *name)
{
	bool wanted = jobs->selected == NULL;

	cachessd_error_append(&jobs->sections, "%s%s", jobs->seen++ > 0 ? ", " : "", name);
	for (struct selected *each = jobs->selected; each != NULL; each = each->next) {
		if (strcasecmp(each->name, name) == 0) {
			each->found = wanted = true;
		}
	}
	return wanted;
}

static int
begin_section(struct reader *reader, const char *where, const char *name)
{
	reader->any_section = true;
	reader->section = is_global(name) ? reader->global : NULL;
	return is_global(name) || !is_selected(reader->jobs, name)
		       ? 0
		       : add_entry(reader->jobs, reader->global, where, name, &reader->section,
				   reader->error);
}

static int
take_line(void *arg, const char *where, const char *line)
{
	struct reader *reader = arg;
	const struct cachessd_jobs *jobs = reader->jobs;
	char name[JOB_MAX_NAME + 1];
	int rc = jobs->watch == NULL ? 0 : jobs->watch(jobs->watch_arg, where, line);

	if (rc != 0) {
		return rc;
	}
	if (*line != '[' && reader->any_section) {
		/* A section's own name would replace it. */
		return reader->section == reader->global && strncmp(line, "name=", 5) == 0
			       ? 0
			       : add_line(reader, where, line);
	}
	if (*line != '[' || (line[strlen(line) - 1] != ']' && !jobs->global.for_fio)) {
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
	struct entry global = {.for_fio = jobs->global.for_fio};
	struct reader reader = {jobs, error, &global, .end = &reader.lines};
	bool follows = jobs->files++ > 0;
	size_t first = jobs->count, seen = jobs->seen;
	int rc;

	job_init(&global.job);
	rc = follows ? 0 : copy_entry(&global, &jobs->global, error);
	if (rc == 0 && global.for_fio) {
		rc = begin_section(&reader, path, "global");
	}
	rc = end_section(&reader, rc ?: job_file_read(path, take_line, &reader, error));
	free(global.text);
	if (rc == 0 && jobs->seen == seen && !global.for_fio) {
		return CACHESSD_FAIL(error, -EINVAL, "%s holds no job; add a section such as [job]",
				     path);
	}
	return rc == 0 && follows && first < jobs->count
		       ? apply(jobs->entries[first], path, "stonewall", error)
		       : rc;
}

int
cachessd_jobs_add_flag(struct cachessd_jobs *jobs, const char *flag, struct cachessd_error *error)
{
	static const char where[] = "fio's arguments";

	if (strncmp(flag, "section=", 8) == 0) {
		return cachessd_jobs_select(jobs, flag + 8, error);
	}
	if (strncmp(flag, "name=", 5) != 0) {
		return apply(jobs->of_flags, where, flag, error);
	}
	jobs->of_flags = &jobs->global;
	return is_global(flag + 5)
		       ? 0
		       : add_entry(jobs, &jobs->global, where, flag + 5, &jobs->of_flags, error);
}

/* Copy the next word, less its quotes. Returns 1, 0 at the end, or -1 for an open quote. */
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

	snprintf(name, sizeof(name), "job%zu", jobs->seen + 1);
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

/*
 * In fio a range or a split beats `bs` whichever comes first, but a change must win. So it becomes
 * a range of one size as well, which also holds when the job's text is read again.
 */
static int
change_block_size(struct entry *entry, const char *option, struct cachessd_error *error)
{
	struct job *job = &entry->job;
	uint64_t before[JOB_DIRECTIONS];
	char range[JOB_DIRECTIONS * 48], *at = stpcpy(range, "bsrange=");
	bool beaten = false;
	int rc;

	/* So the directions that it leaves out are 0. */
	memcpy(before, job->block_bytes, sizeof(before));
	memset(job->block_bytes, 0, sizeof(before));
	rc = apply(entry, "--set", option, error);
	for (int direction = 0; direction < JOB_DIRECTIONS; direction++) {
		uint64_t bytes = job->block_bytes[direction];

		job->block_bytes[direction] = bytes ?: before[direction];
		at = stpcpy(at, direction > 0 ? "," : "");
		if (bytes != 0 && job->block_range[direction].most != 0) {
			at += sprintf(at, "%" PRIu64 "-%" PRIu64, bytes, bytes);
			beaten = true;
		}
	}
	return rc == 0 && beaten ? apply(entry, "--set", range, error) : rc;
}

int
cachessd_jobs_set(struct cachessd_jobs *jobs, const char *setting, struct cachessd_error *error)
{
	const char *dot = memrchr(setting, '.', strcspn(setting, "="));
	const char *option = dot == NULL ? setting : dot + 1;
	bool is_size = strncmp(option, "bs=", 3) == 0 || strncmp(option, "blocksize=", 10) == 0;
	int rc = jobs_check_selection(jobs, error);

	if (rc == 0 && dot != NULL) {
		rc = check_name(jobs, setting, dot - setting, error);
	}
	for (size_t i = 0; i < jobs->count && rc == 0; i++) {
		if (dot == NULL || is_named(jobs->entries[i], setting, dot - setting)) {
			rc = is_size ? change_block_size(jobs->entries[i], option, error)
				     : apply(jobs->entries[i], "--set", option, error);
		}
	}
	return rc;
}

int
cachessd_jobs_select(struct cachessd_jobs *jobs, const char *name, struct cachessd_error *error)
{
	struct selected *selected = calloc(1, sizeof(*selected) + strlen(name) + 1);

	if (selected == NULL) {
		return no_memory(error);
	}
	stpcpy(selected->name, name);
	selected->next = jobs->selected;
	jobs->selected = selected;
	return 0;
}

int
jobs_check_selection(const struct cachessd_jobs *jobs, struct cachessd_error *error)
{
	for (const struct selected *each = jobs->selected; each != NULL; each = each->next) {
		if (!each->found) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "no section is called '%.*s'; use one of %s",
					     JOB_MAX_NAME, each->name, jobs->sections.message);
		}
	}
	return 0;
}

const struct job *
jobs_at(const struct cachessd_jobs *jobs, size_t index)
{
	return index < jobs->count ? &jobs->entries[index]->job : NULL;
}

const char *
cachessd_jobs_text(const struct cachessd_jobs *jobs, size_t index)
{
	return index < jobs->count ? jobs->entries[index]->text : NULL;
}

bool
cachessd_jobs_demand(const struct cachessd_jobs *jobs, size_t index,
		     struct cachessd_job_demand *demand)
{
	const struct job *job = jobs_at(jobs, index);
	const struct job_extras *extras;

	if (job == NULL) {
		return false;
	}
	extras = &jobs->entries[index]->extras;
	*demand = (struct cachessd_job_demand){
		.copies = job->copies,
		.depth = job->depth,
		.least_bytes = UINT64_MAX,
		.iolog = *extras->iolog != '\0' ? extras->iolog : NULL,
		.stonewall = job->stonewall,
		.transfers = job->goes[JOB_READ] || job->goes[JOB_WRITE],
		.trims = job->goes[JOB_TRIM],
		.flushes = job->fsync_writes != 0 || job->fdatasync_writes != 0 || job->sync,
		.unsure = extras->unsure,
	};
	for (int direction = 0; direction < JOB_DIRECTIONS; direction++) {
		demand->least_bytes = MIN(demand->least_bytes, job_sizes(job, direction).least);
		demand->most_bytes = MAX(demand->most_bytes, job_sizes(job, direction).most);
	}
	return true;
}
