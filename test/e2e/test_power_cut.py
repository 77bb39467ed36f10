# SPDX-License-Identifier: BSD-3-Clause
"""A power cut loses what the modelled buffer would, and nothing else."""

import random
import re
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import KIB, NQN, SMALL, TRANSPORTS, TWO_CORES, cachessd, sets, wait_for
from nvme_host import ENABLED, SHUTDOWN, Host, NvmeError
from test_record import assert_replay_equals_live
from vm import Guest

UNIT, UNITS, SLOTS = 4096, 24, 8
BUFFER = f"buffer.size={SLOTS * UNIT} buffer.destage=on-demand "


class Expected:
    """What a host sees, and what is on flash, behind an LRU buffer at depth 1."""

    def __init__(self):
        self.seen, self.flash = bytearray(UNITS * UNIT), bytearray(UNITS * UNIT)
        self.buffered = OrderedDict()

    def destage(self, unit):
        self.flash[unit * UNIT : (unit + 1) * UNIT] = self.seen[unit * UNIT : (unit + 1) * UNIT]

    def write(self, offset, data):
        unit = offset // UNIT
        if unit not in self.buffered and len(self.buffered) == SLOTS:
            self.destage(self.buffered.popitem(last=False)[0])
        self.buffered[unit] = True
        self.read(unit)
        self.seen[offset : offset + len(data)] = data

    def read(self, unit):
        if unit in self.buffered:
            self.buffered.move_to_end(unit)
        return self.seen[unit * UNIT : (unit + 1) * UNIT]

    def trim(self, unit):
        self.buffered.pop(unit, None)
        self.seen[unit * UNIT : (unit + 1) * UNIT] = bytes(UNIT)
        self.destage(unit)


def exercise(host, expected, rng):
    for _ in range(150):
        dice, unit, sector = rng.randrange(100), rng.randrange(UNITS), rng.randrange(8)
        if dice < 70:
            offset, data = (
                unit * UNIT + sector * 512,
                rng.randbytes(512 * rng.randint(1, 8 - sector)),
            )
            host.write(offset, data, fua=dice < 8)
            expected.write(offset, data)
            if dice < 8:
                expected.destage(unit)
        elif dice < 92:
            assert host.read(unit * UNIT, UNIT) == expected.read(unit)
        elif dice < 98:
            host.trim(unit * UNIT, UNIT)
            expected.trim(unit)
        else:
            host.flush()
            expected.flash[:] = expected.seen


@pytest.mark.parametrize("store", ["ram", "file:drive.img"])
def test_a_volatile_buffer_loses_exactly_its_dirty_writes(serve, store):
    flags = ["--store", store, *sets(SMALL + BUFFER + "buffer.volatile=on"), "--record=run.csv"]
    drive = serve(*flags, sanitized=True)
    expected, rng, losses = Expected(), random.Random(1), 0
    for _ in range(6):
        with Host(drive.port) as host:
            assert host.read(0, UNITS * UNIT) == expected.flash
            exercise(host, expected, rng)
            cachessd("power-cut", "--rpc", drive.rpc)
            with pytest.raises(ConnectionError):
                host.flush()
        losses += expected.seen != expected.flash
        expected.seen[:] = expected.flash
        expected.buffered.clear()
    assert losses >= 4

    with Host(drive.port) as host:
        assert host.read(0, UNITS * UNIT) == expected.flash
        exercise(host, expected, rng)
    assert assert_replay_equals_live(drive)["lifetime"]["unsafe_shutdowns"] == 6
    if store != "ram":
        with open("drive.img", "rb") as file:
            assert file.read(UNITS * UNIT) == expected.seen, "a clean stop loses nothing"


def test_a_protected_buffer_loses_nothing_but_io_in_flight_fails(serve):
    drive = serve(*sets(SMALL + BUFFER), sanitized=True)
    expected = Expected()
    with Host(drive.port) as host, ThreadPoolExecutor() as pool:
        exercise(host, expected, random.Random(2))
        drive.set("nand.read=10s")
        read = pool.submit(host.read, 512 * KIB, UNIT)
        wait_for(drive.is_busy, "the read to reach the drive")
        drive.call("bdev_cachessd_power_cut")
        assert isinstance(read.exception(), (ConnectionError, NvmeError))
    drive.set("nand.read=5us")
    with Host(drive.port) as host:
        assert host.read(0, UNITS * UNIT) == expected.seen


