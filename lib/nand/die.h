/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps of a die's work, from nand.c, which the modes put together in other ways. */

#ifndef NAND_DIE_H
#define NAND_DIE_H

#include "nand/nand.h"

/* Tell any watcher of the operation, and put it in its die's queue. */
void die_enqueue(struct nand *nand, struct nand_op *op);
void die_dequeue(struct nand_die *die, struct nand_op *op);

/* Whose turn it is. The others count that they were overtaken. */
unsigned die_choose_queue(struct nand_die *die);

/* Take the first operation of that queue, with its partners on other planes. */
struct nand_op *die_take(struct nand_die *die, unsigned priority);

/* For how long the array senses or programs that one page. */
uint64_t die_page_time(const struct nand_die *die, const struct nand_op *op);

/* Book the die's channel, and return how long from now the transfer ends. */
uint64_t die_book_channel(struct nand_die *die, uint64_t bytes);

/* Put the die in `state`, which ends after `delay_ns`. */
void die_occupy(struct nand_die *die, enum nand_die_state state, uint64_t delay_ns);

void die_try_suspend(struct nand_die *die);

/* A write that goes in steps, and that has its turn before waiting reads, gets one step. */
void die_yield_after_step(struct nand_die *die);

/* Go back to the suspended write, unless a host read is to have a turn first. Says if it did. */
bool die_try_resume(struct nand_die *die);

#endif
