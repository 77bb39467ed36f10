/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keys are in the text forms of the NVMe specifications, PREFIX:HASH:BASE64:, where the base64
 * holds the secret and its CRC-32. They are checked here because SPDK would accept a bad
 * DH-HMAC-CHAP key and then turn every host away. No message shows a key.
 */

#include "access.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <resolv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_KEY_TEXT 256
#define CRC_BYTES 4

static const struct key_format {
	const char *field;
	const char *prefix;
	const char *maker;
	unsigned last_hash; /* 0 is none; 1, 2 and 3 are SHA-256, -384 and -512 */
} g_formats[KEY_KINDS] = {
	[KEY_DHCHAP] = {"dhchap", "DHHC-1:", "gen-dhchap-key", 3},
	[KEY_DHCHAP_CTRL] = {"dhchap-ctrl", "DHHC-1:", "gen-dhchap-key", 3},
	[KEY_PSK] = {"psk", "NVMeTLSkey-1:", "gen-tls-key", 2},
};

/* Of "BASE64:". Returns how many bytes it holds, or -1. */
static int
decode_secret(const char *text, uint8_t bytes[MAX_KEY_TEXT])
{
	char base64[MAX_KEY_TEXT] = "";
	size_t count = strcspn(text, ": \t\n\v\f\r"); /* b64_pton() would pass over spaces */
	int length;

	memcpy(base64, text, count);
	length = strcmp(text + count, ":") == 0 ? b64_pton(base64, bytes, MAX_KEY_TEXT) : -1;
	explicit_bzero(base64, sizeof(base64));
	return length;
}

static bool
is_key(const char *text, enum key_kind kind)
{
	const struct key_format *format = &g_formats[kind];
	uint8_t bytes[MAX_KEY_TEXT];
	unsigned hash, size;
	uint32_t crc;
	int length;

	if (strncmp(text, format->prefix, strlen(format->prefix)) != 0) {
		return false;
	}
	text += strlen(format->prefix);
	if (text[0] != '0' || !isdigit((unsigned char)text[1]) || text[2] != ':' ||
	    (length = decode_secret(text + 3, bytes)) < 32 + CRC_BYTES) {
		return false;
	}
	hash = text[1] - '0';
	length -= CRC_BYTES;
	size = length / 16 - 1; /* the hash whose output is that long */
	memcpy(&crc, bytes + length, CRC_BYTES);
	return length % 16 == 0 && size <= format->last_hash && hash <= format->last_hash &&
	       (kind != KEY_PSK || hash == 0 || hash == size) &&
	       le32toh(crc) == crc32(0, bytes, length);
}

static int
read_key(const char *path, enum key_kind kind, char text[MAX_KEY_TEXT])
{
	const struct key_format *format = &g_formats[kind];
	FILE *file = fopen(path, "re");
	struct stat status = {0};
	size_t length;

	if (file == NULL) {
		return cli_fail(EXIT_USAGE,
				"--allow-host: %s=%s: %s; name a file that holds the key",
				format->field, path, strerror(errno));
	}
	fstat(fileno(file), &status);
	length = fread(text, 1, MAX_KEY_TEXT - 1, file);
	fclose(file);
	while (length > 0 && isspace((unsigned char)text[length - 1])) {
		length--;
	}
	text[length] = '\0';
	if (!is_key(text, kind)) {
		return cli_fail(
			EXIT_USAGE,
			"--allow-host: %s=%s: not a key, or a damaged one; make one with `nvme %s`",
			format->field, path, format->maker);
	}
	if ((status.st_mode & S_IRWXO) != 0) {
		return cli_fail(
			EXIT_USAGE,
			"--allow-host: %s=%s: every user has access to this key; chmod 600 it",
			format->field, path);
	}
	return 0;
}

static int
load_key(const char *path, enum key_kind kind, int *fd)
{
	char text[MAX_KEY_TEXT];
	int status = read_key(path, kind, text);

	if (status == 0 && ((*fd = memfd_create("key", 0)) < 0 || fchmod(*fd, 0600) != 0 ||
			    write(*fd, text, strlen(text)) < 0)) {
		status = cli_fail(EXIT_FAILURE, "cannot hold a key: %s", strerror(errno));
	}
	explicit_bzero(text, sizeof(text));
	return status;
}

static int
parse_field(struct allowed_host *host, char *path)
{
	const char *field = strsep(&path, "=");

	for (enum key_kind kind = 0; path != NULL && kind < KEY_KINDS; kind++) {
		if (strcmp(field, g_formats[kind].field) == 0 && host->keys[kind] == 0) {
			return load_key(path, kind, &host->keys[kind]);
		}
	}
	return cli_fail(
		EXIT_USAGE,
		"--allow-host %s: after the NQN come dhchap=FILE, dhchap-ctrl=FILE and psk=FILE, each at most once",
		host->nqn);
}

int
access_add(struct access *access, const char *text)
{
	char *rest = cli_format("%s", text);
	struct allowed_host *host;
	int status = 0;

	access->hosts = cli_must(reallocarray(access->hosts, access->count + 1, sizeof(*host)));
	host = &access->hosts[access->count++];
	*host = (struct allowed_host){.nqn = strsep(&rest, ",")};
	while (status == 0 && rest != NULL) {
		status = parse_field(host, strsep(&rest, ","));
	}
	if (status != 0) {
		return status;
	}
	for (const struct allowed_host *other = access->hosts; other < host; other++) {
		if (strcmp(other->nqn, host->nqn) == 0) {
			return cli_fail(EXIT_USAGE, "--allow-host %s is given twice; give it once",
					host->nqn);
		}
	}
	if (host->keys[KEY_DHCHAP_CTRL] != 0 && host->keys[KEY_DHCHAP] == 0) {
		return cli_fail(EXIT_USAGE, "--allow-host %s: dhchap-ctrl needs dhchap=FILE too",
				host->nqn);
	}
	if ((host->keys[KEY_PSK] != 0) != access_uses_tls(access)) {
		return cli_fail(
			EXIT_USAGE,
			"--allow-host %s: a port is TLS for all hosts or for none; give each a psk=FILE, or none",
			host->nqn);
	}
	return 0;
}

bool
access_uses_tls(const struct access *access)
{
	return access->count > 0 && access->hosts[0].keys[KEY_PSK] != 0;
}

bool
access_trusts_names(const struct access *access)
{
	for (size_t i = 0; i < access->count; i++) {
		if (access->hosts[i].keys[KEY_DHCHAP] == 0 && !access_uses_tls(access)) {
			return true;
		}
	}
	return false;
}

int
access_refuse_keys_in(int argc, char **argv)
{
	for (int i = 0; i < argc; i++) {
		if (strstr(argv[i], g_formats[KEY_DHCHAP].prefix) != NULL ||
		    strstr(argv[i], g_formats[KEY_PSK].prefix) != NULL) {
			return cli_fail(
				EXIT_USAGE,
				"a key is on the command line, where other users can see it; put a new one in a file, and give --allow-host that file's path");
		}
	}
	return 0;
}

void
access_release(struct access *access)
{
	for (size_t i = 0; i < access->count; i++) {
		for (enum key_kind kind = 0; kind < KEY_KINDS; kind++) {
			if (access->hosts[i].keys[kind] > 0) {
				close(access->hosts[i].keys[kind]);
			}
		}
		free(access->hosts[i].nqn);
	}
	free(access->hosts);
}
