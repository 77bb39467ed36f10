/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/jobs/take.h"

#include "base/util.h"
#include "cachessd/units.h"
#include "replay/jobs/placement.h"
#include "replay/jobs/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BYTES (1ULL << 62)
#define NO_PERCENT UINT64_MAX

int
take_find_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (int place = 0; words[1] != '\0'; place++, words = strchr(words + 1, ' ')) {
		if (strcspn(words + 1, " ") == length && strncmp(words + 1, word, length) == 0) {
			return place;
		}
	}
	return -1;
}

static bool
read_number(const struct job *job, const char *text, uint64_t *number)
{
	const char *end = cachessd_job_number(text, job->kb_base, number);
	long long sum;

	if (*text == '(' && job_arithmetic(text, &sum)) {
		*number = (uint64_t)sum;
		end = "";
	}
	return end != NULL && *end == '\0' && *number <= MAX_BYTES;
}

static bool
read_real(const char *text, double *real)
{
	uint64_t billionths = 0;
	bool valid =
		cachessd_units_parse(CACHESSD_UNITS_REAL, text, strlen(text), &billionths) == NULL;

	*real = ratio(billionths, CACHESSD_UNITS_ONE);
	return valid;
}

static bool
read_time(const char *text, uint64_t bare_ns, uint64_t *time_ns)
{
	const char *end = job_time(text, bare_ns, time_ns);

	return end != NULL && *end == '\0';
}

/* Whether it ends in `suffix`, which is then cut off. */
static bool
cut_suffix(char *text, char suffix)
{
	char *sign = strchr(text, suffix);
	bool found = sign != NULL && sign[1] == '\0';

	if (found) {
		*sign = '\0';
	}
	return found;
}

bool
take_number(struct job *job, const struct option *option, void *field, char *text)
{
	uint64_t *number = field;

	return read_number(job, text, number) && *number >= option->least &&
	       (option->most == 0 || *number <= option->most);
}

/* Only a namespace's number matters: that of /dev/nvme0n2, /dev/ng0n2, ssd0n2 or "... ns=2". */
bool
take_filename(struct job *job, const struct option *option, void *field, char *text)
{
	const char *digits = text + strlen(text);

	while (digits > text && isdigit((unsigned char)digits[-1])) {
		digits--;
	}
	*(uint64_t *)field =
		(digits - text >= 2 && digits[-1] == 'n' && isdigit((unsigned char)digits[-2])) ||
				(digits - text >= 3 && strncmp(digits - 3, "ns=", 3) == 0)
			? strtoull(digits, NULL, 10)
			: 0;
	return true;
}

bool
take_flag(struct job *job, const struct option *option, void *field, char *text)
{
	*(bool *)field = take_find_word(" 0 off ", text) < 0;
	return *text == '\0' ||
	       take_find_word(" 0 1 off on ", text) >= 0; /* a sweep writes the words */
}

/* The first `least` of the example's words mean false, and the others true. */
bool
take_choice(struct job *job, const struct option *option, void *field, char *text)
{
	int place = take_find_word(option->example, text);

	*(bool *)field = place >= (int)option->least;
	return place >= 0;
}

bool
take_unless_none(struct job *job, const struct option *option, void *field, char *text)
{
	*(bool *)field = take_find_word(" 0 none ", text) < 0;
	return true;
}

bool
take_amount(struct job *job, const struct option *option, void *field, char *text)
{
	struct job_amount *amount = field;

	amount->percent = cut_suffix(text, '%');
	amount->zones = !amount->percent && cut_suffix(text, 'z');
	return read_number(job, text, &amount->value) &&
	       (!amount->percent || (option->most != 0 && amount->value <= option->most));
}

bool
take_share(struct job *job, const struct option *option, void *field, char *text)
{
	return read_real(text, field) && *(double *)field <= 1;
}

bool
take_zone_mode(struct job *job, const struct option *option, void *field, char *text)
{
	job->strided = strcmp(text, "strided") == 0;
	job->zbd.wanted = strcmp(text, "zbd") == 0;
	return take_find_word(option->example, text) >= 0;
}

