/* SPDX-License-Identifier: BSD-3-Clause */

#include "value.h"

#include <ctype.h>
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
	FILE *out = cli_must(open_memstream(&text, &size));
	long number;

	*has_keyword = false;
	while (*value != '\0') {
		const char *end = strncmp(value, "${", 2) == 0 ? strchr(value, '}') : NULL;

		if (end != NULL) {
			char *name = cli_format("%.*s", (int)(end - value - 2), value + 2);
			const char *setting = getenv(name);

			fputs(setting == NULL ? "" : setting, out);
			free(name);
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
	return cli_must(text);
}

char *
fio_value_expand(const char *value)
{
	return expand(value, &(bool){false});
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
fio_value_compute(const char *value, long long *result)
{
	bool has_keyword;
	char *text = expand(value, &has_keyword);
	const char *at = text;
	bool computed = has_keyword && strlen(text) <= MAX_ARITHMETIC && read_sum(&at, result) &&
			*at == '\0';

	free(text);
	return computed;
}