def cut(drive, **params):
    """Gives the number of unsafe shutdowns afterwards."""
    drive.call("bdev_cachessd_power_cut", **params)
    return drive.call("bdev_cachessd_get_stats", **params)["lifetime"]["unsafe_shutdowns"]


def test_a_cut_is_safe_only_after_the_last_host_has_shut_down(serve):
    drive = serve(*sets(SMALL + "buffer.volatile=on"), "--record=run.csv", sanitized=True)
    first, second = b"1" * UNIT, b"2" * UNIT
    with Host(drive.port) as host:
        host.write(0, first)
        host.shut_down()
        assert cut(drive) == 0

    with Host(drive.port) as host, Host(drive.port) as other:
        assert host.read(0, UNIT) == first
        host.shut_down()
        other.write(0, second)
        assert cut(drive) == 1, "another host still runs"

    with Host(drive.port) as host, Host(drive.port) as other:
        assert host.read(0, UNIT) == first
        host.shut_down()
        other.write(0, second)
    wait_for(lambda: not drive.call("nvmf_subsystem_get_controllers", nqn=NQN), "the hosts to go")
    assert cut(drive) == 2, "another host has vanished since"

    with Host(drive.port) as host:
        host.write(0, second)
        host.configure(0)
        assert cut(drive) == 3, "a reset is no shutdown"

    for via in TRANSPORTS:
        job = ["--name=a", "--size=64k", "--verify=pattern", f'--verify_pattern="{via}"']
        drive.fio(*job, "--rw=write", "--do_verify=0", via=via)
        assert cut(drive) == 3
        with Host(drive.port) as host:
            assert host.read(60 * KIB, len(via) * 512).startswith(via.encode())
    assert assert_replay_equals_live(drive)["lifetime"]["power_cycles"] == 7


def test_a_host_that_does_not_wait_for_its_shutdown_harms_nothing(serve):
    drive = serve(*sets(SMALL + "buffer.volatile=on nand.program=300ms"), sanitized=True)
    for _ in range(2):
        with Host(drive.port) as host:
            host.write(0, b"1" * UNIT)
            program_ends = time.monotonic() + 0.3  # at the earliest
            host.configure(ENABLED | SHUTDOWN)
            assert host.status() == 1 or time.monotonic() >= program_ends, "shut down too soon"
        drive.call("nvmf_subsystem_get_qpairs", nqn=NQN)  # which pauses the subsystem
    with Host(drive.port) as host:
        host.write(0, b"2" * UNIT)
        host.configure(ENABLED | SHUTDOWN)
        assert drive.stop() == 0


def test_a_cut_reaches_the_hosts_of_stacked_bdevs_and_no_others(target):
    tgt = target()
    options = dict(each.split("=") for each in (SMALL + "buffer.volatile=on").split())
    for name in ("ssd0", "ssd1"):
        tgt.call("bdev_cachessd_create", name=name, options=options)
    tgt.call("bdev_error_create", base_name="ssd0")
    tgt.call("bdev_split_create", base_bdev="EE_ssd0", split_count=2)
    tgt.call(
        "bdev_cachessd_create",
        name="upper",
        base_bdev="EE_ssd0p1",
        preset="fast",
        options={"capacity": "32MiB"},
    )
    tgt.export("EE_ssd0p0")
    address = tgt.call("nvmf_subsystem_get_listeners", nqn=NQN)[0]["address"]
    for name in ("upper", "ssd1"):
        tgt.call("nvmf_create_subsystem", nqn=NQN + name, allow_any_host=True)
        tgt.call("nvmf_subsystem_add_ns", nqn=NQN + name, namespace={"bdev_name": name})
        tgt.call("nvmf_subsystem_add_listener", nqn=NQN + name, listen_address=address)

    data = b"1" * UNIT
    with (
        Host(tgt.port) as split,
        Host(tgt.port, NQN + "upper") as upper,
        Host(tgt.port, NQN + "ssd1") as bystander,
    ):
        for host in (split, upper, bystander):
            host.write(0, data)
        assert len(tgt.call("bdev_cachessd_get_stats", name="ssd0")["live"]["hosts"]) == 2
        assert cut(tgt, name="ssd0") == 1
        for host in (split, upper):
            with pytest.raises(ConnectionError):
                host.flush()
        assert bystander.read(0, UNIT) == data

    with Host(tgt.port) as split:
        assert split.read(0, UNIT) == bytes(UNIT)
        split.write(0, data)
        split.shut_down()
        cut(tgt, name="ssd0")
    with Host(tgt.port) as split:
        assert split.read(0, UNIT) == data


