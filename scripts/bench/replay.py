# SPDX-License-Identifier: BSD-3-Clause
"""Replay from a text trace: its speed, and how time and memory grow with the trace."""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from . import mqsim
from .report import CACHESSD, SETTINGS, Row, in_turn, ratio_row

REQUESTS = 1_000_000
DRIVE = (
    "capacity=16GiB nand.channels=8 nand.chips=4 nand.dies=2 nand.planes=2 nand.page_size=8KiB "
    "buffer.size=256MiB"
)
# MQSim starts empty, and gives a page a place when it is first read.
EMPTY = "ftl.precondition=none ftl.unwritten=map"
STEADY = "ftl.precondition=steady"


@dataclass
class Run:
    cpu_s: float
    least_cpu_s: float
    peak_kib: int
    results: Any


@contextmanager
def _trace(count: int, read_share: float = 0.7) -> Iterator[Path]:
    """Uniform random 4 KiB requests over 16 GiB, 50 us apart, in five columns."""
    rng = random.Random(1)
    with tempfile.NamedTemporaryFile("w", prefix="cachessd-bench-") as file:
        file.writelines(
            f"{i * 50_000} 0 {rng.getrandbits(22) * 8} 8 {rng.random() < read_share:d}\n"
            for i in range(count)
        )
        file.flush()
        yield Path(file.name)


def _sets(settings: str) -> list[str]:
    return [word for setting in f"{DRIVE} {settings}".split() for word in ("--set", setting)]


def _command(trace: Path, settings: str, *flags: str) -> list[str]:
    sets = _sets(settings)
    return [str(CACHESSD), "replay", str(trace), "--time-unit", "ns", "--json", *sets, *flags]


# A child's peak memory starts from its parent's, so a small interpreter stands between.
_MEASURE = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


def _replay(trace: Path, settings: str, *flags: str) -> Run:
    command = [sys.executable, "-S", "-c", _MEASURE, *_command(trace, settings, *flags)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"replay failed: {done.stderr}")
    cpu_s, peak_kib = done.stderr.split()[-2:]
    return Run(float(cpu_s), float(cpu_s), int(peak_kib), json.loads(done.stdout))


def _median(rounds: int, trace: Path, settings: str, *flags: str) -> Run:
    runs = [_replay(trace, settings, *flags) for _ in range(rounds)]
    times = [run.cpu_s for run in runs]
    return Run(median(times), min(times), max(run.peak_kib for run in runs), runs[0].results)


def speed(rounds: int) -> Iterator[Row]:
    """The whole process is timed: starting, building the drive, parsing and the model."""
    with _trace(REQUESTS) as trace:
        for name, settings in [("empty", EMPTY), ("filled", "")]:
            run = _median(3 * rounds, trace, settings)
            assert run.results["host"]["reads"] + run.results["host"]["writes"] == REQUESTS
            yield Row(
                f"replay, {name}",
                f"{REQUESTS / run.cpu_s / 1e6:.2f}M requests a CPU second, "
                f"{REQUESTS / run.least_cpu_s / 1e6:.2f}M at best, {run.peak_kib / 1024:.0f} MiB",
            )


def against_mqsim(rounds: int) -> Iterator[Row]:
    case, folder = "replay, empty, against MQSim", SETTINGS.mqsim
    if folder is None:
        yield Row(case, "not run: give --mqsim")
        return
    with _trace(REQUESTS) as trace:
        ours, theirs = in_turn(
            rounds,
            lambda: REQUESTS / _median(3, trace, EMPTY).cpu_s,
            lambda: REQUESTS / mqsim.cpu_seconds(folder, trace, REQUESTS),
        )
    yield ratio_row(case, ours, theirs, "requests a CPU second", 65)


def instructions(rounds: int) -> Iterator[Row]:
    with _trace(REQUESTS) as trace:
        counts = []
        parser = ["--toggle-collect=cachessd_trace_read*"]  # the compiler may give it a suffix
        for only, flags in [([], []), (parser, []), ([], ["--limit", "1"])]:
            counts.append(count_instructions(*only, *_command(trace, EMPTY, *flags)) / REQUESTS)
    whole, parsing, start = counts
    assert parsing > 0, "callgrind did not find the parser"
    yield Row(
        "replay, instructions a request",
        f"{whole:.0f}: {start:.0f} to start, {parsing:.0f} to parse, "
        f"{whole - parsing - start:.0f} to play",
    )


def count_instructions(*command: str) -> int:
    with tempfile.NamedTemporaryFile() as out:
        callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={out.name}"]
        done = subprocess.run([*callgrind, *command], capture_output=True, text=True, check=True)
    return int(re.findall(r"Collected : (\d+)", done.stderr)[0])


def jobs(rounds: int) -> Iterator[Row]:
    """A job against a trace of its own requests, which give the model the very same work."""
    count = REQUESTS // 10
    replay = [str(CACHESSD), "replay", "--json", *_sets(EMPTY)]
    for name, options in [("uniform", ""), ("zipf", "random_distribution=zipf:0.9")]:
        job = f"--job=rw=randrw rwmixread=70 iodepth=32 {options} number_ios="
        with tempfile.TemporaryDirectory(prefix="cachessd-bench-") as folder:
            log, trace = Path(folder, "log.csv"), Path(folder, "trace.csv")
            subprocess.check_output([*replay, f"{job}{count}", f"--latencies={log}"])
            rows = [line.split(",") for line in log.read_text().splitlines()]
            rows[1:] = sorted(rows[1:], key=lambda row: int(row[0]))
            trace.write_text("".join(",".join(row[1:5]) + "\n" for row in rows))
            played = [*replay, str(trace), "--qd=32"]
            parsed = (
                count_instructions(*played) - count_instructions(*played, "--limit=1")
            ) / count
        made = (
            count_instructions(*replay, f"{job}{count}") - count_instructions(*replay, f"{job}1")
        ) / count
        yield Row(
            f"replay of a {name} job",
            f"{made:.0f} instructions a request",
            f"{parsed:.0f} from a trace",
            "fewer",
            made < parsed,
        )


