/* SPDX-License-Identifier: BSD-3-Clause */

#include "cachessd/drive_file.h"

#include "base/util.h"
#include "state/disk.h"
#include "state/state.h"
#include "state/zone_marks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define STORE_PREFIX "file:"

const char *
cachessd_drive_file_path(const char *store)
{
	size_t length = strlen(STORE_PREFIX);

	return store != NULL && strncmp(store, STORE_PREFIX, length) == 0 && store[length] != '\0'
		       ? store + length
		       : NULL;
}

static bool
is_null(const uint8_t uuid[CACHESSD_UUID_BYTES])
{
	return memcmp(uuid, (uint8_t[CACHESSD_UUID_BYTES]){0}, CACHESSD_UUID_BYTES) == 0;
}

int
cachessd_drive_file_new_uuid(uint8_t uuid[CACHESSD_UUID_BYTES], struct cachessd_error *error)
{
	if (getentropy(uuid, CACHESSD_UUID_BYTES) != 0) {
		return CACHESSD_FAIL(error, -EIO, "cannot make a UUID: %s", strerror(errno));
	}
	/* RFC 4122: version 4, and that RFC's variant. */
	uuid[6] = (uuid[6] & 0x0f) | 0x40;
	uuid[8] = (uuid[8] & 0x3f) | 0x80;
	return 0;
}

static int
blame(const char *path, int rc, struct cachessd_error *error)
{
	struct cachessd_error cause = *error;

	return rc == 0 ? 0 : CACHESSD_FAIL(error, rc, "%s: %s", path, cause.message);
}

int
cachessd_drive_file_read_config(const char *path, struct cachessd_config *config,
				struct cachessd_error *error)
{
	char *real = realpath(path, NULL);
	char *state_path = disk_suffixed(real, CACHESSD_DRIVE_FILE_STATE);
	FILE *state = state_path == NULL ? NULL : fopen(state_path, "rbe");
	struct cachessd_state_info info;
	int rc = 0;

	if (state != NULL) {
		rc = blame(state_path, cachessd_state_read_config(state, config, &info, error),
			   error);
		fclose(state);
	}
	free(state_path);
	free(real);
	return rc;
}

/* `how` is LOCK_EX or LOCK_SH. */
static int
lock_and_name(struct cachessd_drive_file *file, const char *path, int how,
	      struct cachessd_error *error)
{
	if (flock(file->fd, how | LOCK_NB) != 0) {
		file->made_data = false;
		return CACHESSD_FAIL(error, -EINVAL,
				     "%s is in use; stop that drive, or name another file", path);
	}
	file->state_path = disk_suffixed(file->path, CACHESSD_DRIVE_FILE_STATE);
	file->marker_path = disk_suffixed(file->path, CACHESSD_DRIVE_FILE_MARKER);
	return file->state_path == NULL || file->marker_path == NULL
		       ? CACHESSD_FAIL(error, -ENOMEM, "out of memory")
		       : 0;
}

static int
lock_data(struct cachessd_drive_file *file, const char *path, struct cachessd_error *error)
{
	file->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	file->made_data = file->fd >= 0;
	if (file->fd < 0 && errno == EEXIST) {
		file->fd = open(path, O_RDWR | O_CLOEXEC);
	}
	if (file->fd < 0 || (file->path = realpath(path, NULL)) == NULL) {
		return disk_fail(path, error);
	}
	return lock_and_name(file, path, LOCK_EX, error);
}

/* The state comes before the data has a size, so data with no state is never ours. */
static int
make_state(struct cachessd_drive_file *file, const struct cachessd_config *config,
	   struct cachessd_error *error)
{
	struct replacement new;
	int rc = disk_replace_begin(&new, file->state_path, error);

	if (rc == 0 && is_null(file->saved.uuid)) {
		rc = cachessd_drive_file_new_uuid(file->saved.uuid, error);
	}
	unlink(file->marker_path);
	if (rc == 0) {
		rc = cachessd_state_write_new(new.stream, config, file->saved.uuid, error);
	}
	file->made_state = true;
	return disk_replace_end(&new, rc, error);
}

/* The marker holds the save that it follows, and the starts since. One of an older save is void. */
static void
read_marker(struct cachessd_drive_file *file)
{
	FILE *marker = fopen(file->marker_path, "re");
	char line[64], *rest;

	if (marker == NULL) {
		return;
	}
	if (fgets(line, sizeof(line), marker) != NULL &&
	    strtoull(line, &rest, 10) == file->saved.power_cycles) {
		file->crashes = MIN(strtoull(rest, NULL, 10), UINT32_MAX);
		zone_marks_read(file, marker);
	}
	fclose(marker);
}

/* Read the head of the state, and check that it goes with data of `size` bytes. */
static int
read_head(struct cachessd_drive_file *file, FILE *state, uint64_t size,
	  struct cachessd_error *error)
{
	struct cachessd_config *scratch = cachessd_config_create();
	struct cachessd_state_info info;
	int rc = scratch == NULL ? CACHESSD_FAIL(error, -ENOMEM, "out of memory")
				 : cachessd_state_read_config(state, scratch, &info, error);

