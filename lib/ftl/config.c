/* SPDX-License-Identifier: BSD-3-Clause */

#include "ftl/config.h"

#define FIELD(type, name) CACHESSD_OPTION_##type, offsetof(struct ftl_config, name)

const struct cachessd_option g_ftl_options[] = {
	{"ftl.unit", FIELD(SIZE, unit_bytes), "auto", "512..32KiB",
	 "mapping unit and buffer slot, a power of two; auto is the flash page",
	 CACHESSD_OPTION_AUTO},
	{"ftl.spare", FIELD(SHARE, spare), "12.5%", "0..0.9",
	 "share of the flash that the host does not see"},
	{"ftl.gc", FIELD(POLICY, gc), "greedy", NULL, "policy that picks the block to collect",
	 CACHESSD_OPTION_LIVE},
	{"ftl.gc_threshold", FIELD(SHARE, gc_threshold), "0", "0..0.9",
	 "free share of a plane at which its GC starts; 0 is as late as is safe"},
	{"ftl.wear_leveling", FIELD(SWITCH, wear_leveling), "on", NULL,
	 "write to the least worn free block, and move data out of blocks that lag behind"},
	{"ftl.wear_spread", FIELD(COUNT, wear_spread), "16", "1..",
	 "erases by which a block may lag behind its plane's most worn before it is moved",
	 CACHESSD_OPTION_LIVE},
	{"ftl.precondition", FIELD(WORD, precondition), "fill", NULL,
	 "state at the start: none, fill, steady, or aged:SHARE of the raw flash programmed"},
	{"ftl.aged_valid", FIELD(SHARE, aged_valid), "70%", NULL,
	 "share of what aged:SHARE programs that is valid"},
	{"ftl.unwritten", FIELD(CHOICE, unwritten), "zero", "zero|map",
	 "a read of an unmapped unit takes no flash time (zero), or as long as if it were there (map)"},
	{"ftl.trim_time", FIELD(TIME, trim_ns), "100ns", "0..1ms",
	 "time that a trim, Write Zeroes or format takes for each unit that holds data",
	 CACHESSD_OPTION_LIVE},
	{NULL},
};
