/* SPDX-License-Identifier: BSD-3-Clause */

/* The state file, which docs/state-format.md describes. */

#include "state/options.h"

#include "base/stream.h"
#include "ssd/device.h"

#define MAGIC "cachessd state\n" /* with its NUL */
#define END_MARK "the end"	 /* likewise */
#define MAX_OPTIONS_BYTES MiB
#define BAD_CHECKSUM "a checksum is wrong"

/* In the file's order. */
static const size_t g_counters[] = {
	offsetof(struct cachessd_lifetime, reads),
	offsetof(struct cachessd_lifetime, writes),
	offsetof(struct cachessd_lifetime, read_bytes),
	offsetof(struct cachessd_lifetime, write_bytes),
	offsetof(struct cachessd_lifetime, flash_read_bytes),
	offsetof(struct cachessd_lifetime, flash_write_bytes),
	offsetof(struct cachessd_lifetime, busy_ns),
	offsetof(struct cachessd_lifetime, powered_ns),
	offsetof(struct cachessd_lifetime, power_cycles),
	offsetof(struct cachessd_lifetime, unsafe_shutdowns),
};

/* A file whose head has been read. */
struct saved {
	struct stream stream;
	struct cachessd_state_info info;
	struct cachessd_lifetime lifetime;
	bool has_tables;
	char *options;
};

static uint64_t *
counter(struct cachessd_lifetime *lifetime, size_t index)
{
	return (uint64_t *)((char *)lifetime + g_counters[index]);
}

/* `ftl` is NULL for a drive that has yet to be powered on. */
static int
write_state(FILE *file, const struct cachessd_config *config, const uint8_t uuid[16],
	    struct cachessd_lifetime *lifetime, const struct ftl *ftl, struct cachessd_error *error)
{
	char *options = state_options_format(config);
	struct stream stream;

	if (options == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	stream_init(&stream, file);
	stream_put_bytes(&stream, MAGIC, sizeof(MAGIC));
	stream_put(&stream, CACHESSD_STATE_VERSION, 4);
	stream_put_checksum(&stream);

	stream_put_bytes(&stream, uuid, 16);
	stream_put(&stream, settings_of(config)->capacity_bytes, 8);
	for (size_t i = 0; i < COUNT_OF(g_counters); i++) {
		stream_put(&stream, *counter(lifetime, i), 8);
	}
	stream_put(&stream, ftl != NULL, 4);
	stream_put(&stream, strlen(options), 4);
	stream_put_bytes(&stream, options, strlen(options));
	stream_put_checksum(&stream);
	free(options);

	if (ftl != NULL) {
		ftl_save(ftl, &stream);
		stream_put_checksum(&stream);
	}
	stream_put_bytes(&stream, END_MARK, sizeof(END_MARK));
	stream_drain(&stream);
	return stream.failure == 0
		       ? 0
		       : CACHESSD_FAIL(error, -stream.failure, "cannot write the state: %s",
				       strerror(stream.failure));
}

int
cachessd_state_write_new(FILE *file, const struct cachessd_config *config, const uint8_t uuid[16],
			 struct cachessd_error *error)
{
	struct cachessd_lifetime lifetime = {0};
	int rc;
	struct cachessd_config *copy = resolve_copy(config, &rc, error);

	if (copy != NULL) {
		rc = write_state(file, copy, uuid, &lifetime, NULL, error);
	}
	cachessd_config_destroy(copy);
	return rc;
}

/* Empty the buffer, and let each plane finish the block that it is collecting. */
static void
shut_down(struct cachessd_device *device)
{
	buffer_shut_down(&device->buffer);
	cachessd_device_drain(device, device->events.now_ns);
	ftl_stop_gc(&device->ftl);
	while (device->events.next_ns != EVENT_NEVER) {
		cachessd_device_advance(device, device->events.next_ns);
	}
}

int
cachessd_state_write(FILE *file, struct cachessd_device *device, const uint8_t uuid[16],
		     struct cachessd_error *error)
{
	struct cachessd_lifetime lifetime;

	if (device->inside > 0) {
		return CACHESSD_FAIL(error, -EBUSY,
				     "cannot save a drive with requests inside; let them finish");
	}
	shut_down(device);
	cachessd_device_lifetime(device, &lifetime);
	return write_state(file, device->config, uuid, &lifetime, &device->ftl, error);
}

static bool
ends_with_mark(FILE *file)
{
	char mark[sizeof(END_MARK)];

	return fseek(file, -(long)sizeof(mark), SEEK_END) == 0 &&
	       fread(mark, sizeof(mark), 1, file) == 1 && memcmp(mark, END_MARK, sizeof(mark)) == 0;
}

/* Reading has met `fault`, which may only be the symptom. */
static int
refuse(const struct stream *stream, const char *fault, struct cachessd_error *error)
{
	if (stream->failure != 0) {
		return CACHESSD_FAIL(error, -stream->failure, "cannot read the state: %s",
				     strerror(stream->failure));
	}
	/* A damaged length also leads past the end. */
	if (stream->ended && !ends_with_mark(stream->file)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "the state file is truncated; put back a whole copy");
	}
	return CACHESSD_FAIL(error, -EINVAL, "the state file is damaged (%s); put back a good copy",
			     stream->ended ? "a length is wrong" : fault);
}