	cachessd_config_destroy(scratch);
	if (rc != 0) {
		return blame(file->state_path, rc, error);
	}
	/* Only a drive that has never run can still be without its size. */
	if (size != info.capacity_bytes && (size != 0 || info.power_cycles != 0)) {
		return CACHESSD_FAIL(error, -EINVAL,
				     "%s has %" PRIu64 " bytes, but %s is of a drive of %" PRIu64
				     "; put the right file back",
				     file->path, size, file->state_path, info.capacity_bytes);
	}
	if (!is_null(file->saved.uuid) &&
	    memcmp(file->saved.uuid, info.uuid, sizeof(info.uuid)) != 0) {
		return CACHESSD_FAIL(error, -EINVAL, "uuid: %s has another; leave it out",
				     file->path);
	}
	file->saved = info;
	read_marker(file);
	return 0;
}

static int
restore(struct cachessd_drive_file *file, FILE *state, const struct cachessd_config *config,
	uint64_t size, struct cachessd_device **model, struct cachessd_error *error)
{
	int rc = read_head(file, state, size, error);

	if (rc == 0 && size == 0) {
		rc = cachessd_drive_file_check_size(file->fd, file->path,
						    file->saved.capacity_bytes, error);
	}
	if (rc == 0) {
		rc = blame(file->state_path,
			   cachessd_state_restore(state, config, file->crashes, model, error),
			   error);
	}
	if (rc == 0) {
		rc = zone_marks_meet(file, *model, error);
	}
	if (rc == 0 && size == 0 && ftruncate(file->fd, (off_t)file->saved.capacity_bytes) != 0) {
		rc = disk_fail(file->path, error);
	}
	return rc;
}

static int
open_locked(struct cachessd_drive_file *file, const struct cachessd_config *config,
	    struct cachessd_device **model, struct cachessd_error *error)
{
	bool has_state = access(file->state_path, F_OK) == 0;
	struct stat status;
	FILE *state;
	int rc;

	if (fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    (!has_state && status.st_size > 0)) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s is not a cachessd drive, as it has no %s; name a new file, or make a drive of it with `cachessd image import`",
			file->path, file->state_path);
	}
	if (has_state && file->made_data) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s is missing, but %s is there; put the one back, or remove the other",
			file->path, file->state_path);
	}
	rc = has_state ? 0 : make_state(file, config, error);
	if (rc != 0) {
		return rc;
	}
	state = fopen(file->state_path, "rbe");
	if (state == NULL) {
		return disk_fail(file->state_path, error);
	}
	rc = restore(file, state, config, status.st_size, model, error);
	fclose(state);
	return rc;
}

static int
check_stopped(struct cachessd_drive_file *file, const char *path, struct cachessd_error *error)
{
	struct stat status;
	FILE *state;
	int rc;

	/* Without O_NONBLOCK, a FIFO would wait for a writer. */
	file->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &status) != 0 ||
	    (file->path = realpath(path, NULL)) == NULL) {
		return CACHESSD_FAIL(error, -EINVAL, "%s: %s; name the file of a stopped drive",
				     path, strerror(errno));
	}
	rc = lock_and_name(file, path, LOCK_SH, error);
	if (rc != 0) {
		return rc;
	}
	state = fopen(file->state_path, "rbe");
	if (state == NULL) {
		return CACHESSD_FAIL(
			error, -EINVAL,
			"%s is not a cachessd drive (%s: %s); name the file of a stopped drive",
			path, file->state_path, strerror(errno));
	}
	rc = read_head(file, state, status.st_size, error);
	fclose(state);
	return rc;
}

/* Give the file to the caller if `rc` is 0, and undo it otherwise. */
static int
hand_over(struct cachessd_drive_file *file, int rc, struct cachessd_drive_file **opened)
{
	if (rc == 0) {
		*opened = file;
	} else {
		cachessd_drive_file_close(file, true);
	}
	return rc;
}

int
cachessd_drive_file_open(const char *path, const struct cachessd_config *config,
			 const uint8_t uuid[CACHESSD_UUID_BYTES],
			 struct cachessd_drive_file **opened, struct cachessd_device **model,
			 struct cachessd_error *error)
{
	struct cachessd_drive_file *file = calloc(1, sizeof(*file));
	int rc;

	if (file == NULL) {
		return CACHESSD_FAIL(error, -ENOMEM, "out of memory");
	}
	memcpy(file->saved.uuid, uuid, CACHESSD_UUID_BYTES);
	rc = lock_data(file, path, error);
	if (rc == 0) {
		rc = open_locked(file, config, model, error);
	}
	return hand_over(file, rc, opened);
}

