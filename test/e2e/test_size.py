# SPDX-License-Identifier: BSD-3-Clause
"""A drive takes memory for what was written to it, whatever its size."""

import errno
import json
import os
import pty
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CACHESSD, GIB, KIB, MIB, refusal, run, sets
from nvme_host import Host

TIB = 1024 * GIB
HUGE = sets("capacity=64TiB nand.page_size=32KiB")
SCATTERED = [4 * KIB * page for page in random.Random(1).sample(range(64 * TIB // 4096), 2000)]
ENDLESS = sets("capacity=16GiB ftl.spare=1% ftl.precondition=steady")

# A child's peak memory starts from its parent's, so a small interpreter stands between.
PEAK_KIB = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(used.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


def memory(drive):
    """Resident, with the page tables."""
    status = Path(f"/proc/{drive.target_pid()}/status").read_text()
    return KIB * sum(map(int, re.findall(r"^(?:VmRSS|VmPTE):\s*(\d+)", status, re.M)))


@pytest.mark.parametrize("start", ["fill", "none"])
def test_a_replay_on_64_tib_is_small(start):
    rows = "".join(f"{i * 10**6},W,{offset},4096\n" for i, offset in enumerate(SCATTERED))
    Path("trace.csv").write_text("time_ns,op,offset,length\n" + rows)
    flags = [*HUGE, *sets(f"ftl.precondition={start} buffer.size=0"), "--json"]
    done = run(sys.executable, "-S", "-c", PEAK_KIB, CACHESSD, "replay", "trace.csv", *flags)
    nand = json.loads(done.stdout)["nand"]
    assert (nand["programs"], nand["reads"]) == (2000, 2000 if start == "fill" else 0)
    assert int(done.stderr.split()[-1]) * KIB < 96 * MIB


def test_scattered_writes_to_64_tib_of_ram_take_little(serve):
    drive = serve(*HUGE, "--set=buffer.size=1MiB")
    # The store's addresses come in pieces, which this write crosses.
    across, data = 32 * TIB - 4 * KIB, os.urandom(8 * KIB)
    with Host(drive.port) as host:
        host.write(across, data)
        before = memory(drive)
        for offset in SCATTERED:
            host.write(offset, offset.to_bytes(8, "little") * 512)
        assert drive.stats()["nand"]["programs"] > 1900
        assert 2000 * 4 * KIB <= memory(drive) - before <= 128 * MIB
        for offset in SCATTERED[::20]:
            assert host.read(offset, 4 * KIB) == offset.to_bytes(8, "little") * 512
        assert host.read(across, 8 * KIB) == data
        assert host.read(64 * TIB - 512, 512) == bytes(512)
    assert drive.stop() == 0


def test_dense_parts_of_the_ram_store_get_huge_pages(serve):
    if "[never]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        pytest.skip("transparent huge pages are off")
    drive = serve("--preset=fast")

    def huge_pages():
        """The store alone is left out of core dumps and reserves no swap."""
        areas = Path(f"/proc/{drive.target_pid()}/smaps").read_text()
        found = re.findall(r"AnonHugePages:\s*(\d+).*?VmFlags:([^\n]*)", areas, re.S)
        return sum(int(kib) for kib, flags in found if " dd" in flags and " nr" in flags) // 2048

    with Host(drive.port) as host:
        for offset in range(512 * MIB, 576 * MIB, MIB):
            host.write(offset, b"s" * 4096)
        assert huge_pages() == 0
        for offset in range(0, 8 * MIB + 1, 128 * KIB):
            host.write(offset, b"d" * 128 * KIB)
        assert 3 <= huge_pages() <= 5
        # A stride that meets the start of every extent is no stream.
        for offset in range(10 * MIB, 64 * MIB, 2 * MIB):
            host.write(offset, b"s" * 4096)
        assert huge_pages() <= 5
        assert host.read(0, 4096) == b"d" * 4096


def test_a_file_too_large_is_refused_with_the_size_that_works():
    def fits(size):
        try:
            os.truncate("os.raw", size)  # sparse
        except OSError as error:
            assert error.errno == errno.EFBIG
            return False
        os.truncate("os.raw", 4)
        return True

    Path("os.raw").write_bytes(b"boot")
    if fits(64 * TIB):
        pytest.skip("this filesystem holds a file of 64 TiB")
    for command in ("serve --tcp=0 --store=file:drive.img", "image import os.raw drive.img"):
        said = refusal(*command.split(), *HUGE)
        assert os.listdir() == ["os.raw"]
        found = re.search(r"a file of 64TiB is too large here; use capacity=(\d+)GiB", said)
        assert found, said
        most = int(found[1])
        assert fits(most * GIB) and not fits((most + 1) * GIB)


def test_a_long_start_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [CACHESSD, "replay", "--job=rw=read number_ios=1", *ENDLESS]
    with subprocess.Popen(command, stderr=theirs) as process, open(ours, "rb") as terminal:
        os.close(theirs)
        shown = terminal.read(len("preconditioning: 0%"))
        process.kill()
    assert re.match(rb"preconditioning: \d", shown)


def test_serve_shows_progress_until_it_is_ready():
    command = [CACHESSD, "serve", "--tcp=0", "--idle", *ENDLESS]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        shown = next((line for line in process.stderr if "preconditioning" in line), "")
        process.send_signal(signal.SIGINT)
    assert re.fullmatch(r"cachessd: preconditioning: \d+%\n", shown)
