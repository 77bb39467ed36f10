/* SPDX-License-Identifier: BSD-3-Clause */

#include "replay/jobs/value.h"

#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ARITHMETIC 100 /* bytes, as in fio */

/* The length of the keyword that `text` starts with, or 0. */
static size_t
read_keyword(const char *text, long *value)
{
	const struct {
		const char *name;
		long value;
	} keywords[] = {
		{"$ncpus", sysconf(_SC_NPROCESSORS_CONF)},
		{"$pagesize", sysconf(_SC_PAGESIZE)},
		{"$mb_memory", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (long)MiB},
	};

	for (size_t i = 0; i < COUNT_OF(keywords); i++) {
		if (strncmp(text, keywords[i].name, strlen(keywords[i].name)) == 0) {
			*value = keywords[i].value;
			return strlen(keywords[i].name);
		}
	}
	return 0;
}

static char *
expand(const char *value, bool *has_keyword)
{
	char *text = NULL;
	size_t size, length;
	FILE *out = open_memstream(&text, &size);
	long number;

	if (out == NULL) {
		return NULL;
	}
	while (*value != '\0') {
		const char *end = strncmp(value, "${", 2) == 0 ? strchr(value, '}') : NULL;

		if (end != NULL) {
			char name[256];
			const char *setting;

			snprintf(name, sizeof(name), "%.*s", (int)(end - value - 2), value + 2);
			setting = getenv(name);
			fputs(setting == NULL ? "" : setting, out);
			value = end + 1;
		} else if (*value == '$' && (length = read_keyword(value, &number)) > 0) {
			fprintf(out, "%ld", number);
			value += length;
			*has_keyword = true;
		} else {
			fputc(*value++, out);
		}
	}
	fclose(out);
	return text;
}

/* Step over the next character if it is one of `wanted`, and give it; or give 0. */
static int
take(const char **at, const char *wanted)
{
	*at += strspn(*at, " \t");
	return **at != '\0' && strchr(wanted, **at) != NULL ? *(*at)++ : 0;
}

/* These three return false for bad syntax, an overflow or a division by zero. */
static bool read_sum(const char **at, long long *sum);

static bool
read_factor(const char **at, long long *factor)
{
	char *end;

	if (take(at, "(")) {
		return read_sum(at, factor) && take(at, ")");
	}
	if (!isdigit((unsigned char)**at)) {
		return false;
	}
	*factor = strtoll(*at, &end, 10);
	*at = end;
	return true;
}

static bool
read_product(const char **at, long long *product)
{
	bool valid = read_factor(at, product);
	long long factor;

	for (int sign; valid && (sign = take(at, "*/")) != 0;) {
		valid = read_factor(at, &factor) &&
			(sign == '*' ? !__builtin_mul_overflow(*product, factor, product)
				     : factor > 0);
		if (valid && sign == '/') {
			*product /= factor;
		}
	}
	return valid;
}

static bool
read_sum(const char **at, long long *sum)
{
	bool valid = read_product(at, sum);
	long long term;

	for (int sign; valid && (sign = take(at, "+-")) != 0;) {
		valid = read_product(at, &term) &&
			!(sign == '+' ? __builtin_add_overflow(*sum, term, sum)
				      : __builtin_sub_overflow(*sum, term, sum));
	}
	return valid;
}

bool
job_arithmetic(const char *text, long long *result)
{
	return strlen(text) <= MAX_ARITHMETIC && read_sum(&text, result) && *text == '\0';
}

char *
cachessd_job_value(const char *text, bool *computed)
{
	bool has_keyword = false;
	char *value = expand(text, &has_keyword);
	long long number;

	*computed = value != NULL && has_keyword && job_arithmetic(value, &number);
	if (*computed) {
		free(value);
		return asprintf(&value, "%lld", number) < 0 ? NULL : value;
	}
	return value;
}

const char *
cachessd_job_number(const char *text, uint64_t kb_base, uint64_t *number)
{
	static const char prefixes[] = "kmgtp";
	bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *prefix;
	char *end;

	errno = 0;
	*number = strtoull(text, &end, hex ? 16 : 10);
	if (!isdigit((unsigned char)*text) || errno != 0) {
		return NULL;
	}
	prefix = hex || *end == '\0' ? NULL : strchr(prefixes, tolower((unsigned char)*end));
	if (prefix != NULL) {
		if (strncasecmp(++end, "ib", 2) == 0) {
			kb_base = kb_base == 1024 ? 1000 : 1024;
		}
		for (long power = prefix - prefixes; power >= 0; power--) {
			if (__builtin_mul_overflow(*number, kb_base, number)) {
				return NULL;
			}
		}
		end += *end == 'i' || *end == 'I';
	}
	return end + (*end == 'b' || *end == 'B');
}

const char *
job_time(const char *text, uint64_t bare_ns, uint64_t *time_ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{"usec", NS_PER_US},	{"us", NS_PER_US},	 {"msec", NS_PER_MS},
		{"ms", NS_PER_MS},	{"s", NS_PER_S},	 {"m", 60 * NS_PER_S},
		{"h", 3600 * NS_PER_S}, {"d", 86400 * NS_PER_S},
	};
	char *end;
	uint64_t count = strtoull(text, &end, 10), unit_ns = bare_ns;

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strncasecmp(end, units[i].name, strlen(units[i].name)) == 0) {
			unit_ns = units[i].ns;
			end += strlen(units[i].name);
			break;
		}
	}
	*time_ns = count * unit_ns;
	return isdigit((unsigned char)*text) && count <= JOB_MAX_TIME_NS / unit_ns ? end : NULL;
}
