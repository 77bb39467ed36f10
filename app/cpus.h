/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * As it starts, DPDK looks in each of 32 NUMA nodes for each of 128 CPUs, and says node 0 for a CPU
 * that it does not find. The target and fio stand in for eal_cpu_socket_id(), to say so at once.
 */

#ifndef APP_CPUS_H
#define APP_CPUS_H

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static inline bool
cpu_exists(unsigned cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
	return access(path, F_OK) == 0;
}

#endif
