/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading and changing a running drive. Each call goes to the owner and back, and holds the
 * bdev open meanwhile so that the drive cannot be deleted under it.
 */

#include "controller.h"
#include "limit_meter.h"
#include "nvme/hosts.h"
#include "overlay.h"
#include "recorder.h"

#include "cachessd/power.h"

#include "spdk/log.h"

struct control {
	struct drive *drive;
	struct spdk_bdev_desc *desc;
	bdev_cachessd_done_fn done;
	void *arg;
	int rc;
	struct cachessd_error error;

	bdev_cachessd_edit_fn edit;
	struct cachessd_config *config;

	struct cachessd_lifetime *lifetime;

	bool safe; /* a power cut that follows the hosts' shutdown */

	bool reset;
	struct spdk_json_write_ctx *json;
	struct cachessd_histogram lateness;
	struct nvme_host_list hosts;
};

static void
on_bdev_event(enum spdk_bdev_event_type type, struct spdk_bdev *bdev, void *arg)
{
	/* A removal waits the moment that the call takes. */
}

static int
control_open(const char *name, bdev_cachessd_done_fn done, void *arg, struct control **opened,
	     struct cachessd_error *error)
{
	struct drive *drive = drive_find(name, error);
	struct control *control;

	if (drive == NULL) {
		return -ENODEV;
	}
	control = calloc(1, sizeof(*control));
	if (control == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	if (spdk_bdev_open_ext(drive->bdev.name, false, on_bdev_event, NULL, &control->desc) != 0) {
		free(control);
		return CACHESSD_FAIL(error, -ENODEV, "%s is being deleted", drive->bdev.name);
	}
	control->drive = drive;
	control->done = done;
	control->arg = arg;
	*opened = control;
	return 0;
}

static void
control_close(void *arg)
{
	struct control *control = arg;

	if (control->config != NULL && control->rc == 0) {
		cachessd_config_destroy(control->drive->config);
		control->drive->config = control->config;
	} else {
		cachessd_config_destroy(control->config);
	}
	control->done(control->arg, control->rc, control->rc == 0 ? NULL : &control->error);
	spdk_bdev_close(control->desc);
	free(control);
}

/* The model's time for an input that comes now. */
static uint64_t
catch_up(struct drive *drive)
{
	cachessd_device_advance(drive->model, drive_now_ns(drive));
	return cachessd_device_now(drive->model);
}

static void
json_begin(void *w, const char *name)
{
	spdk_json_write_named_object_begin(w, name);
}

static void
json_end(void *w)
{
	spdk_json_write_object_end(w);
}

static void
json_string(void *w, const char *name, const char *value)
{
	spdk_json_write_named_string(w, name, value);
}

static void
json_number(void *w, const char *name, const char *text)
{
	spdk_json_write_name(w, name);
	spdk_json_write_val_raw(w, text, strlen(text));
}

static void
write_stats(void *arg)
{
	struct control *control = arg;
	struct drive *drive = control->drive;
	const struct cachessd_writer writer = {control->json, json_begin, json_end, json_string,
					       json_number};
	uint64_t now_ns = catch_up(drive);

	spdk_json_write_object_begin(control->json);
	cachessd_device_results(drive->model, &writer);
	spdk_json_write_named_object_begin(control->json, "live");
	cachessd_write_latency(&writer, "lateness_us", &control->lateness);
	if (drive->meter != NULL) {
		meter_results(drive->meter, &writer);
	}
	nvme_host_list_drain(&control->hosts, control->json);
	if (drive->recorder != NULL) {
		recorder_results(drive->recorder, &writer);
	}
	spdk_json_write_object_end(control->json);
	spdk_json_write_object_end(control->json);

	if (control->reset) {
		cachessd_device_reset_results(drive->model, now_ns);
		if (drive->meter != NULL) {
			meter_reset(drive->meter);
		}
		if (drive->recorder != NULL) {
			recorder_add_control(drive->recorder, CACHESSD_RECORD_RESET, now_ns);
		}
	}
	spdk_thread_send_msg(spdk_thread_get_app_thread(), control_close, control);
}

static void
collect_lateness(struct control *control, struct cachessd_histogram *lateness)
{
	cachessd_histogram_merge(&control->lateness, lateness);
	if (control->reset) {
		memset(lateness, 0, sizeof(*lateness));
	}
}

static void
collect_channel(struct spdk_io_channel_iter *iter)
{
	struct drive_channel *channel =
		spdk_io_channel_get_ctx(spdk_io_channel_iter_get_channel(iter));
	struct control *control = spdk_io_channel_iter_get_ctx(iter);

	collect_lateness(control, &channel->lateness);
	if (control->reset) {
		channel->metered_late_ns = 0;
	}
	spdk_for_each_channel_continue(iter, 0);
}

static void
on_collected(struct spdk_io_channel_iter *iter, int status)
{
	struct control *control = spdk_io_channel_iter_get_ctx(iter);

	spdk_thread_send_msg(control->drive->owner, write_stats, control);
}

static void
on_hosts_listed(void *arg)
{
	struct control *control = arg;

	pthread_mutex_lock(&control->drive->lock);
	collect_lateness(control, &control->drive->retired_lateness);
	pthread_mutex_unlock(&control->drive->lock);
	spdk_for_each_channel(control->drive, collect_channel, control, on_collected);
}

int
bdev_cachessd_get_stats(const char *name, bool reset,
			struct spdk_json_write_ctx *(*begin)(void *arg), bdev_cachessd_done_fn done,
			void *arg, struct cachessd_error *error)
{
	struct control *control;
	int rc = control_open(name, done, arg, &control, error);

	if (rc != 0) {
		return rc;
	}
	control->reset = reset;
	control->json = begin(arg);
	nvme_host_list_fill(&control->hosts, &control->drive->bdev, on_hosts_listed, control);
	return 0;
}

static void
start_meter(void *arg)
{
	struct control *control = arg;

	if (control->drive->meter == NULL) {
		meter_start(control->drive);
	}
	spdk_thread_send_msg(spdk_thread_get_app_thread(), control_close, control);
}

int
bdev_cachessd_start_meter(const char *name, bdev_cachessd_done_fn done, void *arg,
			  struct cachessd_error *error)
{
	struct control *control;
	int rc = control_open(name, done, arg, &control, error);