def steady_gc(rounds: int) -> Iterator[Row]:
    """Preconditioning is timed apart and left out, since its flash operations are not counted."""
    with _trace(REQUESTS, read_share=0) as trace:
        run = _median(rounds, trace, STEADY, "--qd", "64")
        start = _median(rounds, trace, STEADY, "--limit", "1")
    assert run.results["ftl"]["gc_moved"] > 0, "GC did not run"
    operations = sum(run.results["nand"][name] for name in ("reads", "programs", "erases"))
    rate = operations / (run.cpu_s - start.cpu_s)
    yield Row(
        "replay, random writes with steady-state GC",
        f"{rate / 1e6:.2f}M flash operations a CPU second, after {start.cpu_s:.2f} s to start",
        target=">= 5M",
        met=rate >= 5e6,
    )


def scaling(rounds: int) -> Iterator[Row]:
    """From a drive in steady state, so that a request costs the model as much late as early."""
    with _trace(10 * REQUESTS // 2) as trace:
        start_s = _median(rounds, trace, STEADY, "--limit", "1").cpu_s
        for name, flags in [("at its own pace", []), ("overloaded", ["--speed", "1000"])]:
            short = _median(rounds, trace, STEADY, *flags, "--limit", str(REQUESTS // 2))
            long = _median(min(rounds, 3), trace, STEADY, *flags)
            time, memory = long.cpu_s / short.cpu_s, long.peak_kib / short.peak_kib
            net = (long.cpu_s - start_s) / (short.cpu_s - start_s)
            yield Row(
                f"replay ten times as long, {name}",
                f"{time:.1f}x the time ({net:.1f}x without the start), {memory:.2f}x the memory",
                f"{short.cpu_s:.2f} s, {short.peak_kib / 1024:.0f} MiB",
                "<= 10x, <= 1.02x",
                time <= 10 and memory <= 1.02,
            )


def explain(rounds: int) -> Iterator[Row]:
    """Less the time to start, which --explain does not change and which would flatter it."""
    loads = [
        ("a light load", 0.7, EMPTY, []),
        ("depth 64 with steady-state GC", 0.3, STEADY, ["--qd", "64"]),
    ]
    for name, read_share, settings, flags in loads:
        with _trace(REQUESTS, read_share) as trace:
            start_s = _median(rounds, trace, settings, "--limit", "1").least_cpu_s
            plain = _median(rounds, trace, settings, *flags)
            explained = _median(rounds, trace, settings, *flags, "--explain")
        assert explained.results.pop("spent_us") and explained.results == plain.results
        time = (explained.least_cpu_s - start_s) / (plain.least_cpu_s - start_s)
        yield Row(
            f"replay --explain, {name}",
            f"{time:.2f}x the time, {(explained.peak_kib - plain.peak_kib) / 1024:.0f} MiB more",
            f"{plain.least_cpu_s - start_s:.2f} s without it",
            "<= 2x",
            time <= 2,
        )


def dftl(rounds: int) -> Iterator[Row]:
    """Of the filled drive's map of 8 MiB, all is cached, or an eighth."""
    caches = [
        ("no misses", "ftl.map_cache=8MiB"),
        ("misses by page", ""),
        ("misses by entry", "ftl.map_cache_by=entry"),
    ]

    def rate(settings: str) -> float:
        return REQUESTS / _median(3, trace, settings).least_cpu_s

    for load, read_share in [("reads", 1), ("70% reads", 0.7)]:
        with _trace(REQUESTS, read_share) as trace:
            for name, cache in caches:
                ours, page = in_turn(
                    rounds, partial(rate, f"ftl.mapping=dftl {cache}"), partial(rate, "")
                )
                case = f"replay of {load} under dftl with {name}, against page"
                yield ratio_row(case, ours, page, "requests a CPU second", 0.6)


def trims(rounds: int) -> Iterator[Row]:
    """The first finds the drive full, and the others find it empty."""
    with tempfile.NamedTemporaryFile("w", prefix="cachessd-bench-") as file:
        file.write("time_ns,op,offset,length\n" + f"0,T,0,{8 << 30}\n" * 200)
        file.flush()
        run = _median(rounds, Path(file.name), "capacity=8GiB nand.page_size=4KiB")
    assert run.results["host"]["trims"] == 200
    yield Row(
        "replay, 200 trims of a whole 8 GiB drive",
        f"{run.cpu_s:.2f} CPU seconds",
        target="< 0.5 s",
        met=run.cpu_s < 0.5,
    )


CASES: dict[str, Callable[[int], Iterator[Row]]] = {
    "replay-speed": speed,
    "replay-mqsim": against_mqsim,
    "replay-instructions": instructions,
    "replay-jobs": jobs,
    "replay-gc": steady_gc,
    "replay-explain": explain,
    "replay-dftl": dftl,
    "replay-trims": trims,
    "replay-scaling": scaling,
}