@pytest.mark.alone
def test_fio_verifies_through_the_overlay_from_two_reactors(serve):
    flags = ["--store=file:drive.img", *sets(SMALL + "buffer.volatile=on"), "--cores", TWO_CORES]
    drive = serve(*flags, sanitized=True)
    job = ["--name=a", "--rw=randwrite", "--bsrange=512-128k", "--iodepth=32", "--fsync=100"]
    drive.fio(*job, "--verify=crc32c", "--numjobs=2", "--size=6m", "--offset_increment=6m")
    assert drive.stats()["buffer"]["destaged"] > 1000


WRITER = """
mkfs.ext4 -qF /dev/nvme0n1
mount /dev/nvme0n1 /mnt
touch /tmp/sums
for i in $(seq 400); do
    head -c 30000 /dev/urandom > /tmp/data
    cp /tmp/data /mnt/loose$i
    dd if=/tmp/data of=/mnt/synced$i conv=fsync 2> /dev/null
    echo "$(sha256sum < /tmp/data | cut -c 1-64)  /mnt/synced$i" >> /tmp/sums
    dd if=/dev/urandom of=/mnt/direct bs=64k count=4 oflag=direct conv=notrunc 2> /dev/null
done > /dev/null 2>&1 &
"""
READER = """
until [ -f /tmp/enough ]; do
    dd if=/dev/nvme0n1 of=/dev/null bs=64k count=64 iflag=direct || true
done
"""


def results(drive):
    return drive.call("bdev_cachessd_get_stats")


def assert_it_resets_and_has_the_drive_again(vm, drive):
    """An idle guest twice, and then a busy one. None may need a timeout to notice."""
    read = "dd if=/dev/nvme0n1 bs=4k skip=8192 count=1 iflag=direct 2> /dev/null | head -n 1"
    vm.run("""
        echo kept | dd of=/dev/nvme0n1 bs=4k seek=8192 oflag=direct conv=sync,fsync
        echo lost | dd of=/dev/nvme0n1 bs=4k seek=8192 oflag=direct conv=sync
    """)
    for cuts in (1, 2):
        assert cut(drive) == cuts
        assert vm.run(read) == "kept\n"

    goal = results(drive)["host"]["reads"] + 10
    vm.run(f"({READER}) > /dev/null 2>&1 &")
    wait_for(lambda: results(drive)["host"]["reads"] >= goal, "the guest's reads")
    assert cut(drive) == 3
    assert vm.run(f"{read}; touch /tmp/enough") == "kept\n"

    log = vm.run("dmesg | grep nvme")
    assert log.count("resetting controller due to") == 3
    assert not re.search("timeout|controller is down", log), log


def test_a_vm_recovers_from_cuts_and_ext4_is_whole_after_a_crash(serve):
    drive = serve(*sets(SMALL + "buffer.size=8MiB buffer.volatile=on"))
    with Guest("--vfio-user", drive.vfio_user) as vm:
        assert_it_resets_and_has_the_drive_again(vm, drive)
        vm.run(WRITER)
        vm.wait_until("[ $(wc -l < /tmp/sums) -ge 10 ]")
        sums = re.findall(r"\w{64}  /mnt/synced\d+\n", vm.run("cat /tmp/sums"))
        wait_for(lambda: results(drive)["buffer"]["dirty_slots"] > 16, "something to lose")
    assert 10 <= len(sums) < 400
    assert cut(drive) == 4

    with Guest("--vfio-user", drive.vfio_user) as vm:
        checked = vm.run(f"""
            mount /dev/nvme0n1 /mnt
            echo '{"".join(sums).strip()}' | sha256sum -c
            umount /mnt
            e2fsck -fn /dev/nvme0n1
        """)
        assert checked.count(": OK") == len(sums)

        # Removing the device shuts it down, as a power-off does.
        vm.run("""
            echo saved | dd of=/dev/nvme0n1 bs=4k oflag=direct conv=sync
            echo 1 > /sys/class/nvme/nvme0/device/remove
        """)
        assert cut(drive) == 4
    with Host(drive.port) as host:
        assert host.read(0, 512).startswith(b"saved")
    assert "failure" not in drive.stats()
