/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Log pages: SMART, the extended SMART page of the OCP Datacenter NVMe SSD Specification, and the
 * pages that list what is supported. A page for several drives has their sums and their worst.
 */

#include "bdev_cachessd.h"
#include "nvme_admin.h"

#include "spdk/endian.h"

#include <math.h>

#define TEMPERATURE_KELVIN 308 /* there is no thermal model */
#define SPARE_THRESHOLD_PERCENT 10
#define DATA_UNIT_BYTES 512000
#define NS_PER_MINUTE (60 * SPDK_SEC_TO_NSEC)
#define OFFSET_IS_AN_INDEX (1U << 23) /* in dword 14 */
#define OPCODE_CANCEL 0x18	      /* which only Ceph's fork of SPDK names */

#define OCP_LOG 0xc0
#define OCP_LOG_VERSION 3
#define OCP_NO_CAPACITOR 0xffff

/* Where the fields that we fill start. All are little-endian. */
enum ocp_offset {
	OCP_MEDIA_BYTES_WRITTEN = 0,
	OCP_MEDIA_BYTES_READ = 16,
	OCP_USER_BLOCKS_NORMALIZED = 38,
	OCP_SYSTEM_BLOCKS_NORMALIZED = 46,
	OCP_ERASE_MAX = 88,
	OCP_ERASE_MIN = 92,
	OCP_INCOMPLETE_SHUTDOWNS = 112,
	OCP_FREE_BLOCKS_PERCENT = 120,
	OCP_CAPACITOR_HEALTH = 128,
	OCP_BLOCKS_IN_USE = 152,
	OCP_CAPACITOR_STARTS = 160,
	OCP_VERSION = 494,
	OCP_GUID = 496,
	OCP_BYTES = 512,
};

struct query {
	struct spdk_nvmf_request *req;
	struct spdk_thread *thread;
	struct nvme_namespace ns;
	bool failed;
	bool unprotected;
	uint64_t incomplete_shutdowns; /* losses of power without a capacitor */
	uint64_t capacitor_starts;     /* and with one */
	struct cachessd_lifetime one;
	struct cachessd_lifetime all;
};

/* Send the part of a page that the command asks for. SPDK has zeroed the buffer. */
static int
send_page(struct spdk_nvmf_request *req, void *page, size_t bytes)
{
	const struct spdk_nvme_cmd *cmd = spdk_nvmf_request_get_cmd(req);
	uint64_t offset = (uint64_t)cmd->cdw13 << 32 | cmd->cdw12;
	uint64_t length = 4 * (((uint64_t)cmd->cdw11_bits.get_log_page.numdu << 16) +
			       cmd->cdw10_bits.get_log_page.numdl + 1);

	if (req->iovcnt == 0 || length > req->length || offset % 4 != 0 || offset >= bytes ||
	    (cmd->cdw14 & OFFSET_IS_AN_INDEX) != 0) {
		return nvme_refuse(req, SPDK_NVME_SCT_GENERIC, SPDK_NVME_SC_INVALID_FIELD);
	}
	spdk_nvmf_request_copy_from_buf(req, (char *)page + offset,
					spdk_min(length, bytes - offset));
	return SPDK_NVMF_REQUEST_EXEC_STATUS_COMPLETE;
}

static uint8_t
percent(double share)
{
	/* A share such as 0.29 is a hair under it. */
	return (uint8_t)fmin(100 * share + 1e-9, UINT8_MAX);
}

static void
send_smart(const struct query *query)
{
	const struct cachessd_lifetime *life = &query->all;
	struct spdk_nvme_health_information_page page = {
		.critical_warning.bits.available_spare =
			percent(life->spare_left) < SPARE_THRESHOLD_PERCENT,
		.temperature = TEMPERATURE_KELVIN,
		.available_spare = percent(life->spare_left),
		.available_spare_threshold = SPARE_THRESHOLD_PERCENT,
		.percentage_used = percent(life->life_used),
		.data_units_read = {spdk_divide_round_up(life->read_bytes, DATA_UNIT_BYTES)},
		.data_units_written = {spdk_divide_round_up(life->write_bytes, DATA_UNIT_BYTES)},
		.host_read_commands = {life->reads},
		.host_write_commands = {life->writes},
		.controller_busy_time = {life->busy_ns / NS_PER_MINUTE},
		.power_cycles = {life->power_cycles},
		.power_on_hours = {life->powered_ns / NS_PER_MINUTE / 60},
		.unsafe_shutdowns = {life->unsafe_shutdowns},
	};

	send_page(query->req, &page, sizeof(page));
}

/* The sum of Identify's NUSE, which is each namespace's size. */
static uint64_t
blocks_in_use(struct spdk_nvmf_request *req)
{
	struct nvme_namespace ns = {0};
	uint64_t blocks = 0;

	while (nvme_next_namespace(req, spdk_nvmf_request_get_cmd(req)->nsid, &ns)) {
		blocks += spdk_bdev_get_num_blocks(ns.bdev);
	}
	return blocks;
}

