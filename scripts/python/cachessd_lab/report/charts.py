# SPDX-License-Identifier: BSD-3-Clause
"""The figures whose marks are numbers of the results, each a mean over the seeds."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..measures import Cell, Record, Spread, quantity
from .figure import (
    MEAN,
    Chart,
    Mark,
    Panel,
    a_panel_a_trace,
    by_point,
    chunks,
    rivals,
    unique,
    varied,
)

SIZE = "buffer.size"
MOST_BARS = 64  # in a row; more go on in another figure
PERCENTILES = {"p50": "50%", "p99": "99%", "p999": "99.9%", "p9999": "99.99%", "max": "max"}

Row = tuple[str, str, float]  # a y label, a measure and a factor


def _absolute(cell: Cell, measure: str, factor: float) -> tuple[Spread, list[Record]] | None:
    return (cell.spreads[measure].times(factor), cell.records) if measure in cell.spreads else None


def _geometric_means(marks: list[Mark], x: int) -> list[Mark]:
    """Only for a scheme that has every trace, or the means could not be compared."""
    found, traces = [], len({mark.x for mark in marks})
    for scheme in unique(mark.scheme for mark in marks):
        own = [mark for mark in marks if mark.scheme == scheme and mark.value.mean > 0]
        if len(own) == traces > 1:
            mean = math.exp(math.fsum(math.log(mark.value.mean) for mark in own) / traces)
            found.append(Mark(scheme, MEAN, x, Spread.of([mean]), [r for m in own for r in m.runs]))
    return found


def bars(
    cells: Sequence[Cell], rows: Sequence[Row], baseline: str | None = None
) -> Iterator[Chart]:
    """A panel a row. A lone trace gives its x axis to an option."""
    lone = len({cell.trace for cell in cells}) == 1
    across = next(iter(varied(cells)), None) if lone else None

    def label(cell: Cell) -> str:
        return cell.trace if across is None else cell.point[across]

    for point, group in by_point(cells, across):
        labels = unique(map(label, group))
        bases = {label(cell): cell for cell in group if cell.scheme == baseline}
        panels = []
        for y_label, measure, factor in rows:
            marks = []
            for cell in group:
                base = bases.get(label(cell))
                if found := (
                    cell.over(base, measure) if baseline else _absolute(cell, measure, factor)
                ):
                    marks.append(Mark(cell.scheme, label(cell), labels.index(label(cell)), *found))
            if baseline and across is None:
                marks += _geometric_means(marks, len(labels))
            panels.append(Panel("", y_label, measure, marks))
        places = sorted({mark.x for panel in panels for mark in panel.marks})
        schemes = len({cell.scheme for cell in group})
        for part, some in chunks(places, max(1, min(12, MOST_BARS // schemes))):
            shown = [replace(p, marks=[m for m in p.marks if m.x in some]) for p in panels]
            shown = [panel for panel in shown if panel.marks]
            x_label = f"{across}, on {cells[0].trace}" if across else ""
            yield Chart("bars", shown, point, x_label, relative=bool(baseline), part=part)


def _places(values: Sequence[str]) -> dict[str, float] | None:
    """Where an option's values go on an axis, if they are numbers: on a log scale if far apart."""
    numbers = {text: number for text in values if (number := quantity(text)) is not None}
    if len(set(numbers.values())) < len(values):
        return None
    least = min(filter(None, numbers.values()))
    gaps = [b - a for a, b in itertools.pairwise(sorted(numbers.values()))]
    if max(gaps) < 1.5 * min(gaps) or max(numbers.values()) < 4 * least:
        return numbers
    return {text: math.log2(number or least / 4) for text, number in numbers.items()}


def _against(cells: Sequence[Cell], key: str, row: Row, x_label: str) -> Iterator[Chart]:
    """Lines along an option, or bars if its values are words."""
    values = unique(cell.point[key] for cell in cells)
    places = _places(values)
    y_label, measure, factor = row

    def marks(cell: Cell) -> Iterator[Mark]:
        value = cell.point[key]
        if found := _absolute(cell, measure, factor):
            yield Mark(cell.scheme, value, places[value] if places else values.index(value), *found)

    model = Chart("lines" if places else "bars", [Panel("", y_label, measure)], {}, x_label)
    return a_panel_a_trace(cells, model, marks, key)


def against_each_option(cells: Sequence[Cell], row: Row) -> Iterator[Chart]:
    """The first chart of each option comes before any second one, so that none is left out."""
    if not (keys := varied(cells)):
        return bars(cells, [row])
    each = [[replace(c, against=k) for c in _against(rivals(cells, k), k, row, k)] for k in keys]
    return (chart for turn in itertools.zip_longest(*each) for chart in turn if chart)


def against_size(cells: Sequence[Cell], row: Row) -> Iterator[Chart]:
    return _against(cells, SIZE, row, "Buffer size") if SIZE in varied(cells) else iter(())


def hit_ratio(cells: Sequence[Cell]) -> Iterator[Chart]:
    row = ("Hit ratio (%)", "hit_ratio", 100)
    return against_size(cells, row) if SIZE in varied(cells) else bars(cells, [row])


def tail(cells: Sequence[Cell], op: str) -> Iterator[Chart]:
    def marks(cell: Cell) -> Iterator[Mark]:
        names = (name for name in PERCENTILES if f"latency_us.{op}.{name}" in cell.spreads)
        for x, name in enumerate(names):
            value = cell.spreads[f"latency_us.{op}.{name}"]
            yield Mark(cell.scheme, PERCENTILES[name], x, value, cell.records)

    panel = Panel("", f"{op.capitalize()} latency (µs)", f"latency_us.{op}.")
    return a_panel_a_trace(cells, Chart("lines", [panel], {}, "Percentile", log=True), marks)


def breakdown(cells: Sequence[Cell], of: str, label: str) -> Iterator[Chart]:
    """`of` is "mean" or "slowest"."""
    start = f"spent_us.all.{of}."

    def marks(cell: Cell) -> Iterator[Mark]:
        parts = (name for name in cell.spreads if name.startswith(start))
        for x, name in enumerate(parts):
            if cell.spreads[name].most > 0:
                part = name.removeprefix(start)
                yield Mark(cell.scheme, part, x, cell.spreads[name], cell.records)

    model = Chart("stacks", [Panel("", label, start)], {}, label)
    return a_panel_a_trace(rivals(cells), model, marks)
