# SPDX-License-Identifier: BSD-3-Clause
"""What a power cut leaves of the commands other than Write: FUA on each, and trims in flight."""

import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import MIB, SMALL, sets, wait_for
from nvme_host import BLOCK, Host, NvmeError
from test_record import assert_replay_equals_live

UNIT = 4096
OLD, NEW = b"o" * UNIT, b"n" * UNIT
LAZY = SMALL + "buffer.destage=on-demand "


def blocks(offset, length, fua):
    return offset // BLOCK, 0, length // BLOCK - 1 | fua << 30


def copy(host, source, offset, length, fua=False):
    ranges = struct.pack("<8xQH14x", source // BLOCK, length // BLOCK - 1)
    host.io.command(0x19, 1, (offset // BLOCK, 0, fua << 30), ranges)


def test_each_command_has_its_own_fua_bit(serve):
    drive = serve(*sets(LAZY + "buffer.volatile=on"), "--record=run.csv", sanitized=True)
    with Host(drive.port) as host:
        host.write(0, OLD * 6)
        host.flush()
        for fua in (False, True):
            read, copied, zeroed = (UNIT * (3 * fua + n) for n in range(3))
            host.write(read, NEW)
            host.write(zeroed, NEW)
            for _ in range(2):  # leaves the opposite bit in the I/Os that the next command reuses
                host.write(MIB, NEW, fua=not fua)
                copy(host, MIB, copied, UNIT, fua)
            host.write(MIB, NEW, fua=not fua)
            assert host.io.command(2, 1, blocks(read, UNIT, fua), expect=UNIT)[1] == NEW
            host.io.command(8, 1, blocks(zeroed, BLOCK, fua))
        drive.call("bdev_cachessd_power_cut")
    with Host(drive.port) as host:
        assert host.read(0, 3 * UNIT) == OLD * 2 + bytes(BLOCK) + OLD[BLOCK:]
        assert host.read(3 * UNIT, 3 * UNIT) == NEW * 2 + bytes(BLOCK) + NEW[BLOCK:]
    assert_replay_equals_live(drive)


def test_fua_passes_through_a_stacked_bdev(target):
    tgt = target()
    options = {"capacity": "64MiB", "buffer.volatile": True, "buffer.destage": "on-demand"}
    tgt.call("bdev_cachessd_create", name="ssd", options=options)
    tgt.call("bdev_error_create", base_name="ssd")
    tgt.export("EE_ssd")
    with Host(tgt.port) as host:
        host.write(0, NEW)
        host.write(UNIT, NEW, fua=True)
        assert tgt.call("bdev_cachessd_get_stats")["buffer"]["dirty_slots"] == 1


def cut_during_trim(drive, host, has_begun):
    with ThreadPoolExecutor() as pool:
        trim = pool.submit(host.trim, 0, 64 * MIB)
        wait_for(lambda: has_begun(drive.call("bdev_cachessd_get_stats")), "the trim to begin")
        drive.call("bdev_cachessd_power_cut")
        assert isinstance(trim.exception(), ConnectionError | NvmeError)


@pytest.mark.parametrize("volatile", ["off", "on"])
def test_a_cut_stops_a_trim_in_the_data_where_it_stops_it_in_the_model(serve, volatile):
    drive = serve(*sets(LAZY + f"buffer.volatile={volatile} ftl.trim_time=1ms"))
    units = range(0, 64 * MIB // UNIT, 61)
    with Host(drive.port) as host:
        for unit in units:
            host.write(unit * UNIT, OLD)
        host.flush()
        drive.call("bdev_cachessd_set_options", options={"controller.write": "10s"})
        idle = drive.call("bdev_cachessd_get_stats")["lifetime"]["busy_ns"]
        cut_during_trim(drive, host, lambda stats: stats["lifetime"]["busy_ns"] > idle)

    drive.call("bdev_cachessd_set_options", options={"controller.write": "0"})
    with Host(drive.port) as host:
        assert host.read(0, UNIT) == OLD, "the first had not left the firmware"
        host.write(0, NEW)
        cut_during_trim(drive, host, lambda stats: stats["ftl"]["trimmed"] > 0)

    trimmed = drive.call("bdev_cachessd_get_stats")["ftl"]["trimmed"]
    assert trimmed < units[-1]
    with Host(drive.port) as host:
        for unit in units:
            assert host.read(unit * UNIT, UNIT) == (bytes(UNIT) if unit < trimmed else OLD)