int
cachessd_drive_file_open_stopped(const char *path, struct cachessd_drive_file **opened,
				 struct cachessd_error *error)
{
	struct cachessd_drive_file *file = calloc(1, sizeof(*file));

	return file == NULL ? CACHESSD_FAIL(error, -ENOMEM, "out of memory")
			    : hand_over(file, check_stopped(file, path, error), opened);
}

void
cachessd_drive_file_write_marker(const struct cachessd_drive_file *file, uint64_t starts,
				 FILE *marker)
{
	zone_marks_write(
		file, marker,
		fprintf(marker, "%" PRIu64 " %" PRIu64 "\n", file->saved.power_cycles, starts));
}

int
cachessd_drive_file_mark_running(struct cachessd_drive_file *file, struct cachessd_error *error)
{
	struct replacement new;
	int rc = disk_replace_begin(&new, file->marker_path, error);

	if (rc == 0) {
		cachessd_drive_file_write_marker(file, file->crashes + 1, new.stream);
	}
	rc = disk_replace_end(&new, rc, error);
	return rc == 0 && file->zone_count > 0 && zone_marks_map(file) != 0
		       ? disk_fail(file->marker_path, error)
		       : rc;
}

int
cachessd_drive_file_save(struct cachessd_drive_file *file, struct cachessd_device *model,
			 struct cachessd_error *error)
{
	struct replacement new;
	int rc;

	if (fdatasync(file->fd) != 0) {
		return disk_fail(file->path, error);
	}
	rc = disk_replace_begin(&new, file->state_path, error);
	if (rc == 0) {
		rc = cachessd_state_write(new.stream, model, file->saved.uuid, error);
	}
	rc = disk_replace_end(&new, rc, error);
	if (rc == 0) {
		unlink(file->marker_path);
	}
	return rc;
}

static FILE *
open_state(const struct cachessd_drive_file *file, struct cachessd_error *error)
{
	FILE *state = fopen(file->state_path, "rbe");

	if (state == NULL) {
		cachessd_error_set(error, "cannot read %s: %s", file->state_path, strerror(errno));
	}
	return state;
}

/* As state_copy(). */
static int
copy_state(const struct cachessd_drive_file *file, FILE *copy,
	   const uint8_t uuid[CACHESSD_UUID_BYTES], const struct cachessd_device *divided,
	   struct cachessd_error *error)
{
	FILE *state = open_state(file, error);
	int rc;

	if (state == NULL) {
		return -EIO;
	}
	rc = state_copy(state, copy, uuid, divided, error);
	if (ferror(state)) {
		rc = blame(file->state_path, rc, error);
	} else if (rc == -EINVAL && !ferror(copy)) {
		/* Version 1 gives its tables no length, so a copy cannot tell the two apart. */
		cachessd_error_set(error, "%s is damaged or truncated; put back a good copy",
				   file->state_path);
	}
	fclose(state);
	return rc;
}

int
cachessd_drive_file_copy_state(const struct cachessd_drive_file *file, FILE *copy,
			       const uint8_t uuid[CACHESSD_UUID_BYTES],
			       struct cachessd_error *error)
{
	return copy_state(file, copy, uuid, NULL, error);
}

int
cachessd_drive_file_save_namespaces(struct cachessd_drive_file *file,
				    const struct cachessd_device *model,
				    struct cachessd_error *error)
{
	struct replacement new;
	int rc = disk_replace_begin(&new, file->state_path, error);

	if (rc == 0) {
		rc = copy_state(file, new.stream, file->saved.uuid, model, error);
	}
	return disk_replace_end(&new, rc, error);
}

int
cachessd_drive_file_each_namespace(const struct cachessd_drive_file *file,
				   void (*visit)(void *arg, uint32_t nsid,
						 const struct cachessd_namespace *space),
				   void *arg, struct cachessd_error *error)
{
	struct namespace_table table = {0};
	FILE *state = open_state(file, error);
	int rc;

	if (state == NULL) {
		return -EIO;
	}
	rc = blame(file->state_path, state_read_namespaces(state, &table, error), error);
	for (uint32_t nsid = 1; rc == 0 && nsid <= CACHESSD_MAX_NAMESPACES; nsid++) {
		if (namespace_table_at(&table, nsid) != NULL) {
			visit(arg, nsid, &table.at[nsid]);
		}
	}
	namespace_table_clear(&table);
	fclose(state);
	return rc;
}

void
cachessd_drive_file_close(struct cachessd_drive_file *file, bool abandon)
{
	if (file == NULL) {
		return;
	}
	if (abandon && file->made_state && ftruncate(file->fd, 0) == 0) {
		unlink(file->marker_path);
		unlink(file->state_path);
	}
	if (abandon && file->made_data && file->path != NULL) {
		unlink(file->path);
	}
	if (file->fd >= 0) {
		close(file->fd);
	}
	zone_marks_free(file);
	free(file->marker_path);
	free(file->state_path);
	free(file->path);
	free(file);
}
