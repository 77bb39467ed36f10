# SPDX-License-Identifier: BSD-3-Clause
"""A sweep's runs as tables: CSV for programs, and columns for people."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from . import caveats
from .console import printable
from .measures import HEADLINES, Cell, Record, columns

# Where a spreadsheet would start a formula. In much of the world, it also splits cells at ";".
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


@lru_cache(1024)
def _defused(text: str) -> str:
    return _FORMULA.sub("'", printable(text))


def csv_text(rows: Iterable[Sequence[str | float | None]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [_defused(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return out.getvalue()


def runs_csv(records: Sequence[Record], axes: Sequence[str]) -> str:
    """A row a run, and a column a variable."""
    numbers = [columns(record["results"] or {}) for record in records]
    names = list(dict.fromkeys(name for each in numbers for name in each))
    names.sort(key=lambda name: name.startswith("policy."))
    rows: list[list[str | float | None]] = [
        ["trace", "scheme", *axes, "seed", "status", "caveats", *names, "seconds", "run", "error"]
    ]
    for record, values in zip(records, numbers, strict=True):
        rows.append(
            [
                *(record["trace"], record["scheme"], *record["point"].values(), record["seed"]),
                "ok" if record["error"] is None else "failed",
                caveats.names(caveats.of([record])),
                *map(values.get, names),
                *(record["seconds"], record["run"], record["error"]),
            ]
        )
    return csv_text(rows)


def summary_csv(cells: Sequence[Cell], axes: Sequence[str]) -> str:
    """A row for each measure of each configuration, over its seeds."""
    head = ["trace", "scheme", *axes, "measure", "seeds", "mean", "stdev", "min", "max", "caveats"]
    rows = [
        (
            *(c.trace, c.scheme, *c.point.values(), name),
            *(s.count, s.mean, s.stdev, s.least, s.most),
            caveats.names(caveats.of(c.records, name)),
        )
        for c in cells
        for name, s in c.spreads.items()
    ]
    return csv_text([head, *rows])


def headlines(cells: Sequence[Cell], axes: Sequence[str]) -> list[list[str]]:
    """A heading, and a row a cell. The first 2 + len(axes) columns are its labels."""
    shown = [each for each in HEADLINES if any(each[1] in cell.spreads for cell in cells)]
    rows = [["trace", "scheme", *axes, *(title for title, _, _ in shown)]]
    for cell in cells:
        numbers = [
            cell.spreads[name].times(factor).text() + caveats.signs(caveats.of(cell.records, name))
            if name in cell.spreads
            else "-"
            for _, name, factor in shown
        ]
        rows.append([cell.trace, cell.scheme, *cell.point.values(), *numbers])
    return rows


def _padded(column: Sequence[str], numbers: bool) -> list[str]:
    """The signs of caveats hang to the right of the digits."""
    if not numbers:
        width = max(map(len, column))
        return [cell.ljust(width) for cell in column]
    bare = [cell.rstrip(caveats.signs(caveats.CAVEATS)) for cell in column]
    width = max(map(len, bare))
    shifted = [" " * (width - len(b)) + cell for b, cell in zip(bare, column, strict=True)]
    return _padded(shifted, False)


def aligned(rows: list[list[str]], labels: int) -> str:
    padded = [_padded(column, i >= labels) for i, column in enumerate(zip(*rows, strict=True))]
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*padded, strict=True))
