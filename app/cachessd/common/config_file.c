/* SPDX-License-Identifier: BSD-3-Clause */

#include "config_file.h"

#include <errno.h>
#include <ini.h>
#include <strings.h>

struct config_file {
	FILE *stream;
	struct cachessd_config *config;
	char *text;
	size_t size;
	int line;
	int error_line;
	struct cachessd_error error;
};

/* Hand inih a line without indent or comment; it would take an indent for a continuation. */
static char *
read_line(char *out, int size, void *arg)
{
	struct config_file *file = arg;
	ssize_t length =
		file->error_line != 0 ? -1 : getline(&file->text, &file->size, file->stream);
	const char *text = file->text;

	if (length < 0) {
		return NULL;
	}
	file->line++;
	if (strlen(text) != (size_t)length) {
		cachessd_error_set(&file->error, "this is not plain text; save the file as UTF-8");
		file->error_line = file->line;
		return NULL;
	}
	/* Text that is pasted from a web page may have no-break spaces. */
	for (char *at = file->text; (at = strstr(at, "\xc2\xa0")) != NULL;) {
		at[0] = at[1] = ' ';
	}
	text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	text += strspn(text, " \t");
	length = (ssize_t)strcspn(text, "#;\r\n");
	if (length >= size - 1 || (strchr(text, '\r') != NULL && strchr(text, '\r')[1] > '\n')) {
		cachessd_error_set(
			&file->error,
			"the line is too long, or ends in a lone CR; give one short setting a line");
		file->error_line = file->line;
		return NULL;
	}
	snprintf(out, size, "%.*s\n", (int)length, text);
	return out;
}

static bool
is_option(const struct cachessd_config *config, const char *key)
{
	return cachessd_option_find(config, key) != NULL;
}

static int
apply_setting(struct config_file *file, const char *section, const char *name, const char *value)
{
	char *key;
	int rc;

	if (strcasecmp(name, "preset") == 0) {
		return cachessd_config_use_preset(file->config, value, &file->error);
	}
	if (strcasecmp(name, "scheme") == 0) {
		return cachessd_config_use_scheme(file->config, value, &file->error);
	}
	key = cli_format("%s.%s", section, name);
	if (!is_option(file->config, key) &&
	    (*section == '\0' || strchr(name, '.') != NULL || is_option(file->config, name))) {
		free(key);
		key = cli_format("%s", name);
	}
	rc = cachessd_config_set(file->config, CACHESSD_LAYER_FILE, key, value, &file->error);
	free(key);
	return rc;
}

static int
on_setting(void *arg, const char *section, const char *name, const char *value)
{
	struct config_file *file = arg;
	size_t length = strlen(value);
	bool quoted =
		length >= 2 && (*value == '"' || *value == '\'') && value[length - 1] == *value;
	char *bare = cli_format("%.*s", (int)(length - 2 * quoted), value + quoted);

	if (apply_setting(file, section, name, bare) != 0) {
		file->error_line = file->line;
	}
	free(bare);
	return file->error_line == 0;
}

int
config_file_read(const char *path, struct cachessd_config *config)
{
	struct config_file file = {.stream = fopen(path, "re"), .config = config};
	int bad_line =
		file.stream == NULL ? 0 : ini_parse_stream(read_line, &file, on_setting, &file);
	int status = 0;

	if (file.stream == NULL || ferror(file.stream)) {
		status = cli_fail(EXIT_USAGE, "--config %s: %s; name an INI file", path,
				  strerror(errno));
	} else if (bad_line != 0 && bad_line != file.error_line) {
		status =
			cli_fail(EXIT_USAGE, "%s:%d: not a setting; write KEY = VALUE or [SECTION]",
				 path, bad_line);
	} else if (file.error_line != 0) {
		status = cli_fail(EXIT_USAGE, "%s:%d: %s", path, file.error_line,
				  file.error.message);
	}
	if (file.stream != NULL) {
		fclose(file.stream);
	}
	free(file.text);
	return status;
}
