/* SPDX-License-Identifier: BSD-3-Clause */

/* What the mean and the slowest requests consist of, in constant memory. */

#ifndef EXPLAIN_SUMMARY_H
#define EXPLAIN_SUMMARY_H

#include "cachessd/explain.h"

/* Requests of about one latency, within 1 part in 2^SUMMARY_BITS, are summed together. */
#define SUMMARY_BITS 7
#define SUMMARY_BANDS ((65 - SUMMARY_BITS) << SUMMARY_BITS)

struct band {
	double requests;
	double spent_ns[CACHESSD_PARTS];
};

/* All zeros is empty. */
struct summary {
	struct band bands[2][SUMMARY_BANDS]; /* of reads and of writes */
};

/* `request` is a read or a write that has completed. */
void summary_add(struct summary *summary, const struct cachessd_request *request,
		 const uint64_t *spent_ns);

/* The member `spent_us` of the results. */
void summary_write(const struct summary *summary, const struct cachessd_writer *writer);

#endif
