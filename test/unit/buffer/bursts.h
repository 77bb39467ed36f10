/* SPDX-License-Identifier: BSD-3-Clause */

/* A seeded workload: a hot set, bursts of writes to new units, and reads in sequence. */

#ifndef BURSTS_H
#define BURSTS_H

#include "base/random.h"
#include "drive.h"

/* 16 dies and 128 slots. */
#define BURSTS_DRIVE                                                                               \
	DRIVE_SMALL "nand.channels=4 nand.chips=4 nand.blocks=64 nand.bus=0 buffer.size=512k "     \
		    "ftl.precondition=none ftl.unwritten=map "

#define BURSTS_HOT_UNITS 100
#define BURSTS_UNITS 12000

/* One request at a time. Returns a digest of the latencies. */
static inline uint64_t
bursts_play(struct cachessd_device *device, uint64_t seed, int rounds)
{
	uint32_t position = BURSTS_HOT_UNITS;
	uint64_t digest = 0;

	for (int round = 0; round < rounds; round++) {
		uint32_t burst = 1 + (uint32_t)random_below(&seed, 30);
		uint32_t first =
			BURSTS_HOT_UNITS + (uint32_t)random_below(&seed, BURSTS_UNITS - 200);

		for (int i = 0; i < 20; i++) {
			uint32_t hot = (uint32_t)random_below(&seed, BURSTS_HOT_UNITS);

			digest = 31 * digest + drive_write(device, hot, 1);
			digest = 31 * digest + drive_read(device, position++ % BURSTS_UNITS, 1);
			drive_idle(device, NS_PER_MS);
		}
		for (uint32_t i = 0; i < burst; i++) {
			digest = 31 * digest + drive_write(device, first + i, 1);
		}
	}
	return digest;
}

#endif
