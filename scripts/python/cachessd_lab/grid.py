# SPDX-License-Identifier: BSD-3-Clause
"""A sweep's grid: what it is made of, its checks, and its runs."""

import difflib
import glob
import itertools
import math
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import fio_jobs
from .console import LabError, printable
from .places import binary, query
from .runs import Run

MAX_RUNS = 100_000
KINDS = ("buffer", "prefetch")  # in a list of schemes, each stands for many
SHARE_POINTS = 200  # of a partition's share over time

# Keys are options, such as "buffer.size", or replay's flags, such as "--qd". A flag that takes no
# value is "on" or "off". A key with several values is an axis.
Settings = dict[str, list[str]]


@dataclass
class Trace:
    files: list[Path]
    name: str = ""
    settings: Settings = field(default_factory=dict)
    jobs: list[str] = field(default_factory=list)  # each as --job, in place of files


@dataclass
class Scheme:
    name: str
    scheme: str | None  # None keeps the policies of the preset, the file or the recording
    settings: Settings = field(default_factory=dict)


@dataclass
class Grid:
    title: str = ""
    traces: list[Trace] = field(default_factory=list)
    schemes: list[Scheme] = field(default_factory=list)
    plugins: list[Path] = field(default_factory=list)
    settings: Settings = field(default_factory=dict)
    baseline: str = ""
    window: str | None = None

    def axes(self) -> list[str]:
        """The keys that vary, other than the seed."""
        return [key for key, values in self.settings.items() if len(values) > 1 and key != "seed"]


def column(key: str) -> str:
    return key.removeprefix("--")


def suggestion(word: str, known: Iterable[str], otherwise: str) -> str:
    close = difflib.get_close_matches(word.lower(), list(known), 1, 0.7)
    return f"did you mean '{close[0]}'?" if close else otherwise


def replay_flags() -> dict[str, bool]:
    """Those that a grid passes on as they are, and whether each takes a value."""
    text = subprocess.run([binary(), "replay", "--help"], capture_output=True, text=True).stdout
    ours = ["--json", "--latencies", "--histograms", "--series", "--window"]
    ours += ["--timeline", "--timeline-from", "--timeline-for"]
    ours += ["--scheme", "--plugin", "--set", "--job", "--show-jobs"]
    found = re.findall(r"^  (--[a-z-]+)( [A-Z])?", text, re.MULTILINE)
    return {flag: bool(value) for flag, value in found if flag not in ours}


def find_traces(word: str, base: Path) -> list[Path]:
    """A file, the files of a folder, or those that a pattern matches."""
    if word == "-":
        raise LabError("a sweep reads each trace many times; save standard input to a file first")
    path = base / os.path.expanduser(word)
    if not word or "\0" in word:
        raise LabError(f"'{word}' is not a trace's name; give a file, a folder or a pattern")
    if path.is_dir():
        notes = (".md", ".toml", ".ini", ".py", ".json")
        files = [f for f in path.iterdir() if f.name[0] != "." and f.suffix not in notes]
    elif path.exists():
        if not path.is_file():
            raise LabError(f"{path} can be read only once; save it to a file first")
        files = [path]
    else:
        pattern = os.path.expanduser(word)
        files = [base / each for each in glob.glob(pattern, root_dir=base, recursive=True)]
    if not (files := sorted(file for file in files if file.is_file())):
        hint = "write / between folders" if "\\" in word else "check the name"
        raise LabError(f"there is no trace at {path}; {hint}")
    return files


def _name_traces(traces: list[Trace]) -> None:
    """By the shortest names that tell them apart."""
    for trace in traces:
        if trace.jobs and not trace.name:
            firsts = (shlex.split(job)[0] for job in fio_jobs.listed([], trace.jobs))
            trace.name = "+".join(first.removeprefix("name=") for first in firsts)
    unnamed = [trace for trace in traces if not trace.name]
    paths = [Path(os.path.abspath(trace.files[0])) for trace in unnamed]
    common = os.path.commonpath([path.parent for path in paths]) if paths else ""
    stems = [Path(re.sub(r"\.(gz|xz|bz2|zst|lz4|zip)$", "", p.name) or p.name).stem for p in paths]
    given = [trace.name for trace in traces if trace.name]
    for names in (stems, [p.name for p in paths], [os.path.relpath(p, common) for p in paths]):
        if len({*names, *given}) == len(traces):
            break
    for trace, name in zip(unnamed, names, strict=True):
        trace.name = name


