/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/heap.h"
#include "base/random.h"
#include "ut.h"

#define NAMES 100
#define ABSENT UINT32_MAX

struct item {
	uint64_t key;
	uint32_t name;
};

static bool
has_lower_key(const void *owner, const void *a, const void *b)
{
	return ((const struct item *)a)->key < ((const struct item *)b)->key;
}

static void
note_place(void *owner, const void *item, uint32_t at)
{
	uint32_t *places = owner;

	places[((const struct item *)item)->name] = at;
}

static const struct heap_kind g_kind = {sizeof(struct item), has_lower_key, note_place};

static void
stays_in_order_as_items_come_change_and_go(void)
{
	struct item items[NAMES] = {0};
	uint32_t places[NAMES], count = 0;
	uint64_t keys[NAMES] = {0}, seed = 1;

	memset(places, 0xff, sizeof(places));
	for (int step = 0; step < 5000; step++) {
		struct item item = {random_below(&seed, 50), random_below(&seed, NAMES)};
		uint32_t at = places[item.name];
		bool sound = true;

		if (at == ABSENT || step % 2 == 0) {
			at = at == ABSENT ? count++ : at;
			keys[item.name] = item.key;
			heap_settle(&g_kind, places, items, count, at, &item);
		} else {
			places[item.name] = ABSENT;
			if (at != --count) {
				heap_settle(&g_kind, places, items, count, at, &items[count]);
			}
		}
		for (uint32_t i = 0; i < count; i++) {
			sound &= places[items[i].name] == i &&
				 items[i].key == keys[items[i].name] &&
				 (i == 0 || items[(i - 1) / 2].key <= items[i].key);
		}
		UT_REQUIRE(sound);
	}
	CU_ASSERT(count > NAMES / 2);
}

UT_MAIN(UT_TEST(stays_in_order_as_items_come_change_and_go))