/* `least` is the unit of a bare number. */
bool
take_time(struct job *job, const struct option *option, void *field, char *text)
{
	return read_time(text, option->least, field);
}

static struct job_range
ordered(uint64_t a, uint64_t b)
{
	return (struct job_range){MIN(a, b), MAX(a, b)};
}

bool
take_delay(struct job *job, const struct option *option, void *field, char *text)
{
	const char *first = strsep(&text, "-:,");
	uint64_t a = 0, b = 0;
	bool valid = read_time(first, NS_PER_S, &a) &&
		     read_time(text != NULL ? text : first, NS_PER_S, &b);

	job->delay_ns = ordered(a, b);
	return valid;
}

bool
take_kb_base(struct job *job, const struct option *option, void *field, char *text)
{
	return take_find_word(option->example, text) >= 0 && read_number(job, text, field);
}

bool
take_seed(struct job *job, const struct option *option, void *field, char *text)
{
	const char *end = cachessd_job_number(text, job->kb_base, &job->seed);

	job->has_seed = true;
	return end != NULL && *end == '\0';
}

/* For an option that gives the rest of what another does. */
bool
take_other_percent(struct job *job, const struct option *option, void *field, char *text)
{
	bool valid = take_number(job, option, field, text);

	*(uint64_t *)field = 100 - *(uint64_t *)field;
	return valid;
}

bool
take_rw(struct job *job, const struct option *option, void *field, char *text)
{
	enum {
		READ,
		WRITE,
		TRIM,
		RW,
		READWRITE,
		TRIMWRITE
	};
	const char *name = strsep(&text, ":");
	bool backward = text != NULL && *text == '-';
	uint64_t number = 0;
	int kind;

	job->random = strncmp(name, "rand", 4) == 0;
	kind = take_find_word(" read write trim rw readwrite trimwrite ",
			      name + (job->random ? 4 : 0));
	job->goes[JOB_READ] = kind == READ || kind == RW || kind == READWRITE;
	job->goes[JOB_WRITE] = kind != READ && kind != TRIM;
	job->goes[JOB_TRIM] = kind == TRIM || kind == TRIMWRITE;
	if (kind < 0 || (text != NULL && !read_number(job, text + backward, &number))) {
		return false;
	}
	job->run_length = job->random ? MAX(number, 1) : 1;
	job->hole_bytes = job->random ? 0 : backward ? -(int64_t)number : (int64_t)number;
	return !(job->random && backward);
}

bool
take_range(struct job *job, const struct option *option, void *field, char *text)
{
	struct job_range *range = field;
	const char *first = strsep(&text, "-:");
	uint64_t a, b;

	if (text == NULL || !read_number(job, first, &a) || !read_number(job, text, &b)) {
		return false;
	}
	*range = ordered(a, b);
	job->block_split[range - job->block_range].count = 0;
	return a != 0 && b != 0;
}

/* From "A/B:A/B". A is the size and B the percentage, or with `swapped` the other way round. */
static bool
read_split(const struct job *job, char *text, bool swapped, struct job_split *split)
{
	for (split->count = 0; text != NULL && *text != '\0'; split->count++) {
		char *second = strsep(&text, ":");
		const char *first = strsep(&second, "/");
		uint64_t a, b = NO_PERCENT;

		if (split->count == JOB_MAX_PARTS || !read_number(job, first, &a) ||
		    (second != NULL && *second != '\0' && !read_number(job, second, &b))) {
			return false;
		}
		split->parts[split->count] =
			swapped ? (struct job_part){b, a} : (struct job_part){a, b};
	}
	return split->count > 0;
}

/* Those without a percentage share what is left of 100. Returns the sum, which may exceed it. */
static uint64_t
share_out(struct job_split *split, bool sizes)
{
	uint64_t *open[JOB_MAX_PARTS], count = 0, sum = 0, share;

	for (uint64_t i = 0; i < split->count; i++) {
		uint64_t *percent = sizes ? &split->parts[i].size : &split->parts[i].percent;

		if (*percent == NO_PERCENT) {
			open[count++] = percent;
		} else {
			sum += MIN(*percent, 101);
		}
	}
	share = count > 0 && sum < 100 ? (100 - sum) / count : 0;
	for (uint64_t i = 0; i < count; i++) {
		*open[i] = share;
	}
	return sum + count * share;
}