def _check_unique(what: str, names: list[str], fix: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise LabError(f"{what} '{name}' comes twice; {fix}")
        seen.add(name)


def _flags(settings: dict[str, str], takes_value: dict[str, bool]) -> Iterator[str]:
    for key, value in settings.items():
        if takes_value.get(key):
            yield from (key, value)
        elif key in takes_value and value == "on":
            yield key


def _window(trace: Trace, settings: dict[str, str], has_jobs: bool) -> int:
    """Requests a row, by a guess at the trace's length that costs no pass over it."""
    if has_jobs:
        return 2000
    requests = sum(file.stat().st_size for file in trace.files) // 40
    if settings.get("--limit", "").isdecimal():
        requests = min(requests, int(settings["--limit"]))
    return max(10, min(requests // SHARE_POINTS, 2000))


def _check_arguments(runs: list[Run], with_jobs: set[str]) -> None:
    """Have replay parse each value once. It looks for its trace only after that."""
    seen: set[tuple[str | Path, str | Path]] = set()
    for run in runs:
        words = run.arguments()[len(run.trace_files()) :]
        if run.labels["trace"] in with_jobs:
            words = [*run.arguments(), "--show-jobs"]
        elif keys := [key for key in run.options if key.startswith("job.")]:
            raise LabError(
                f"{keys[0]} is for jobs, and '{run.labels['trace']}' is a trace; drop one"
            )
        words += [] if run.window is None else ["--series=/dev/null", f"--window={run.window}"]
        if not seen.issuperset(pairs := set(itertools.pairwise(words))):
            seen |= pairs
            if any("\0" in str(word) for word in words):
                raise LabError("a value holds a NUL character; remove it")
            try:
                query("replay", *words)
            except LabError as error:
                if not str(error).startswith("no trace given"):
                    raise


def _check(grid: Grid, schemes: Iterable[str]) -> None:
    if not grid.traces:
        raise LabError("no trace given; name some, or a TOML file; see `cachessd sweep --help`")
    _name_traces(grid.traces)
    members: list[Trace | Scheme] = [*grid.traces, *grid.schemes]
    for member in members:
        member.name = printable(member.name)
        for key in member.settings.keys() & {*grid.axes(), "seed"} & grid.settings.keys():
            raise LabError(f"'{member.name}' sets {column(key)}, which the sweep varies; drop one")
    names = [scheme.name for scheme in grid.schemes]
    _check_unique("trace", [trace.name for trace in grid.traces], "drop one, or name each")
    _check_unique("scheme", names, "drop one, or name each")
    for key, values in grid.settings.items():
        _check_unique(f"{column(key)}: value", values, "drop one")
    for each in grid.schemes:
        if each.scheme is not None and each.scheme.lower() not in schemes:
            hint = suggestion(each.scheme, schemes, "`cachessd schemes` lists them")
            raise LabError(f"there is no scheme '{each.scheme}'; {hint}")
    if grid.baseline not in names:
        raise LabError(
            f"the baseline '{grid.baseline}' is not swept; use one of {', '.join(names)}"
        )
    count = len(grid.traces) * len(names) * math.prod(map(len, grid.settings.values()))
    if count > MAX_RUNS:
        raise LabError(f"the grid has {count:,} runs; split it into sweeps of {MAX_RUNS:,} at most")


def plugin_flags(grid: Grid) -> list[str]:
    return [f"--plugin={plugin}" for plugin in grid.plugins]


def _listed_schemes(grid: Grid) -> dict[str, Any]:
    return {row["name"].lower(): row["settings"] for row in query("schemes", *plugin_flags(grid))}


def with_kinds(grid: Grid) -> list[Scheme]:
    """Its schemes, with `buffer` and `prefetch` replaced by all those that it does not yet name."""
    if not any(each.name == each.scheme in KINDS for each in grid.schemes):
        return grid.schemes
    listed = _listed_schemes(grid)
    bases = [name for name in listed if name.startswith("baseline")]
    fetching = [name for name, settings in listed.items() if "prefetch.policy" in settings]
    kinds = {
        "buffer": ["lru", *(name for name in listed if name not in bases + fetching)],
        "prefetch": bases + fetching,
    }
    found, named = [], {each.name for each in grid.schemes}
    for each in grid.schemes:
        if each.name == each.scheme in kinds and each.name not in listed:
            names = [name for name in dict.fromkeys(kinds[each.name]) if name not in named]
            found += [Scheme(name, name, each.settings) for name in names]
        else:
            found.append(each)
    return found


def expand(grid: Grid) -> list[Run]:
    """Complete the grid and check it. A run's labels are its trace, scheme, point and seed."""
    listed = _listed_schemes(grid)
    takes_value = replay_flags()
    grid.schemes = with_kinds(grid) or [Scheme("default", None)]
    grid.baseline = grid.baseline or grid.schemes[0].name
    _check(grid, listed)
    with_jobs = {
        trace.name
        for trace in grid.traces
        if fio_jobs.listed(
            trace.files, trace.jobs, (grid.settings | trace.settings).get("--section", [])
        )
    }

    keys, axes = sorted(grid.settings, key=lambda key: key == "seed"), grid.axes()
    points = itertools.product(*(grid.settings[key] for key in keys))
    runs = []
    for trace, scheme, values in itertools.product(grid.traces, grid.schemes, points):
        own = scheme.settings | trace.settings
        settings = dict(zip(keys, values, strict=True)) | {key: own[key][0] for key in own}
        policies = listed.get((scheme.scheme or "").lower(), {}) | settings
        partitioned = policies.get("buffer.partition", "shared") != "shared"
        window = _window(trace, settings, trace.name in with_jobs) if partitioned else None
        runs.append(
            Run(
                trace.files,
                scheme.scheme,
                options={key: value for key, value in settings.items() if key not in takes_value},
                flags=list(_flags(settings, takes_value)),
                plugins=grid.plugins,
                window=grid.window or window,
                jobs=trace.jobs,
                labels={
                    "trace": trace.name,
                    "scheme": scheme.name,
                    "point": {column(key): printable(settings[key]) for key in axes},
                    "seed": settings.get("seed"),
                },
            )
        )
    _check_arguments(runs, with_jobs)
    return runs
