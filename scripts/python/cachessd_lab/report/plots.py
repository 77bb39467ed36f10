# SPDX-License-Identifier: BSD-3-Clause
"""What is inside a panel, for each form of chart: its scales, and its bars or lines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..caveats import signs
from . import frame as scales
from .figure import MEAN, Chart, Mark, Panel, unique
from .frame import GRID, Frame, short
from .sheet import INK, Label, Lines, Markers, Pen, Place, Sheet, box, text_width

# Okabe and Ito's colours, which stay apart for colour-blind readers. Grey is the baseline's.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]
GREY = "#a0a0a0"
HATCHES = ["", "/////", "\\\\\\\\\\", "xxxxx", "-----"]
MARKERS = "os^Dv<>PXh*"
DOTTED, DASHED = (1.2, 1.6), (3.5, 2)
CUT_AT = 2.0  # a relative bar beyond this would flatten the others
WIDEST_BAR = 28
VALUE = 6.5  # the size of type for a bar's number


@dataclass(frozen=True)
class Look:
    colour: str
    hatch: str
    marker: str
    size: float = 0  # of its marker

    def bar(self) -> Pen:
        return Pen(width=0.4, fill=self.colour, hatch=self.hatch)

    def line(self, marked: bool) -> Pen:
        colour = "#b5a800" if self.colour == COLOURS[-1] else self.colour  # too pale for a line
        return Pen(colour, 1 if marked else 0.4 + self.size / 6, DOTTED if self.hatch else ())

    def markers(self, places: Sequence[Place]) -> Markers:
        return Markers(places, self.marker, self.size, Pen(self.line(True).colour, 0.8))


Looks = Mapping[str, Look]


def looks(names: Sequence[str], grey: str = "") -> Looks:
    """A lone name is not grey, since nothing is compared with it."""
    grey = grey if len(names) > 1 else ""
    found = {grey: Look(GREY, "", "o")}
    for i, name in enumerate(name for name in names if name != grey):
        turn, colour = divmod(i, len(COLOURS))
        found[name] = Look(COLOURS[colour], HATCHES[turn % len(HATCHES)], MARKERS[(i + 1) % 11])
    return {name: found[name] for name in names}


def looks_in(chart: Chart, schemes: Looks) -> Looks:
    """A scheme, or a part of the latency, looks the same in every figure.

    Markers are hollow and shrink, as do lines without them, so that all that coincide can be seen.
    """
    if chart.form == "stacks":
        marks = sorted((m for panel in chart.panels for m in panel.marks), key=lambda m: m.x)
        usual = "queue flash die memory prefetch channel gc firmware link buffer policy trim"
        names = unique(mark.label for mark in marks)
        known = looks(unique([*usual.split(), *names]), "queue")
    else:
        names = unique(item.scheme for item in chart.items())
        known = schemes if schemes.keys() >= set(names) else looks(names)
        names = [name for name in known if name in names]
    step = 3.5 / max(len(names) - 1, 1)
    first = 6.5 if len(names) > 1 else 4.5
    return {name: replace(known[name], size=first - i * step) for i, name in enumerate(names)}


def _value(value: float, percent: bool = False) -> str:
    if value >= 1e4:
        return scales.number(float(f"{value:.3g}"))
    return f"{value:.{1 if percent else 2}f}" if value < 10 else f"{value:,.0f}"


def _whiskers(frame: Frame, marks: Iterable[tuple[float, Mark]], colour: str) -> Lines:
    lines = []
    for x, mark in marks:
        if mark.value.stdev:
            ends = [frame.at(x, min(y, frame.y.high)) for y in (mark.value.least, mark.value.most)]
            lines += [ends, *([(at - 1.5, y), (at + 1.5, y)] for at, y in ends)]
    return Lines(lines, Pen(colour, 0.7))


def _slots(chart: Chart) -> dict[float, str]:
    return dict(sorted({m.x: m.label for panel in chart.panels for m in panel.marks}.items()))


def _tallest(chart: Chart, panel: Panel) -> float:
    top = max(mark.value.most for mark in panel.marks)
    return CUT_AT if chart.relative and top > CUT_AT * 1.25 else top or 1


def _bars(sheet: Sheet, frame: Frame, chart: Chart, panel: Panel, look: Looks) -> None:
    slots, tallest = list(_slots(chart)), _tallest(chart, panel)
    width = min(0.84 / len(look), WIDEST_BAR * len(slots) / frame.width)
    points = width * frame.width / len(slots)

    def divider(x: float, pen: Pen) -> Lines:
        return Lines([[frame.at(x, 0), frame.at(x, frame.y.high)]], pen)

    if chart.relative:
        level = [frame.at(frame.x.low, 1), frame.at(frame.x.high, 1)]
        sheet.add(Lines([level], Pen(width=0.5, dashes=DASHED)))
    if len(panel.marks) < len(slots) * len(look):  # gaps would blur which bars go together
        sheet.add(*(divider(x - 0.5, GRID) for x in range(1, len(slots))))
    if len(slots) > 1 and frame.x.ticks[len(slots) - 1] == MEAN:
        sheet.add(divider(len(slots) - 1.5, Pen(GREY, 0.5)))
    values, cuts, whole = [], [], []
    for i, (scheme, its) in enumerate(look.items()):
        bars = []
        for mark in (mark for mark in panel.marks if mark.scheme == scheme):
            x = slots.index(mark.x) + (i - (len(look) - 1) / 2) * width
            left, right = x - width / 2, x + width / 2
            bars.append(box(*frame.at(left, 0), *frame.at(right, min(mark.value.mean, tallest))))
            if mark.value.mean > tallest:
                cuts.append([frame.at(left, tallest * 0.88), frame.at(right, tallest * 0.93)])
            else:
                whole.append((x, mark))
            text = _value(mark.value.mean, "%" in panel.y_label) + signs(panel.caveats(mark))
            values.append((frame.at(x, min(mark.value.most, tallest)), text))
        sheet.add(Lines(bars, its.bar()))
    sheet.add(Lines(cuts, Pen("white", 2)), _whiskers(frame, whole, INK))
    _write_values(sheet, values, points, chart.relative)


def _write_values(
    sheet: Sheet, values: Sequence[tuple[Place, str]], bar_width: float, backed: bool
) -> None:
    """Above their bars, upright if they must be. `backed` hides the lines behind them."""
    upright = max(text_width(text, VALUE) for _, text in values) > bar_width - 2
    backs, labels = [], []
    for (x, y), text in values:
        if upright:
            backs.append(box(x - 3, y + 1.5, x + 3, y + 2.5 + text_width(text, 6)))
            labels.append(Label((x + 2.2, y + 2), text, 6, 0, 90))
        else:
            half = text_width(text, VALUE) / 2
            backs.append(box(x - half, y + 1.5, x + half, y + 2 + VALUE))
            labels.append(Label((x, y + 2.5), text, VALUE))
    sheet.add(Lines(backs if backed else [], Pen(width=0, fill="white")), *labels)


def stack_rows(chart: Chart) -> list[str]:
    """From the bottom up."""
    return unique(item.scheme for item in chart.items())[::-1]


def _stacks(sheet: Sheet, frame: Frame, chart: Chart, panel: Panel, look: Looks) -> None:
    parts: dict[str, list[list[Place]]] = {part: [] for part in look}
    for y, scheme in enumerate(stack_rows(chart)):
        x, marks = 0.0, [mark for mark in panel.marks if mark.scheme == scheme]
        for mark in marks:
            start, x = x, x + mark.value.mean
            parts[mark.label].append(box(*frame.at(start, y - 0.36), *frame.at(x, y + 0.36)))
        if marks:
            right, middle = frame.at(x, y)
            text = _value(x) + signs(panel.caveats(marks[0]))
            sheet.add(Label((right + 2, middle - 0.36 * VALUE), text, VALUE, 0))
    sheet.add(*(Lines(boxes, look[part].bar()) for part, boxes in parts.items()))


def _sign(sheet: Sheet, place: Place, text: str, colour: str, rank: int) -> None:
    if text:
        sheet.add(Label((place[0] + 3 + 3 * (rank % 3), place[1] - 2), text, 7, 0, 0, colour))


def _lines(sheet: Sheet, frame: Frame, chart: Chart, panel: Panel, look: Looks) -> None:
    for rank, (scheme, its) in enumerate(look.items()):
        if marks := sorted((m for m in panel.marks if m.scheme == scheme), key=lambda m: m.x):
            places, pen = [frame.at(m.x, m.value.mean) for m in marks], its.line(True)
            whiskers = _whiskers(frame, ((m.x, m) for m in marks), pen.colour)
            sheet.add(Lines([places], pen), its.markers(places), whiskers)
            # Beside each point that has a caveat, or once at the end if all have the same.
            signed = [(at, signs(panel.caveats(m))) for at, m in zip(places, marks, strict=True)]
            for at, text in signed[-1:] if len({text for _, text in signed}) == 1 else signed:
                _sign(sheet, at, text, pen.colour, rank)


def _bin_width(panel: Panel) -> float:
    points = panel.curves[0].points
    return points[1][0] - points[0][0] if len(points) > 1 else 1


def _curves(sheet: Sheet, frame: Frame, chart: Chart, panel: Panel, look: Looks) -> None:
    ranks = list(look)
    for curve in sorted(panel.curves, key=lambda curve: ranks.index(curve.scheme)):
        points, its = curve.points, look[curve.scheme]
        pen = its.line(False)
        if curve.limits:
            limits = [frame.at(x, y) for (x, _), y in zip(points, curve.limits, strict=True)]
            sheet.add(Lines([limits], Pen(pen.colour, 0.8, DASHED)))
        if chart.form == "steps":
            half = _bin_width(panel) / 2
            points = [(x + side, y) for x, y in points for side in (-half, half)]
            points = [(points[0][0], 0), *points, (points[-1][0], 0)]
        places = [frame.at(x, y) for x, y in points]
        sheet.add(Lines([places], pen) if len(places) > 1 else its.markers(places))
        _sign(sheet, places[-1], signs(panel.caveats(curve)), pen.colour, ranks.index(curve.scheme))


def _curve_frame(chart: Chart, panel: Panel) -> Frame:
    xs = [x for curve in panel.curves for x, _ in curve.points]
    ys = [y for curve in panel.curves for y in (*(y for _, y in curve.points), *curve.limits)]
    if chart.form == "steps":
        width = _bin_width(panel)
        x = scales.linear(max(xs) + 0.9 * width, low=min(xs) - 0.9 * width, whole=True)
    elif chart.x_scale == "linear":
        x = scales.linear(max(xs), 1.03)
    else:
        x = scales.logarithmic(xs) if chart.x_scale == "log" else scales.sizes(xs)
    return Frame(
        x, scales.logarithmic(ys) if chart.log else scales.linear(max(ys), 1.06), panel.title
    )


def frame_of(chart: Chart, panel: Panel) -> Frame:
    if chart.form == "bars":
        x = scales.named(dict(enumerate(_slots(chart).values())), 0.5)
        return Frame(x, scales.linear(_tallest(chart, panel), 1.24), panel.title, slots=True)
    if chart.form == "stacks":
        rows = stack_rows(chart)
        longest = max(sum(m.value.mean for m in panel.marks if m.scheme == row) for row in rows)
        y = scales.named({i: short(row, 24) for i, row in enumerate(rows)}, 0.6)
        return Frame(scales.linear(longest, 1.2), y, panel.title)
    if chart.form != "lines":
        return _curve_frame(chart, panel)
    ticks = {mark.x: mark.label for mark in panel.marks}
    ys = [y for mark in panel.marks for y in (mark.value.least, mark.value.most)]
    y = scales.logarithmic(ys) if chart.log else scales.linear(max(ys), 1.1)
    return Frame(scales.named(ticks, 0.08 * (max(ticks) - min(ticks)) or 1), y, panel.title)


PLOTS = {"bars": _bars, "stacks": _stacks, "lines": _lines, "curves": _curves, "steps": _curves}
