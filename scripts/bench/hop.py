# SPDX-License-Identifier: BSD-3-Clause
"""What it costs an I/O to arrive on a reactor other than the one that owns the drive's model.

The load comes from SPDK's bdevperf, on the reactors themselves. So no third core is needed for a
host, and no transport hides the hop.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import PIPE, STDOUT

from .report import ROOT, Row, in_turn, ratio_row
from .rig import call, threads_busy_ns

DRIVE = {"name": "ssd", "preset": "fast", "store": "none"}


def _two_cores() -> list[int]:
    cores = sorted(os.sched_getaffinity(0))[-2:]
    if len(cores) < 2:
        sys.exit("the live benchmarks need two cores")
    return cores


@contextmanager
def _bdevperf(
    cores: list[int], feeders: list[int], depth: int, *flags: str
) -> Iterator[tuple[subprocess.Popen[str], Path]]:
    """With reactors on `cores`, of which the first owns the drive, and `depth` from each feeder.

    Gives the process and its socket.
    """
    create = {"method": "bdev_cachessd_create", "params": DRIVE}
    with tempfile.TemporaryDirectory(prefix="cachessd-bench-") as folder:
        Path(folder, "drive").write_text(
            json.dumps({"subsystems": [{"subsystem": "bdev", "config": [create]}]})
        )
        Path(folder, "jobs").write_text(
            "".join(f"[on{core}]\nfilename=ssd\ncpumask=[{core}]\n" for core in feeders)
        )
        command = [str(ROOT / "build/bin/bdevperf"), "--no-huge", "--no-pci", "-s", "512"]
        command += ["--disable-cpumask-locks", "--num-trace-entries", "0", "-r", f"{folder}/rpc"]
        command += ["-m", f"[{','.join(map(str, cores))}]", "--json", "drive", "-j", "jobs"]
        command += ["-w", "randread", "-o", "4096", "-q", str(depth), "-t", "1", *flags]
        environment = os.environ | {"RUNTIME_DIRECTORY": folder}
        with subprocess.Popen(
            command, stdout=PIPE, stderr=STDOUT, text=True, cwd=folder, env=environment
        ) as process:
            try:
                yield process, Path(folder, "rpc")
            finally:
                process.terminate()


def _iops(cores: list[int], feeders: list[int], depth: int) -> float:
    with _bdevperf(cores, feeders, depth) as (process, _):
        output, _ = process.communicate(timeout=300)
    total = re.search(r"^\s*Total\s*:\s+([\d.]+)", output, re.M)
    if process.returncode != 0 or total is None:
        sys.exit(f"bdevperf measured nothing:\n{output}")
    return float(total[1])


def _owner_ns(cores: list[int]) -> float:
    """The time that SPDK counts the owner's thread as busy, for each read from the other core."""
    with _bdevperf(cores, cores[1:], 128, "-z") as (process, rpc):
        deadline = time.monotonic() + 60
        while not _has_drive(rpc):
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                sys.exit(f"bdevperf did not start:\n{process.communicate()[0]}")
            time.sleep(0.05)
        before = _owner_busy_ns(rpc)
        call(rpc, "perform_tests")
        reads: int = call(rpc, "bdev_cachessd_get_stats")["host"]["reads"]
        return (_owner_busy_ns(rpc) - before) / reads


def _has_drive(rpc: Path) -> bool:
    try:
        return call(rpc, "framework_wait_init") and bool(call(rpc, "bdev_get_bdevs"))
    except OSError:
        return False


def _owner_busy_ns(rpc: Path) -> float:
    (busy_ns,) = (busy for name, busy in threads_busy_ns(rpc) if name == DRIVE["name"])
    return busy_ns


def owner_cost(rounds: int) -> Iterator[Row]:
    cost_ns = median(_owner_ns(_two_cores()) for _ in range(rounds))
    yield Row(
        "the owner's time for a read from another reactor",
        f"{cost_ns:.0f} ns, so at most {1e3 / cost_ns:.1f}M IOPS a drive",
        target="< 100 ns",
        met=cost_ns < 100,
    )


def hop(rounds: int) -> Iterator[Row]:
    cores = _two_cores()
    iops = partial(_iops, cores)
    owner, other = cores
    local, remote, both, local_alone, remote_alone = in_turn(
        rounds,
        lambda: iops([owner], 128),
        lambda: iops([other], 128),
        lambda: iops(cores, 64),
        lambda: iops([owner], 1),
        lambda: iops([other], 1),
    )
    case = "bdevperf random read, `none`, from another reactor, against from the owner"
    yield ratio_row(case, remote, local, "IOPS", None)
    yield ratio_row("the same from both reactors at once", both, local, "IOPS", None)
    yield Row(
        "the same from another reactor at depth 1",
        f"{1e6 / remote_alone:.2f} us an I/O, {1e6 / remote_alone - 1e6 / local_alone:+.2f} us",
        f"{1e6 / local_alone:.2f} us",
    )


CASES: dict[str, Callable[[int], Iterator[Row]]] = {"hop-rates": hop, "hop-owner": owner_cost}
