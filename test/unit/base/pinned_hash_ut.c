/* SPDX-License-Identifier: BSD-3-Clause */

#include "base/random.h"
#include "base/pinned_hash.h"
#include "ut.h"

#define KEYS 1024

/* Keys come back with other values, while their old cells still hold the old ones. */
static void
agrees_with_an_array_after_each_reset(void)
{
	static const uint32_t capacities[] = {KEYS / 2, 1, 32, 33, KEYS / 2};
	struct roster roster;
	uint64_t seed = 1;

	UT_REQUIRE(roster_init(&roster, KEYS / 2) == 0);
	for (size_t round = 0; round < COUNT_OF(capacities); round++) {
		uint32_t values[KEYS] = {0}, cells[KEYS] = {0}, count = 0;

		roster_reset(&roster, capacities[round]);
		for (uint32_t step = 1; step < 50000; step++) {
			uint32_t i = random_below(&seed, KEYS), key = i * 4096;

			UT_EQUAL(roster_holds(&roster, cells[i], key), values[i] != 0);
			if (values[i] == 0) {
				if (count < capacities[round]) {
					cells[i] = roster_add(&roster, key, values[i] = step);
					count++;
				}
				continue;
			}
			UT_EQUAL(roster_get(&roster, key), values[i]);
			if (random_below(&seed, 2) == 0) {
				roster_set(&roster, cells[i], values[i] = step);
			} else {
				roster_remove(&roster, cells[i]);
				values[i] = 0;
				count--;
			}
		}
		UT_EQUAL(roster.cells.count, count);
	}
	roster_fini(&roster);
}

static void
keys_of_one_home_spill_round_the_end(void)
{
	uint32_t keys[64], count = 0;
	struct roster roster;

	UT_REQUIRE(roster_init(&roster, COUNT_OF(keys)) == 0);
	for (uint32_t key = 0; count < COUNT_OF(keys); key++) {
		if (hash_home(&roster.cells, key + 1) == roster.cells.mask) {
			UT_EQUAL(roster_add(&roster, key, count), (count - 1) & roster.cells.mask);
			keys[count++] = key;
		}
	}
	roster_remove(&roster, roster.cells.mask);
	for (uint32_t i = 1; i < count; i++) {
		UT_EQUAL(roster_get(&roster, keys[i]), i);
	}
	roster_fini(&roster);
}

UT_MAIN(UT_TEST(agrees_with_an_array_after_each_reset),
	UT_TEST(keys_of_one_home_spill_round_the_end))
