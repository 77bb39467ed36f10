/* SPDX-License-Identifier: BSD-3-Clause */

/* Energy, worked out from the counts when results are asked for. It adds nothing to a request. */

#ifndef SSD_ENERGY_H
#define SSD_ENERGY_H

#include "cachessd/results.h"
#include "nand/nand.h"

struct energy_config {
	bool report;
	double flash_mw[NAND_KINDS];
	double channel_mw;
	double active_mw;
	double idle_mw;
};

extern const struct cachessd_option g_energy_options[];

/* Over `elapsed_ns`, for `active_ns` of which a request was in the drive. */
void energy_write(const struct energy_config *config, const struct nand *nand, uint64_t elapsed_ns,
		  uint64_t active_ns, const struct cachessd_writer *w);

#endif
