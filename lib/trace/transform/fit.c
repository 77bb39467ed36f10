/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Fits a trace's addresses to a drive.
 *
 * Packing rounds what the trace touches out to extents, and lays those end to end in order of
 * device and address. Neighbours stay neighbours, so no request is split and no two addresses meet.
 */

#include "trace/trace.h"

#include "cachessd/units.h"

#include <inttypes.h>
#include <stdlib.h>

#define EXTENT_BYTES MiB /* halved as often as it takes to fit */

struct survey {
	struct fit *fit;
	uint64_t extent_bytes;
	struct index devices;
	uint64_t end;
};

static int
compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->device != b->device) {
		return a->device < b->device ? -1 : 1;
	}
	return (a->start > b->start) - (a->start < b->start);
}

/* The sorted extent that holds the whole request, or NULL. */
static const struct extent *
find_extent(const struct fit *fit, const struct cachessd_record *record)
{
	const struct extent *extent = fit->extents;

	if (fit->sorted == 0) {
		return NULL;
	}
	for (size_t count = fit->sorted; count > 1; count -= count / 2) {
		const struct extent *middle = extent + count / 2;

		extent = middle->device < record->device || (middle->device == record->device &&
							     middle->start <= record->offset)
				 ? middle
				 : extent;
	}
	return extent->device == record->device && extent->start <= record->offset &&
			       record->offset + MAX(record->length, 1U) <= extent->end
		       ? extent
		       : NULL;
}

/* The bytes that the sorted extents take if rounded out to `grain`. With `apply`, do that. */
static uint64_t
join_extents(struct fit *fit, uint64_t grain, bool apply)
{
	struct extent joined = {0};
	uint64_t total = 0;
	size_t count = 0;

	for (size_t i = 0; i < fit->count; i++) {
		struct extent next = fit->extents[i];
		uint64_t start = next.start / grain * grain,
			 end = DIV_ROUND_UP(next.end, grain) * grain;

		if (count == 0 || next.device != joined.device || start > joined.end) {
			joined = (struct extent){next.device, start, start, total};
			count++;
		}
		if (end > joined.end) {
			total += MIN(end - joined.end, UINT64_MAX - total);
			joined.end = end;
		}
		if (apply) {
			fit->extents[count - 1] = joined;
		}
	}
	if (apply) {
		fit->count = fit->sorted = count;
	}
	return total;
}

static uint64_t
sort_extents(struct fit *fit, uint64_t grain)
{
	if (fit->count > 0) {
		qsort(fit->extents, fit->count, sizeof(*fit->extents), compare_extents);
	}
	return join_extents(fit, grain, true);
}

static int
survey_request(void *arg, const struct cachessd_record *record, struct cachessd_error *error)
{
	struct survey *survey = arg;
	struct fit *fit = survey->fit;

	if (record->kind != CACHESSD_RECORD_REQUEST || record->op == CACHESSD_OP_FLUSH) {
		return 0;
	}
	survey->end = MAX(survey->end, record->offset + record->length);
	if (find_extent(fit, record) != NULL) {
		return 0;
	}
	if (fit->count == fit->room) {
		sort_extents(fit, survey->extent_bytes);
		if (array_grow(&fit->extents, &fit->room, fit->count + fit->count / 2 + 1,
			       sizeof(*fit->extents)) != 0) {
			return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
		}
	}
	fit->extents[fit->count++] = (struct extent){record->device, record->offset,
						     record->offset + MAX(record->length, 1U)};
	return index_add(&survey->devices, record->device, 0) < 0
		       ? CACHESSD_FAIL(error, -ENOMEM, "out of memory")
		       : 0;
}

/* Gather the extents that the trace touches. */
static int
survey_trace(struct cachessd_trace *trace, struct survey *survey, struct cachessd_error *error)
{
	int rc;

	trace->fit.count = trace->fit.sorted = 0;
	rc = trace_each(trace, survey_request, survey, error);
	sort_extents(&trace->fit, survey->extent_bytes);
	return rc != 0 ? rc : cachessd_trace_rewind(trace, error);
}

/* A round size that holds `bytes`. */
static struct cachessd_units_text
round_size(uint64_t bytes)
{
	uint64_t unit = bytes > 16 * GiB ? GiB : MiB;

	return cachessd_units_format(CACHESSD_UNITS_SIZE,
				     DIV_ROUND_UP(MIN(bytes, UINT64_MAX - GiB), unit) * unit);
}

