/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Over vfio-user, fio polls queues in its own memory, so a drive that has lost them looks like one
 * that is slow. Only the target can tell which. A question would disturb the measurement, so it is
 * asked only once fio has waited a whole tick with no I/O succeeding.
 */

#include "watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICKS_PER_S 4
#define SOCKET_CHECK_TICKS (5 * TICKS_PER_S)
#define STOP_PATIENCE_S 2
#define REPORT_PATIENCE_S 10

static int64_t
power_cycles(struct json_object *results)
{
	return json_object_get_int64(json_at(results, "lifetime.power_cycles"));
}

static void
ask(struct fio_watch *watch)
{
	struct json_object *params = json_literal("{'brief':true}");

	if (watch->drive != NULL) {
		json_add_text(params, "name", watch->drive);
	}
	watch->asked_while_blocked = watch->shim->blocked > 0;
	fio_link_send(watch->link, "bdev_cachessd_get_stats", params);
	watch->asking = true;
}

/* The drive's results, or NULL. */
static struct json_object *
take_answer(struct fio_watch *watch)
{
	watch->asking = false;
	return fio_link_receive(watch->link);
}

int
fio_watch_open(struct fio_watch *watch, struct fio_link *link)
{
	static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGCHLD, SIGALRM};
	struct json_object *results = fio_link_results(link);
	sigset_t signals;

	*watch = (struct fio_watch){.link = link, .drive = link->bdev};
	if (results == NULL) {
		/* The bdev is not ours, but may be stacked on one that is. */
		watch->drive = NULL;
		results = fio_link_ask(link, "bdev_cachessd_get_stats", NULL);
	}
	watch->power_cycles = power_cycles(results);
	json_object_put(results);
	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		sigaddset(&signals, numbers[i]);
	}
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &watch->first_mask);
	if ((watch->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC)) < 0 ||
	    (watch->shim_fd = memfd_create("cachessd-fio", 0)) < 0 ||
	    ftruncate(watch->shim_fd, sizeof(*watch->shim)) != 0 ||
	    (watch->shim = mmap(NULL, sizeof(*watch->shim), PROT_READ | PROT_WRITE, MAP_SHARED,
				watch->shim_fd, 0)) == MAP_FAILED) {
		return cli_fail(EXIT_FAILURE, "cannot prepare to run fio: %s", strerror(errno));
	}
	return 0;
}

static bool
is_over_vfio_user(const struct fio_watch *watch)
{
	return strcmp(json_text(watch->link->address, "trtype"), "VFIOUSER") == 0;
}

/* The signal ends the jobs that are asleep or have yet to start. */
static void
abandon(struct fio_watch *watch, enum fio_trouble trouble)
{
	if (watch->trouble == FIO_NO_TROUBLE) {
		watch->trouble = trouble;
		watch->shim->abandoned = true;
		kill(watch->pid, watch->shim->blocked > 0 ? SIGKILL : SIGTERM);
	}
}

/* A vfio-user client maps the drive's doorbells as soon as it has been let in. */
static bool
has_attached(pid_t pid)
{
	char *path = cli_format("/proc/%d/maps", (int)pid), *line = NULL;
	FILE *maps = fopen(path, "re");
	bool found = maps == NULL;
	size_t size = 0;

	while (!found && getline(&line, &size, maps) > 0) {
		found = strstr(line, "/bar0 (deleted)") != NULL;
	}
	if (maps != NULL) {
		fclose(maps);
	}
	free(line);
	free(path);
	return found;
}

/* A VM that starts just as fio does may get the socket, and then fio would wait for it to end. */
static bool
has_lost_socket(struct fio_watch *watch)
{
	watch->attached = watch->attached || has_attached(watch->pid);
	return !watch->attached && watch->ticks % SOCKET_CHECK_TICKS == 0 && !watch->asking &&
	       fio_link_is_taken(watch->link, json_text(watch->link->address, "traddr")) &&
	       !has_attached(watch->pid);
}

static void
on_tick(struct fio_watch *watch)
{
	bool blocked = watch->shim->blocked > 0;
	bool waited = atomic_exchange(&watch->shim->waited, false);
	bool succeeded = atomic_exchange(&watch->shim->succeeded, false);

	watch->ticks++;
	watch->stalled_ticks = (waited || blocked) && !succeeded ? watch->stalled_ticks + 1 : 0;
	if (watch->trouble != FIO_NO_TROUBLE) {
		if (blocked || ++watch->trouble_ticks > REPORT_PATIENCE_S * TICKS_PER_S) {
			kill(watch->pid, SIGKILL);
		}
	} else if (watch->told_to_stop && watch->stalled_ticks > STOP_PATIENCE_S * TICKS_PER_S) {
		abandon(watch, FIO_NO_ANSWER);
	} else if (has_lost_socket(watch)) {
		abandon(watch, FIO_SOCKET_TAKEN);
	} else if (!watch->asking && (watch->shim->in_doubt ||
				      (watch->stalled_ticks > 0 && is_over_vfio_user(watch)))) {
		ask(watch);
	}
}

