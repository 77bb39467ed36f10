/* SPDX-License-Identifier: BSD-3-Clause */

/* State files that are refused, each with its cause. The offsets are docs/state-format.md's. */

#include "saved.h"

#define MAGIC_BYTES 16
#define HEAD 24
#define END_MARK_BYTES 8

#define TINY                                                                                       \
	DRIVE_SMALL                                                                                \
	"nand.channels=1 nand.chips=1 nand.blocks=10 nand.pages=4 nand.page_size=8k ftl.unit=4k "  \
	"ftl.spare=.5 buffer.size=8k "

/* A drive that is saved as version 1, and one that is saved as version 2. */
static const char *const g_versions[] = {TINY, TINY "buffer.memory=evictor"};

static struct image
aged_image(const char *settings)
{
	struct cachessd_device *device = drive_open("%s", settings);
	struct image image;

	churn(device, 1, 300);
	image = image_of(device);
	drive_close(device);
	return image;
}

/* Give each section the checksum of what it holds now. */
static void
reseal(struct image image)
{
	const size_t starts[] = {0, HEAD, version_1_tables(image), image.size - END_MARK_BYTES};

	for (size_t i = 0; i < 3; i++) {
		uint32_t crc =
			htole32(crc32c(image.bytes + starts[i], starts[i + 1] - starts[i] - 4));

		memcpy(image.bytes + starts[i + 1] - 4, &crc, 4);
	}
}

/* Put `to` in place of `from`, which is as long, in the options. */
static void
replace(struct image image, const char *from, const char *to)
{
	char *at;

	while ((at = memmem(image.bytes, version_1_tables(image), from, strlen(from))) != NULL) {
		memcpy(at, to, strlen(from));
	}
	reseal(image);
}

static void
every_truncation_is_called_one(void)
{
	for (size_t i = 0; i < COUNT_OF(g_versions); i++) {
		struct image image = aged_image(g_versions[i]);

		UT_EQUAL(image.bytes[MAGIC_BYTES], i + 1);
		for (size_t size = 0; size < image.size; size++) {
			expect_refusal((struct image){image.bytes, size}, "", "is truncated");
		}
		expect_refusal((struct image){image.bytes, image.size + 1}, "", "is damaged");
		free(image.bytes);
	}
}

static void
a_flipped_bit_in_any_byte_is_found(void)
{
	uint64_t random = 1;

	for (size_t i = 0; i < COUNT_OF(g_versions); i++) {
		struct image image = aged_image(g_versions[i]);

		for (size_t at = 0; at < image.size; at++) {
			uint8_t *byte = (uint8_t *)&image.bytes[at],
				bit = 1 << random_below(&random, 8);

			*byte ^= bit;
			expect_refusal(image, "",
				       at < MAGIC_BYTES ? "not a cachessd state file"
							: "is damaged");
			*byte ^= bit;
		}
		free(image.bytes);
	}
}

static void
wrong_tables_under_a_right_checksum_are_refused_or_work(void)
{
	struct image image = aged_image(TINY);
	size_t first = version_1_tables(image), count = image.size - END_MARK_BYTES - 4 - first;
	uint32_t refused = 0, working = 0;
	uint64_t random = 1;

	for (size_t i = 0; i < 2 * count; i++) {
		uint8_t *byte = (uint8_t *)&image.bytes[first + i / 2], was = *byte;
		struct cachessd_device *device;
		struct cachessd_error error;

		*byte = i % 2 == 0 ? was ^ 1 << random_below(&random, 8) : was - 1;
		reseal(image);
		device = image_open(image, cachessd_config_create(), 0, &error);
		if (device == NULL) {
			UT_CONTAINS(error.message, "is damaged");
			refused++;
		} else {
			churn(device, i, 50);
			drive_close(device);
			working++;
		}
		*byte = was;
	}
	CU_ASSERT(refused > count && working > 0);
	free(image.bytes);
}

static void
a_newer_file_asks_for_a_newer_program(void)
{
	struct image image = aged_image(TINY);

	UT_EQUAL(crc32c("123456789", 9), 0xe3069283);
	replace(image, "drive nand.erase=", "drive nand.purge=");
	expect_refusal(image, "", "nand.purge=3ms, which this cachessd does not take");
	replace(image, "drive nand.purge=", "drove nand.erase=");
	expect_refusal(image, "", "an option is malformed");
	image.bytes[MAGIC_BYTES] = CACHESSD_STATE_VERSION + 1;
	reseal(image);
	expect_refusal(image, "", "use a newer one");
	free(image.bytes);
}

static void
a_conflict_names_what_was_set_and_its_saved_value(void)
{
	static const char *const cases[][2] = {
		{"capacity=12MiB", "has capacity=6MiB; leave it out"},
		{"nand.blocks=64", "has nand.blocks=32;"},
		{"nand.channels=1", "has nand.channels=2;"},
		{"nand.pages=8", "has nand.pages=16;"},
		{"ftl.spare=40%", "has ftl.spare="},
		{"ftl.unit=2k", "has ftl.unit=4KiB;"},
		{"block_size=4096", "has block_size=512;"},
		{"ftl.precondition=none", "has ftl.precondition=fill;"},
	};
	struct image image = aged_image(DRIVE_SMALL);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		expect_refusal(image, cases[i][0], cases[i][1]);
	}
	free(image.bytes);
}

static void
a_policy_that_is_not_loaded_can_be_replaced(void)
{
	struct image image = aged_image("scheme=procache " TINY "procache.p=0.5");
	struct cachessd_device *device;
	struct cachessd_error error;

	replace(image, "procache", "outsider");
	expect_refusal(image, "", "'outsider', whose plug-in is not loaded; pass it with --plugin");
	device = image_open(image, drive_config("scheme=lru"), 0, &error);
	UT_REQUIRE(device != NULL);
	drive_close(device);
	free(image.bytes);
}

static void
a_save_that_cannot_be_done_says_why(void)
{
	struct cachessd_device *device = drive_open(TINY);
	FILE *full = fopen("/dev/full", "w");
	struct cachessd_request request;
	struct cachessd_error error;

	UT_REQUIRE(full != NULL);
	drive_submit(device, &request, CACHESSD_OP_READ, 0, 512);
	UT_EQUAL(-cachessd_state_write(full, device, SAVED_UUID, &error), EBUSY);
	drive_wait(device, &request);
	UT_EQUAL(-cachessd_state_write(full, device, SAVED_UUID, &error), ENOSPC);
	UT_CONTAINS(error.message, "No space left");
	fclose(full);
	drive_close(device);
}

UT_MAIN(UT_TEST(every_truncation_is_called_one), UT_TEST(a_flipped_bit_in_any_byte_is_found),
	UT_TEST(wrong_tables_under_a_right_checksum_are_refused_or_work),
	UT_TEST(a_newer_file_asks_for_a_newer_program),
	UT_TEST(a_conflict_names_what_was_set_and_its_saved_value),
	UT_TEST(a_policy_that_is_not_loaded_can_be_replaced),
	UT_TEST(a_save_that_cannot_be_done_says_why))
