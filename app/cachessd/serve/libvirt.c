/* SPDX-License-Identifier: BSD-3-Clause */

/* cachessd libvirt: the XML of a domain that boots from a served drive. */

#include "cachessd/units.h"
#include "common/rpc.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "/cntrl"
#define MAX_SOCKET_PATH (sizeof(((struct sockaddr_un *)0)->sun_path) - 1)
#define FIO_FOLDER_PREFIX "cachessd-fio."
#define MAX_CPUS 255

/* libvirt does not know of these devices, so they keep clear of the numbers that it hands out. */
#define MAX_DRIVES 8
#define FIRST_PCI_SLOT 0x10
#define FIRST_BOOT_INDEX 100

struct domain {
	const char *rpc;
	const char *name;
	const char *type;
	const char *emulator;
	bool uefi;
	uint64_t memory_bytes;
	uint64_t cpus;
	size_t drives;
	char *sockets[MAX_DRIVES];
};

/* The folder need not be there yet, since a domain is defined once and started later. */
static int
add_drive(struct domain *domain, const char *folder)
{
	char *base, *socket;

	if (domain->drives == MAX_DRIVES) {
		return cli_fail(EXIT_USAGE, "more than %d drives; choose some with --vfio-user",
				MAX_DRIVES);
	}
	base = realpath(folder, NULL);
	if (base != NULL || *folder == '/') {
		socket = cli_format("%s" SOCKET_NAME, base != NULL ? base : folder);
	} else {
		base = cli_must(get_current_dir_name());
		socket = cli_format("%s/%s" SOCKET_NAME, base, folder);
	}
	free(base);
	domain->sockets[domain->drives++] = socket;
	if (*folder == '\0' || (access(socket, F_OK) != 0 && errno == ENOTDIR)) {
		return cli_fail(
			EXIT_USAGE,
			"--vfio-user '%s': not a folder; give the one that `serve` was given",
			folder);
	}
	if (strlen(socket) > MAX_SOCKET_PATH) {
		return cli_fail(EXIT_USAGE,
				"--vfio-user: %s is too long for a socket; use at most %zu bytes",
				socket, MAX_SOCKET_PATH);
	}
	for (size_t i = 0; i + 1 < domain->drives; i++) {
		if (strcmp(domain->sockets[i], socket) == 0) {
			return cli_fail(
				EXIT_USAGE,
				"--vfio-user %s is given twice, but a socket takes one client",
				folder);
		}
	}
	return 0;
}

static int
add_subsystem(struct domain *domain, struct json_object *subsystem)
{
	struct json_object *addresses = json_at(subsystem, "listen_addresses");
	struct cachessd_error all = {""};
	const char *found = NULL;
	unsigned count = 0;

	for (size_t i = 0; addresses != NULL && i < json_object_array_length(addresses); i++) {
		struct json_object *address = json_object_array_get_idx(addresses, i);
		const char *folder = json_text(address, "traddr");

		if (strcasecmp(json_text(address, "trtype"), "VFIOUSER") == 0 &&
		    strncmp(basename(folder), FIO_FOLDER_PREFIX, strlen(FIO_FOLDER_PREFIX)) != 0) {
			cachessd_error_append(&all, " %s", folder);
			found = folder;
			count++;
		}
	}
	if (count > 1) {
		return cli_fail(EXIT_USAGE,
				"the drive has %u sockets; choose with --vfio-user one of%s", count,
				all.message);
	}
	return count == 0 ? 0 : add_drive(domain, found);
}

static int
add_running_drives(struct domain *domain)
{
	struct json_object *subsystems = NULL;
	int fd, status = rpc_connect(domain->rpc, &fd);

	if (status != 0) {
		return status;
	}
	status = rpc_call(fd, "nvmf_get_subsystems", NULL, &subsystems);
	close(fd);
	for (size_t i = 0; status == 0 && i < json_object_array_length(subsystems); i++) {
		status = add_subsystem(domain, json_object_array_get_idx(subsystems, i));
	}
	json_object_put(subsystems);
	if (status == 0 && domain->drives == 0) {
		return cli_fail(EXIT_USAGE,
				"the drive has no vfio-user socket; serve it with --vfio-user DIR");
	}
	return status;
}

