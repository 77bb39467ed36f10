/* SPDX-License-Identifier: BSD-3-Clause */

#include "recorder.h"

#include "spdk/env.h"
#include "spdk/log.h"
#include "spdk/string.h"

#include <stdatomic.h>

#define RING_RECORDS (1U << 19)
#define CONTROL_RESERVE 1024 /* of those, kept from requests */
#define IDLE_SLEEP_US 2000

#define NOT_EXACT                                                                                  \
	"will not replay exactly: the drive was restored, and a replay starts from a new one, without its mapping and wear"

struct recorder {
	char *path;
	FILE *file;
	pthread_t thread;
	atomic_int write_errno;

	/* The owner's. */
	uint64_t requests;
	uint64_t lost;
	uint64_t lost_untold;
	_Atomic uint64_t added;

	_Alignas(64) _Atomic uint64_t taken;
	struct cachessd_record ring[RING_RECORDS];
};

static void
write_record(struct recorder *recorder, const struct cachessd_record *record)
{
	char line[CACHESSD_TRACE_MAX_LINE];
	size_t length = cachessd_record_format(record, line, sizeof(line));

	/* After a failure nothing more is written, so the file has no hole and no end record. */
	errno = EINVAL;
	if (recorder->write_errno == 0 &&
	    (length == 0 || fwrite_unlocked(line, length, 1, recorder->file) != 1)) {
		recorder->write_errno = errno;
	}
}

static void
flush(struct recorder *recorder)
{
	if (recorder->write_errno == 0 && fflush(recorder->file) != 0) {
		recorder->write_errno = errno;
	}
}

static void *
write_loop(void *arg)
{
	struct recorder *recorder = arg;
	bool ended = false, told = false;

	spdk_unaffinitize_thread();
	for (uint64_t taken = 0; !ended;) {
		uint64_t added = atomic_load_explicit(&recorder->added, memory_order_acquire);

		if (taken == added) {
			usleep(IDLE_SLEEP_US);
			continue;
		}
		while (taken < added) {
			const struct cachessd_record *record =
				&recorder->ring[taken++ % RING_RECORDS];

			write_record(recorder, record);
			ended = record->kind == CACHESSD_RECORD_END;
			if (record->kind == CACHESSD_RECORD_SET) {
				free((char *)record->text);
			}
			if (taken % 4096 == 0 || taken == added) {
				atomic_store_explicit(&recorder->taken, taken,
						      memory_order_release);
			}
		}
		flush(recorder);
		if (recorder->write_errno != 0 && !told) {
			SPDK_ERRLOG("the recording %s is cut short: %s\n", recorder->path,
				    spdk_strerror(recorder->write_errno));
			told = true;
		}
	}
	return NULL;
}

static uint64_t
room(const struct recorder *recorder)
{
	return RING_RECORDS - (atomic_load_explicit(&recorder->added, memory_order_relaxed) -
			       atomic_load_explicit(&recorder->taken, memory_order_acquire));
}

static void
push(struct recorder *recorder, const struct cachessd_record *record)
{
	uint64_t added = atomic_load_explicit(&recorder->added, memory_order_relaxed);

	recorder->ring[added % RING_RECORDS] = *record;
	atomic_store_explicit(&recorder->added, added + 1, memory_order_release);
}

static bool
lose(struct recorder *recorder)
{
	recorder->lost++;
	recorder->lost_untold++;
	return false;
}

/* Add a record unless that would leave fewer than `reserve` places. */
static bool
add(struct recorder *recorder, const struct cachessd_record *record, uint64_t reserve)
{
	if (room(recorder) < reserve + 2) {
		return lose(recorder);
	}
	if (recorder->lost_untold > 0) {
		push(recorder, &(struct cachessd_record){.kind = CACHESSD_RECORD_LOST,
							 .time_ns = record->time_ns,
							 .count = recorder->lost_untold});
		recorder->lost_untold = 0;
	}
	push(recorder, record);
	return true;
}

void
recorder_add_request(struct recorder *recorder, const struct cachessd_request *request)
{
	const struct cachessd_record record = {
		.kind = CACHESSD_RECORD_REQUEST,
		.op = request->op,
		.stream = request->stream,
		.fua = request->fua,
		.time_ns = request->arrival_ns,
		.offset = request->offset,
		.length = request->length,
	};

	recorder->requests += add(recorder, &record, CONTROL_RESERVE);
}

void
recorder_add_control(struct recorder *recorder, enum cachessd_record_kind kind, uint64_t now_ns)
{
	add(recorder, &(struct cachessd_record){.kind = kind, .time_ns = now_ns}, 2);
}

static void
print_setting(void *arg, const char *key, const char *value)
{
	fprintf(arg, "%s%s=%s", ftell(arg) == 0 ? "" : " ", key, value);
}

