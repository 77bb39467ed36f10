/* SPDX-License-Identifier: BSD-3-Clause */

#include "trace/transform/extents.h"

#include "base/util.h"
#include "trace/common/index.h"

#include <errno.h>
#include <stdlib.h>

static int
compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->device != b->device) {
		return a->device < b->device ? -1 : 1;
	}
	return (a->start > b->start) - (a->start < b->start);
}

inline const struct extent *
extents_find(const struct extents *extents, const struct cachessd_record *record)
{
	const struct extent *extent = extents->items;

	if (extents->sorted == 0) {
		return NULL;
	}
	for (size_t count = extents->sorted; count > 1; count -= count / 2) {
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

uint64_t
extents_join(struct extents *extents, uint64_t grain, bool apply)
{
	struct extent joined = {0};
	uint64_t total = 0;
	size_t count = 0;

	for (size_t i = 0; i < extents->count; i++) {
		struct extent next = extents->items[i];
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
			extents->items[count - 1] = joined;
		}
	}
	if (apply) {
		extents->count = extents->sorted = count;
	}
	return total;
}

void
extents_sort(struct extents *extents, uint64_t grain)
{
	if (extents->count > 0) {
		qsort(extents->items, extents->count, sizeof(*extents->items), compare_extents);
	}
	extents_join(extents, grain, true);
}

int
extents_add(struct extents *extents, const struct cachessd_record *record, uint64_t grain)
{
	if (extents->count == extents->room) {
		extents_sort(extents, grain);
		if (array_grow(&extents->items, &extents->room,
			       extents->count + extents->count / 2 + 1,
			       sizeof(struct extent)) != 0) {
			return -ENOMEM;
		}
	}
	extents->items[extents->count++] = (struct extent){
		record->device, record->offset, record->offset + MAX(record->length, 1U)};
	return 0;
}