bool
take_block_split(struct job *job, const struct option *option, void *field, char *text)
{
	struct job_split *split = field;
	struct job_range *range = &job->block_range[split - job->block_split];
	struct job_part *commonest = split->parts;
	uint64_t sum;

	if (!read_split(job, text, false, split) || (sum = share_out(split, false)) > 100) {
		return false;
	}
	*range = (struct job_range){UINT64_MAX, 0};
	for (struct job_part *part = split->parts; part < split->parts + split->count; part++) {
		*range = (struct job_range){MIN(range->least, part->size),
					    MAX(range->most, part->size)};
		commonest = part->percent >= commonest->percent ? part : commonest;
	}
	commonest->percent += 100 - sum; /* as in fio */
	return range->least != 0;
}

static bool
take_zones(struct job *job, const struct option *option, void *field, char *text)
{
	struct job_split *split = field;

	return read_split(job, text, true, split) && share_out(split, false) == 100 &&
	       (job->distribution == JOB_ZONED_BYTES || share_out(split, true) <= 100);
}

/* "A,B,C". An empty one is left as it is, and the last stands for those that are missing. */
bool
take_directions(struct job *job, const struct option *option, char *text)
{
	char *field = (char *)job + option->offset;
	const char *part = "";
	bool valid = *text != '\0';

	for (int direction = 0; direction < JOB_DIRECTIONS && valid; direction++) {
		char *copy;

		part = text != NULL ? strsep(&text, ",") : part;
		copy = strdup(part);
		valid = copy != NULL &&
			(*copy == '\0' ||
			 option->take(job, option, field + direction * option->stride, copy));
		free(copy);
	}
	return valid && text == NULL;
}

bool
take_distribution(struct job *job, const struct option *option, void *field, char *text)
{
	static const struct option zones = {.take = take_zones,
					    .offset = offsetof(struct job, zones),
					    .stride = sizeof(struct job_split)};
	int kind =
		take_find_word(" random zipf pareto normal zoned zoned_abs ", strsep(&text, ":"));

	if (kind <= JOB_UNIFORM) {
		job->distribution = JOB_UNIFORM;
		return kind == JOB_UNIFORM && text == NULL;
	}
	job->distribution = kind;
	memset(job->zones, 0, sizeof(job->zones));
	if (kind >= JOB_ZONED) {
		return text != NULL && take_directions(job, &zones, text);
	}
	job->skew = kind == JOB_ZIPF ? 1.1 : kind == JOB_PARETO ? 0.2 : 0;
	job->center = -1;
	if (text != NULL && (!read_real(strsep(&text, ":"), &job->skew) ||
			     (text != NULL && !read_real(text, &job->center)))) {
		return false;
	}
	return job->center <= 1 &&
	       (kind == JOB_PARETO ? job->skew > 0 && job->skew < 1
				   : job->skew < 100 && (kind == JOB_NORMAL || job->skew != 1));
}

bool
take_steady(struct job *job, const struct option *option, void *field, char *text)
{
	struct job_steady *steady = &job->steady;
	int kind = take_find_word(" iops iops_slope bw bw_slope ", strsep(&text, ":"));
	uint64_t bytes;

	if (kind < 0 || text == NULL) {
		return false;
	}
	steady->wanted = true;
	steady->slope = kind % 2;
	steady->of_bytes = kind / 2;
	steady->percent = cut_suffix(text, '%');
	if (steady->of_bytes && !steady->percent && read_number(job, text, &bytes)) {
		steady->limit = (double)bytes;
		return true;
	}
	return read_real(text, &steady->limit);
}

bool
take_interface(struct job *job, const struct option *option, void *field, char *text)
{
	job->placement.interface = JOB_PLACEMENT_NONE + take_find_word(option->example, text);
	return job->placement.interface != JOB_PLACEMENT_UNSET;
}

bool
take_handles(struct job *job, const struct option *option, void *field, char *text)
{
	return placement_read_handles(field, text);
}
