/* SPDX-License-Identifier: BSD-3-Clause */

/* Each seed starts from the same memory, so that it fails alone just as it did among the others. */

#include "seed.h"

#include "cachessd/units.h"
#include "cachessd/verify.h"
#include "common/cli.h"
#include "watch.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUESTS 6000

/* The memory that the child shares with its parent. */
struct report {
	volatile struct watch watch;
	volatile bool hung;
	bool finished;
	int rc;
	struct cachessd_error error;
};

static struct report *g_report;

/* It counts CPU time, so a busy machine or a debugger cannot make a hook seem to hang. */
static void
on_tick(int number)
{
	static uint64_t calls;

	if (g_report->watch.place.policy != NULL && g_report->watch.calls == calls) {
		g_report->hung = true;
		_exit(EXIT_FAILURE);
	}
	calls = g_report->watch.calls;
}

static void __attribute__((noreturn))
run_child(struct cachessd_config *config, uint32_t seed, uint64_t timeout_ns)
{
	const struct timeval tick = {timeout_ns / NS_PER_S, timeout_ns % NS_PER_S / NS_PER_US};

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPROF, on_tick);
	setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL);
	watch_policies(config, &g_report->watch);
	g_report->rc = cachessd_verify(config, seed, REQUESTS, &g_report->error);
	g_report->finished = true;
	fflush(NULL); /* whatever a plug-in has printed */
	_exit(0);
}

static void
explain_death(const struct report *report, int status, uint64_t timeout_ns,
	      struct cachessd_error *error)
{
	const struct watch_place place = report->watch.place;

	cachessd_error_set(error, "%s%s", place.policy != NULL ? "policy " : "the run",
			   place.policy != NULL ? place.policy : "");
	if (report->hung) {
		cachessd_error_append(error, " computed for more than %s (--timeout)",
				      cachessd_units_format(CACHESSD_UNITS_TIME, timeout_ns).text);
	} else if (WIFSIGNALED(status)) {
		cachessd_error_append(error, " crashed (%s)", strsignal(WTERMSIG(status)));
	} else {
		cachessd_error_append(error, " exited with status %d", WEXITSTATUS(status));
	}
	if (place.policy == NULL) {
		cachessd_error_append(
			error,
			" outside the hooks of any plug-in, as it may after a stray write or with too small a state_size");
	} else if (place.counter != NULL) {
		cachessd_error_append(error, " in the %s hook of its counter %s", place.hook,
				      place.counter);
	} else {
		cachessd_error_append(error, " in its %s hook", place.hook);
	}
}

int
verify_seed(struct cachessd_config *config, uint32_t seed, uint64_t timeout_ns,
	    struct cachessd_error *error)
{
	struct cachessd_error settings;
	int rc = cachessd_verify_drive(config, seed, &settings, error), status;
	pid_t child;

	if (rc != 0) {
		return rc;
	}
	g_report = mmap(NULL, sizeof(*g_report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (g_report == MAP_FAILED) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	signal(SIGCHLD, SIG_DFL); /* if it were ignored, the status would be lost */
	fflush(NULL);
	child = fork();
	if (child == 0) {
		run_child(config, seed, timeout_ns);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		rc = CACHESSD_FAIL(error, -EIO, "cannot run a process: %s", strerror(errno));
	} else if (g_report->finished) {
		rc = g_report->rc;
		*error = g_report->error;
	} else {
		rc = -EIO;
		explain_death(g_report, status, timeout_ns, error);
		cachessd_error_append(error, " (seed %u: %s)", seed, settings.message);
	}
	munmap(g_report, sizeof(*g_report));
	return rc;
}
