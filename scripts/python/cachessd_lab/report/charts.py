# SPDX-License-Identifier: BSD-3-Clause
"""What each figure shows: its numbers, and the runs that each of them comes from."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from .. import caveats
from ..caveats import Caveat
from ..measures import Cell, Record, Spread, measures

SIZE = "buffer.size"
MOST_BARS = 64  # in a row; more go on in another figure, as do more panels
MOST_PANELS = 9
PERCENTILES = {"p50": "50%", "p99": "99%", "p999": "99.9%", "max": "max"}
MEAN = "geometric mean"

Point = Mapping[str, str]
T = TypeVar("T")


@dataclass(frozen=True)
class Mark:
    """A bar, or a point of a line."""

    scheme: str
    label: str  # of its place on the x axis
    x: float
    value: Spread
    runs: Sequence[Record]  # with those of the baseline, if it is relative
    limit: float | None = None  # what the value was allowed to be


@dataclass(frozen=True)
class Panel:
    title: str
    y_label: str
    measure: str  # its name, or how the names start
    marks: list[Mark]

    def caveats(self, mark: Mark) -> list[Caveat]:
        return caveats.of(mark.runs, self.measure)


@dataclass
class Chart:
    form: str  # bars, lines or time
    panels: list[Panel]
    point: Point  # what is the same throughout
    x_label: str = ""
    relative: bool = False
    log: bool = False
    part: int = 0  # from 1, if it is one of several for this point
    name: str = ""  # of its files

    def caveats(self) -> list[Caveat]:
        found = {c for panel in self.panels for mark in panel.marks for c in panel.caveats(mark)}
        return [caveat for caveat in caveats.CAVEATS if caveat in found]


@dataclass
class Section:
    name: str
    title: str
    caption: str
    absent: str  # why there may be nothing to draw
    charts: list[Chart] = field(default_factory=list)
    left_out: int = 0


def seconds(value: float) -> str:
    return f"{value:.9f}".rstrip("0").rstrip(".")


def _unique(items: Iterator[T]) -> list[T]:
    return list(dict.fromkeys(items))


def _chunks(items: list[T], most: int) -> Iterator[tuple[int, list[T]]]:
    """Of nearly equal length, each with its Chart.part."""
    count = math.ceil(len(items) / most)
    for i in range(count):
        yield (count > 1) * (i + 1), items[i * len(items) // count : (i + 1) * len(items) // count]


def _by_point(cells: Sequence[Cell], but: str | None = None) -> Iterator[tuple[Point, list[Cell]]]:
    groups: dict[tuple[tuple[str, str], ...], list[Cell]] = {}
    for cell in cells:
        groups.setdefault(tuple(i for i in cell.point.items() if i[0] != but), []).append(cell)
    return ((dict(point), group) for point, group in groups.items())


def _absolute(cell: Cell, measure: str, factor: float) -> tuple[Spread, list[Record]] | None:
    return (cell.spreads[measure].times(factor), cell.records) if measure in cell.spreads else None


def _relative(cell: Cell, base: Cell | None, measure: str) -> tuple[Spread, list[Record]] | None:
    """Seed by seed."""
    bases = {record["seed"]: record for record in base.records} if base else {}
    ratios, runs = [], []
    for record in cell.records:
        if (other := bases.get(record["seed"])) is not None:
            ours, theirs = (measures(r["results"]).get(measure) for r in (record, other))
            if ours is not None and theirs:
                ratios.append(ours / theirs)
                runs += [record] if other is record else [record, other]
    return (Spread.of(ratios), runs) if ratios else None


def _geometric_means(marks: list[Mark], x: int) -> list[Mark]:
    """Only for a scheme that has every trace, or the means could not be compared."""
    found, traces = [], len({mark.x for mark in marks})
    for scheme in _unique(mark.scheme for mark in marks):
        own = [mark for mark in marks if mark.scheme == scheme and mark.value.mean > 0]
        if len(own) == traces > 1:
            mean = math.exp(math.fsum(math.log(mark.value.mean) for mark in own) / traces)
            found.append(Mark(scheme, MEAN, x, Spread.of([mean]), [r for m in own for r in m.runs]))
    return found


def _bars(
    cells: Sequence[Cell], rows: Sequence[tuple[str, str, float]], baseline: str | None = None
) -> Iterator[Chart]:
    """A panel for each (y label, measure, factor). A lone trace gives its x axis to an option."""
    lone = len({cell.trace for cell in cells}) == 1
    varied = (
        (key for key in cells[0].point if len({c.point[key] for c in cells}) > 1) if lone else ()
    )
    across = next(iter(varied), None)

    def label(cell: Cell) -> str:
        return cell.trace if across is None else cell.point[across]

    for point, group in _by_point(cells, across):
        labels = _unique(map(label, group))
        bases = {label(cell): cell for cell in group if cell.scheme == baseline}
        panels = []
        for y_label, measure, factor in rows:
            marks = []
            for cell in group:
                base = bases.get(label(cell))
                if found := (
                    _relative(cell, base, measure) if baseline else _absolute(cell, measure, factor)
                ):
                    marks.append(Mark(cell.scheme, label(cell), labels.index(label(cell)), *found))
            if baseline and across is None:
                marks += _geometric_means(marks, len(labels))
            panels.append(Panel("", y_label, measure, marks))
        places = sorted({mark.x for panel in panels for mark in panel.marks})
        schemes = len({cell.scheme for cell in group})
        for part, some in _chunks(places, max(1, min(12, MOST_BARS // schemes))):
            shown = [replace(p, marks=[m for m in p.marks if m.x in some]) for p in panels]
            shown = [panel for panel in shown if panel.marks]
            x_label = f"{across}, on {cells[0].trace}" if across else ""
            yield Chart("bars", shown, point, x_label, relative=bool(baseline), part=part)


def _a_panel_a_trace(
    cells: Sequence[Cell],
    form: str,
    labels: tuple[str, str],
    measure: str,
    marks_of: Callable[[Cell], list[Mark]],
    across: str | None = None,
    log: bool = False,
) -> Iterator[Chart]:
    for point, group in _by_point(cells, across):
        panels: dict[str, Panel] = {}
        for cell in group:
            if marks := marks_of(cell):
                empty = Panel(cell.trace, labels[1], measure, [])
                panels.setdefault(cell.trace, empty).marks.extend(marks)
        for part, some in _chunks(list(panels.values()), MOST_PANELS):
            yield Chart(form, some, point, labels[0], log=log, part=part)


def _bytes(cell: Cell) -> float:
    found = re.fullmatch(r"([\d.]+)(?:([KMGT])iB)?", cell.records[0]["results"]["config"][SIZE])
    return float(found[1]) * 1024 ** " KMGT".index(found[2] or " ") if found else 0


def _hit_ratio(cells: Sequence[Cell]) -> Iterator[Chart]:
    if len({cell.point.get(SIZE) for cell in cells}) < 2:
        return _bars(cells, [("Hit ratio (%)", "hit_ratio", 100)])
    smallest = min((size for size in map(_bytes, cells) if size), default=1)

    def marks(cell: Cell) -> list[Mark]:
        found = _absolute(cell, "hit_ratio", 100)
        x = math.log2(_bytes(cell) or smallest / 4)
        return [Mark(cell.scheme, cell.point[SIZE], x, *found)] if found else []

    labels = ("Buffer size", "Hit ratio (%)")
    return _a_panel_a_trace(cells, "lines", labels, "hit_ratio", marks, SIZE)


def _tail(cells: Sequence[Cell], op: str) -> Iterator[Chart]:
    def marks(cell: Cell) -> list[Mark]:
        found = (_absolute(cell, f"latency_us.{op}.{name}", 1) for name in PERCENTILES)
        places = zip(itertools.count(), PERCENTILES.values(), found)
        return [Mark(cell.scheme, label, x, *each) for x, label, each in places if each]

    labels = ("Percentile", f"{op.capitalize()} latency (µs)")
    return _a_panel_a_trace(cells, "lines", labels, f"latency_us.{op}.", marks, log=True)


def _partition(cells: Sequence[Cell]) -> Iterator[Chart]:
    def marks(cell: Cell) -> list[Mark]:
        first = cell.records[0]
        return [
            Mark(
                cell.scheme,
                seconds(ns / 1e9),
                ns / 1e9,
                Spread.of([100 * held]),
                [first],
                100 * quota,
            )
            for ns, held, quota in first["shares"] or []
        ]

    labels = ("Model time (s)", "Share of the buffer (%)")
    return _a_panel_a_trace(cells, "time", labels, "buffer.prefetched_slots", marks)


def sections(cells: Sequence[Cell], baseline: str) -> Iterator[tuple[Section, Iterator[Chart]]]:
    for name, op, what in (
        ("latency", "all", "latency"),
        ("read-latency", "read", "read latency"),
        ("write-latency", "write", "write latency"),
    ):
        caption = (
            f"Each scheme's mean over that of {baseline} with the same trace, options and seed."
        )
        row = (f"Mean {what}\nrelative to baseline", f"latency_us.{op}.mean", 1)
        absent = f"The baseline, {baseline}, has no {what} to divide by."
        section = Section(name, f"Mean {what}", f"{caption} Lower is better.", absent)
        yield section, _bars(cells, [row], baseline)
    yield (
        Section(
            "hit-ratio",
            "Hit ratio",
            "The share of the units read or written that were in the buffer. Higher is better.",
            "The traces neither read nor write.",
        ),
        _hit_ratio(cells),
    )
    for op in ("read", "write"):
        caption = f"The time within which that share of the {op}s ended, on a log scale."
        section = Section(f"{op}-tail", f"Tail latency of {op}s", caption, f"There are no {op}s.")
        yield section, _tail(cells, op)
    yield (
        Section(
            "prefetch",
            "Prefetch accuracy and coverage",
            "Accuracy is the share of prefetched units that were then read. Coverage is the share "
            "of units read that had been prefetched. A scheme that prefetched nothing has no bar.",
            "No scheme prefetched anything.",
        ),
        _bars(
            [cell for cell in cells if "prefetch.accuracy" in cell.spreads],
            [
                ("Accuracy (%)", "prefetch.accuracy", 100),
                ("Coverage (%)", "prefetch.coverage", 100),
            ],
        ),
    )
    yield (
        Section(
            "write-amplification",
            "Write amplification",
            "Bytes programmed over bytes that the host wrote. It is below 1 where the buffer "
            "absorbs rewrites. Lower is better.",
            "There are no writes.",
        ),
        _bars(cells, [("Write amplification", "ftl.waf", 1)]),
    )
    yield (
        Section(
            "partition",
            "Partition share over time",
            "The share of the buffer that holds prefetched data (solid or dotted), and the share "
            "that the partition policy allows it (dashed), with the first seed.",
            "No scheme has a partition. The sweep's --window samples every run.",
        ),
        _partition(cells),
    )


NAMES = [section.name for section, _ in sections([], "")]
