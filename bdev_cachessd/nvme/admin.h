/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The NVMe admin commands that a bdev cannot answer, as hooks in SPDK's NVMe-oF target. Each runs
 * on the admin queue's thread. A subsystem cannot pause while a command is out, so its namespaces
 * and their bdevs last until the command is answered.
 */

#ifndef BDEV_CACHESSD_NVME_ADMIN_H
#define BDEV_CACHESSD_NVME_ADMIN_H

#include "spdk/bdev_module.h"
#include "spdk/nvmf_transport.h"

/* What a hook returns to leave a command to SPDK. */
#define NVME_NOT_OURS (-1)

/* The extended SMART page of the OCP Datacenter NVMe SSD Specification. */
#define NVME_LOG_OCP 0xc0

/* Install the hooks, which all subsystems share. */
void nvme_admin_init(void);

/* Whether it is a cachessd bdev. */
bool nvme_is_drive(const struct spdk_bdev *bdev);

/* A namespace that is a drive or is stacked on one, as the admin queue's thread sees it. */
struct nvme_namespace {
	struct spdk_nvmf_ns *entry;
	uint32_t id;
	struct spdk_bdev *bdev;
	struct spdk_bdev_desc *desc;
	struct spdk_io_channel *channel;
};

/*
 * Step `ns`, which starts as zeros, to the next of our namespaces that `nsid` names. Both 0 and
 * the broadcast value name them all. Returns false at the end.
 */
bool nvme_next_namespace(struct spdk_nvmf_request *req, uint32_t nsid, struct nvme_namespace *ns);

/* Whether the controller has namespaces, and all are ours. */
bool nvme_controller_is_ours(struct spdk_nvmf_request *req);

/*
 * Bring the two calls above up to date on stacked bdevs, and run `hook`. If it is then too late to
 * leave the command to SPDK, `stock` must answer as SPDK would. Gives what a hook returns.
 */
int nvme_after_survey(struct spdk_nvmf_request *req, spdk_nvmf_custom_cmd_hdlr hook,
		      spdk_nvmf_custom_cmd_hdlr stock);

/* Whether the host is on vfio-user, and so sees a PCIe controller. */
bool nvme_is_pcie(const struct spdk_nvmf_request *req);

/* Identify Controller, as SPDK would answer it. */
void nvme_stock_controller(struct spdk_nvmf_request *req, struct spdk_nvme_ctrlr_data *data);

/* SPDK describes reservations in several places even where the controller has none. */
bool nvme_has_reservations(struct spdk_nvmf_request *req);

/* The features that the controller has, and the scope of each. */
void nvme_list_features(struct spdk_nvmf_request *req,
			struct spdk_nvme_feature_ids_effects_log_page *page);

/* Send the part of a log page that the command asks for, and give what the hook returns. */
int nvme_send_page(struct spdk_nvmf_request *req, void *page, size_t bytes);

/* Set Internal Error, which the host may retry, and give what the hook returns. */
int nvme_fail(struct spdk_nvmf_request *req);

/* Set a status that a retry would not change, and give what the hook returns. */
int nvme_refuse(struct spdk_nvmf_request *req, enum spdk_nvme_status_code_type type, int code);

/* The hooks. */
int nvme_identify(struct spdk_nvmf_request *req);
int nvme_get_features(struct spdk_nvmf_request *req);
int nvme_set_features(struct spdk_nvmf_request *req);
int nvme_get_log_page(struct spdk_nvmf_request *req);
int nvme_get_health(struct spdk_nvmf_request *req); /* Get Log Page, for SMART and OCP */
int nvme_format(struct spdk_nvmf_request *req);

#endif
