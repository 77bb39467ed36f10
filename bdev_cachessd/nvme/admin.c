/* SPDX-License-Identifier: BSD-3-Clause */

#include "admin.h"

#include "spdk/log.h"

static void
note_missing_patches(void)
{
#ifndef SPDK_NVMF_SETS_DO_NOT_RETRY
	SPDK_NOTICELOG("SPDK lacks patch 0023, so hosts retry commands that cannot succeed\n");
#endif
#ifndef SPDK_NVMF_CHECKS_RANGES
	SPDK_NOTICELOG("SPDK lacks patch 0024, so a bad trim or Copy gets Internal Error\n");
#endif
#ifndef SPDK_NVMF_VFIO_USER_NAMES_ERRORS
	SPDK_NOTICELOG("SPDK lacks patch 0025, so a VM's bad commands get Internal Error\n");
#endif
}

void
nvme_admin_init(void)
{
	note_missing_patches();
	spdk_nvmf_set_custom_admin_cmd_hdlr(SPDK_NVME_OPC_IDENTIFY, nvme_identify);
	spdk_nvmf_set_custom_admin_cmd_hdlr(SPDK_NVME_OPC_GET_FEATURES, nvme_get_features);
	spdk_nvmf_set_custom_admin_cmd_hdlr(SPDK_NVME_OPC_SET_FEATURES, nvme_set_features);
	spdk_nvmf_set_custom_admin_cmd_hdlr(SPDK_NVME_OPC_GET_LOG_PAGE, nvme_get_log_page);
	spdk_nvmf_set_custom_admin_cmd_hdlr(SPDK_NVME_OPC_FORMAT_NVM, nvme_format);
}

bool
nvme_is_pcie(const struct spdk_nvmf_request *req)
{
	return req->qpair->transport->ops->type == SPDK_NVME_TRANSPORT_VFIOUSER;
}

void
nvme_stock_controller(struct spdk_nvmf_request *req, struct spdk_nvme_ctrlr_data *data)
{
	memset(data, 0, sizeof(*data));
	spdk_nvmf_ctrlr_identify_ctrlr(spdk_nvmf_request_get_ctrlr(req), data);
}

bool
nvme_has_reservations(struct spdk_nvmf_request *req)
{
	struct spdk_nvme_ctrlr_data data;

	nvme_stock_controller(req, &data);
	return data.oncs.reservs;
}

int
nvme_fail(struct spdk_nvmf_request *req)
{
	struct spdk_nvme_status *status = &spdk_nvmf_request_get_response(req)->status;

	status->sct = SPDK_NVME_SCT_GENERIC;
	status->sc = SPDK_NVME_SC_INTERNAL_DEVICE_ERROR;
	return SPDK_NVMF_REQUEST_EXEC_STATUS_COMPLETE;
}

int
nvme_refuse(struct spdk_nvmf_request *req, enum spdk_nvme_status_code_type type, int code)
{
	struct spdk_nvme_status *status = &spdk_nvmf_request_get_response(req)->status;

	status->sct = type;
	status->sc = code;
	status->dnr = 1;
	return SPDK_NVMF_REQUEST_EXEC_STATUS_COMPLETE;
}
