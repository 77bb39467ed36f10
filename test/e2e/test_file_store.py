# SPDX-License-Identifier: BSD-3-Clause
"""A drive in a file: it comes back, whatever happened, and harms no other file."""

import contextlib
import ctypes
import os
import random
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from harness import CACHESSD, GIB, KIB, MIB, ROOT, SMALL, refusal, run, sets, wait_for
from nvme_host import Host, NvmeError

FILE = "--store=file:drive.img"
CAPACITY_EXCEEDED = "0x4081"  # with Do Not Retry


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def with_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return data + (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


def test_the_same_aged_drive_comes_back(serve):
    first = serve(FILE, "--scheme=arc", *sets(SMALL + "ftl.precondition=steady"), sanitized=True)
    assert "kept in drive.img" in first.out()
    job = ["--name=a", "--rw=randwrite", "--bsrange=512-256k", "--size=24m", "--iodepth=16"]
    first.fio(*job, "--verify=crc32c", "--fsync=64")
    with Host(first.port) as host:
        host.trim(32 * MIB, 8 * MIB)
    before, [bdev] = first.stats(), first.call("bdev_get_bdevs")
    assert first.stop() == 0
    assert sorted(os.listdir()) == ["drive.img", "drive.img.state"]

    second = serve(FILE, sanitized=True)
    after = second.stats()
    assert second.log() == ""
    assert after["config"] == before["config"]
    assert second.call("bdev_get_bdevs")[0]["uuid"] == bdev["uuid"]
    assert after["ftl"]["erase_mean"] >= before["ftl"]["erase_mean"] > 0
    assert after["lifetime"]["write_bytes"] == before["host"]["write_bytes"]
    assert (after["lifetime"]["power_cycles"], after["lifetime"]["unsafe_shutdowns"]) == (2, 0)
    second.fio(*job, "--verify=crc32c", "--verify_only")
    with Host(second.port) as host:
        assert host.read(32 * MIB, 64 * KIB) == bytes(64 * KIB)
    assert second.stats()["ftl"]["unmapped_reads"] == 16


def test_the_version_1_drive_opens(serve):
    shutil.copytree(ROOT / "test/fixtures/drive-v1", ".", dirs_exist_ok=True)
    drive = serve(FILE, sanitized=True)
    with Host(drive.port) as host:
        assert host.read(8192, 512) == b"version1" * 64
    stats = drive.stats()
    assert (stats["lifetime"]["power_cycles"], stats["lifetime"]["writes"]) == (2, 400)
    assert stats["ftl"]["erase_max"] > 0 and "failure" not in stats


def test_what_is_not_right_is_refused_and_never_overwritten(serve):
    drive = serve(FILE, *sets("capacity=2MiB nand.channels=1 nand.chips=1"))
    assert "is in use" in refusal("serve", "--tcp=0", FILE)
    assert drive.stop() == 0
    good = files()
    state = good["drive.img.state"]
    flipped = state[:-40] + bytes([state[-40] ^ 1]) + state[-39:]
    cases = [
        ({}, ["--set=nand.channels=2"], "nand.channels"),
        ({}, ["--preset=fast"], "drive.img.state"),
        ({"drive.img.state": flipped}, [], "damaged"),
        ({"drive.img.state": state[:100]}, [], "truncated"),
        ({"drive.img.state": with_crc32c(state[:16] + b"\x63\0\0\0") + state[24:]}, [], "newer"),
        ({"drive.img.state": None}, [], "is not a cachessd drive"),
        ({"drive.img": None}, [], "is missing"),
        ({"drive.img": b"my notes"}, [], "has 8 bytes"),
    ]
    for changes, flags, why in cases:
        for name, content in (good | changes).items():
            Path(name).unlink(missing_ok=True)
            if content is not None:
                Path(name).write_bytes(content)
        before = files()
        assert why in refusal("serve", "--tcp=0", FILE, *flags)
        assert files() == before
    assert "holds data" in refusal("serve", "--tcp=0", "--store=file:new.img", "--record=drive.img")
    assert files() == before


def test_ctrl_c_while_it_is_being_made_leaves_nothing():
    command = [CACHESSD, "serve", "--tcp=0", FILE, *sets("capacity=64GiB ftl.precondition=steady")]
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: os.path.exists("drive.img.state"), "the state file")
        finally:
            process.send_signal(signal.SIGINT)
    assert (process.returncode, os.listdir()) == (0, [])


