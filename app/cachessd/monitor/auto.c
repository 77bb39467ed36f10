/* SPDX-License-Identifier: BSD-3-Clause */

#include "monitor/auto.h"

#include "common/results.h"

#define PREFETCHING "policy.prefetch.prefetching"
#define BUFFERING_READS "policy.replace.buffering_reads"

/* One of the counters that share out a whole, and the words for it. */
struct cause {
	const char *path;
	const char *words;
};

static const struct cause g_fetches[] = {
	{"policy.prefetch.ahead_issued", "ahead"},
	{"policy.prefetch.behind_issued", "behind"},
	{"policy.prefetch.stride_issued", "strides"},
	{"policy.prefetch.successor_issued", "successors"},
};

static const struct cause g_programs[] = {
	{"policy.replace.cleaned_in_lulls", "in lulls"},
	{"policy.replace.cleaned_with_holds", "with holds"},
	{"policy.replace.cleaned_urgently", "urgently"},
};

static double
value_of(struct json_object *results, const char *path)
{
	return json_object_get_double(json_at(results, path));
}

/* Such as "fetched 80% ahead", for the commonest cause in the interval; or "fetched nothing". */
static void
print_main_cause(FILE *out, const struct interval *interval, const char *verb,
		 const struct cause *causes, size_t count)
{
	const char *words = NULL;
	double most = 0, all = 0;

	for (size_t i = 0; i < count; i++) {
		double growth = MAX(interval_growth(interval, causes[i].path), 0);

		all += growth;
		if (growth > most) {
			most = growth;
			words = causes[i].words;
		}
	}
	if (words == NULL) {
		fprintf(out, "%s nothing", verb);
	} else {
		fprintf(out, "%s %.0f%% %s", verb, 100 * most / all, words);
	}
}

static void
print_prefetcher(FILE *out, const struct interval *interval)
{
	struct json_object *now = interval->after;

	fputs("auto      ", out);
	if (value_of(now, PREFETCHING) == 0) {
		fputs("prefetching is off, since no guess comes true\n", out);
		return;
	}
	print_main_cause(out, interval, "fetched", g_fetches, COUNT_OF(g_fetches));
	fprintf(out, "; needs a %.0f%% chance, at %.0f%% waste\n",
		100 * value_of(now, "policy.prefetch.least_chance"),
		100 * value_of(now, "policy.prefetch.recent_waste"));
}

static void
print_replacer(FILE *out, const struct interval *interval)
{
	struct json_object *now = interval->after;

	fprintf(out, "auto      %s; keeps %.0f dirty; ",
		value_of(now, BUFFERING_READS) == 0 ? "reads never recur" : "buffers reads",
		value_of(now, "policy.replace.kept_slots"));
	print_main_cause(out, interval, "programmed", g_programs, COUNT_OF(g_programs));
	fputc('\n', out);
}

void
auto_draw(FILE *screen, const struct interval *interval)
{
	if (strcmp(json_text(interval->after, "config.prefetch.policy"), "auto") == 0) {
		print_prefetcher(screen, interval);
	}
	if (strcmp(json_text(interval->after, "config.buffer.replace"), "auto") == 0) {
		print_replacer(screen, interval);
	}
}

static bool
changed(const struct interval *interval, const char *path)
{
	return !json_object_equal(json_at(interval->before, path), json_at(interval->after, path));
}

void
auto_say_changes(FILE *out, const struct interval *interval, bool first)
{
	if (first || changed(interval, PREFETCHING) || changed(interval, BUFFERING_READS)) {
		auto_draw(out, interval);
	}
}
