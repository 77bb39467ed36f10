/* SPDX-License-Identifier: BSD-3-Clause */

#include "cli.h"

#include "host.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <time.h>

const struct cli_host *g_cli_host;

const struct cli_host *
cli_set_host(const struct cli_host *host)
{
	const struct cli_host *outer = g_cli_host;

	g_cli_host = host;
	return outer;
}

void
cli_say(const char *kind, const char *format, ...)
{
	struct cachessd_error line;
	char text[sizeof(line.message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	cachessd_error_set(&line, "%s", text); /* which keeps it to one line */
	if (g_cli_host != NULL && g_cli_host->say != NULL) {
		g_cli_host->say(kind, line.message);
	} else {
		fprintf(stderr, "cachessd: %s: %s\n", kind, line.message);
	}
}

int
cli_fail_with(int rc, const struct cachessd_error *error)
{
	return cli_fail(rc == -ENOMEM || rc == -EIO ? EXIT_FAILURE : EXIT_USAGE, "%s",
			error->message);
}

void *
cli_must(void *pointer)
{
	if (pointer == NULL) {
		exit(cli_fail(EXIT_FAILURE, "out of memory"));
	}
	return pointer;
}

char *
cli_format(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return cli_must(length < 0 ? NULL : text);
}

int
cli_getopt(int argc, char **argv, const struct option *options)
{
	int found = getopt_long(argc, argv, ":", options, NULL);

	if (found == ':') {
		return cli_fail('?', "%s needs a value; see `cachessd %s --help`", argv[optind - 1],
				argv[0]);
	}
	if (found == '?' && optopt > ' ' && optopt < 0x7f &&
	    strncmp(argv[optind - 1], "--", 2) != 0) {
		return cli_fail('?', "unknown flag -%c; see `cachessd %s --help`", optopt, argv[0]);
	}
	if (found == '?') {
		return cli_fail('?', "unknown flag %s; see `cachessd %s --help`", argv[optind - 1],
				argv[0]);
	}
	return found;
}

int
cli_flag_number(const char *name, const char *text, enum cachessd_units units, uint64_t least,
		uint64_t *value)
{
	const char *fault = cachessd_units_parse(units, text, strlen(text), value);

	if (fault != NULL) {
		return cli_fail(EXIT_USAGE, "--%s: '%s' %s; give %s", name, text, fault,
				cachessd_units_example(units));
	}
	if (*value < least) {
		return cli_fail(EXIT_USAGE, "--%s: '%s' is too small; give %s or more", name, text,
				cachessd_units_format(units, least).text);
	}
	return 0;
}

int
cli_no_arguments(int argc, char **argv)
{
	if (optind == argc) {
		return 0;
	}
	return cli_fail(EXIT_USAGE, "unexpected argument '%s'; see `cachessd %s --help`",
			argv[optind], argv[0]);
}

char *
cli_installed_path(const char *relative)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *path = cli_format("%s/%s", self == NULL ? "." : dirname(self), relative);

	free(self);
	return path;
}

void
cli_print_json(struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(
		value,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (g_cli_host != NULL && g_cli_host->print_json != NULL) {
		g_cli_host->print_json(text);
	} else {
		puts(text);
	}
}

struct json_object *
json_at(struct json_object *object, const char *path)
{
	struct json_object *member;
	size_t length = strcspn(path, ".");
	char key[64];

	/* An option's own name has dots in it. */
	if (json_object_object_get_ex(object, path, &member) || path[length] == '\0') {
		return member;
	}
	snprintf(key, sizeof(key), "%.*s", (int)length, path);
	return json_object_object_get_ex(object, key, &member) ? json_at(member, path + length + 1)
							       : NULL;
}

const char *
json_text(struct json_object *object, const char *path)
{
	const char *text = json_object_get_string(json_at(object, path));

	return text == NULL ? "" : text;
}

struct json_object *
json_literal(const char *text)
{
	return cli_must(json_tokener_parse(text));
}

void
json_add_text(struct json_object *object, const char *key, const char *value)
{
	if (value != NULL) {
		json_object_object_add(object, key, json_object_new_string(value));
	}
}

uint64_t
cli_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
