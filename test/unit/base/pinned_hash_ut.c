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
	struct pinned_hash table;
	uint64_t seed = 1;

	UT_REQUIRE(pinned_hash_init(&table, KEYS / 2) == 0);
	for (size_t round = 0; round < COUNT_OF(capacities); round++) {
		uint32_t values[KEYS] = {0}, cells[KEYS] = {0}, count = 0;

		pinned_hash_reset(&table, capacities[round]);
		for (uint32_t step = 1; step < 50000; step++) {
			uint32_t i = random_below(&seed, KEYS), key = i * 4096;

			UT_EQUAL(pinned_hash_holds(&table, cells[i], key), values[i] != 0);
			if (values[i] == 0) {
				if (count < capacities[round]) {
					cells[i] = pinned_hash_add(&table, key, values[i] = step);
					count++;
				}
				continue;
			}
			UT_EQUAL(pinned_hash_get(&table, key), values[i]);
			if (random_below(&seed, 2) == 0) {
				pinned_hash_set(&table, cells[i], values[i] = step);
			} else {
				pinned_hash_remove(&table, cells[i]);
				values[i] = 0;
				count--;
			}
		}
		UT_EQUAL(table.cells.count, count);
	}
	pinned_hash_fini(&table);
}

static void
keys_of_one_home_spill_round_the_end(void)
{
	uint32_t keys[64], count = 0;
	struct pinned_hash table;

	UT_REQUIRE(pinned_hash_init(&table, COUNT_OF(keys)) == 0);
	for (uint32_t key = 0; count < COUNT_OF(keys); key++) {
		if (hash_home(&table.cells, key + 1) == table.cells.mask) {
			UT_EQUAL(pinned_hash_add(&table, key, count),
				 (count - 1) & table.cells.mask);
			keys[count++] = key;
		}
	}
	pinned_hash_remove(&table, table.cells.mask);
	for (uint32_t i = 1; i < count; i++) {
		UT_EQUAL(pinned_hash_get(&table, keys[i]), i);
	}
	pinned_hash_fini(&table);
}

UT_MAIN(UT_TEST(agrees_with_an_array_after_each_reset),
	UT_TEST(keys_of_one_home_spill_round_the_end))
