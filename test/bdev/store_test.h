/* SPDX-License-Identifier: BSD-3-Clause */

/* Tests of the ram and file stores by themselves. They need no SPDK thread. */

#ifndef STORE_TEST_H
#define STORE_TEST_H

void a_failed_sync_sticks(void);
void a_long_trim_takes_a_step_for_each_piece_of_data(void);
void a_trim_before_a_refill_keeps_the_memory(void);
void a_batch_of_copies_acts_as_one_after_another(void);

#endif
