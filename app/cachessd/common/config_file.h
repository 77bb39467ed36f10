/* SPDX-License-Identifier: BSD-3-Clause */

/* INI files. "[nand]" and "read = 50us" mean nand.read; a whole key works in any section. */

#ifndef APP_CONFIG_FILE_H
#define APP_CONFIG_FILE_H

#include "cli.h"

/* Put the file's options into `config`, at CACHESSD_LAYER_FILE. Returns an exit status. */
int config_file_read(const char *path, struct cachessd_config *config);

#endif
