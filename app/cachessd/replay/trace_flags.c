/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace_flags.h"

#include <strings.h>

static int
take_time_unit(const char *text, uint64_t *unit_ns)
{
	char one[16];

	snprintf(one, sizeof(one), "1%s", text);
	if ((*text < '0' || *text > '9') && *text != '.' &&
	    cachessd_units_parse(CACHESSD_UNITS_TIME, one, strlen(one), unit_ns) == NULL) {
		return 0;
	}
	return cli_flag_number("time-unit", text, CACHESSD_UNITS_TIME, 1, unit_ns);
}

static int
take_size_unit(const char *name, const char *text, uint32_t *unit_bytes)
{
	uint64_t value = strcasecmp(text, "sectors") == 0 ? 512 : strcasecmp(text, "bytes") == 0;

	if (value == 0 &&
	    (cachessd_units_parse(CACHESSD_UNITS_SIZE, text, strlen(text), &value) != NULL ||
	     value == 0 || value > GiB)) {
		return cli_fail(
			EXIT_USAGE,
			"--%s: '%s' will not do; give bytes, sectors, or a size such as 4KiB", name,
			text);
	}
	*unit_bytes = (uint32_t)value;
	return 0;
}

/* The word's place among the `count` of `words`; -1, with an error, if it has none. */
static int
take_word(const char *name, const char *text, const char *const *words, int count)
{
	struct cachessd_error list = {""};

	for (int i = 0; i < count; i++) {
		if (strcasecmp(text, words[i]) == 0) {
			return i;
		}
		cachessd_error_append(&list, " %s", words[i]);
	}
	return cli_fail(-1, "--%s: '%s' will not do; use one of%s", name, text, list.message);
}

int
trace_flags_take(struct trace_flags *flags, int flag, const char *value)
{
	static const char *const combines[] = {"concat", "merge", "parts"};
	static const char *const fits[] = {"auto", "keep", "pack", "wrap"};
	struct cachessd_trace_options *options = &flags->options;
	int word = 0;

	flags->flags_given++;
	switch (flag) {
	case TRACE_FLAG_FORMAT:
		options->format = value;
		break;
	case TRACE_FLAG_COLUMNS:
		options->columns = value;
		break;
	case TRACE_FLAG_OPS:
		options->ops = value;
		break;
	case TRACE_FLAG_DEVICE:
		options->device = value;
		break;
	case TRACE_FLAG_SKIP_BAD:
		options->skip_bad = true;
		break;
	case TRACE_FLAG_COMBINE:
		options->combine = word = take_word("combine", value, combines, COUNT_OF(combines));
		break;
	case TRACE_FLAG_FIT:
		flags->fit = word = take_word("fit", value, fits, COUNT_OF(fits));
		break;
	case TRACE_FLAG_TIME_UNIT:
		return take_time_unit(value, &options->time_unit_ns);
	case TRACE_FLAG_OFFSET_UNIT:
		return take_size_unit("offset-unit", value, &options->offset_unit_bytes);
	case TRACE_FLAG_LENGTH_UNIT:
		return take_size_unit("length-unit", value, &options->length_unit_bytes);
	case TRACE_FLAG_FROM:
		return cli_flag_number("from", value, CACHESSD_UNITS_TIME, 0, &options->from_ns);
	case TRACE_FLAG_UNTIL:
		return cli_flag_number("until", value, CACHESSD_UNITS_TIME, 1, &options->until_ns);
	case TRACE_FLAG_SKIP:
		return cli_flag_number("skip", value, CACHESSD_UNITS_COUNT, 0, &options->skip);
	case TRACE_FLAG_LIMIT:
		return cli_flag_number("limit", value, CACHESSD_UNITS_COUNT, 1, &options->limit);
	default:
		return EXIT_USAGE;
	}
	return word < 0 ? EXIT_USAGE : 0;
}

static void
print_notice(void *arg, const char *notice)
{
	cli_notice("%s", notice);
}

int
trace_flags_open(struct trace_flags *flags, int argc, char **argv, struct cachessd_trace **trace)
{
	struct cachessd_error error;
	int rc;

	if (optind == argc) {
		return cli_fail(EXIT_USAGE, "no trace given; name a file, or - for standard input");
	}
	flags->paths = argv + optind;
	flags->count = argc - optind;
	flags->options.notice = print_notice;
	rc = cachessd_trace_open((const char *const *)flags->paths, flags->count, &flags->options,
				 trace, &error);
	return rc == 0 ? 0 : cli_fail_with(rc, &error);
}
