# SPDX-License-Identifier: BSD-3-Clause
"""Traces that are not the papers' own: the files of a folder, or those that a grid file lists."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .. import LabError, grid, grid_file, notice
from .traces import Trace

FEWEST_REQUESTS = 2048  # reads, or writes: two of Pattern's windows, to learn in and to gain in
PACES = ("--qd", "--think", "--speed", "--fit")
GIB = 1 << 30


def suits(trace: Trace, kind: str) -> bool:
    """Whether it can test a scheme for "reads", or for "writes"."""
    return bool(trace.stat[kind] >= FEWEST_REQUESTS)


def readable(traces: Iterable[Trace]) -> Iterator[Trace]:
    for trace in traces:
        try:
            _ = trace.stat
        except LabError as error:
            notice(f"left out: {error}")
        else:
            yield trace


def long_enough(traces: Iterable[Trace]) -> Iterator[Trace]:
    for trace in traces:
        if suits(trace, "reads") or suits(trace, "writes"):
            yield trace
        else:
            notice(f"left out: {trace.path} has under {FEWEST_REQUESTS:,} reads, and as few writes")


def capacity(trace: Trace, least_gib: int = 4) -> dict[str, str]:
    """A drive small enough for a short trace to reach GC, and twice as large as what it touches."""
    gib = least_gib
    while gib * GIB < 2 * trace.stat["footprint_bytes"]:
        gib *= 2
    return {"capacity": f"{gib}GiB"}


def from_files(paths: Sequence[Path], folder: Path) -> list[Trace]:
    """Named by what comes before the first dot, if that tells them apart."""
    names = [path.name.partition(".")[0] for path in paths]
    places = [str(path.relative_to(folder)) for path in paths]
    return [
        Trace(name if name and names.count(name) == 1 else place, path, place)
        for name, place, path in zip(names, places, paths, strict=True)
    ]


def _listed(entry: grid.Trace, takes_value: dict[str, bool]) -> Trace:
    if entry.jobs:
        raise LabError("the papers replay traces, and one entry is a job; drop it")
    path, *more = entry.files
    name = entry.name or path.name
    if more:
        raise LabError(f"'{name}' is several files; join them with `cachessd trace convert`")
    cut: list[str] = []
    pace: list[str] = []
    for key, (value,) in entry.settings.items():
        if key not in takes_value or key in ("--preset", "--config", "--warmup", "--drain"):
            raise LabError(f"'{name}' sets {grid.column(key)}, which is each paper's; drop it")
        words = [key, value] if takes_value[key] else [key] * (value == "on")
        (pace if key in PACES else cut).extend(words)
    return Trace(name, path, " ".join([path.name, *cut, *pace]), cut, pace)


def from_list(path: Path) -> list[Trace]:
    """The `traces` of a sweep's grid file, each with the flags that it needs."""
    listed, takes_value = grid_file.parse(path, grid_file.read_text(path)), grid.replay_flags()
    if listed.schemes or listed.settings or listed.plugins:
        notice(f"{path}: only its traces are used, since each paper has its own schemes and drive")
    try:
        traces = [_listed(entry, takes_value) for entry in listed.traces]
    except LabError as error:
        raise LabError(f"{path}: {error}") from None
    if len({trace.name for trace in traces}) < len(traces):
        raise LabError(f"{path}: two traces have one name; give each its own")
    return traces