static void
send_ocp(const struct query *query)
{
	const struct cachessd_lifetime *life = &query->all;
	uint8_t page[OCP_BYTES] = {0};

	to_le64(page + OCP_MEDIA_BYTES_WRITTEN, life->flash_write_bytes);
	to_le64(page + OCP_MEDIA_BYTES_READ, life->flash_read_bytes);
	/* No block ever goes bad. */
	to_le16(page + OCP_USER_BLOCKS_NORMALIZED, 100);
	to_le16(page + OCP_SYSTEM_BLOCKS_NORMALIZED, 100);
	to_le32(page + OCP_ERASE_MAX, life->erase_max);
	to_le32(page + OCP_ERASE_MIN, life->erase_min);
	to_le32(page + OCP_INCOMPLETE_SHUTDOWNS, spdk_min(query->incomplete_shutdowns, UINT32_MAX));
	page[OCP_FREE_BLOCKS_PERCENT] = percent(life->free_share);
	to_le16(page + OCP_CAPACITOR_HEALTH, query->unprotected ? OCP_NO_CAPACITOR : 100);
	to_le64(page + OCP_BLOCKS_IN_USE, blocks_in_use(query->req));
	to_le64(page + OCP_CAPACITOR_STARTS, query->capacitor_starts);
	to_le16(page + OCP_VERSION, OCP_LOG_VERSION);
	to_le64(page + OCP_GUID, 0xa4f2bfea2810afc5);
	to_le64(page + OCP_GUID + 8, 0xafd514c97c6f4f9c);
	send_page(query->req, page, sizeof(page));
}

static void
add_lifetime(struct cachessd_lifetime *all, const struct cachessd_lifetime *one)
{
	all->reads += one->reads;
	all->writes += one->writes;
	all->read_bytes += one->read_bytes;
	all->write_bytes += one->write_bytes;
	all->flash_read_bytes += one->flash_read_bytes;
	all->flash_write_bytes += one->flash_write_bytes;
	all->busy_ns = spdk_max(all->busy_ns, one->busy_ns);
	all->powered_ns = spdk_max(all->powered_ns, one->powered_ns);
	all->power_cycles = spdk_max(all->power_cycles, one->power_cycles);
	all->unsafe_shutdowns = spdk_max(all->unsafe_shutdowns, one->unsafe_shutdowns);
	all->erase_min = spdk_min(all->erase_min, one->erase_min);
	all->erase_max = spdk_max(all->erase_max, one->erase_max);
	all->life_used = fmax(all->life_used, one->life_used);
	all->spare_left = fmin(all->spare_left, one->spare_left);
	all->free_share = fmin(all->free_share, one->free_share);
}

static void ask_drive(void *arg);

/* Back on the admin queue's thread. */
static void
take_answer(void *arg)
{
	struct query *query = arg;
	const struct spdk_nvme_cmd *cmd = spdk_nvmf_request_get_cmd(query->req);
	bool unprotected = spdk_bdev_has_write_cache(query->ns.bdev);
	uint64_t *losses = unprotected ? &query->incomplete_shutdowns : &query->capacitor_starts;

	add_lifetime(&query->all, &query->one);
	query->unprotected |= unprotected;
	*losses = spdk_max(*losses, query->one.unsafe_shutdowns);
	if (query->failed) {
		nvme_fail(query->req);
	} else if (nvme_next_namespace(query->req, cmd->nsid, &query->ns)) {
		spdk_thread_send_msg(spdk_thread_get_app_thread(), ask_drive, query);
		return;
	} else if (cmd->cdw10_bits.get_log_page.lid == OCP_LOG) {
		send_ocp(query);
	} else {
		send_smart(query);
	}
	spdk_nvmf_request_complete(query->req);
	free(query);
}

static void
on_lifetime(void *arg, int rc, const struct cachessd_error *error)
{
	struct query *query = arg;

	query->failed = rc != 0;
	spdk_thread_send_msg(query->thread, take_answer, query);
}

/* On the app thread. It fails if the drive is being deleted. */
static void
ask_drive(void *arg)
{
	struct query *query = arg;
	struct cachessd_error error;
	int rc = bdev_cachessd_get_lifetime(spdk_bdev_get_name(query->ns.bdev), &query->one,
					    on_lifetime, query, &error);

	if (rc != 0) {
		on_lifetime(query, rc, &error);
	}
}

