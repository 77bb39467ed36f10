/* SPDX-License-Identifier: BSD-3-Clause */

#include "background.h"

#include "spdk/env.h"

struct task {
	pthread_t thread;
	spdk_msg_fn work;
	spdk_msg_fn then;
	void *arg;
};

static void
on_worked(void *arg)
{
	struct task *task = arg;

	pthread_join(task->thread, NULL);
	task->then(task->arg);
	free(task);
}

static void *
run(void *arg)
{
	struct task *task = arg;

	spdk_unaffinitize_thread();
	task->work(task->arg);
	spdk_thread_send_msg(spdk_thread_get_app_thread(), on_worked, task);
	return NULL;
}

void
background_run(spdk_msg_fn work, spdk_msg_fn then, void *arg)
{
	struct task *task = malloc(sizeof(*task));

	if (task != NULL) {
		*task = (struct task){.work = work, .then = then, .arg = arg};
		if (pthread_create(&task->thread, NULL, run, task) == 0) {
			return;
		}
		free(task);
	}
	work(arg);
	spdk_thread_send_msg(spdk_thread_get_app_thread(), then, arg);
}