static int
read_preamble(struct stream *stream, struct cachessd_error *error)
{
	uint64_t version;

	for (size_t i = 0; i < sizeof(MAGIC); i++) {
		if (stream_get(stream, 1) != (uint8_t)MAGIC[i] && !stream->ended) {
			return CACHESSD_FAIL(
				error, -EINVAL,
				"this is not a cachessd state file; move it away, or use another path");
		}
	}
	version = stream_get(stream, 4);
	if (!stream_get_checksum(stream)) {
		return refuse(stream, BAD_CHECKSUM, error);
	}
	if (version > CACHESSD_STATE_VERSION) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"the state file is of version %u, and this cachessd reads up to version %d; use a newer one",
			(unsigned)version, CACHESSD_STATE_VERSION);
	}
	return version == 0 ? refuse(stream, "there is no version 0", error) : 0;
}

/* The caller frees saved->options, even if this fails. */
static int
read_head(FILE *file, struct saved *saved, struct cachessd_error *error)
{
	struct stream *stream = &saved->stream;
	uint64_t has_tables, length;
	int rc;

	clearerr(file);
	if (fseek(file, 0, SEEK_SET) != 0) {
		return CACHESSD_FAIL(error, -EIO, "cannot read the state: %s", strerror(errno));
	}
	stream_init(stream, file);
	rc = read_preamble(stream, error);
	if (rc != 0) {
		return rc;
	}
	stream_get_bytes(stream, saved->info.uuid, sizeof(saved->info.uuid));
	saved->info.capacity_bytes = stream_get(stream, 8);
	for (size_t i = 0; i < COUNT_OF(g_counters); i++) {
		*counter(&saved->lifetime, i) = stream_get(stream, 8);
	}
	saved->info.power_cycles = saved->lifetime.power_cycles;
	has_tables = stream_get(stream, 4);
	length = stream_get(stream, 4);
	if (has_tables > 1 || length > MAX_OPTIONS_BYTES) {
		return refuse(stream, "its head is impossible", error);
	}
	saved->has_tables = has_tables;
	saved->options = calloc(1, length + 1);
	if (saved->options == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	stream_get_bytes(stream, saved->options, length);
	if (!stream_get_checksum(stream)) {
		return refuse(stream, BAD_CHECKSUM, error);
	}
	return strlen(saved->options) == length && state_options_valid(saved->options)
		       ? 0
		       : refuse(stream, "an option is malformed", error);
}

int
cachessd_state_read_config(FILE *file, struct cachessd_config *config,
			   struct cachessd_state_info *info, struct cachessd_error *error)
{
	struct saved saved = {0};
	int rc = read_head(file, &saved, error);

	if (rc == 0) {
		rc = state_options_apply(saved.options, config, error);
	}
	if (rc == 0) {
		*info = saved.info;
	}
	free(saved.options);
	return rc;
}

/* Returns what is wrong with the rest of the file, or NULL. */
static const char *
read_rest(struct saved *saved, struct cachessd_device *device)
{
	struct stream *stream = &saved->stream;
	char mark[sizeof(END_MARK)];

	if (saved->info.capacity_bytes != device->info.capacity_bytes) {
		return "it has two capacities";
	}
	if (saved->has_tables) {
		const char *fault = ftl_load(&device->ftl, stream);

		if (fault != NULL || !stream_get_checksum(stream)) {
			return fault != NULL ? fault : BAD_CHECKSUM;
		}
	}
	stream_get_bytes(stream, mark, sizeof(mark));
	if (stream->ended || memcmp(mark, END_MARK, sizeof(mark)) != 0 ||
	    stream->at != stream->end || fgetc(stream->file) != EOF) {
		return "it does not end where it should";
	}
	return NULL;
}

static int
load(struct cachessd_device *device, void *arg, struct cachessd_error *error)
{
	struct saved *saved = arg;
	const char *fault = read_rest(saved, device);

	if (fault != NULL) {
		return refuse(&saved->stream, fault, error);
	}
	if (!saved->has_tables) {
		ftl_precondition(&device->ftl, device->settings.seed);
	}
	device->past = saved->lifetime;
	return 0;
}

int
cachessd_state_restore(FILE *file, const struct cachessd_config *config, uint64_t crashes,
		       struct cachessd_device **device, struct cachessd_error *error)
{
	struct cachessd_config *copy = NULL;
	struct saved saved = {0};
	int rc = read_head(file, &saved, error);

	if (rc == 0) {
		copy = resolve_copy(config, &rc, error);
	}
	if (copy != NULL) {
		rc = state_options_check_shape(saved.options, copy, error);
	}
	if (rc == 0) {
		saved.lifetime.power_cycles += crashes;
		saved.lifetime.unsafe_shutdowns += crashes;
		rc = device_make(copy, load, &saved, device, error);
	}
	cachessd_config_destroy(copy);
	free(saved.options);
	return rc;
}
