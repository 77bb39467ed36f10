# SPDX-License-Identifier: BSD-3-Clause
"""The figures that draw a curve for each run of the first seed: distributions and time series."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from ..measures import Cell
from ..outlines import PERCENTILES
from .figure import Chart, Curve, Panel, a_panel_a_trace, rivals

TIME = "Model time (s)"
MOST_BINS = 48
SPIKE = 20  # times a median


def _distribution(cell: Cell, name: str) -> list[Any]:
    """Empty for results that were stored without."""
    found: list[Any] = (cell.records[0].get("distributions") or {}).get(name, [])
    return found


def cdf(cells: Sequence[Cell], op: str) -> Iterator[Chart]:
    def curves(cell: Cell) -> Iterator[Curve]:
        if times := _distribution(cell, f"{op}_latency_us"):
            last = len(times) - 1
            points = [
                (time, PERCENTILES[i])
                for i, time in enumerate(times)
                if i in (0, last) or times[i - 1] != times[i + 1]
            ]
            yield Curve(cell.scheme, points, cell.records[:1])

    panel = Panel("", f"Share of {op}s (%)", f"latency_us.{op}.")
    model = Chart("curves", [panel], {}, f"{op.capitalize()} latency (µs)", "log")
    return a_panel_a_trace(rivals(cells), model, curves)


def wear(cells: Sequence[Cell]) -> Iterator[Chart]:
    """The runs of a trace share their bins. One that erased nothing in any run is left out."""
    counts: dict[str, set[int]] = {}
    for cell in cells:
        counts.setdefault(cell.trace, set()).update(
            n for n, _ in _distribution(cell, "block_erases")
        )

    def curves(cell: Cell) -> Iterator[Curve]:
        if not any(seen := counts[cell.trace]):
            return
        width = math.ceil((max(seen) - min(seen) + 1) / MOST_BINS)
        bins: Counter[int] = Counter()
        for erases, blocks in _distribution(cell, "block_erases"):
            bins[erases // width] += blocks
        points = [
            (i * width + (width - 1) / 2, 100 * bins[i] / bins.total())
            for i in (range(min(seen) // width, max(seen) // width + 1) if bins else ())
        ]
        if points:
            yield Curve(cell.scheme, points, cell.records[:1])

    model = Chart(
        "steps", [Panel("", "Share of blocks (%)", "ftl.erase_")], {}, "Erases of a block"
    )
    return a_panel_a_trace(rivals(cells), model, curves)


def _spiky(chart: Chart) -> bool:
    """Whether a peak, as when an empty buffer fills, would flatten the rest on a linear scale."""
    for panel in chart.panels:
        values = [[y for _, y in curve.points] for curve in panel.curves]
        if 0 < SPIKE * min(map(median, values)) < max(map(max, values)):
            return True
    return False


def over_time(cells: Sequence[Cell], column: str, panel: Panel) -> Iterator[Chart]:
    """Without --window, only the runs with a partition are sampled, and have nothing to beat."""

    def curves(cell: Cell) -> Iterator[Curve]:
        series = cell.records[0]["series"]
        pairs = zip(series["end_ns"], series[column], strict=True)
        if points := [(ns / 1e9, value) for ns, value in pairs if value is not None]:
            yield Curve(cell.scheme, points, cell.records[:1])

    sampled = cells if all(cell.records[0].get("series") for cell in cells) else []
    found = a_panel_a_trace(rivals(sampled), Chart("curves", [panel], {}, TIME), curves)
    return (replace(chart, log=_spiky(chart)) for chart in found)


def partition(cells: Sequence[Cell]) -> Iterator[Chart]:
    def curves(cell: Cell) -> Iterator[Curve]:
        rows, config = cell.records[0]["shares"], cell.records[0]["results"]["config"]
        if rows and (config.get("buffer.partition") != "shared" or any(row[1] for row in rows)):
            points = [(ns / 1e9, round(100 * held, 4)) for ns, held, _ in rows]
            quotas = [round(100 * quota, 4) for _, _, quota in rows]
            yield Curve(cell.scheme, points, cell.records[:1], quotas)

    panel = Panel("", "Share of the buffer (%)", "buffer.prefetched_slots")
    return a_panel_a_trace(cells, Chart("curves", [panel], {}, TIME), curves)
