/* SPDX-License-Identifier: BSD-3-Clause */

/* Numbers, as the members of an object that a cachessd_writer is given. */

#include "base/util.h"
#include "cachessd/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void
cachessd_write_count(const struct cachessd_writer *writer, const char *name, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	writer->number(writer->arg, name, text);
}

void
cachessd_write_real(const struct cachessd_writer *writer, const char *name, double value)
{
	/* Written as integers, because printf's decimal point follows the locale. */
	double size = isfinite(value) ? MIN(fabs(value), 1e18) : 0, whole = floor(size);
	uint64_t millionths = (uint64_t)llround((size - whole) * 1e6);
	char text[32];
	int length = snprintf(text, sizeof(text), "%s%" PRIu64 ".%06" PRIu64, value < 0 ? "-" : "",
			      (uint64_t)whole + millionths / 1000000, millionths % 1000000);

	while (text[length - 1] == '0' && text[length - 2] != '.') {
		text[--length] = '\0';
	}
	writer->number(writer->arg, name, text);
}

void
cachessd_write_latency(const struct cachessd_writer *writer, const char *name,
		       const struct cachessd_histogram *histogram)
{
	static const struct {
		const char *name;
		double share;
	} ranks[] = {{"p50", 0.5}, {"p99", 0.99}, {"p999", 0.999}, {"p9999", 0.9999}, {"max", 1}};

	writer->begin(writer->arg, name);
	cachessd_write_real(writer, "mean",
			    histogram->sum / (double)MAX(histogram->count, 1U) / NS_PER_US);
	for (size_t i = 0; i < COUNT_OF(ranks); i++) {
		cachessd_write_real(
			writer, ranks[i].name,
			ratio(cachessd_histogram_percentile(histogram, ranks[i].share), NS_PER_US));
	}
	writer->end(writer->arg);
}