static void
on_signal(struct fio_watch *watch)
{
	struct signalfd_siginfo info;

	if (read(watch->signal_fd, &info, sizeof(info)) < 0 || info.ssi_signo == SIGCHLD) {
		return;
	}
	if (info.ssi_signo == SIGALRM) {
		on_tick(watch);
		return;
	}
	/* What comes from the terminal has reached fio too. */
	if (info.ssi_code != SI_KERNEL) {
		kill(watch->pid, (int)info.ssi_signo);
	}
	watch->told_to_stop |= info.ssi_signo != SIGUSR1;
}

/* While fio attaches or detaches, it is rightly not among the drive's hosts. */
static bool
is_disconnected(const struct fio_watch *watch, struct json_object *results)
{
	return results != NULL && watch->drive != NULL && is_over_vfio_user(watch) &&
	       !watch->asked_while_blocked && watch->shim->blocked == 0 &&
	       !fio_link_lists_client(results, json_text(watch->link->address, "traddr"));
}

/* Unasked, the RPC socket stirs only when it closes. */
static void
on_answer(struct fio_watch *watch)
{
	struct json_object *results = take_answer(watch);

	if (watch->link->rpc < 0) {
		abandon(watch, FIO_TARGET_GONE);
	} else if (power_cycles(results) > watch->power_cycles) {
		abandon(watch, FIO_POWER_CUT);
	} else if (is_disconnected(watch, results)) {
		abandon(watch, FIO_DISCONNECTED);
	}
	json_object_put(results);
	watch->shim->in_doubt = false;
}

/* Returns fio's wait status. */
static int
wait_for_end(struct fio_watch *watch)
{
	const struct timeval tick = {.tv_usec = 1000000 / TICKS_PER_S};
	int status = 0;

	setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
	while (waitpid(watch->pid, &status, WNOHANG) == 0) {
		struct pollfd fds[] = {{watch->signal_fd, POLLIN}, {watch->link->rpc, POLLIN}};

		poll(fds, COUNT_OF(fds), -1);
		if (fds[1].revents != 0 || watch->link->rpc < 0) {
			on_answer(watch);
		}
		if (fds[0].revents != 0) {
			on_signal(watch);
		}
	}
	return status;
}

/* fio may have failed, or got over a cut, before the watch noticed anything. */
static void
find_missed_trouble(struct fio_watch *watch, bool failed)
{
	struct json_object *results;
	bool cut;

	if (watch->asking) {
		json_object_put(take_answer(watch));
	}
	ask(watch);
	results = take_answer(watch);
	cut = power_cycles(results) > watch->power_cycles;
	json_object_put(results);
	if (failed && watch->link->rpc < 0) {
		watch->trouble = FIO_TARGET_GONE;
	} else if (failed && cut) {
		watch->trouble = FIO_POWER_CUT;
	} else if (cut) {
		cli_say("warning", "the drive's power was cut during the run, and fio went on");
	}
}

int
fio_watch_run(struct fio_watch *watch, pid_t pid)
{
	int status;

	watch->pid = pid;
	watch->attached = !is_over_vfio_user(watch) || watch->link->is_private;
	status = wait_for_end(watch);
	if (watch->trouble == FIO_NO_TROUBLE) {
		find_missed_trouble(watch, status != 0);
	} else if (watch->asking) {
		fio_link_hang_up(watch->link);
	}
	switch (watch->trouble) {
	case FIO_TARGET_GONE:
		return cli_fail(EXIT_FAILURE,
				"the target stopped during the run; serve the drive again");
	case FIO_POWER_CUT:
		return cli_fail(
			EXIT_FAILURE,
			"the drive's power was cut, which ended the run; the drive is ready for another");
	case FIO_DISCONNECTED:
		return cli_fail(EXIT_FAILURE,
				"the target disconnected fio; is the drive still exported there?");
	case FIO_SOCKET_TAKEN:
		return cli_fail(EXIT_FAILURE,
				"another client took %s/cntrl as fio started; run it again",
				json_text(watch->link->address, "traddr"));
	case FIO_NO_ANSWER:
		return cli_fail(
			EXIT_FAILURE,
			"fio was made to stop without the drive, which had not answered for %d s; is the target frozen?",
			STOP_PATIENCE_S);
	default:
		watch->death_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
}
