/* SPDX-License-Identifier: BSD-3-Clause */

#include "background.h"

#include "spdk/env.h"

struct errand {
	pthread_t thread;
	spdk_msg_fn work;
	spdk_msg_fn then;
	void *arg;
};

static void
on_worked(void *arg)
{
	struct errand *errand = arg;

	pthread_join(errand->thread, NULL);
	errand->then(errand->arg);
	free(errand);
}

static void *
run(void *arg)
{
	struct errand *errand = arg;

	spdk_unaffinitize_thread();
	errand->work(errand->arg);
	spdk_thread_send_msg(spdk_thread_get_app_thread(), on_worked, errand);
	return NULL;
}

void
errand_run(spdk_msg_fn work, spdk_msg_fn then, void *arg)
{
	struct errand *errand = malloc(sizeof(*errand));

	if (errand != NULL) {
		*errand = (struct errand){.work = work, .then = then, .arg = arg};
		if (pthread_create(&errand->thread, NULL, run, errand) == 0) {
			return;
		}
		free(errand);
	}
	work(arg);
	spdk_thread_send_msg(spdk_thread_get_app_thread(), then, arg);
}
