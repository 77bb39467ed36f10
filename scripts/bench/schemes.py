# SPDX-License-Identifier: BSD-3-Clause
"""What the policies cost the emulator, each scheme against LRU with no prefetching."""

import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

from .report import CACHESSD, Row
from .rig import Rig, serve

MIB = 1 << 20
UNIT = 8192
REQUESTS = 400_000
COUNTED = 16_000  # requests under callgrind
GAP_NS = 500_000
FULL_NS = 20 * 10**9  # by when any buffer here has been filled
HEADER = "time_ns,op,offset,length\n"
# Empty, so that GC, whose cost depends on the drive's state, stays out of it.
DRIVE = ["--preset", "sha2023", "--set", "capacity=16GiB", "--set", "ftl.precondition=none"]
RATE = "requests a CPU second"
VS_BATCH = ["vs-batch", "vs-batch-plus"]

Request = tuple[str, int, int]  # R or W, the first unit, and how many


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed: {done.stderr}")
    return done


def scheme_settings(online: bool) -> dict[str, dict[str, str]]:
    """Each one's settings. `baseline` is left out, since it is `lru`."""
    policies = json.loads(_run(str(CACHESSD), "policies", "--json").stdout)
    offline = {policy["name"] for policy in policies if policy["offline"] and online}
    return {
        scheme["name"]: scheme["settings"]
        for scheme in json.loads(_run(str(CACHESSD), "schemes", "--json").stdout)
        if scheme["name"] != "baseline" and not offline & set(scheme["settings"].values())
    }


