/* SPDX-License-Identifier: BSD-3-Clause */

#include "progress.h"

#include "common/cli.h"
#include "common/host.h"

#include <inttypes.h>
#include <unistd.h>

#define WIDTH 30
#define PERIOD_NS (200 * NS_PER_MS)

static void
draw(struct progress_bar *bar, const struct cachessd_progress *progress)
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

static bool
host_may_stop(void)
{
	return g_cli_host != NULL && g_cli_host->carry_on != NULL;
}

bool
progress_bar_start(struct progress_bar *bar)
{
	*bar = (struct progress_bar){.wanted = !host_may_stop() && isatty(STDERR_FILENO)};
	return bar->wanted || host_may_stop();
}

bool
progress_bar_update(void *arg, const struct cachessd_progress *progress)
{
	struct progress_bar *bar = arg;

	if (!bar->wanted) {
		return g_cli_host->carry_on();
	}
	draw(bar, progress);
	return true;
}

void
progress_bar_clear(struct progress_bar *bar)
{
	if (bar->drawn_ns != 0) {
		fputs("\033[K", stderr);
		bar->drawn_ns = 0;
	}
}
