/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Blocking GC. From the choice of a victim to the end of its erase, the dies that it lies on get no
 * new work from the host. What they had before goes first. What has waited goes before the next
 * collection, so the host is never shut out for good.
 */

#include "ftl/collector/state.h"

static inline bool
is_blocking(const struct domain *domain)
{
	return domain->collector->config->gc_mode == FTL_GC_BLOCKING;
}

static inline struct gate *
gate_of(const struct domain *domain)
{
	return &domain->collector->gates[domain->plane->die];
}

bool
hold_back(struct domain *domain, struct nand_op *op)
{
	struct gate *gate = gate_of(domain);

	if (gate->collections == 0) {
		return false;
	}
	nand_note_stalled(domain->plane->tables->nand, op);
	TAILQ_INSERT_TAIL(&gate->waiting, op, link);
	return true;
}

void
hold_program(struct domain *domain, struct nand_op *op, uint32_t address)
{
	collector_aim(domain->collector, op, address);
	if (!hold_back(domain, op)) {
		nand_submit(domain->plane->tables->nand, op);
	}
}

bool
hold_has_waiting(const struct domain *domain)
{
	return !TAILQ_EMPTY(&gate_of(domain)->waiting);
}

void
hold_begin(struct domain *domain)
{
	gate_of(domain)->collections += is_blocking(domain);
}

void
hold_end(struct domain *domain)
{
	struct gate *gate = gate_of(domain);
	struct nand_op *op;

	gate->collections -= is_blocking(domain);
	while (gate->collections == 0 && (op = TAILQ_FIRST(&gate->waiting)) != NULL) {
		TAILQ_REMOVE(&gate->waiting, op, link);
		if (op->kind == NAND_READ) {
			domain->collector->resume_read(op);
		} else {
			nand_submit(domain->plane->tables->nand, op);
		}
	}
}