void
recorder_add_change(struct recorder *recorder, uint64_t now_ns,
		    const struct cachessd_config *config)
{
	struct cachessd_record record = {.kind = CACHESSD_RECORD_SET, .time_ns = now_ns};
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (stream != NULL) {
		cachessd_config_each(config, print_setting, stream);
		fclose(stream);
	}
	record.text = text;
	if (!(text == NULL ? lose(recorder) : add(recorder, &record, 2))) {
		free(text);
	}
}

static void
write_setting(void *arg, const char *key, const char *value)
{
	char text[2 * CACHESSD_VALUE_SIZE];

	snprintf(text, sizeof(text), "%s=%s", key, value);
	write_record(arg, &(struct cachessd_record){.kind = CACHESSD_RECORD_CONFIG, .text = text});
}

static void
write_head(struct recorder *recorder, const struct cachessd_config *config, bool restored)
{
	struct cachessd_record plugin = {.kind = CACHESSD_RECORD_PLUGIN};

	write_record(recorder, &(struct cachessd_record){.kind = CACHESSD_RECORD_RECORDING});
	if (restored) {
		SPDK_WARNLOG("the recording %s " NOT_EXACT "\n", recorder->path);
		fputs("# This recording " NOT_EXACT ".\n", recorder->file);
	}
	for (size_t i = 0; (plugin.text = cachessd_plugin_at(config, i)) != NULL; i++) {
		write_record(recorder, &plugin);
	}
	cachessd_config_each(config, write_setting, recorder);
	write_record(recorder, &(struct cachessd_record){.kind = CACHESSD_RECORD_COLUMNS});
	flush(recorder);
}

/* An empty file, or a pipe that has a reader. */
static FILE *
open_empty(const char *path, struct cachessd_error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
	struct stat status;
	FILE *file = NULL;

	if (fd < 0 || fstat(fd, &status) != 0) {
		cachessd_error_set(error, "record: %s: %s; name a file that you can create", path,
				   spdk_strerror(errno));
	} else if (status.st_size > 0 || S_ISBLK(status.st_mode)) {
		cachessd_error_set(error, "record: %s holds data; name a new file, or remove it",
				   path);
	} else if (fcntl(fd, F_SETFL, 0) != 0 || (file = fdopen(fd, "w")) == NULL) {
		cachessd_error_set(error, "record: %s: %s", path, spdk_strerror(errno));
	}
	if (file == NULL && fd >= 0) {
		close(fd);
	}
	return file;
}

static void
recorder_free(struct recorder *recorder, bool discard)
{
	struct stat status;

	if (recorder->file != NULL) {
		if (discard && fstat(fileno(recorder->file), &status) == 0 &&
		    S_ISREG(status.st_mode)) {
			unlink(recorder->path);
		}
		fclose(recorder->file);
	}
	free(recorder->path);
	free(recorder);
}

int
recorder_open(const char *path, const struct cachessd_config *config, bool restored,
	      struct recorder **made, struct cachessd_error *error)
{
	struct recorder *recorder = aligned_alloc(_Alignof(struct recorder), sizeof(*recorder));
	int failure;

	if (recorder == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	/* This also touches the ring, so that the reactor takes no page faults on it. */
	memset(recorder, 0, sizeof(*recorder));
	recorder->path = strdup(path);
	recorder->file = open_empty(path, error);
	if (recorder->file == NULL) {
		recorder_free(recorder, false);
		return -EINVAL;
	}
	write_head(recorder, config, restored);
	failure = recorder->path == NULL ? ENOMEM : recorder->write_errno;
	if (failure == 0) {
		failure = pthread_create(&recorder->thread, NULL, write_loop, recorder);
	}
	if (failure != 0) {
		recorder_free(recorder, recorder->path != NULL);
		return CACHESSD_FAIL(error, -EIO, "record: cannot write %s: %s", path,
				     spdk_strerror(failure));
	}
	*made = recorder;
	return 0;
}

static void
finish(struct recorder *recorder, uint64_t now_ns)
{
	add(recorder, &(struct cachessd_record){.kind = CACHESSD_RECORD_END, .time_ns = now_ns}, 0);
	pthread_join(recorder->thread, NULL);
}

void
recorder_close(struct recorder *recorder, uint64_t now_ns)
{
	finish(recorder, now_ns);
	if (recorder->lost > 0) {
		SPDK_ERRLOG("the recording %s lost %" PRIu64 " requests; use a faster disk\n",
			    recorder->path, recorder->lost);
	}
	recorder_free(recorder, false);
}

void
recorder_discard(struct recorder *recorder)
{
	finish(recorder, 0);
	recorder_free(recorder, true);
}

void
recorder_results(const struct recorder *recorder, const struct cachessd_writer *writer)
{
	writer->begin(writer->arg, "recording");
	writer->string(writer->arg, "path", recorder->path);
	cachessd_write_count(writer, "requests", recorder->requests);
	cachessd_write_count(writer, "lost", recorder->lost);
	if (recorder->write_errno != 0) {
		writer->string(writer->arg, "error", spdk_strerror(recorder->write_errno));
	}
	writer->end(writer->arg);
}
