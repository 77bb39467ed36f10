/* SPDX-License-Identifier: BSD-3-Clause */

const char *__asan_default_options(void);

/*
 * These tests make and destroy thousands of drives. By default ASan maps the shadow of each table
 * afresh, and the page faults cost more than clearing it in place. The checks are the same.
 */
const char *
__asan_default_options(void)
{
	return "clear_shadow_mmap_threshold=16777216";
}
