# SPDX-License-Identifier: BSD-3-Clause
"""A chart on a sheet, at the size and in the type of a paper's figure: panels, legend and notes."""

import math
import textwrap
from collections.abc import Sequence

from .figure import Chart
from .frame import LINE, TEXT, Frame, short, wrapped
from .plots import DASHED, PLOTS, Look, Looks, frame_of, looks_in, stack_rows
from .sheet import INK, Label, Lines, Pen, Sheet, box, text_width

PAGE, COLUMN = 504, 245  # widths: 7 and 3.4 inches
PANEL = 104  # height
EDGE, GAP = 3, 8  # round the sheet, and after each panel
KEY, KEY_GAP, KEY_ROW = 16, 9, 12  # of the legend: a sample with its space, and between entries
NOTE = 6.5  # the size of type

Legend = list[list[tuple[str, Look | None]]]  # by row; a quota has no look


def _grid(chart: Chart, schemes: int) -> tuple[int, int]:
    """The sheet's width, and its columns of panels."""
    count = len(chart.panels)
    if chart.form == "bars":
        bars = len({mark.x for panel in chart.panels for mark in panel.marks}) * (schemes + 1)
        columns = 2 if bars <= 24 and count > 1 and chart.panels[0].title else 1
        return COLUMN if bars <= 16 and columns == 1 else PAGE, columns
    if chart.form == "stacks":
        return COLUMN if count == 1 else PAGE, min(count, 2)
    return COLUMN if count == 1 and schemes <= 8 else PAGE, 2 if count == 4 else min(count, 3)


def _key_width(name: str) -> float:
    return KEY + text_width(name, TEXT) + KEY_GAP


def _column_widths(legend: Legend) -> list[float]:
    columns = range(len(legend[0]))
    return [max(_key_width(row[i][0]) for row in legend if i < len(row)) for i in columns]


def _legend(chart: Chart, look: Looks, baseline: str, width: float) -> Legend:
    """In as few rows as will do."""
    keys: list[tuple[str, Look | None]] = [
        (short(name, 28) + " (baseline)" * (chart.relative and name == baseline != "baseline"), its)
        for name, its in look.items()
    ]
    if any(curve.limits for panel in chart.panels for curve in panel.curves):
        keys.append(("quota", None))
    for rows in range(1, len(keys) + 1):
        columns = math.ceil(len(keys) / rows)
        legend = [keys[i : i + columns] for i in range(0, len(keys), columns)]
        if sum(_column_widths(legend)) - KEY_GAP <= width:
            break
    return legend


def _draw_legend(sheet: Sheet, chart: Chart, legend: Legend) -> None:
    widths = _column_widths(legend)
    for i, row in enumerate(legend):
        x, y = (sheet.width - sum(widths) + KEY_GAP) / 2, sheet.height - EDGE - (i + 0.5) * KEY_ROW
        for (name, its), width in zip(row, widths, strict=False):
            line = [[(x, y), (x + KEY - 4, y)]]
            if its is None:
                sheet.add(Lines(line, Pen(INK, 0.8, DASHED)))
            elif chart.form in ("bars", "stacks"):
                sheet.add(Lines([box(x, y - 3, x + KEY - 4, y + 3)], its.bar()))
            elif chart.form == "lines":
                sheet.add(Lines(line, its.line(True)), its.markers([(x + KEY / 2 - 2, y)]))
            else:
                sheet.add(Lines(line, its.line(False)))
            sheet.add(Label((x + KEY, y - 0.36 * TEXT), name, TEXT, 0))
            x += width


def _notes(chart: Chart, width: float) -> list[str]:
    """What the signs mean."""
    letters = int(width / (0.56 * NOTE))
    return [line for caveat in chart.caveats() for line in textwrap.wrap(caveat.key(), letters)]


def _y_label(chart: Chart, panel: int) -> list[str]:
    return [] if chart.form == "stacks" else chart.panels[panel].y_label.split("\n")


def _place_across(chart: Chart, frames: Sequence[Frame], columns: int, width: float) -> None:
    start = EDGE + LINE * TEXT * len(_y_label(chart, 0))
    pitch, ticks = (width - start) / columns, max(frame.room_left() for frame in frames)
    for i, frame in enumerate(frames):
        frame.left = start + i % columns * pitch + ticks
        frame.fit(pitch - ticks - GAP)
        frame.height = 8 + 12 * len(stack_rows(chart)) if chart.form == "stacks" else PANEL


def _x_label(chart: Chart, frame: Frame) -> list[str]:
    return wrapped(chart.x_label, frame.width, TEXT) if chart.x_label else []


def _place_upwards(chart: Chart, frames: Sequence[Frame], columns: int, y: float) -> float:
    """From the last row, which starts at `y`. Returns where the first ends."""
    for first in reversed(range(0, len(frames), columns)):
        row = frames[first : first + columns]
        y += max(frame.room_below() for frame in row)
        if first + 2 * columns > len(frames):  # some panel of the row has none below it
            y += LINE * TEXT * len(_x_label(chart, row[0])) + 1
        for frame in row:
            frame.bottom = y
        y += row[0].height + max(frame.room_above() for frame in row) + 3
    return y


def _label_axes(sheet: Sheet, chart: Chart, frames: Sequence[Frame], columns: int) -> None:
    for i, frame in enumerate(frames):
        for n, line in enumerate(_y_label(chart, i) if i % columns == 0 else ()):
            place = (EDGE + (0.8 + n * LINE) * TEXT, frame.bottom + frame.height / 2)
            sheet.add(Label(place, line, TEXT, angle=90))
        for n, line in enumerate(_x_label(chart, frame) if i + columns >= len(frames) else ()):
            y = frame.bottom - frame.room_below() - (1 + n * LINE) * TEXT
            sheet.add(Label((frame.left + frame.width / 2, y), line, TEXT))


def lay_out(chart: Chart, schemes: Looks, baseline: str) -> Sheet:
    look = looks_in(chart, schemes)
    width, columns = _grid(chart, len(look))
    legend, notes = _legend(chart, look, baseline, width), _notes(chart, width)
    frames = [frame_of(chart, panel) for panel in chart.panels]
    _place_across(chart, frames, columns, width)
    top = _place_upwards(chart, frames, columns, EDGE + LINE * NOTE * len(notes) + 3 * bool(notes))

    sheet = Sheet(width, math.ceil(top + KEY_ROW * len(legend) + EDGE))
    _draw_legend(sheet, chart, legend)
    for frame, panel in zip(frames, chart.panels, strict=True):
        frame.draw_behind(sheet)
        PLOTS[chart.form](sheet, frame, chart, panel, look)
        frame.draw_axes(sheet)
    _label_axes(sheet, chart, frames, columns)
    for i, line in enumerate(notes):
        sheet.add(Label((EDGE, EDGE + 1 + (len(notes) - 1 - i) * LINE * NOTE), line, NOTE, 0))
    return sheet