static int
pack(struct cachessd_trace *trace, struct survey *survey, uint32_t page_bytes,
     struct cachessd_error *error)
{
	struct fit *fit = &trace->fit;
	uint64_t grain = survey->extent_bytes, bytes = join_extents(fit, grain, false);

	if (bytes > fit->capacity_bytes) {
		int rc;

		survey->extent_bytes = page_bytes;
		rc = survey_trace(trace, survey, error);
		if (rc != 0) {
			return rc;
		}
	}
	while (bytes > fit->capacity_bytes && grain > page_bytes) {
		grain /= 2;
		bytes = join_extents(fit, grain, false);
	}
	if (bytes > fit->capacity_bytes) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: even packed, the trace does not fit in %s; it needs capacity=%s, "
			"or --fit wrap to let addresses alias",
			trace->info.name, round_size(fit->capacity_bytes).text,
			round_size(bytes).text);
	}
	join_extents(fit, grain, true);
	fit->how = CACHESSD_FIT_PACK;
	trace_tell(trace,
		   "%s: packed %zu device%s, with addresses up to %s, into %s by extents of %s",
		   trace->info.name, survey->devices.count, plural(survey->devices.count),
		   round_size(survey->end).text, round_size(bytes).text,
		   cachessd_units_format(CACHESSD_UNITS_SIZE, grain).text);
	return 0;
}

int
cachessd_trace_fit(struct cachessd_trace *trace, enum cachessd_fit how, uint64_t capacity_bytes,
		   uint32_t page_bytes, struct cachessd_error *error)
{
	struct survey survey = {&trace->fit, page_bytes};
	int rc;

	if (capacity_bytes == 0 || page_bytes == 0) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "a drive's capacity and page size cannot be 0");
	}
	free(trace->fit.extents);
	trace->fit = (struct fit){.capacity_bytes = capacity_bytes};
	if (how == CACHESSD_FIT_KEEP || how == CACHESSD_FIT_WRAP) {
		trace->fit.how = how;
		return 0;
	}
	while (survey.extent_bytes < EXTENT_BYTES) {
		survey.extent_bytes *= 2;
	}
	rc = survey_trace(trace, &survey, error);
	if (rc == 0 && how == CACHESSD_FIT_AUTO && survey.devices.count <= 1 &&
	    survey.end <= capacity_bytes) {
		trace->fit.how = CACHESSD_FIT_KEEP;
	} else if (rc == 0) {
		rc = pack(trace, &survey, page_bytes, error);
	}
	index_fini(&survey.devices);
	return rc;
}

static int
refuse_keeping(const struct cachessd_trace *trace, const struct cachessd_record *record,
	       struct cachessd_error *error)
{
	if (record->device != trace->fit.device) {
		return CACHESSD_FAIL(
			error, -ERANGE,
			"%s: the trace has several devices; choose one with --device, or use --fit pack",
			trace->info.name);
	}
	return CACHESSD_FAIL(error, -ERANGE,
			     "%s: request %" PRIu64
			     " needs capacity=%s; raise that, or use --fit pack",
			     trace->info.name, trace->pass.kept,
			     round_size(record->offset + record->length).text);
}

inline int
fit_request(struct cachessd_trace *trace, struct cachessd_record *record,
	    struct cachessd_error *error)
{
	struct fit *fit = &trace->fit;

	if (fit->how == CACHESSD_FIT_AUTO) {
		return 0;
	}
	if (unlikely(record->op == CACHESSD_OP_FLUSH)) {
		/* It has no address. */
	} else if (fit->how == CACHESSD_FIT_KEEP) {
		if (unlikely(!fit->has_device)) {
			fit->has_device = true;
			fit->device = record->device;
		}
		if (unlikely(record->device != fit->device ||
			     record->offset + record->length > fit->capacity_bytes)) {
			return refuse_keeping(trace, record, error);
		}
	} else if (fit->how == CACHESSD_FIT_PACK) {
		const struct extent *extent = find_extent(fit, record);

		if (extent == NULL) {
			return CACHESSD_FAIL(error, -EINVAL,
					     "%s: it changed while it was being read",
					     trace->info.name);
		}
		record->offset += extent->target - extent->start;
	} else if (record->length > fit->capacity_bytes) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s: request %" PRIu64 " is longer than the drive; it needs capacity=%s",
			trace->info.name, trace->pass.kept, round_size(record->length).text);
	} else {
		/* One that would run off the end moves back, and so stays one request. */
		record->offset = MIN(record->offset % fit->capacity_bytes,
				     fit->capacity_bytes - record->length);
	}
	record->device = 0;
	return 0;
}
