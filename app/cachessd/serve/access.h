/* SPDX-License-Identifier: BSD-3-Clause */

/* Which hosts may connect over TCP, and with which keys. */

#ifndef APP_ACCESS_H
#define APP_ACCESS_H

#include "common/cli.h"

enum key_kind {
	KEY_DHCHAP,	 /* the host proves itself */
	KEY_DHCHAP_CTRL, /* the drive proves itself in turn */
	KEY_PSK,	 /* TLS */
	KEY_KINDS,
};

struct allowed_host {
	char *nqn;
	/* Files in memory that the target inherits, so no copy of a key is on disk. 0 for none. */
	int keys[KEY_KINDS];
};

/* Zero it first. With no hosts, any host may connect. */
struct access {
	struct allowed_host *hosts;
	size_t count;
};

/* Add the value of an --allow-host flag, and read its keys. Returns an exit status. */
int access_add(struct access *access, const char *text);

/* Whether the port speaks TLS. Then every host has a key for it. */
bool access_uses_tls(const struct access *access);

/* Whether any host gets in by its name alone. */
bool access_trusts_names(const struct access *access);

/* Refuse arguments that hold a key, without repeating it. Returns an exit status. */
int access_refuse_keys_in(int argc, char **argv);

void access_release(struct access *access);

#endif
