/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/formats/formats.h"

#include "trace/formats/native.h"
#include "trace/table/detect.h"
#include "trace/table/plain.h"
#include "trace/table/row.h"

#include <strings.h>

/* Of those that fit a file equally well, the first wins. */
static const struct layout *const g_layouts[] = {
	&g_msr_layout,
	&g_msr_six_columns_layout,
	&g_msr_four_columns_layout,
	&g_native_layout,
	&g_alibaba_layout,
	&g_spc_layout,
	&g_systor_layout,
	&g_five_column_layout,
	&g_tencent_layout,
	&g_cloudphysics_layout,
	&g_wpa_layout,
	&g_diskmon_layout,
	&g_biotracer_layout,
	&g_arc_layout,
	&g_csv_layout,
	NULL,
};

static int
start_table(struct reader *reader, bool forced)
{
	const struct cachessd_trace_options *options = reader->options;
	const char *name = options->columns != NULL ? "csv" : options->format;

	if (options->columns != NULL && options->format != NULL &&
	    strcasecmp(options->format, "csv") != 0) {
		return CACHESSD_FAIL(&reader->error, -EINVAL,
				     "--columns describes a format of its own; leave out --format");
	}
	if (name == NULL || strcasecmp(name, "native") == 0) {
		int controls = native_start(reader);

		if (controls < 0) {
			return controls;
		}
		name = controls > 0 ? "native" : name;
	}
	return table_detect(reader, g_layouts, name);
}

static const struct format g_table_format = {
	.name = "csv",
	.start = start_table,
	.parse_line = table_parse_line,
	.parse_ahead = table_parse_ahead,
};

/* They are tried in turn, so those with a signature come first. */
static const struct format *const g_formats[] = {
	&g_blktrace_format, &g_vscsi_format,	&g_fio_format, &g_blkparse_format,
	&g_ftrace_format,   &g_biosnoop_format, &g_fiu_format, &g_table_format,
};

static bool
layout_exists(const char *name)
{
	size_t i = 0;

	while (g_layouts[i] != NULL && strcasecmp(g_layouts[i]->name, name) != 0) {
		i++;
	}
	return g_layouts[i] != NULL;
}

/* Append their names, with commas between. */
static void
list_layouts(struct cachessd_error *error)
{
	cachessd_error_append(error, "%s", g_layouts[0]->name);
	for (size_t i = 1; g_layouts[i] != NULL; i++) {
		if (strcmp(g_layouts[i]->name, g_layouts[i - 1]->name) != 0) {
			cachessd_error_append(error, ", %s", g_layouts[i]->name);
		}
	}
}

static bool
is_wanted(const struct format *format, const struct cachessd_trace_options *options)
{
	if (format == &g_table_format) {
		return options->columns != NULL || layout_exists(options->format);
	}
	return options->columns == NULL && strcasecmp(format->name, options->format) == 0;
}

static int
refuse_format(struct reader *reader)
{
	cachessd_error_set(&reader->error,
			   "there is no format '%s'; there are: ", reader->options->format);
	list_layouts(&reader->error);
	for (size_t i = 0; g_formats[i] != &g_table_format; i++) {
		cachessd_error_append(&reader->error, ", %s", g_formats[i]->name);
	}
	return -EINVAL;
}

int
format_choose(struct reader *reader)
{
	const struct cachessd_trace_options *options = reader->options;
	bool forced = options->format != NULL || options->columns != NULL;

	for (size_t i = 0; i < COUNT_OF(g_formats); i++) {
		const struct format *format = g_formats[i];
		int rc;

		if (forced && !is_wanted(format, options)) {
			continue;
		}
		if (format->parse_line != NULL && (rc = input_as_text(reader)) != 0) {
			return rc;
		}
		reader->format = format;
		reader->format_name = format->name;
		reader_set_units(reader, format->time_unit, format->offset_unit,
				 format->length_unit);
		rc = format->start(reader, forced);
		if (rc > 0 && options->ops != NULL && format != &g_table_format) {
			return reader_fail(reader, -EINVAL, "--ops does not apply to %s",
					   format->name);
		}
		if (rc != 0) {
			return MIN(rc, 0);
		}
	}
	return refuse_format(reader);
}
