# SPDX-License-Identifier: BSD-3-Clause
"""A chart as SVG and PDF, at the size and in the type of a paper's figure."""

import io
import logging
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ..caveats import signs
from .charts import MEAN, Chart, Mark, Panel, seconds

PAGE_IN, COLUMN_IN, WIDEST_BAR_IN = 7.0, 3.4, 0.4
# Okabe and Ito's colours, which stay apart for colour-blind readers. Grey is the baseline's.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]
GREY, INK = "#a0a0a0", "#222222"
HATCHES = ["", "/////", ".....", "\\\\\\\\\\", "xxxxx"]
MARKERS = "os^Dv<>PXh*"
CUT_AT = 2.0  # a relative bar beyond this would flatten the others

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs is still a name
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "cachessd",
}


@dataclass(frozen=True)
class Look:
    colour: str
    hatch: str
    marker: str


def looks(schemes: Sequence[str], baseline: str) -> dict[str, Look]:
    """A scheme looks the same in every figure."""
    found = {baseline: Look(GREY, "", "o")}
    for i, name in enumerate(name for name in schemes if name != baseline):
        turn, colour = divmod(i, len(COLOURS))
        found[name] = Look(COLOURS[colour], HATCHES[turn % len(HATCHES)], MARKERS[(i + 1) % 11])
    return {name: found[name] for name in schemes}


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def _wrapped(name: str, most: int) -> str:
    """On three lines or so, broken between its words where they are short enough."""
    lines = [""]
    for word in re.findall(rf"[^ _./-]{{1,{most}}}[ _./-]?|.", _short(name, 3 * most - 2)):
        if len(lines[-1] + word[:-1]) >= most + (word[-1] in " _./-") and lines[-1]:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.strip() for line in lines)


def _number(value: float, _: Any = None) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _whiskers(axes: Axes, xs: Sequence[float], marks: Sequence[Mark], colour: str) -> None:
    for x, mark in zip(xs, marks, strict=True):
        if mark.value.stdev:
            axes.plot([x, x], [mark.value.least, mark.value.most], "_-", c=colour, lw=0.7, ms=3)


def _bar_height(panel: Panel, relative: bool) -> float:
    tops = [mark.value.most for mark in panel.marks]
    if relative and max(tops) > CUT_AT * 1.25:
        return CUT_AT
    return max(tops) or 1


def _bars(axes: Axes, panel: Panel, chart: Chart, look: dict[str, Look], inches: float) -> None:
    labels = dict(sorted({mark.x: mark.label for p in chart.panels for mark in p.marks}.items()))
    place = {x: i for i, x in enumerate(labels)}
    group_in, height = (inches - 0.7) / len(labels), _bar_height(panel, chart.relative)
    width = min(0.84 / len(look), WIDEST_BAR_IN / group_in)
    upright = group_in * width < 0.24
    for i, (scheme, its) in enumerate(look.items()):
        marks = [mark for mark in panel.marks if mark.scheme == scheme]
        xs = [place[mark.x] + (i - (len(look) - 1) / 2) * width for mark in marks]
        tops = [min(mark.value.mean, height) for mark in marks]
        axes.bar(xs, tops, width, color=its.colour, hatch=its.hatch, edgecolor=INK, linewidth=0.4)
        whole = [(x, m) for x, m in zip(xs, marks, strict=True) if m.value.mean <= height]
        _whiskers(axes, [x for x, _ in whole], [mark for _, mark in whole], INK)
        for x, mark in zip(xs, marks, strict=True):
            value, cut = mark.value.mean, mark.value.mean > height
            if cut:
                ends = [x - width / 2, x + width / 2]
                axes.plot(ends, [height * 0.88, height * 0.93], c="white", lw=2)
            text = f"{value:.2f}" if value < 10 and "%" not in panel.y_label else f"{value:,.0f}"
            axes.annotate(
                text + signs(panel.caveats(mark)),
                (x, min(mark.value.most, height)),
                xytext=(0, 2),
                textcoords="offset points",
                ha="center",
                va="bottom",
                size=6 if upright else 6.5,
                rotation=90 if upright else 0,
                weight="bold" if cut else "normal",
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3},
            )
    if chart.relative:
        axes.axhline(1, color=INK, linewidth=0.5, linestyle=(0, (4, 3)), zorder=0.8)
        if list(labels.values())[-1] == MEAN and len(labels) > 1:
            axes.axvline(len(labels) - 1.5, color=GREY, linewidth=0.5)
    if len(panel.marks) < len(labels) * len(look):  # gaps would blur which bars go together
        for x in range(1, len(labels)):
            axes.axvline(x - 0.5, color=STYLE["grid.color"], linewidth=0.8, zorder=0.5)
    letters = max(6, int(group_in * 14))
    names = [_wrapped(name, letters) for name in labels.values()]
    axes.set_xticks(range(len(labels)), names)
    axes.tick_params(axis="x", length=0)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.set_ylim(0, height * (1.2 if upright else 1.12))
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, height)
    axes.set_yticks([tick for tick in ticks if tick <= axes.get_ylim()[1]])


