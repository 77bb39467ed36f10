/* SPDX-License-Identifier: BSD-3-Clause */

#include "progress.h"

#include "common/cli.h"

#include <inttypes.h>

#define WIDTH 30
#define PERIOD_NS (200 * NS_PER_MS)

void
progress_bar_draw(struct progress_bar *bar, const struct cachessd_progress *progress)
{
	uint64_t now_ns = cli_clock_ns();

	if (bar->drawn_ns != 0 && now_ns - bar->drawn_ns < PERIOD_NS) {
		return;
	}
	bar->drawn_ns = now_ns;
	if (progress->share >= 0) {
		fprintf(stderr, "[%-*.*s] %3.0f%%  ", WIDTH, (int)(progress->share * WIDTH),
			"##############################", progress->share * 100);
	}
	fprintf(stderr, "%" PRIu64 " requests%s\033[K\r", progress->requests,
		progress->warming_up ? " of warm-up" : "");
}

void
progress_bar_clear(struct progress_bar *bar)
{
	if (bar->drawn_ns != 0) {
		fputs("\033[K", stderr);
		bar->drawn_ns = 0;
	}
}
