/* SPDX-License-Identifier: BSD-3-Clause */

#include "drive.h"

struct text {
	char chars[8192];
};

static void
append_setting(void *arg, const char *key, const char *value)
{
	struct text *text = arg;
	size_t length = strlen(text->chars);

	snprintf(text->chars + length, sizeof(text->chars) - length, " %s=%s", key, value);
}

static void
append_notice(void *arg, const char *notice)
{
	append_setting(arg, "notice", notice);
}

/* Its notices and settings, or its error. It destroys the configuration. */
static struct text
resolved(struct cachessd_config *config)
{
	struct cachessd_error error;
	struct text text = {""};

	if (cachessd_config_resolve(config, append_notice, &text, &error) != 0) {
		append_setting(&text, "error", error.message);
	} else {
		cachessd_config_each(config, append_setting, &text);
	}
	cachessd_config_destroy(config);
	return text;
}

#define EXPECT(part, ...) UT_CONTAINS(resolved(drive_config(__VA_ARGS__)).chars, part)

static void
presets_have_the_papers_capacities(void)
{
	/* Raw flash less the spare, in whole pages. */
	EXPECT(" capacity=8GiB ", "preset=default");
	EXPECT(" capacity=1GiB ", "preset=fast");
	EXPECT(" capacity=114085064KiB ", "preset=li2022");
	EXPECT(" capacity=57042528KiB ", "preset=sha2023");
	EXPECT(" capacity=120795952KiB ", "preset=xu2018");
	EXPECT(" capacity=28521266KiB ", "preset=baek2017");
	EXPECT(" capacity=108GiB ", "preset=uppal2012");
	EXPECT(" capacity=12GiB ", "preset=femu");
	EXPECT(" capacity=32GiB ", "preset=970pro");
}

static void
every_preset_and_scheme_round_trips(void)
{
	struct cachessd_config *catalog = cachessd_config_create();
	const struct cachessd_profile *scheme;

	for (size_t i = 0; (scheme = cachessd_scheme_at(catalog, i)) != NULL; i++) {
		const struct cachessd_profile *preset = cachessd_preset_at(i % 9);
		struct text first =
			resolved(drive_config("preset=%s scheme=%s", preset->name, scheme->name));
		struct cachessd_config *again = cachessd_config_create();
		struct cachessd_error error;

		UT_REQUIRE(cachessd_config_assign_all(again, CACHESSD_LAYER_PRESET, first.chars,
						      &error) == 0);
		CU_ASSERT_STRING_EQUAL(resolved(again).chars, first.chars);
	}
	cachessd_config_destroy(catalog);
}

static void
the_higher_layer_wins_in_any_order(void)
{
	struct cachessd_config *config = drive_config("nand.read=1us buffer.admit=procache");
	struct cachessd_error error;
	struct text text;

	UT_EQUAL(cachessd_config_use_scheme(config, "readahead", &error), 0);
	UT_EQUAL(cachessd_config_assign_all(config, CACHESSD_LAYER_FILE,
					    "nand.read=2us nand.erase=2ms buffer.replace=fifo",
					    &error),
		 0);
	UT_EQUAL(cachessd_config_use_preset(config, "xu2018", &error), 0);
	text = resolved(config);
	UT_CONTAINS(text.chars, " nand.read=1us nand.program=200us ");
	UT_CONTAINS(text.chars, " nand.erase=2ms ");
	UT_CONTAINS(text.chars,
		    " buffer.replace=lru buffer.admit=procache prefetch.policy=readahead ");
	UT_CONTAINS(text.chars, " fixed.share=1");
}

static void
capacity_and_blocks_derive_each_other(void)
{
	EXPECT(" nand.blocks=1205 ", "preset=li2022 capacity=16GiB");
	EXPECT(" capacity=2800MiB ", "nand.blocks=100");
	EXPECT("disagree; set just one, or nand.blocks=37", "nand.blocks=100 capacity=1GiB");
	EXPECT("notice=nand.pages is 8, not 128", "capacity=64MiB");
	EXPECT("not a multiple of 4KiB; use one such as 980KiB", "capacity=1000000");
}

static void
a_refusal_gives_a_value_that_works(void)
{
	/* 3 of 64 blocks are 4.7%. */
	EXPECT("ftl.spare: 2% of 64 blocks a plane could run out; use 4.7% or more",
	       "nand.blocks=64 ftl.spare=2%%");
	EXPECT(" ftl.spare=0.047 ", "nand.blocks=64 ftl.spare=4.7%%");
	EXPECT("error=ftl.spare", "nand.blocks=64 ftl.spare=4.6%%");

	/* The threshold includes the reserve block; GC's own frontier comes on top. */
	EXPECT("ftl.gc_threshold: 30% cannot be reached with an ftl.spare of 25%; use 23.4% or less",
	       "nand.blocks=64 ftl.spare=25%% ftl.gc_threshold=30%%");
	EXPECT(" ftl.gc_threshold=0.234 ", "nand.blocks=64 ftl.spare=25%% ftl.gc_threshold=23.4%%");

	EXPECT("nand.blocks: 3 leave GC no room", "nand.blocks=3");
	EXPECT("use a power of two from 512 to 4KiB", "ftl.unit=8k");
	EXPECT("use a power of two from 1KiB to 32KiB", "nand.page_size=64k");
	EXPECT("too large for 2^32 units", "capacity=100TiB");
	EXPECT("use aged:99% or less", "ftl.precondition=aged:100%%");
	EXPECT("ftl.aged_valid", "ftl.precondition=aged:99%% ftl.aged_valid=1");
	EXPECT("buffer.size: 32 bytes hold no unit", "buffer.size=32");
}

static void
an_option_without_effect_gives_a_notice(void)
{
	EXPECT("notice=fixed.share has no effect: its policy is not in use", "fixed.share=5%%");
	EXPECT("notice=buffer.replace has no effect", "buffer.size=0 buffer.replace=fifo");
	EXPECT("notice=ftl.gc_early has no effect", "ftl.gc_early=4%% ftl.gc_threshold=5%%");
	EXPECT("notice=ftl.idle_time has no effect", "ftl.idle_time=1ms");
	EXPECT("notice=nand.slc_read has no effect: slc.size is 0", "nand.slc_read=1us");
	CU_ASSERT_PTR_NULL(
		strstr(resolved(drive_config("preset=xu2018 buffer.size=0")).chars, "notice"));
}

UT_MAIN(UT_TEST(presets_have_the_papers_capacities), UT_TEST(every_preset_and_scheme_round_trips),
	UT_TEST(the_higher_layer_wins_in_any_order), UT_TEST(capacity_and_blocks_derive_each_other),
	UT_TEST(a_refusal_gives_a_value_that_works),
	UT_TEST(an_option_without_effect_gives_a_notice))