	if (rc == 0) {
		spdk_thread_send_msg(control->drive->owner, start_meter, control);
	}
	return rc;
}

static void
read_lifetime(void *arg)
{
	struct control *control = arg;

	catch_up(control->drive);
	cachessd_device_lifetime(control->drive->model, control->lifetime);
	spdk_thread_send_msg(spdk_thread_get_app_thread(), control_close, control);
}

int
bdev_cachessd_get_lifetime(const char *name, struct cachessd_lifetime *lifetime,
			   bdev_cachessd_done_fn done, void *arg, struct cachessd_error *error)
{
	struct control *control;
	int rc = control_open(name, done, arg, &control, error);

	if (rc == 0) {
		control->lifetime = lifetime;
		spdk_thread_send_msg(control->drive->owner, read_lifetime, control);
	}
	return rc;
}

static int
reconfigure(struct control *control)
{
	struct drive *drive = control->drive;
	struct cachessd_error *error = &control->error;
	uint64_t now_ns;
	int rc;

	control->config = cachessd_config_copy(cachessd_device_config(drive->model));
	if (control->config == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	if (control->edit(control->arg, control->config, error) != 0 ||
	    drive_check_online(control->config, error) != 0) {
		return -EINVAL;
	}
	now_ns = catch_up(drive);
	rc = cachessd_device_reconfigure(drive->model, control->config, now_ns, error);
	if (rc == 0 && drive->recorder != NULL) {
		recorder_add_change(drive->recorder, now_ns, control->config);
	}
	return rc;
}

static void
apply_options(void *arg)
{
	struct control *control = arg;

	control->rc = reconfigure(control);
	spdk_thread_send_msg(spdk_thread_get_app_thread(), control_close, control);
}

int
bdev_cachessd_set_options(const char *name, bdev_cachessd_edit_fn edit, bdev_cachessd_done_fn done,
			  void *arg, struct cachessd_error *error)
{
	struct control *control;
	int rc = control_open(name, done, arg, &control, error);

	if (rc == 0) {
		control->edit = edit;
		spdk_thread_send_msg(control->drive->owner, apply_options, control);
	}
	return rc;
}

static void
power_on(void *arg)
{
	struct control *control = arg;

	control->drive->power_cuts--;
	spdk_thread_send_msg(spdk_thread_get_app_thread(), control_close, control);
}

static void
on_hosts_stopped(void *arg)
{
	struct control *control = arg;

	spdk_thread_send_msg(control->drive->owner, power_on, control);
}

static void
stop_hosts(void *arg)
{
	struct control *control = arg;

	nvme_stop_hosts(&control->drive->bdev, on_hosts_stopped, control);
}

/* It stays off until the hosts have stopped, or their next flush would vouch for lost writes. */
static void
power_off(void *arg)
{
	struct control *control = arg;
	struct drive *drive = control->drive;
	uint64_t now_ns = catch_up(drive);

	drive->power_cuts++;
	if (control->safe) {
		cachessd_device_power_cycle(drive->model, now_ns);
	} else {
		cachessd_device_power_cut(drive->model, now_ns);
	}
	if (drive->overlay != NULL) {
		/* Reads that the model has finished must not see the store as the cut leaves it. */
		drive->polled = false;
		drive_owner_poll(drive);
		overlay_cut(drive->overlay);
	}
	if (drive->recorder != NULL) {
		recorder_add_control(drive->recorder,
				     control->safe ? CACHESSD_RECORD_POWER_CYCLE
						   : CACHESSD_RECORD_POWER_CUT,
				     now_ns);
	}
	spdk_thread_send_msg(spdk_thread_get_app_thread(), stop_hosts, control);
}

int
bdev_cachessd_power_cut(const char *name, bdev_cachessd_done_fn done, void *arg,
			struct cachessd_error *error)
{
	struct control *control;
	int rc = control_open(name, done, arg, &control, error);

	if (rc == 0) {
		control->safe = nvme_hosts_have_shut_down(&control->drive->bdev);
		spdk_thread_send_msg(control->drive->owner, power_off, control);
	}
	return rc;
}
