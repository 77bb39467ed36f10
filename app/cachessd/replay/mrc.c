/* SPDX-License-Identifier: BSD-3-Clause */

#include "mrc.h"

#include "common/results.h"

#include <inttypes.h>

/* Without --sizes, these many go to each doubling, between those many pages. */
#define STEPS 4
#define FEWEST_PAGES 16ULL
#define MOST_PAGES (1ULL << 32)

struct curve {
	uint32_t page_bytes;
	struct cachessd_mrc totals;
	size_t count;
	struct cachessd_mrc_point points[CACHESSD_MRC_MAX_SIZES];
};

static void
choose_sizes(struct curve *curve)
{
	for (uint64_t pages = FEWEST_PAGES; pages < MOST_PAGES; pages *= 2) {
		for (unsigned step = 0; step < STEPS; step++) {
			curve->points[curve->count++].size_bytes =
				(pages + pages / STEPS * step) * curve->page_bytes;
		}
	}
}

static int
parse_sizes(struct curve *curve, const char *text)
{
	char *list = cli_must(strdup(text)), *rest = list;
	int status = 0;

	while (status == 0 && rest != NULL) {
		status = curve->count == COUNT_OF(curve->points)
				 ? cli_fail(EXIT_USAGE, "--sizes: give %zu at most", curve->count)
				 : cli_flag_number("sizes", strsep(&rest, ","), CACHESSD_UNITS_SIZE,
						   1, &curve->points[curve->count++].size_bytes);
	}
	free(list);
	return status;
}

/* A buffer that holds the whole footprint misses no more than any larger one. */
static void
end_at_footprint(struct curve *curve)
{
	while (curve->count > 1 && curve->points[curve->count - 2].size_bytes >=
					   curve->totals.pages * curve->page_bytes) {
		curve->count--;
	}
}

static double
missed(uint64_t hits, uint64_t uses)
{
	return uses == 0 ? 0 : (double)(uses - hits) / (double)uses;
}

static void
write_hits(const struct cachessd_writer *w, const struct cachessd_mrc *totals,
	   const struct cachessd_mrc_hits *hits)
{
	cachessd_write_real(w, "miss_ratio",
			    missed(hits->reads + hits->writes, totals->reads + totals->writes));
	cachessd_write_count(w, "read_hits", hits->reads);
	cachessd_write_count(w, "write_hits", hits->writes);
}

static struct json_object *
point_object(const struct cachessd_mrc *totals, const struct cachessd_mrc_point *point)
{
	struct json_builder builder;
	const struct cachessd_writer w = json_builder_start(&builder);

	cachessd_write_count(&w, "size_bytes", point->size_bytes);
	write_hits(&w, totals, &point->hits);
	w.begin(w.arg, "read_allocate");
	write_hits(&w, totals, &point->read_allocate);
	w.end(w.arg);
	return builder.open[0];
}

static void
print_json(const struct curve *curve)
{
	struct json_object *points = cli_must(json_object_new_array());
	struct json_builder builder;
	const struct cachessd_writer w = json_builder_start(&builder);

	cachessd_write_count(&w, "page_bytes", curve->page_bytes);
	cachessd_write_count(&w, "footprint_bytes", curve->totals.pages * curve->page_bytes);
	cachessd_write_count(&w, "page_reads", curve->totals.reads);
	cachessd_write_count(&w, "page_writes", curve->totals.writes);
	for (size_t i = 0; i < curve->count; i++) {
		json_object_array_add(points, point_object(&curve->totals, &curve->points[i]));
	}
	json_object_object_add(builder.open[0], "curve", points);
	cli_print_json(builder.open[0]);
	json_object_put(builder.open[0]);
}

static void
print_missed(int width, uint64_t hits, uint64_t uses)
{
	if (uses == 0) {
		printf("%*s", width, "-");
	} else {
		printf("%*.2f", width, 100 * missed(hits, uses));
	}
}

static void
print_hits(const struct cachessd_mrc *totals, const struct cachessd_mrc_hits *hits)
{
	print_missed(12, hits->reads + hits->writes, totals->reads + totals->writes);
	print_missed(8, hits->reads, totals->reads);
	print_missed(8, hits->writes, totals->writes);
}

/* A row for every `stride` points, and for the last. */
static void
print_table(const struct curve *curve, size_t stride)
{
	const struct cachessd_mrc *totals = &curve->totals;

	printf("pages of %s: %" PRIu64 " read, %" PRIu64 " written; footprint %s\n\n",
	       cachessd_units_round_size(curve->page_bytes).text, totals->reads, totals->writes,
	       cachessd_units_round_size(totals->pages * curve->page_bytes).text);
	printf("%-12s%28s%28s\n", "misses, %", "writes enter (lru)", "reads too (baseline-rb)");
	printf("%-12s%12s%8s%8s%12s%8s%8s\n", "buffer.size", "all", "reads", "writes", "all",
	       "reads", "writes");
	for (size_t i = 0; i < curve->count; i++) {
		const struct cachessd_mrc_point *point = &curve->points[i];

		if (i % stride == 0 || i + 1 == curve->count) {
			printf("%-12s",
			       cachessd_units_format(CACHESSD_UNITS_SIZE, point->size_bytes).text);
			print_hits(totals, &point->hits);
			print_hits(totals, &point->read_allocate);
			putchar('\n');
		}
	}
}

int
mrc_print(struct cachessd_trace *trace, uint32_t page_bytes, const char *sizes, bool as_json)
{
	struct curve curve = {.page_bytes = page_bytes};
	struct cachessd_error error;
	int rc;

	if (sizes == NULL) {
		choose_sizes(&curve);
	} else if (parse_sizes(&curve, sizes) != 0) {
		return EXIT_USAGE;
	}
	rc = cachessd_trace_mrc(trace, page_bytes, curve.points, curve.count, &curve.totals,
				&error);
	if (rc != 0) {
		return cli_fail_with(rc, &error);
	}
	if (sizes == NULL) {
		end_at_footprint(&curve);
	}
	if (as_json) {
		print_json(&curve);
	} else {
		print_table(&curve, sizes == NULL ? STEPS : 1);
	}
	return 0;
}
