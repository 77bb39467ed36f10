/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A binary heap in an array that its owner keeps, with the item that goes first at 0.
 *
 * The owner gives a constant `heap_kind`. These functions are always inlined, so they compile to
 * what one would write for that type of item.
 */

#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include "base/util.h"

#include <string.h>

struct heap_kind {
	size_t item_size;
	bool (*goes_before)(const void *owner, const void *a, const void *b);
	/* Optional: hears of each item's new place. */
	void (*placed)(void *owner, const void *item, uint32_t at);
};

static ALWAYS_INLINE void *
heap_item(const struct heap_kind *kind, void *items, uint32_t at)
{
	return (char *)items + at * kind->item_size;
}

static ALWAYS_INLINE void
heap_put(const struct heap_kind *kind, void *owner, void *items, uint32_t at, const void *item)
{
	memcpy(heap_item(kind, items, at), item, kind->item_size);
	if (kind->placed != NULL) {
		kind->placed(owner, item, at);
	}
}

/*
 * Put `item` in place of the one at `at`, and move it up or down to where it belongs. `item` lies
 * outside the `count` items. To add it, count it and give the last place. To remove an item, put
 * the last one in its place.
 */
static ALWAYS_INLINE void
heap_settle(const struct heap_kind *kind, void *owner, void *items, uint32_t count, uint32_t at,
	    const void *item)
{
	for (; at > 0 && kind->goes_before(owner, item, heap_item(kind, items, (at - 1) / 2));
	     at = (at - 1) / 2) {
		heap_put(kind, owner, items, at, heap_item(kind, items, (at - 1) / 2));
	}
	for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count &&
			 kind->goes_before(owner, heap_item(kind, items, child + 1),
					   heap_item(kind, items, child));
		if (!kind->goes_before(owner, heap_item(kind, items, child), item)) {
			break;
		}
		heap_put(kind, owner, items, at, heap_item(kind, items, child));
	}
	heap_put(kind, owner, items, at, item);
}

#endif