def _mix(count: int, slots: int, read_share: float) -> Iterator[Request]:
    """Work for every policy, whose hit ratios are about the same for any number of `slots`.

    Writes go to a hot set of half the buffer, or anywhere in eight times the buffer. Reads are
    groups that recur, a sequential stream, or anywhere. Short runs of each follow one another.
    """
    rng = random.Random(1)
    groups = [[rng.randrange(8 * slots) for _ in range(6)] for _ in range(256)]
    stream = made = 0
    while made < count:
        kind = rng.random()
        if rng.random() >= read_share:
            span = slots // 2 if kind < 0.4 else 8 * slots
            run = [("W", rng.randrange(span), rng.choice((1, 1, 1, 4))) for _ in range(6)]
        elif kind < 0.5:
            run = [("R", groups[(made // 4096 * 8 + int(kind * 16)) % 256][i], 1) for i in range(6)]
        elif kind < 0.75:
            run = [("R", (1 << 20) + (stream + i) % (1 << 19), 1) for i in range(6)]
            stream += 6
        else:
            run = [("R", rng.randrange(8 * slots), 1) for _ in range(6)]
        yield from run[: count - made]
        made += len(run)


def _rows(requests: Iterable[Request], start_ns: int = 0, gap_ns: int = GAP_NS) -> str:
    return "".join(
        f"{start_ns + i * gap_ns},{op},{unit * UNIT},{units * UNIT}\n"
        for i, (op, unit, units) in enumerate(requests)
    )


def _spread(values: dict[str, float], worst: Callable[..., str], form: str) -> str:
    """The worst by name, and the range."""
    name = worst(values, key=values.get)
    low, high = form.format(min(values.values())), form.format(max(values.values()))
    rest = f"; {low} to {high} over {len(values)} schemes" if len(values) > 1 else ""
    return f"`{name}` {form.format(values[name])}{rest}"


def _speed_row(case: str, rates: dict[str, float], base: float, unit: str, least: float) -> Row:
    ratios = {name: rate / base for name, rate in rates.items()}
    return Row(
        case,
        _spread(ratios, min, "{:.2f}x"),
        f"{base / 1e6:.2f}M {unit}",
        f">= {least}x",
        min(ratios.values()) >= least,
    )


def _instructions(settings: dict[str, str], slots: int, work: str) -> float:
    """A request's instructions, parsing included, from when the buffer is full.

    Any admission policy takes over only then, since it would keep out the writes that fill it.
    """
    # Long writes are the quickest way, but VBBMS keeps a region for short ones.
    short = slots * 2 // 3 if settings.get("buffer.replace") == "vbbms" else 0
    writes = [("W", unit, 3) for unit in range(0, short, 3)]
    writes += [("W", unit, 64) for unit in range(short, short + slots, 64)]
    fill = _rows(writes, gap_ns=FULL_NS // 2 // len(writes))
    change = f"#!set {FULL_NS} buffer.admit={settings.get('buffer.admit', 'all')}\n"
    sets = [f"--set={key}={value}" for key, value in settings.items() if key != "buffer.admit"]
    sets += [f"--set=buffer.size={slots * UNIT}"]
    drive = "".join(f"#!config {setting}\n" for setting in _drive())
    with tempfile.TemporaryDirectory(prefix="cachessd-bench-") as name:
        trace, out = Path(name, "trace.csv"), Path(name, "out")
        trace.write_text(f"#!recording 1\n{drive}{HEADER}{fill}{change}#!reset {FULL_NS}\n{work}")
        callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={out}"]
        callgrind += [f"--dump-before=cachessd_device_{f}" for f in ("reset_results", "results")]
        done = _run(*callgrind, str(CACHESSD), "replay", str(trace), "--json", *sets)
        counted = re.findall(r"^summary: (\d+)", Path(f"{out}.2").read_text(), re.M)
    results = json.loads(done.stdout)
    assert results["policy"]["admit"]["name"] == settings.get("buffer.admit", "all")
    assert results["buffer"]["slots"] == slots
    assert results["buffer"]["used_slots"] > 0.9 * slots, "the buffer was not kept full"
    requests: int = results["host"]["reads"] + results["host"]["writes"]
    return int(counted[0]) / requests


@cache
def _drive() -> list[str]:
    """DRIVE's core options, as a recording's header has them."""
    with tempfile.NamedTemporaryFile("w", prefix="cachessd-bench-") as file:
        print(HEADER + _rows([("W", 0, 1)]), file=file, flush=True)
        done = _run(str(CACHESSD), "replay", file.name, *DRIVE, "--json")
    return [f"{key}={value}" for key, value in json.loads(done.stdout)["config"].items()]


def growth(rounds: int) -> Iterator[Row]:
    """VS-Batch runs for a whole period, or a large buffer would be spared its rebuild."""
    schemes = scheme_settings(online=False)

    def count(slots: int, name: str) -> float:
        requests = max(COUNTED, slots if name in VS_BATCH else 0)
        return _instructions(schemes[name], slots, _rows(_mix(requests, slots, 0.3), FULL_NS))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        small, large = (
            dict(zip(schemes, pool.map(partial(count, mib * MIB // UNIT), schemes), strict=True))
            for mib in (32, 1024)
        )
    ratios = {name: large[name] / small[name] for name in schemes}
    yield Row(
        "instructions a request, 1 GiB of buffer against 32 MiB",
        _spread(ratios, max, "{:.2f}x"),
        f"`lru` {large['lru']:.0f} against {small['lru']:.0f}",
        "<= 1.5x",
        max(ratios.values()) <= 1.5,
    )


def _replay_rates(rounds: int, schemes: list[str], read_share: float) -> dict[str, float]:
    """Requests a CPU second of the whole process, with 32 MiB of buffer."""

    def rate(scheme: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        _run(str(CACHESSD), "replay", file.name, *DRIVE, "--scheme", scheme, "--fit", "keep")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return REQUESTS / (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    with tempfile.NamedTemporaryFile("w", prefix="cachessd-bench-") as file:
        file.write(HEADER + _rows(_mix(REQUESTS, 32 * MIB // UNIT, read_share)))
        file.flush()
        runs = [{scheme: rate(scheme) for scheme in schemes} for _ in range(rounds)]
    return {scheme: median(run[scheme] for run in runs) for scheme in schemes}


def replay_speed(rounds: int) -> Iterator[Row]:
    schemes = scheme_settings(online=True)
    names = [name for name in schemes if "prefetch.policy" not in schemes[name]]
    rates = _replay_rates(rounds, names, 0.3)
    base, graphs = rates.pop("lru"), {name: rates.pop(name) for name in VS_BATCH}
    yield _speed_row("replay, buffer schemes against `lru`, 30% reads", rates, base, RATE, 0.5)
    yield _speed_row("the same, VS-Batch", graphs, base, RATE, 0.25)


def replay_prefetchers(rounds: int) -> Iterator[Row]:
    schemes = scheme_settings(online=True)
    names = [name for name in schemes if "prefetch.policy" in schemes[name]]
    names.remove("auto")  # which has a case of its own
    rates = _replay_rates(rounds, ["baseline", "baseline-rb", *names], 0.7)
    base, miner = rates.pop("baseline"), {"c-miner": rates.pop("c-miner")}
    yield _speed_row("replay, prefetchers against `baseline`, 70% reads", rates, base, RATE, 0.5)
    yield _speed_row("the same, C-Miner", miner, base, RATE, 0.25)


def _lateness_row(case: str, runs: dict[str, list[Any]], baseline: str) -> Row:
    """The best p99.9 of each scheme's runs, since a noisy machine only ever adds to it."""
    best = {
        name: min(results["live"]["lateness_us"]["p999"] for results in each)
        for name, each in runs.items()
    }
    base = best.pop(baseline)
    return Row(
        f"p99.9 lateness, {case}",
        _spread(best, max, "{:.1f} us"),
        f"`{baseline}` {base:.1f} us",
        "<= 20 us more",
        max(best.values()) <= base + 20,
    )


def live_rebuilds(rounds: int) -> Iterator[Row]:
    """A new drive for each run, or the later ones would have more GC to do."""

    def run(scheme: str) -> Any:
        flags = ("--preset", "sha2023", "--set", "buffer.size=128MiB", "--store", "none")
        with serve(*flags, "--scheme", scheme) as rig:
            rig.perf("randwrite", "-t", "1", size=UNIT)  # takes the page faults of a new drive
            rig.stats(reset=True)
            rig.perf("randwrite", "-t", "2", size=UNIT)
            results = rig.stats()
        assert scheme == "lru" or results["policy"]["replace"]["rebuilds"] > 1, "no rebuilds"
        return results

    runs: dict[str, list[Any]] = {scheme: [] for scheme in ("lru", *VS_BATCH)}
    # One pause of 2 ms sets a run's p99.9, and on a shared machine most runs have one.
    for scheme in list(runs) * 7 * rounds:
        runs[scheme].append(run(scheme))
    yield _lateness_row("`sha2023`, 128 MiB, random writes with rebuilds, `none`", runs, "lru")


def _read_in_turn(rig: Rig, rounds: int, schemes: list[str], *flags: str) -> dict[str, list[Any]]:
    """The results of each run of random reads, with its "iops"."""
    runs: dict[str, list[Any]] = {scheme: [] for scheme in schemes}
    for scheme in schemes * rounds:
        rig.call("bdev_cachessd_set_options", scheme=scheme)
        rig.stats(reset=True)
        iops = rig.perf("randread", *flags).iops
        runs[scheme].append(rig.stats() | {"iops": iops})
    return runs


def live_prefetch(rounds: int) -> Iterator[Row]:
    """Modelled firmware time is off: Pattern+'s 1 us a read would itself be the limit."""
    pair = ["baseline", "pattern-plus"]
    with serve("--preset", "fast", "--store", "ram", "--set", "policy.charge_time=off") as rig:
        rig.fill(1024 * MIB)
        uniform = _read_in_turn(rig, rounds, [*pair, "rop", "flashy"], "-t", "2")
        # Uniform reads hold no patterns, so they leave the miner little to do.
        skewed = _read_in_turn(rig, rounds, pair, "-t", "1", "--zipf", "1.2")
    assert all(run["policy"]["compute_ns"] == 0 for run in uniform["pattern-plus"])
    assert all(run["policy"]["prefetch"]["patterns"] > 0 for run in skewed["pattern-plus"])

    rates = {name: median(run["iops"] for run in runs) for name, runs in uniform.items()}
    base = rates.pop("baseline")
    case = "vfio-user random read, `fast`, `ram`, `policy.charge_time=off`, against `baseline`"
    yield _speed_row(case, rates, base, "IOPS", 0.8)
    yield _lateness_row("the same runs", {name: uniform[name] for name in pair}, "baseline")
    yield _lateness_row("the same with Zipf reads, which hold patterns", skewed, "baseline")


def auto_replay(rounds: int) -> Iterator[Row]:
    rates = _replay_rates(rounds, ["baseline", "auto"], 0.7)
    base, case = rates.pop("baseline"), "replay, `auto` against `baseline`, 70% reads"
    yield _speed_row(case, rates, base, "requests a CPU second", 0.4)


def auto_live(rounds: int) -> Iterator[Row]:
    """Its firmware time is charged. Each run starts it afresh, so it has to switch itself off."""
    with serve("--preset", "fast", "--store", "ram") as rig:
        rig.fill(1024 * MIB)
        runs = _read_in_turn(rig, rounds, ["baseline", "auto"], "-t", "3")
    assert all(run["policy"]["prefetch"]["prefetching"] == 0 for run in runs["auto"])

    rates = {name: median(run["iops"] for run in each) for name, each in runs.items()}
    base = rates.pop("baseline")
    case = "vfio-user random read, `fast`, `ram`, `auto` against `baseline`"
    yield _speed_row(case, rates, base, "IOPS", 0.85)


CASES: dict[str, Callable[[int], Iterator[Row]]] = {
    "schemes-growth": growth,
    "schemes-speed": replay_speed,
    "schemes-replay-prefetchers": replay_prefetchers,
    "schemes-rebuilds": live_rebuilds,
    "schemes-prefetch": live_prefetch,
    "auto-replay": auto_replay,
    "auto-live": auto_live,
}
