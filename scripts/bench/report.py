# SPDX-License-Identifier: BSD-3-Clause
"""The table that `make bench` prints."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
CACHESSD = ROOT / "build/bin/cachessd"


@dataclass
class Settings:
    """What the command line says, other than the cases and their rounds."""

    run_seconds: int = 3
    mqsim: Path | None = None


SETTINGS = Settings()


@dataclass
class Row:
    case: str
    measured: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None


def in_turn(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each, with all taken in every round so that they share the machine's moods."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*results, strict=True)]


def ratio_row(case: str, ours: float, theirs: float, unit: str, least: float | None) -> Row:
    """Two rates, in millions, and how the first compares."""
    return Row(
        case,
        f"{ours / 1e6:.2f}M {unit}, {ours / theirs:.2f}x",
        f"{theirs / 1e6:.2f}M",
        "" if least is None else f">= {least}x",
        None if least is None else ours / theirs >= least,
    )


def print_header() -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unknown CPU'}\n")
    print("| Case | Measured | Baseline | Target | Met |\n|---|---|---|---|---|", flush=True)


def print_row(row: Row) -> None:
    met = {True: "yes", False: "NO", None: ""}[row.met]
    print(f"| {row.case} | {row.measured} | {row.baseline} | {row.target} | {met} |", flush=True)
