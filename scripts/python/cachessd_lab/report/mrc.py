# SPDX-License-Identifier: BSD-3-Clause
"""The figure for what `cachessd trace mrc --json` prints."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..console import LabError, printable
from .figure import MOST_PANELS, Chart, Curve, Panel, Section, chunks

SCHEMES = ["writes enter (lru)", "reads too (baseline-rb)"]
DEFAULT_FOLDER = "mrc-report"


def read(path: Path) -> Panel | None:
    """None if the file is something else. The panel takes its name."""
    try:
        points = json.loads(path.read_bytes())["curve"]
    except (OSError, ValueError, RecursionError, KeyError, TypeError):
        return None
    try:
        both = [
            [(p["size_bytes"], 100 * p["miss_ratio"]) for p in points],
            [(p["size_bytes"], 100 * p["read_allocate"]["miss_ratio"]) for p in points],
        ]
        if not points or not all(1 <= x <= 2**64 and 0 <= y <= 100 for c in both for x, y in c):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise LabError(f"{path} is damaged; `cachessd trace mrc --json` writes it again") from None
    curves = [Curve(name, each, []) for name, each in zip(SCHEMES, both, strict=True)]
    return Panel(printable(path.stem), "Miss ratio (%)", "miss_ratio", curves=curves)


def section(panels: Sequence[Panel]) -> Section:
    return Section(
        "miss-ratio",
        "Miss-ratio curves",
        "The share of the pages read or written that an LRU buffer of that size would not hold.",
        "",
        lambda: (
            Chart("curves", some, {}, "Buffer size", "bytes", part=part)
            for part, some in chunks(list(panels), MOST_PANELS)
        ),
    )
