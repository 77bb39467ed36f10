/* SPDX-License-Identifier: BSD-3-Clause */

/* The shared cells must give what a count for each page gives. */

#include "base/random.h"
#include "trace/passes/pages.h"
#include "ut.h"

#define PAGES 3000
#define WINDOWS 12
#define FIRST ((1ULL << 18) - PAGES / 2) /* so that the pages lie in two regions */

static struct {
	unsigned reads, writes;
	bool requested[WINDOWS];
} g_pages[PAGES + 2]; /* with an untouched one at either end */

static void
expect_same_counts(const struct pages *pages)
{
	const struct page_counts counts = pages_count(pages);
	uint64_t visits = 0, revisits = 0, neighboured = 0;
	struct page_counts expected = {0};

	for (size_t i = 1; i <= PAGES; i++) {
		unsigned reads = g_pages[i].reads, writes = g_pages[i].writes;

		expected.all += reads + writes > 0;
		expected.read += reads > 0;
		expected.written += writes > 0;
		expected.hot += reads + writes >= 3;
		expected.hot_read += reads >= 3;
		expected.hot_written += reads + writes >= 3 && writes > 0;
		for (size_t window = 0; window < WINDOWS; window++) {
			if (g_pages[i].requested[window]) {
				visits++;
				revisits += window > 0 && g_pages[i].requested[window - 1];
				neighboured += g_pages[i - 1].requested[window] ||
					       g_pages[i + 1].requested[window];
			}
		}
	}
	CU_ASSERT(memcmp(&counts, &expected, sizeof(counts)) == 0);
	UT_EQUAL(pages->visits, visits);
	UT_EQUAL(pages->revisits, revisits);
	UT_EQUAL(pages->neighboured, neighboured);
}

static void
agrees_with_a_count_for_each_page(void)
{
	for (uint64_t round = 0, seed = 1; round < 48; round++) {
		const unsigned requests = WINDOWS << round % 8;
		struct pages pages = {0};

		memset(g_pages, 0, sizeof(g_pages));
		for (unsigned i = 0; i < requests; i++) {
			uint64_t length =
				1 +
				random_below(&seed, 1ULL << random_below(&seed, 1 + round % 11));
			uint64_t first = 1 + random_below(&seed, PAGES - length + 1);
			unsigned window = i * WINDOWS / requests;
			bool write = random_below(&seed, 2);

			UT_REQUIRE(pages_touch(&pages, 7, FIRST + first, FIRST + first + length,
					       write, window) == 0);
			for (uint64_t page = first; page < first + length; page++) {
				g_pages[page].reads += !write;
				g_pages[page].writes += write;
				g_pages[page].requested[window] = true;
			}
		}
		expect_same_counts(&pages);
		pages_fini(&pages);
	}
}

UT_MAIN(UT_TEST(agrees_with_a_count_for_each_page))