@pytest.mark.alone
def test_every_acknowledged_write_survives_kill_9(serve):
    """Odd rounds ask for a clean stop, and kill the target as soon as it is saving."""
    rng, expected, crashes, killed_saving = random.Random(1), {}, 0, 0
    for round_ in range(7):
        drive = serve(FILE, *sets("capacity=128GiB") * (round_ == 0))
        assert drive.stats()["lifetime"]["unsafe_shutdowns"] == crashes
        target = drive.target_pid()

        def kill(target=target, saving=round_ % 2):
            if saving:
                os.kill(target, signal.SIGTERM)
                deadline = time.monotonic() + 30
                while not os.path.exists("drive.img.state.new") and time.monotonic() < deadline:
                    time.sleep(0.0005)
            with contextlib.suppress(ProcessLookupError):
                os.kill(target, signal.SIGKILL)

        with Host(drive.port) as host:
            for offset, data in expected.items():
                assert host.read(offset, 4096) == data
            if round_ == 6:
                break
            killer = threading.Timer(rng.uniform(0.05, 0.3), kill)
            with contextlib.suppress(ConnectionError, NvmeError):
                for count in range(1_000_000):
                    if count == 30:
                        killer.start()
                    offset, data = rng.randrange(200) * 160 * MIB, rng.randbytes(4096)
                    expected.pop(offset, None)  # in flight, it may go either way
                    host.write(offset, data)
                    expected[offset] = data
            killer.join()
        drive.process.wait(60)
        crashes += os.path.exists("drive.img.running")
        killed_saving += os.path.exists("drive.img.state.new") and round_ % 2
    assert crashes >= 4 and killed_saving > 0 and len(expected) > 20
    assert "not stopped cleanly" in drive.log()


def dirty_pages(path):
    """From cachestat(2)."""
    whole, counts = (ctypes.c_uint64 * 2)(), (ctypes.c_uint64 * 5)()
    with open(path) as file:
        if ctypes.CDLL(None).syscall(451, file.fileno(), whole, counts, 0) != 0:
            pytest.skip("this kernel, older than 6.5, cannot show a file's dirty pages")
    return counts[1] + counts[2]


@pytest.mark.parametrize("volatile", ["off", "on"])
@pytest.mark.alone
def test_flush_and_fua_reach_the_disk(serve, request, volatile):
    folder = ROOT / "build" / f"sync-{os.getpid()}"  # since /tmp may be in memory
    folder.mkdir()
    request.addfinalizer(lambda: shutil.rmtree(folder))
    path = folder / "drive.img"
    drive = serve(
        f"--store=file:{path}", *sets(SMALL + f"buffer.size=4k buffer.volatile={volatile}")
    )
    with Host(drive.port) as host:
        for sync in (host.flush, lambda: host.write(MIB, b"f" * 512, fua=True)):
            host.write(0, b"x" * 8192)
            wait_for(lambda: dirty_pages(path) > 0, "the write to reach the file")
            sync()
            assert dirty_pages(path) == 0
    assert drive.stop() == 0


def test_a_terabyte_fits_a_laptop(serve):
    drive = serve(FILE, "--set=capacity=1TiB")
    places = {
        offset: os.urandom(64 * KIB) for offset in (0, 512 * GIB - 512, 1024 * GIB - 64 * KIB)
    }
    with Host(drive.port) as host:
        for offset, data in places.items():
            host.write(offset, data)
        assert {offset: host.read(offset, 64 * KIB) for offset in places} == places
        assert MIB > os.stat("drive.img").st_blocks * 512 >= 192 * KIB
        host.trim(0, GIB)
        assert os.stat("drive.img").st_blocks * 512 < 192 * KIB
    assert drive.stop() == 0

    drive = serve(FILE)
    with Host(drive.port) as host:
        places[0] = bytes(64 * KIB)
        assert {offset: host.read(offset, 64 * KIB) for offset in places} == places
    status = Path(f"/proc/{drive.target_pid()}/status").read_text()
    assert int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * KIB < 256 * MIB
    os.kill(drive.target_pid(), signal.SIGKILL)  # one save is enough
    drive.process.wait(60)


@pytest.mark.parametrize("volatile", ["off", "on"])
def test_a_full_disk_is_an_io_error(serve, volatile):
    """The drive gets a mount namespace with a small tmpfs."""
    Path("small").mkdir()
    within = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m none small && exec "$@"',
        "-",
    ]
    flags = ["--store=file:small/drive.img", *sets(SMALL + f"buffer.volatile={volatile}")]
    drive = serve(*flags, sanitized=True, within=within)
    early = os.urandom(64 * KIB)
    with Host(drive.port) as host:
        host.write(0, early)
        host.flush()
        with pytest.raises(NvmeError, match=CAPACITY_EXCEEDED):
            host.write(MIB, b"x" * MIB)
            host.flush()
        assert host.read(0, len(early)) == early
        host.trim(MIB, MIB)
        host.write(8 * MIB, early)
        assert host.read(8 * MIB, len(early)) == early
    wait_for(lambda: "No space left on device" in drive.log(), "the cause in the log")
    assert drive.stop() == (volatile == "on"), "only a volatile buffer had data to lose"


def test_a_limit_on_file_size_is_an_error_like_any_other(serve):
    limit = ["prlimit", f"--fsize={MIB}"]
    done = run(*limit, CACHESSD, "serve", "--tcp=0", FILE, *sets(SMALL), status=2)
    assert "capacity=1MiB or less, or raise `ulimit -f`" in done.stderr and os.listdir() == []

    assert serve(FILE, *sets(SMALL)).stop() == 0
    drive = serve(FILE, within=limit)
    assert f"writes past byte {MIB} will fail" in drive.log()
    with Host(drive.port) as host:
        with pytest.raises(NvmeError, match=CAPACITY_EXCEEDED):
            host.write(MIB, b"x" * 512)
        host.write(0, b"y" * 512)
        assert host.read(0, 512) == b"y" * 512
