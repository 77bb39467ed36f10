/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Each format is a file here, and an entry in one of the two lists of formats.c. A table of text
 * needs only a layout. Anything else brings a parser of its own.
 */

#ifndef TRACE_FORMATS_FORMATS_H
#define TRACE_FORMATS_FORMATS_H

#include "trace/table/layout.h"

extern const struct format g_biosnoop_format, g_blkparse_format, g_blktrace_format, g_fio_format,
	g_fiu_format, g_ftrace_format, g_vscsi_format;

extern const struct layout g_alibaba_layout, g_arc_layout, g_biotracer_layout,
	g_cloudphysics_layout, g_csv_layout, g_diskmon_layout, g_five_column_layout, g_msr_layout,
	g_msr_four_columns_layout, g_msr_six_columns_layout, g_native_layout, g_spc_layout,
	g_systor_layout, g_tencent_layout, g_wpa_layout;

/* Set reader->format from the options and the start of the file. Returns 0 or an error. */
int format_choose(struct reader *reader);

#endif