static bool
is_plain(const char *text, const char *forbidden)
{
	for (const char *at = text; *at != '\0'; at++) {
		if ((unsigned char)*at < ' ' || strchr(forbidden, *at) != NULL) {
			return false;
		}
	}
	return *text != '\0';
}

static bool
parse_number(enum cachessd_units units, const char *text, uint64_t least, uint64_t most,
	     uint64_t *value)
{
	return cachessd_units_parse(units, text, strlen(text), value) == NULL && *value >= least &&
	       *value <= most;
}

enum flag {
	FLAG_VFIO_USER = 1,
	FLAG_RPC,
	FLAG_NAME,
	FLAG_MEMORY,
	FLAG_CPUS,
	FLAG_BOOT,
	FLAG_TYPE,
	FLAG_EMULATOR,
};

/* Returns what the value should have been, or NULL. */
static const char *
take_flag(struct domain *domain, enum flag flag, const char *value)
{
	switch (flag) {
	case FLAG_NAME:
		domain->name = value;
		return is_plain(value, "/") ? NULL : "a name without slashes";
	case FLAG_MEMORY:
		return parse_number(CACHESSD_UNITS_SIZE, value, 64 * MiB, 16 * TiB,
				    &domain->memory_bytes)
			       ? NULL
			       : "a size from 64MiB to 16TiB";
	case FLAG_CPUS:
		return parse_number(CACHESSD_UNITS_COUNT, value, 1, MAX_CPUS, &domain->cpus)
			       ? NULL
			       : "a number from 1 to 255";
	case FLAG_BOOT:
		domain->uefi = strcmp(value, "uefi") == 0;
		return domain->uefi || strcmp(value, "bios") == 0 ? NULL : "bios or uefi";
	case FLAG_TYPE:
		domain->type = value;
		return strcmp(value, "kvm") == 0 || strcmp(value, "qemu") == 0 ? NULL
									       : "kvm or qemu";
	case FLAG_EMULATOR:
		domain->emulator = value;
		return *value == '/' && is_plain(value, "") ? NULL : "an absolute path";
	default:
		domain->rpc = value;
		return NULL;
	}
}

static int
parse_flags(struct domain *domain, int argc, char **argv)
{
	static const struct option options[] = {
		{"vfio-user", required_argument, NULL, FLAG_VFIO_USER},
		{"rpc", required_argument, NULL, FLAG_RPC},
		{"name", required_argument, NULL, FLAG_NAME},
		{"memory", required_argument, NULL, FLAG_MEMORY},
		{"cpus", required_argument, NULL, FLAG_CPUS},
		{"boot", required_argument, NULL, FLAG_BOOT},
		{"type", required_argument, NULL, FLAG_TYPE},
		{"emulator", required_argument, NULL, FLAG_EMULATOR},
		{NULL},
	};
	const char *wanted;
	int flag;

	while ((flag = cli_getopt(argc, argv, options)) != -1) {
		if (flag == '?' || (flag == FLAG_VFIO_USER && add_drive(domain, optarg) != 0)) {
			return EXIT_USAGE;
		}
		if (flag != FLAG_VFIO_USER && (wanted = take_flag(domain, flag, optarg)) != NULL) {
			return cli_fail(EXIT_USAGE, "--%s '%s' will not do; give %s",
					options[flag - 1].name, optarg, wanted);
		}
	}
	if (domain->drives > 0 && domain->rpc != NULL) {
		return cli_fail(EXIT_USAGE, "--vfio-user and --rpc both name the drive; give one");
	}
	return cli_no_arguments(argc, argv);
}

/* `text` must be fit for an element, or for an attribute in single quotes. */
static void
print_escaped(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	for (; *text != '\0'; text++) {
		printf(strchr("<>&'", *text) != NULL ? "&#%d;" : "%c", *text);
	}
	puts(after);
}