def _line_look(its: Look, rank: int, count: int) -> dict[str, Any]:
    """Hollow marks that shrink, so that lines which coincide can all be seen."""
    size = 6.5 - 3.5 * rank / max(count - 1, 1)
    colour = "#b5a800" if its.colour == COLOURS[-1] else its.colour  # too pale for a line
    style = ":" if its.hatch else "-"
    return {"c": colour, "marker": its.marker, "ms": size, "mfc": "none", "mew": 0.8, "ls": style}


def _sign_line(axes: Axes, panel: Panel, marks: list[Mark], colour: str, rank: int) -> None:
    """Beside each point that has a caveat, or once at the end if all of them have the same."""
    signed = [(mark, signs(panel.caveats(mark))) for mark in marks]
    for mark, text in signed[-1:] if len({text for _, text in signed}) == 1 else signed:
        if text:
            place: dict[str, Any] = {"xytext": (4 + 3 * (rank % 3), 0), "va": "center"}
            point = (mark.x, mark.value.mean)
            axes.annotate(text, point, textcoords="offset points", color=colour, size=7, **place)


def _lines(axes: Axes, panel: Panel, chart: Chart, look: dict[str, Look], inches: float) -> None:
    for rank, (scheme, its) in enumerate(look.items()):
        marks = sorted((m for m in panel.marks if m.scheme == scheme), key=lambda mark: mark.x)
        xs, style = [mark.x for mark in marks], _line_look(its, rank, len(look))
        width = 1.0
        if chart.form == "time":
            width = style["ms"] / 3.5  # it has no marks, so its lines shrink instead
            style["marker"] = None if len(marks) > 1 else style["marker"]
            axes.plot(xs, [mark.limit or 0 for mark in marks], c=style["c"], lw=0.8, ls="--")
        axes.plot(xs, [mark.value.mean for mark in marks], lw=width, clip_on=chart.log, **style)
        _whiskers(axes, xs, marks, style["c"])
        _sign_line(axes, panel, marks, style["c"], rank)
    if chart.form == "time":
        axes.set_xlim(left=0)
        digits = len(f"{axes.get_xlim()[1]:.0f}")
        axes.xaxis.set_major_locator(MaxNLocator(2 if digits > 4 else 4, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: seconds(x)))
    else:
        labels = dict(sorted({mark.x: mark.label for mark in panel.marks}.items()))
        crowded = sum(len(label) + 1 for label in labels.values()) > (inches - 0.5) * 14
        axes.set_xticks(list(labels), list(labels.values()), rotation=45 if crowded else 0)
        axes.margins(x=0.08)
    if positive := [m.value.least for m in panel.marks if m.value.least > 0 and chart.log]:
        low, high = min(positive) / 1.5, max(mark.value.most for mark in panel.marks) * 1.5
        axes.set_yscale("log")
        axes.set_ylim(low, high)
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high / low > 200 else (1, 2, 5)))
        axes.yaxis.set_major_formatter(FuncFormatter(_number))
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, max(max(m.value.most, m.limit or 0) for m in panel.marks) * 1.1 or 1)


