# SPDX-License-Identifier: BSD-3-Clause
"""What a figure shows: its numbers, and the runs that each of them comes from."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from .. import caveats
from ..caveats import Caveat
from ..measures import Cell, Record, Spread

MOST_PANELS = 9  # more go on in another figure
MEAN = "geometric mean"

Point = Mapping[str, str]
T = TypeVar("T")


@dataclass(frozen=True)
class Mark:
    """A bar, a part of one, or a point of a line."""

    scheme: str
    label: str  # of its place on the x axis, or of its part
    x: float
    value: Spread
    runs: Sequence[Record]  # with those of the baseline, if it is relative


@dataclass(frozen=True)
class Curve:
    """A line of many points, from one run."""

    scheme: str
    points: Sequence[tuple[float, float]]
    runs: Sequence[Record]
    limits: Sequence[float] = ()  # what each value was allowed to be


@dataclass(frozen=True)
class Panel:
    title: str
    y_label: str
    measure: str  # its name, or how the names start
    marks: list[Mark] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)

    def items(self) -> list[Mark | Curve]:
        return [*self.marks, *self.curves]

    def caveats(self, item: Mark | Curve) -> list[Caveat]:
        return caveats.of(item.runs, self.measure)


@dataclass
class Chart:
    form: Literal["bars", "stacks", "lines", "curves", "steps"]  # the last two are of curves
    panels: list[Panel]
    point: Point  # what is the same throughout
    x_label: str = ""
    x_scale: Literal["linear", "log", "bytes"] = "linear"  # of curves
    log: bool = False  # of the y axis
    relative: bool = False
    against: str = ""  # the option along the x axis, if its section has a chart for each
    part: int = 0  # from 1, if it is one of several for this point
    name: str = ""  # of its files

    def items(self) -> list[Mark | Curve]:
        return [item for panel in self.panels for item in panel.items()]

    def caveats(self) -> list[Caveat]:
        found = {c for panel in self.panels for item in panel.items() for c in panel.caveats(item)}
        return [caveat for caveat in caveats.CAVEATS if caveat in found]


@dataclass
class Section:
    name: str
    title: str
    caption: str
    absent: str  # why there may be nothing to draw
    find: Callable[[], Iterable[Chart]]
    charts: list[Chart] = field(default_factory=list)
    left_out: int = 0


def decimal(value: float) -> str:
    return f"{value:.9f}".rstrip("0").rstrip(".")


def point_text(point: Point) -> str:
    return ", ".join(f"{key} = {value}" for key, value in point.items())


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def chunks(items: list[T], most: int) -> Iterator[tuple[int, list[T]]]:
    """Of nearly equal length, each with its Chart.part."""
    count = math.ceil(len(items) / most)
    for i in range(count):
        yield (count > 1) * (i + 1), items[i * len(items) // count : (i + 1) * len(items) // count]


def varied(cells: Sequence[Cell]) -> list[str]:
    """The options that have several values."""
    keys = cells[0].point if cells else ()
    return [key for key in keys if len({cell.point[key] for cell in cells}) > 1]


def by_point(cells: Sequence[Cell], but: str | None = None) -> Iterator[tuple[Point, list[Cell]]]:
    groups: dict[tuple[tuple[str, str], ...], list[Cell]] = {}
    for cell in cells:
        groups.setdefault(tuple(i for i in cell.point.items() if i[0] != but), []).append(cell)
    return ((dict(point), group) for point, group in groups.items())


def rivals(cells: Sequence[Cell], but: str = "") -> Sequence[Cell]:
    """A lone scheme is compared with itself: the first varied option's values pose as schemes."""
    keys = [key for key in varied(cells) if key != but]
    if len({cell.scheme for cell in cells}) > 1 or not keys:
        return cells
    return [
        replace(
            cell,
            scheme=point_text({keys[0]: cell.point[keys[0]]}),
            point={key: value for key, value in cell.point.items() if key != keys[0]},
        )
        for cell in cells
    ]


def a_panel_a_trace(
    cells: Sequence[Cell],
    model: Chart,
    items_of: Callable[[Cell], Iterable[Mark | Curve]],
    across: str | None = None,
) -> Iterator[Chart]:
    """Charts like `model`, with panels like its only one."""
    for point, group in by_point(cells, across):
        panels: dict[str, Panel] = {}
        for cell in group:
            for item in items_of(cell):
                if cell.trace not in panels:
                    empty = replace(model.panels[0], title=cell.trace, marks=[], curves=[])
                    panels[cell.trace] = empty
                if isinstance(item, Mark):
                    panels[cell.trace].marks.append(item)
                else:
                    panels[cell.trace].curves.append(item)
        for part, some in chunks(list(panels.values()), MOST_PANELS):
            yield replace(model, panels=some, point=point, part=part)