/* On the root bus, QEMU refuses to unplug the device. Behind a port, version 11.1 aborts. */
static void
print_drive(size_t number, const char *socket)
{
	struct json_object *path = json_object_new_string(socket);
	char *device = cli_format(
		"{\"driver\":\"vfio-user-pci\",\"bus\":\"pcie.0\",\"addr\":\"%#zx\",\"bootindex\":%zu,"
		"\"socket\":{\"type\":\"unix\",\"path\":%s}}",
		FIRST_PCI_SLOT + number, FIRST_BOOT_INDEX + number,
		json_object_to_json_string_ext(path, JSON_C_TO_STRING_NOSLASHESCAPE));

	puts("    <qemu:arg value='-device'/>");
	print_escaped("    <qemu:arg value='", device, "'/>");
	free(device);
	json_object_put(path);
}

static void
print_domain(const struct domain *domain)
{
	printf("<!-- This needs QEMU 10.1 or later. To add the drive to a q35 domain that you have,\n"
	       "     copy xmlns:qemu, <memoryBacking> and <qemu:commandline>.\n"
	       "     Do not save, snapshot or migrate it: the drive's controller is not saved. -->\n"
	       "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>\n",
	       domain->type);
	print_escaped("  <name>", domain->name, "</name>");
	printf("  <memory unit='MiB'>%llu</memory>\n"
	       "  <memoryBacking>\n"
	       "    <source type='memfd'/>\n"
	       "    <access mode='shared'/>\n"
	       "  </memoryBacking>\n"
	       "  <vcpu>%u</vcpu>\n"
	       "  <os%s>\n"
	       "    <type arch='x86_64' machine='q35'>hvm</type>\n"
	       "  </os>\n"
	       "  <features>\n"
	       "    <acpi/>\n"
	       "  </features>\n"
	       "%s"
	       "  <devices>\n",
	       roundup(domain->memory_bytes, 2 * MiB) / MiB, (unsigned)domain->cpus,
	       domain->uefi ? " firmware='efi'" : "",
	       strcmp(domain->type, "kvm") == 0 ? "  <cpu mode='host-passthrough'/>\n" : "");
	if (domain->emulator != NULL) {
		print_escaped("    <emulator>", domain->emulator, "</emulator>");
	}
	puts("    <console type='pty'/>\n"
	     "    <memballoon model='none'/>\n"
	     "  </devices>\n"
	     "  <qemu:commandline>");
	for (size_t i = 0; i < domain->drives; i++) {
		print_drive(i, domain->sockets[i]);
	}
	puts("  </qemu:commandline>\n</domain>");
}

static void
advise(const char *socket)
{
	struct stat status;

	if (stat(socket, &status) != 0) {
		cli_notice("%s: %s; serve the drive there before you start the domain", socket,
			   strerror(errno));
	} else if ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
		cli_notice(
			"%s is private to its owner; qemu:///system runs QEMU as another user, and needs `serve --vfio-user DIR --socket-group GROUP`",
			socket);
	}
}

static int
run_libvirt(int argc, char **argv)
{
	struct domain domain = {
		.name = "cachessd", .type = "kvm", .memory_bytes = 2 * GiB, .cpus = 1};
	int status = parse_flags(&domain, argc, argv);

	if (status == 0 && domain.drives == 0) {
		status = add_running_drives(&domain);
	}
	if (status == 0) {
		print_domain(&domain);
	}
	for (size_t i = 0; i < domain.drives; i++) {
		if (status == 0) {
			advise(domain.sockets[i]);
		}
		free(domain.sockets[i]);
	}
	return status;
}

const struct cli_command g_libvirt_command = {
	"libvirt", "print the XML of a libvirt domain that boots from the drive",
	"[--vfio-user DIR]... [--rpc SOCK] [OPTION]...\n\n"
	"Print a domain for `virsh define`, with shared memory, a serial console and the drive. It\n"
	"needs QEMU 10.1 or later. Without --vfio-user, it asks the running drive for its folder.\n\n"
	"  --vfio-user DIR    the folder that `serve` is given; may be repeated, for more drives\n" RPC_HELP
	"  --name NAME        the domain's (default cachessd)\n"
	"  --memory SIZE      its memory (default 2GiB)\n"
	"  --cpus N           its CPUs (default 1)\n"
	"  --boot bios|uefi   its firmware (default bios)\n"
	"  --type kvm|qemu    qemu emulates the CPU, for a host without KVM (default kvm)\n"
	"  --emulator PATH    the QEMU to run, if the system's is too old\n",
	run_libvirt};
