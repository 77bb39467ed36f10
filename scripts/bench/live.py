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
from .rig import Rig, Run, Turns, serve

MIB = 1 << 20
FAST = ("--preset", "fast")


def _null(rig: Rig, name: str = "null") -> str:
    rig.call("bdev_null_create", name=name, num_blocks=1024 * MIB // 512, block_size=512)
    return name


@contextmanager
def _target(kind: str, *flags: str, size_mib: int = 1024, tcp: bool = False) -> Iterator[Rig]:
    """Our drive on `ram` or `none`, or SPDK's `malloc` or `null`, with every block written."""
    flags += ("--set", f"capacity={size_mib}MiB", "--store", "ram" if kind == "ram" else "none")
    # DPDK's heap must hold the malloc bdev too.
    with serve(*FAST, *flags, "--spdk-memory", "2GiB", tcp=tcp) as rig:
        if kind == "malloc":
            rig.export_malloc(size_mib * MIB)
        elif kind == "null":
            rig.export(_null(rig))
        if kind in ("ram", "malloc"):
            rig.fill(size_mib * MIB, tcp)
        yield rig


@contextmanager
def _targets(*flags: str) -> Iterator[Turns]:
    with Turns() as turns:
        for kind in ("ram", "malloc", "none", "null"):
            turns.add(kind, _target(kind, *flags))
        yield turns


def _iops(workload: str, size: int = 4096, tcp: bool = False) -> Callable[[Rig], float]:
    return lambda rig: rig.perf(workload, size=size, tcp=tcp).iops


def _parts_row(iops: dict[str, float], least: float) -> Row:
    """What bounds a ratio. `null` has only SPDK's work, `none` adds the model, and `ram` a copy."""
    ns = {kind: 1e9 / rate for kind, rate in iops.items()}
    return Row(
        "its ns an I/O",
        f"SPDK {ns['null']:.0f}, model {ns['none'] - ns['null']:.0f}, "
        f"copy {ns['ram'] - ns['none']:.0f}",
        f"{ns['malloc']:.0f}",
        f"<= {ns['malloc'] / least:.0f} in all",
    )


def read(rounds: int) -> Iterator[Row]:
    with _targets() as turns:
        iops = turns.medians(rounds, _iops("randread"))
    case = "vfio-user random read"
    yield ratio_row(f"{case}, `ram`, against malloc", iops["ram"], iops["malloc"], "IOPS", 1.75)
    yield _parts_row(iops, 1.75)
    yield ratio_row(f"{case}, `none`, against null", iops["none"], iops["null"], "IOPS", 0.7)


def _bring_gc_to_steady_state(rig: Rig) -> None:
    rig.perf("randwrite", "-t", "120", "--number-ios", str(2 * 1024 * MIB // 4096))
    rig.stats(reset=True)


def write(rounds: int) -> Iterator[Row]:
    for spare, least in [("50%", 1.4), ("10%", 1.0)]:
        with _targets("--set", f"ftl.spare={spare}") as turns:
            for kind in ("ram", "none"):
                turns.run(kind, _bring_gc_to_steady_state)
            iops = turns.medians(rounds, _iops("randwrite"))
            amplification = turns.run("ram", Rig.stats)["ftl"]["waf"]
        assert amplification > 1, "GC did not run"
        case = f"vfio-user random write, `ram`, {spare} spare, WAF {amplification:.1f}"
        yield ratio_row(f"{case}, against malloc", iops["ram"], iops["malloc"], "IOPS", least)
        yield _parts_row(iops, least)


def sequential(rounds: int) -> Iterator[Row]:
    size = 128 * 1024
    with _targets() as turns:
        for workload in ("read", "write"):
            iops = turns.medians(rounds, _iops(workload, size))
            ours, malloc = iops["ram"], iops["malloc"]
            case = f"vfio-user 128 KiB sequential {workload}, `ram`, against malloc"
            rate = f"{ours * size / 1e9:.1f} GB/s, {ours / malloc:.2f}x"
            yield Row(case, rate, f"{malloc * size / 1e9:.1f} GB/s", ">= 1.0x", ours >= malloc)
            yield _parts_row(iops, 1.0)


def over_tcp(rounds: int) -> Iterator[Row]:
    with Turns() as turns:
        for kind in ("ram", "malloc"):
            turns.add(kind, _target(kind, size_mib=256, tcp=True))
        for workload in ("read", "write"):
            ours, malloc = turns.medians(rounds, _iops(f"rand{workload}", tcp=True)).values()
            case = f"TCP random {workload}, `ram`, against malloc"
            yield ratio_row(case, ours, malloc, "IOPS", 1.2)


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
    "live-read": read,
    "live-write": write,
    "live-sequential": sequential,
    "live-tcp": over_tcp,
    "live-file": file_store,
    "live-latency": latency,
    "live-start": start_up,
}
