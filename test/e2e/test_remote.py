# SPDX-License-Identifier: BSD-3-Clause
"""Many TCP hosts, and hosts that vanish."""

import os
import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from harness import NQN, SMALL, TWO_CORES, sets, wait_for
from nvme_host import Host, Queue

PAGE = 4096


def test_four_hosts_with_64_queues_each_verify_data(serve):
    drive = serve(*sets(SMALL), "--cores", TWO_CORES)

    def page(number):
        return random.Random(number).randbytes(PAGE)

    def write(n):
        for q in range(64):
            hosts[n].io = hosts[n].queues[q]
            hosts[n].write((n * 64 + q) * PAGE, page(n * 64 + q))

    def read_a_neighbours(n):
        for q in range(64):
            hosts[n].io = hosts[n].queues[q]
            number = (n + 1) % 4 * 64 + q
            assert hosts[n].read(number * PAGE, PAGE) == page(number)

    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda n: Host(drive.port, host_nqn=f"{NQN}-{n}", queues=64), range(4))
        hosts = [stack.enter_context(host) for host in made]
        list(pool.map(write, range(4)))
        list(pool.map(read_a_neighbours, range(4)))
        controllers = drive.call("nvmf_subsystem_get_controllers", nqn=NQN)
    assert [each["num_io_qpairs"] for each in controllers] == [1 + 64] * 4  # with the admin queue
    assert drive.stats()["host"]["reads"] == 256


def test_a_host_cut_off_within_a_pdu_leaves_nothing_behind(serve):
    drive = serve(*sets(SMALL), sanitized=True)
    write = Queue.capsule(1, 1, (0, 0, PAGE // 512 - 1), b"x" * PAGE)

    def sockets():
        return len(os.listdir(f"/proc/{drive.target_pid()}/fd"))

    with Host(drive.port):
        pass
    wait_for(lambda: not drive.call("nvmf_subsystem_get_controllers", nqn=NQN), "the first's end")
    before = sockets()
    # Within the common header, the command and the data; closed politely, and reset.
    for length in (4, 40, 2000):
        for linger in (0, 1):
            with Host(drive.port) as host:
                host.io.socket.sendall(write[:length])
                host.admin.command(0x18, 0)  # a keep-alive, so that the part has been read
                option = struct.pack("ii", linger, 0)
                host.io.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, option)
    wait_for(lambda: sockets() <= before, "the connections to go", timeout=20)
    wait_for(lambda: not drive.call("nvmf_subsystem_get_controllers", nqn=NQN), "the controllers")
    with Host(drive.port) as host:
        assert host.read(0, PAGE) == bytes(PAGE)
