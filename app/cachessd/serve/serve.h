/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parts of `cachessd serve` share. */

#ifndef APP_SERVE_H
#define APP_SERVE_H

#include "common/device_flags.h"
#include "common/runtime.h"
#include "access.h"
#include "listen.h"
#include "target.h"

#define NQN_STEM "nqn.2026-12.io.cachessd:"
#define DEFAULT_NQN NQN_STEM "ssd0"
#define DEFAULT_TCP "127.0.0.1:4420"

#define SERVE_MAX_DRIVES 64
#define SERVE_MAX_VALUES 256 /* of a flag that may be repeated */

struct flag_values {
	size_t count;
	const char *at[SERVE_MAX_VALUES];
};

/* The command line, checked as far as that is possible without looking at the machine. */
struct serve_flags {
	struct device_flags device;
	struct target_flags target;
	struct socket_access sockets;
	size_t drives;
	const char *tcp;
	const char *tcp_timeout; /* as given */
	uint32_t tcp_timeout_ms;
	const char *rpc;
	struct flag_values folders;
	struct flag_values hosts;
	struct flag_values stores; /* this and the next two: none, or one for each drive */
	struct flag_values nqns;
	struct flag_values records;
};

struct served_drive {
	char name[16];
	char *nqn;
	const char *store;
	const char *file; /* of a file store */
	const char *record;
	struct cachessd_config *config;
	bool restored;
	bool new_file;
	bool created;
	bool recording;
};

struct serve {
	struct serve_flags flags;
	struct served_drive drives[SERVE_MAX_DRIVES];
	struct vfio_folder folders[SERVE_MAX_VALUES]; /* dealt to the drives in turn */
	size_t folder_count;
	struct tcp_address tcp;
	struct access access;
	struct runtime runtime;
	struct target_spec target;
	char *socket;
};

static inline bool
serve_has_tcp(const struct serve *serve)
{
	return serve->tcp.port[0] != '\0';
}

/* serve_flags.c. Returns an exit status. */
int serve_flags_parse(struct serve_flags *flags, int argc, char **argv);

/* serve_setup.c: make the drives and their listeners. Returns what the RPC that failed did. */
int serve_set_up(struct serve *serve, int rpc, struct cachessd_error *error);

/* serve_announce.c: give the warnings, then "ready" and the commands to attach. */
void serve_announce(const struct serve *serve);

#endif