def _legend(figure: Figure, chart: Chart, look: dict[str, Look], baseline: str) -> float:
    """Returns its height in inches."""
    handles: list[Patch | Line2D] = []
    for rank, its in enumerate(look.values()):
        if chart.form == "bars":
            handles.append(Patch(facecolor=its.colour, hatch=its.hatch, ec=INK, linewidth=0.4))
        else:
            plain: dict[str, Any] = {"marker": None} if chart.form == "time" else {}
            handles.append(Line2D([], [], lw=1, **_line_look(its, rank, len(look)) | plain))
    names = [
        f"{_short(name, 28)} (baseline)"
        if chart.relative and name == baseline != "baseline"
        else _short(name, 28)
        for name in look
    ]
    if chart.form == "time":
        handles.append(Line2D([], [], c=INK, lw=0.8, ls="--"))
        names.append("quota")
    widths = sorted((0.42 + 0.066 * len(name) for name in names), reverse=True)
    fit = max(n for n in range(len(names) + 1) if sum(widths[:n]) <= figure.get_figwidth())
    rows = math.ceil(len(names) / max(fit, 1))
    legend = figure.legend(
        handles,
        ["-"] * len(names),
        loc="upper center",
        ncols=math.ceil(len(names) / rows),
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=1.2,
        borderaxespad=0.1,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # legend() would drop one that starts with an underscore
    return 0.08 + 0.17 * rows


def _fit(text: Text, axes: Axes) -> bool:
    """Wrap a title that is wider than its panel, which the layout leaves to be clipped."""
    whole = text.get_text()
    letters = min(len(whole), 120)
    while text.get_window_extent().width > axes.bbox.width and letters > 6:
        letters -= 1 + letters // 10
        text.set_text(_wrapped(whole, letters))
    return text.get_text() != whole


def _footnotes(figure: Figure, chart: Chart) -> float:
    """What the signs mean. Returns its height in inches."""
    letters = int(figure.get_figwidth() * 19)
    lines = [line for caveat in chart.caveats() for line in textwrap.wrap(caveat.key(), letters)]
    if lines:
        figure.text(
            0.04, 0.04, "\n".join(lines), size=6.5, va="bottom", transform=figure.dpi_scale_trans
        )
    return 0.06 + 0.11 * len(lines) if lines else 0


def _figure(chart: Chart, every_look: dict[str, Look], baseline: str) -> Figure:
    marks = [mark for panel in chart.panels for mark in panel.marks]
    present = {mark.scheme for mark in marks}
    look = {name: its for name, its in every_look.items() if name in present}
    count = len(chart.panels)
    if chart.form == "bars":
        columns = 1
        narrow = len({mark.x for mark in marks}) * (len(look) + 1) <= 16
    else:
        columns, narrow = 2 if count == 4 else min(count, 3), count == 1 and len(look) <= 8
    rows, width = math.ceil(count / columns), COLUMN_IN if narrow else PAGE_IN
    figure = Figure(figsize=(width, 1))
    legend_in = _legend(figure, chart, look, baseline)
    notes_in = _footnotes(figure, chart)
    height = legend_in + notes_in + 0.35 + 1.65 * rows
    figure.set_figheight(height)
    grid = figure.add_gridspec(rows, columns)
    for i, panel in enumerate(chart.panels):
        axes = figure.add_subplot(grid[i])
        axes.grid(axis="y")
        (_bars if chart.form == "bars" else _lines)(axes, panel, chart, look, width / columns)
        axes.set_title(panel.title)
        if i % columns == 0:
            axes.set_ylabel(panel.y_label)
        if i + columns >= count:
            axes.set_xlabel(chart.x_label)
    # By hand: a figure that holds a layout engine is drawn twice for each file.
    between = (0, notes_in / height, 1, 1 - (legend_in + notes_in) / height)
    layout = ConstrainedLayoutEngine(rect=between, hspace=0.08, wspace=0.04)
    layout.execute(figure)
    if sum(_fit(text, axes) for axes in figure.axes for text in (axes.title, axes.xaxis.label)):
        layout.execute(figure)
    for axes in figure.axes:  # the solver's last digits differ from one process to the next
        left, bottom, wide, high = (round(x, 4) for x in axes.get_position().bounds)
        axes.set_position((left, bottom, wide, high))
    return figure


def render(
    chart: Chart, look: dict[str, Look], baseline: str, title: str, source: str
) -> dict[str, bytes]:
    """By suffix. `source` goes into each file's metadata, and no date does."""
    metadata: dict[str, dict[str, Any]] = {
        "svg": {"Title": title, "Description": source, "Creator": "cachessd", "Date": None},
        "pdf": {"Title": title, "Subject": source, "Creator": "cachessd", "CreationDate": None},
    }
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    files = {}
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        figure = _figure(chart, look, baseline)
        for suffix, more in metadata.items():
            out = io.BytesIO()
            figure.savefig(out, format=suffix, metadata=more)
            files[suffix] = out.getvalue()
    return files
