/* SPDX-License-Identifier: BSD-3-Clause */

/* The linker's --wrap sends eal_cpu_socket_id() here. cpus.h says why. */

#include "../cpus.h"

unsigned __real_eal_cpu_socket_id(unsigned cpu);
unsigned __wrap_eal_cpu_socket_id(unsigned cpu);

unsigned __attribute__((used)) __wrap_eal_cpu_socket_id(unsigned cpu)
{
	return cpu_exists(cpu) ? __real_eal_cpu_socket_id(cpu) : 0;
}
