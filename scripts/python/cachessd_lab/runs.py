# SPDX-License-Identifier: BSD-3-Clause
"""A replay to make, and what came of it."""

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .console import LabError

File = str | Path
Value = str | int | float | bool


def option_text(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):  # the option parser takes no exponent
        return f"{value:.15f}".rstrip("0").rstrip(".")
    return str(value)


def _names_a_file(flag: str) -> bool:
    """replay takes any unambiguous start of a flag."""
    return len(flag) > 3 and any(name.startswith(flag) for name in ("--plugin", "--config"))


@dataclass(frozen=True)
class Run:
    """One `cachessd replay`."""

    traces: File | Sequence[File]
    scheme: str | None = None
    preset: str | None = None
    options: Mapping[str, Value] = field(default_factory=dict)  # as --set
    flags: Sequence[str] = ()  # any others, such as ("--qd", "8", "--think")
    plugins: Sequence[File] = ()
    window: str | int | None = None  # asks for Result.series, with this --window
    labels: Mapping[str, Any] = field(default_factory=dict)  # the caller's; not part of the run
    jobs: Sequence[str] = ()  # each as --job; `traces` may then be empty

    def trace_files(self) -> list[Path]:
        traces = [self.traces] if isinstance(self.traces, str | Path) else self.traces
        return [Path(trace).absolute() for trace in traces]

    def arguments(self) -> list[str | Path]:
        """What follows `cachessd replay`, less the outputs. Each file that it reads is a Path."""
        words: list[str | Path] = [*self.trace_files()]
        for job in self.jobs:
            words += ["--job", job]
        for plugin in self.plugins:
            words += ["--plugin", Path(plugin).absolute()]
        for flag, name in (("--preset", self.preset), ("--scheme", self.scheme)):
            words += [] if name is None else [flag, name]
        for key, value in self.options.items():
            words += ["--set", f"{key}={option_text(value)}"]
        rest = map(os.fspath, self.flags)
        for word in rest:
            flag, equals, path = word.partition("=")
            if _names_a_file(flag):
                words += [flag, Path(path if equals else next(rest, "")).absolute()]
            else:
                words.append(word)
        return words


@dataclass(frozen=True)
class Result:
    run: Run
    key: str = ""  # a hash of the program, the files' contents and the arguments
    data: Mapping[str, Any] = field(default_factory=dict)  # the object of docs/results.md
    error: str | None = None
    status: int = 0  # replay's own; 2 is bad input
    notices: Sequence[str] = ()  # its lines on stderr, such as "warning: ..."
    seconds: float = 0  # that the replay took, whenever it was made
    cached: bool = False
    worker: str = ""  # the address of the Dask worker that made it
    digests: Mapping[Path, str] = field(default_factory=dict)  # SHA-256 of each file, and cachessd
    series_csv: str = ""
    histograms_csv: str = ""  # as --histograms writes it

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def series(self) -> list[dict[str, float | None]]:
        """The rows of --series. A window without requests has None for its latencies."""
        rows = csv.DictReader(self.series_csv.splitlines())
        return [{name: float(text) if text else None for name, text in r.items()} for r in rows]

    def __getitem__(self, path: str) -> Any:
        """A member by its dotted path, such as "latency_us.read.mean" or "config.buffer.size"."""
        if not self.ok:
            names = [*(file.name for file in self.run.trace_files()), *self.run.jobs]
            raise LabError(": ".join([*names[:1], str(self.error)]), self.status)
        value = self.data
        while path not in value:
            name, _, path = path.partition(".")
            value = value[name]
        return value[path]
