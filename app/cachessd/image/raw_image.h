/* SPDX-License-Identifier: BSD-3-Clause */

/* A raw disk image that is to be imported. */

#ifndef APP_RAW_IMAGE_H
#define APP_RAW_IMAGE_H

#include "common/cli.h"

struct raw_image {
	const char *path;
	int fd;
	uint64_t bytes;
	bool has_512_byte_gpt;
};

/*
 * Open `image->path`, a file or a block device. Unless `as_is`, refuse one that begins like a
 * container or an archive. Returns an exit status; close `image->fd` in any case.
 */
int raw_image_open(struct raw_image *image, bool as_is);

#endif
