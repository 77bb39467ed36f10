# SPDX-License-Identifier: BSD-3-Clause
"""The served drive against SPDK's own bdevs, in turn, through the same transport."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from .report import Row, in_turn, ratio_row
from .rig import Rig, Run, serve

MIB = 1 << 20
FAST = ("--preset", "fast")


def _null(rig: Rig, name: str = "null") -> str:
    rig.call("bdev_null_create", name=name, num_blocks=1024 * MIB // 512, block_size=512)
    return name


@contextmanager
def _filled(size_mib: int, *flags: str, baseline: bool, tcp: bool = False) -> Iterator[Rig]:
    """The `ram` store, or else a malloc bdev, with every block written."""
    # DPDK's heap must hold the malloc bdev too.
    flags += ("--set", f"capacity={size_mib}MiB", "--spdk-memory", "2GiB")
    with serve(*FAST, *flags, tcp=tcp) as rig:
        if baseline:
            rig.export_malloc(size_mib * MIB)
        rig.fill(size_mib * MIB, tcp)
        yield rig


def _reads_and_writes(
    rounds: int, size_mib: int, workloads: tuple[str, str], size: int = 4096, tcp: bool = False
) -> Iterator[tuple[str, float, float]]:
    """Each workload's IOPS on `ram` and on malloc. A drive that was started serves both."""

    def iops(baseline: bool) -> list[float]:
        with _filled(size_mib, baseline=baseline, tcp=tcp) as rig:
            return [rig.perf(workload, size=size, tcp=tcp).iops for workload in workloads]

    ours, malloc = zip(*[(iops(False), iops(True)) for _ in range(rounds)], strict=True)
    for i, name in enumerate(("read", "write")):
        yield name, median(run[i] for run in ours), median(run[i] for run in malloc)


def read_ram(rounds: int) -> Iterator[Row]:
    def iops(baseline: bool) -> float:
        with _filled(1024, baseline=baseline) as rig:
            return rig.perf("randread").iops

    ours, malloc = in_turn(rounds, lambda: iops(False), lambda: iops(True))
    yield ratio_row("vfio-user random read, `ram`, against malloc", ours, malloc, "IOPS", 1.75)