static int
get_health(struct spdk_nvmf_request *req)
{
	struct nvme_namespace ns = {0};
	struct query *query;

	if (!nvme_next_namespace(req, spdk_nvmf_request_get_cmd(req)->nsid, &ns)) {
		return nvme_controller_is_ours(req)
			       ? nvme_refuse(req, SPDK_NVME_SCT_GENERIC,
					     SPDK_NVME_SC_INVALID_NAMESPACE_OR_FORMAT)
			       : NVME_NOT_OURS;
	}
	query = malloc(sizeof(*query));
	if (query == NULL) {
		return nvme_fail(req);
	}
	*query = (struct query){
		.req = req,
		.thread = spdk_get_thread(),
		.ns = ns,
		.all = {.erase_min = UINT32_MAX, .spare_left = 1, .free_share = 1},
	};
	spdk_thread_send_msg(spdk_thread_get_app_thread(), ask_drive, query);
	return SPDK_NVMF_REQUEST_EXEC_STATUS_ASYNCHRONOUS;
}

static void
list_logs(struct spdk_nvmf_request *req, struct spdk_nvme_supported_log_pages *page)
{
	spdk_nvmf_get_supported_log_pages(spdk_nvmf_request_get_ctrlr(req), page);
	page->lids[SPDK_NVME_LOG_RESERVATION_NOTIFICATION].lsupp = nvme_has_reservations(req);
	page->lids[OCP_LOG].lsupp = 1;
}

static int
get_feature_effects(struct spdk_nvmf_request *req)
{
	struct spdk_nvme_feature_ids_effects_log_page page;

	nvme_list_features(req, &page);
	return send_page(req, &page, sizeof(page));
}

static int
get_command_effects(struct spdk_nvmf_request *req)
{
	struct spdk_nvme_cmds_and_effect_log_page page;
	struct spdk_nvme_cmds_and_effect_entry *admin = page.admin_cmds_supported;
	struct spdk_nvme_cmds_and_effect_entry *io = page.io_cmds_supported;
	struct spdk_nvme_ctrlr_data controller;

	spdk_nvmf_get_cmds_and_effects_log_page(spdk_nvmf_request_get_ctrlr(req), &page);
	/* A scope need not be given, and Linux warns of an I/O command that has one. */
	for (size_t i = 0; i < SPDK_COUNTOF(page.io_cmds_supported); i++) {
		io[i] = (struct spdk_nvme_cmds_and_effect_entry){.csupp = io[i].csupp,
								 .lbcc = io[i].lbcc};
	}
	io[SPDK_NVME_OPC_FLUSH].lbcc = 0;
	io[OPCODE_CANCEL] = (struct spdk_nvme_cmds_and_effect_entry){0};

	/* It changes a namespace's data, and the host should send that no I/O meanwhile. */
	admin[SPDK_NVME_OPC_FORMAT_NVM] = (struct spdk_nvme_cmds_and_effect_entry){
		.csupp = 1, .lbcc = 1, .cse = 1, .nscpe = 1};
	/* SPDK leaves out what the vfio-user transport answers by itself. */
	nvme_stock_controller(req, &controller);
	admin[SPDK_NVME_OPC_DOORBELL_BUFFER_CONFIG].csupp = controller.oacs.dbcs;
	if (nvme_is_pcie(req)) {
		admin[SPDK_NVME_OPC_CREATE_IO_SQ].csupp = 1;
		admin[SPDK_NVME_OPC_DELETE_IO_SQ].csupp = 1;
		admin[SPDK_NVME_OPC_CREATE_IO_CQ].csupp = 1;
		admin[SPDK_NVME_OPC_DELETE_IO_CQ].csupp = 1;
	}
	return send_page(req, &page, sizeof(page));
}

int
nvme_get_log_page(struct spdk_nvmf_request *req)
{
	const struct spdk_nvme_cmd *cmd = spdk_nvmf_request_get_cmd(req);
	uint8_t log = cmd->cdw10_bits.get_log_page.lid;
	bool for_controller = cmd->nsid == 0 || cmd->nsid == SPDK_NVME_GLOBAL_NS_TAG;
	struct spdk_nvme_supported_log_pages logs;

	if (log == SPDK_NVME_LOG_HEALTH_INFORMATION || log == OCP_LOG) {
		return get_health(req);
	}
	if (!nvme_controller_is_ours(req)) {
		return NVME_NOT_OURS;
	}
	list_logs(req, &logs);
	if (!logs.lids[log].lsupp) {
		return nvme_refuse(req, SPDK_NVME_SCT_COMMAND_SPECIFIC,
				   SPDK_NVME_SC_INVALID_LOG_PAGE);
	}
	switch (log) {
	case SPDK_NVME_LOG_SUPPORTED_LOG_PAGES:
		return for_controller ? send_page(req, &logs, sizeof(logs)) : NVME_NOT_OURS;
	case SPDK_NVME_LOG_COMMAND_EFFECTS_LOG:
		return for_controller ? get_command_effects(req) : NVME_NOT_OURS;
	case SPDK_NVME_LOG_FEATURE_IDS_EFFECTS:
		return get_feature_effects(req);
	default:
		return NVME_NOT_OURS;
	}
}
