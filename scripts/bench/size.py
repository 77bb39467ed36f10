# SPDX-License-Identifier: BSD-3-Clause
"""What a drive's size costs: starting it, and writing to a place for the first time."""

import json
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from .report import CACHESSD, Row, in_turn
from .rig import serve

MIB = 1 << 20
HUGE = ("--set=capacity=64TiB", "--set=nand.page_size=32KiB")
SCATTER = ("--name=w", "--rw=randwrite", "--bs=4k", "--norandommap", "--number_ios=2000")


def huge(rounds: int) -> Iterator[Row]:
    """fio picks the same places each time, so its second run overwrites the first."""

    def measure() -> tuple[float, ...]:
        began = time.monotonic()
        with serve(*HUGE) as rig:
            ready_s = time.monotonic() - began
            before = rig.target_memory("RssAnon") + rig.target_memory("VmPTE")
            first, later = (rig.fio(*SCATTER)[0]["write"]["lat_ns"]["mean"] for _ in range(2))
            added = rig.target_memory("RssAnon") + rig.target_memory("VmPTE") - before
        return ready_s, added / MIB, first / 1000, later / 1000

    runs = [measure() for _ in range(rounds)]
    seconds, mib, first_us, later_us = (median(column) for column in zip(*runs, strict=True))
    yield Row("`serve` to `ready`, 64 TiB", f"{seconds:.2f} s", "", "<= 5 s", seconds <= 5)
    yield Row("2,000 scattered writes add", f"{mib:.0f} MiB", "", "<= 128 MiB", mib <= 128)
    yield Row("a first write at depth 1", f"{first_us:.0f} us", f"a later one {later_us:.0f} us")


def _replay(start: str, preset: str, writes: int) -> tuple[float, float]:
    """CPU seconds, and write amplification."""
    job = f"--job=rw=randwrite bs=4k iodepth=32 norandommap number_ios={writes}"
    drive = [f"--preset={preset}", f"--set=ftl.precondition={start}"]
    command = [str(CACHESSD), "replay", "--json", job, *drive]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    results = json.loads(subprocess.check_output(command))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, results["ftl"]["waf"]


def _start_s(start: str, preset: str) -> float:
    return _replay(start, preset, 1)[0]


def drawn(rounds: int) -> Iterator[Row]:
    starts = ("drawn", "steady")
    for preset in ("default", "970pro"):
        quick, slow = in_turn(rounds, *(partial(_start_s, start, preset) for start in starts))
        ours, theirs = (_replay(start, preset, 500_000)[1] for start in starts)
        yield Row(
            f"ftl.precondition=drawn, `{preset}`",
            f"{quick:.2f} CPU seconds, {slow / quick:.1f}x; then amplification {ours:.2f}",
            f"steady {slow:.2f} s, {theirs:.2f}",
            "amplification within 3%",
            abs(ours / theirs - 1) <= 0.03,
        )


CASES: dict[str, Callable[[int], Iterator[Row]]] = {"size-huge": huge, "size-drawn": drawn}
