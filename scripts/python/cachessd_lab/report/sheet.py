# SPDX-License-Identifier: BSD-3-Clause
"""Lines, boxes and text at given places, and their SVG and PDF. Lengths are in points.

They go straight to matplotlib's renderers. Its axes, ticks and layout would cost far more.
"""

import io
import logging
import math
import string
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from fontTools import subset, ttLib  # type: ignore[import-untyped]
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path as Outline
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, IdentityTransform

INK = "#222222"
USUAL_LETTERS = frozenset(f"{string.ascii_letters}{string.digits}{string.punctuation} µ†‡§…")
STYLE: dict[Any, Any] = {
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # for browsers; they are equally wide
    "hatch.linewidth": 0.4,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "cachessd",
}

Place = tuple[float, float]  # from the bottom left


@dataclass(frozen=True)
class Pen:
    colour: str = INK
    width: float = 0.6
    dashes: tuple[float, ...] = ()
    fill: str | None = None
    hatch: str = ""


@dataclass(frozen=True)
class Lines:
    lines: Sequence[Sequence[Place]]
    pen: Pen


@dataclass(frozen=True)
class Markers:
    places: Sequence[Place]
    shape: str
    size: float
    pen: Pen


@dataclass(frozen=True)
class Label:
    place: Place  # on its baseline
    text: str
    size: float
    align: float = 0.5  # the share of it that comes before that place: 0, 0.5 or 1
    angle: float = 0
    colour: str = INK


@dataclass
class Sheet:
    width: float
    height: float
    items: list[Lines | Markers | Label] = field(default_factory=list)  # later ones cover earlier

    def add(self, *items: Lines | Markers | Label) -> None:
        self.items += items


def box(left: float, bottom: float, right: float, top: float) -> list[Place]:
    return [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]


@cache
def _whole_font() -> Path:
    return Path(findfont(FontProperties(family=["DejaVu Sans"])))


@cache
def _letter_widths() -> dict[str, float]:
    with ttLib.TTFont(_whole_font()) as font:
        em, metrics = font["head"].unitsPerEm, font["hmtx"]
        return {chr(code): metrics[name][0] / em for code, name in font.getBestCmap().items()}


def text_width(text: str, size: float) -> float:
    widths = _letter_widths()
    return size * sum(widths.get(letter, 1) for letter in text)


def save_small_font(path: Path) -> None:
    """Each PDF cuts its own letters out of a font, and that is slow with the whole of it."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    options = subset.Options(hinting=False, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "kern", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=map(ord, USUAL_LETTERS))
    with subset.load_font(_whole_font(), options) as font:
        cutter.subset(font)
        subset.save_font(font, path, options)


def _outline(lines: Iterable[Sequence[Place]], closed: bool = False) -> Outline:
    places, codes = [], []
    for line in lines:
        places += [(round(x, 1), round(y, 1)) for x, y in line]
        codes += [Outline.MOVETO, *[Outline.LINETO] * (len(line) - 1)]
        codes[-1] = Outline.CLOSEPOLY if closed else codes[-1]
    outline = Outline(places, codes)
    outline.should_simplify, outline.simplify_threshold = not closed, 0.2
    return outline


class _Painter(Artist):
    def __init__(self, sheet: Sheet, font: Path) -> None:
        super().__init__()
        self.sheet, self.font = sheet, FontProperties(family=["sans-serif"], fname=font)
        self.anchor = Text(rotation_mode="anchor")  # from which an SVG's text gets its alignment

    def _write(self, renderer: RendererBase, label: Label) -> None:
        x, y = (round(length, 1) for length in label.place)
        self.anchor.set_position((x, y))
        self.anchor.set_horizontalalignment(
            "left" if label.align == 0 else "right" if label.align == 1 else "center"
        )
        before, angle = label.align * text_width(label.text, label.size), math.radians(label.angle)
        x, y = x - before * math.cos(angle), y - before * math.sin(angle)
        y = self.sheet.height - y if renderer.flipy() else y
        gc = renderer.new_gc()
        gc.set_foreground(label.colour)
        self.font.set_size(label.size)
        renderer.draw_text(gc, x, y, label.text, self.font, label.angle, mtext=self.anchor)

    def _stroke(self, renderer: RendererBase, item: Lines | Markers) -> None:
        pen, gc = item.pen, renderer.new_gc()
        gc.set_foreground(pen.colour)
        gc.set_linewidth(pen.width)
        gc.set_dashes(0, pen.dashes or None)
        gc.set_hatch(pen.hatch or None)
        gc.set_hatch_color(to_rgba(INK))
        if isinstance(item, Markers):
            shape = MarkerStyle(item.shape)
            scale = shape.get_transform() + Affine2D().scale(item.size)
            places = _outline([place] for place in item.places)
            places.should_simplify = False
            renderer.draw_markers(gc, shape.get_path(), scale, places, IdentityTransform())
        elif item.lines:
            fill = to_rgba(pen.fill) if pen.fill else None
            renderer.draw_path(gc, _outline(item.lines, bool(fill)), IdentityTransform(), fill)

    def draw(self, renderer: RendererBase) -> None:
        for item in self.sheet.items:
            if isinstance(item, Label):
                self._write(renderer, item)
            else:
                self._stroke(renderer, item)


def files(sheet: Sheet, small_font: Path, title: str, source: str) -> dict[str, bytes]:
    """By suffix. `source` goes into each file's metadata, and no date does."""
    metadata: dict[str, dict[str, Any]] = {
        "svg": {"Title": title, "Description": source, "Creator": "cachessd", "Date": None},
        "pdf": {"Title": title, "Subject": source, "Creator": "cachessd", "CreationDate": None},
    }
    letters = {letter for item in sheet.items if isinstance(item, Label) for letter in item.text}
    found = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=(sheet.width / 72, sheet.height / 72), dpi=72)
        figure.add_artist(
            _Painter(sheet, small_font if letters <= USUAL_LETTERS else _whole_font())
        )
        for suffix, more in metadata.items():
            out = io.BytesIO()
            figure.savefig(out, format=suffix, metadata=more)
            found[suffix] = out.getvalue()
    return found


def use_style() -> None:
    """For the rest of the process, in place of the user's matplotlibrc."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE)
