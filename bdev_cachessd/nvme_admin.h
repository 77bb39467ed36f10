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

/* Install the hooks, which all subsystems share. */
void nvme_admin_init(void);

/* A namespace that is a cachessd bdev, as the admin queue's thread sees it. */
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

/* Whether the host is on vfio-user, and so sees a PCIe controller. */
bool nvme_is_pcie(const struct spdk_nvmf_request *req);

/* Identify Controller, as SPDK would answer it. */
void nvme_stock_controller(struct spdk_nvmf_request *req, struct spdk_nvme_ctrlr_data *data);

/* SPDK describes reservations in several places even where the controller has none. */
bool nvme_has_reservations(struct spdk_nvmf_request *req);

/* The features that the controller has, and the scope of each. */
void nvme_list_features(struct spdk_nvmf_request *req,
			struct spdk_nvme_feature_ids_effects_log_page *page);

/* Set Internal Error, which the host may retry, and give what the hook returns. */
int nvme_fail(struct spdk_nvmf_request *req);

/* Set a status that a retry would not change, and give what the hook returns. */
int nvme_refuse(struct spdk_nvmf_request *req, enum spdk_nvme_status_code_type type, int code);

/* The hooks. */
int nvme_identify(struct spdk_nvmf_request *req);
int nvme_get_features(struct spdk_nvmf_request *req);
int nvme_set_features(struct spdk_nvmf_request *req);
int nvme_get_log_page(struct spdk_nvmf_request *req);
int nvme_format(struct spdk_nvmf_request *req);

#endif