def write_ram(rounds: int) -> Iterator[Row]:
    amplification = {}

    def iops(spare: str) -> float:
        with _filled(1024, "--set", f"ftl.spare={spare}", baseline=False) as rig:
            # GC is in its steady state once the drive has been written twice at random.
            rig.perf("randwrite", "-t", "120", "--number-ios", str(2 * 1024 * MIB // 4096))
            rig.stats(reset=True)
            run = rig.perf("randwrite")
            amplification[spare] = rig.stats()["ftl"]["waf"]
        assert amplification[spare] > 1, "GC did not run"
        return run.iops

    def baseline() -> float:
        with _filled(1024, baseline=True) as rig:
            return rig.perf("randwrite").iops

    loose, tight, malloc = in_turn(rounds, lambda: iops("50%"), lambda: iops("10%"), baseline)
    for spare, ours, least in [("50%", loose, 1.4), ("10%", tight, 1.0)]:
        case = f"vfio-user random write, `ram`, {spare} spare, WAF {amplification[spare]:.1f}"
        yield ratio_row(f"{case}, against malloc", ours, malloc, "IOPS", least)


def sequential(rounds: int) -> Iterator[Row]:
    size = 128 * 1024
    for name, ours, malloc in _reads_and_writes(rounds, 1024, ("read", "write"), size):
        case = f"vfio-user 128 KiB sequential {name}, `ram`, against malloc"
        rate = f"{ours * size / 1e9:.1f} GB/s, {ours / malloc:.2f}x"
        yield Row(case, rate, f"{malloc * size / 1e9:.1f} GB/s", ">= 1.0x", ours >= malloc)


def read_none(rounds: int) -> Iterator[Row]:
    def iops(baseline: bool) -> float:
        with serve(*FAST, "--store", "none") as rig:
            if baseline:
                rig.export(_null(rig))
            return rig.perf("randread").iops

    ours, null = in_turn(rounds, lambda: iops(False), lambda: iops(True))
    yield ratio_row("vfio-user random read, `none`, against null", ours, null, "IOPS", 0.7)


def over_tcp(rounds: int) -> Iterator[Row]:
    for name, ours, malloc in _reads_and_writes(rounds, 256, ("randread", "randwrite"), tcp=True):
        yield ratio_row(f"TCP random {name}, `ram`, against malloc", ours, malloc, "IOPS", 1.2)


def file_store(rounds: int) -> Iterator[Row]:
    def iops(path: Path, workload: str, baseline: bool) -> float:
        with serve(*FAST, "--store", "none" if baseline else f"file:{path}") as rig:
            if baseline:
                rig.export(
                    rig.call("bdev_uring_create", name="u", filename=str(path), block_size=512)
                )
            return rig.perf(workload).iops

    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="cachessd-bench-") as folder:
        path = Path(folder) / "drive.img"
        with serve(*FAST, "--store", f"file:{path}") as rig:
            rig.fill(1024 * MIB)
        for workload in ("randread", "randwrite"):
            ours, uring = in_turn(
                rounds, *(partial(iops, path, workload, b) for b in (False, True))
            )
            case = f"vfio-user random {workload[4:]}, file on tmpfs, against uring"
            yield ratio_row(case, ours, uring, "IOPS", 1.2)


def latency(rounds: int) -> Iterator[Row]:
    def measure(baseline: bool) -> Run:
        with serve(*FAST, "--set", "nand.read=75us", "--set", "buffer.size=0") as rig:
            if baseline:
                kinds = ("avg_read", "p99_read", "avg_write", "p99_write")
                times = {f"{kind}_latency": 75 for kind in kinds}
                rig.export(
                    rig.call("bdev_delay_create", name="d", base_bdev_name=_null(rig), **times)
                )
            else:
                rig.fill(1024 * MIB)
            return rig.perf("randread", "-q", "1", "-L")

    ours, delay = zip(*[(measure(False), measure(True)) for _ in range(rounds)], strict=True)
    middle, least = median(run.median_us for run in ours), min(run.min_us for run in ours)
    yield Row(
        "vfio-user depth 1, a 75 us read, `ram`, against delay",
        f"median {middle:.1f} us, mean {median(r.mean_us for r in ours):.1f}, least {least:.2f}",
        f"median {median(r.median_us for r in delay):.1f} us, "
        f"mean {median(r.mean_us for r in delay):.1f}",
        "75 to 77 us, never early",
        least >= 75 and middle <= 77,
    )
    p99, delay_p99 = (median(run.p99_us for run in runs) for runs in (ours, delay))
    yield Row("its p99", f"{p99:.1f} us", f"{delay_p99:.1f} us", "no later", p99 <= delay_p99)


def start_up(rounds: int) -> Iterator[Row]:
    def start(*flags: str) -> tuple[float, int]:
        began = time.monotonic()
        with serve(*flags) as rig:
            return time.monotonic() - began, rig.target_memory("VmData")

    # Reserved rather than resident memory, so that tables count in full before they are touched.
    runs = [start("--preset", "li2022", "--store", "none") for _ in range(rounds)]
    _, bare = start(*FAST, "--set", "capacity=64MiB", "--store", "none")
    seconds = median(seconds for seconds, _ in runs)
    per_unit = (max(memory for _, memory in runs) - bare) / (128 * 1024 * MIB // 8192)
    yield Row("`serve` to `ready`, `li2022`", f"{seconds:.2f} s", "", "<= 3 s", seconds <= 3)
    yield Row("its model's memory", f"{per_unit:.2f} B a unit", "", "<= 9 B", per_unit <= 9)


CASES: dict[str, Callable[[int], Iterator[Row]]] = {
    "live-read-ram": read_ram,
    "live-write-ram": write_ram,
    "live-read-none": read_none,
    "live-sequential": sequential,
    "live-tcp": over_tcp,
    "live-file": file_store,
    "live-latency": latency,
    "live-start": start_up,
}
