# SPDX-License-Identifier: BSD-3-Clause
"""A panel's axes: their scales, their ticks, and the room that the words round them need."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from matplotlib.ticker import MaxNLocator

from .figure import decimal
from .sheet import Label, Lines, Pen, Place, Sheet, text_width

TEXT, SMALL = 8, 7  # sizes of type: titles, and ticks
LINE = 1.2  # from one baseline to the next, in sizes
TICK = 3
GRID = Pen("#e4e4e4", 0.5)


def short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def wrapped(name: str, width: float, size: float) -> list[str]:
    """On three lines or so, broken between its words where they are short enough."""
    if text_width(name, size) <= width:
        return [name]
    most = max(4, int(len(name) * width / text_width(name, size)))
    lines = [""]
    for word in re.findall(rf"[^ _./-]{{1,{most}}}[ _./-]?|.", short(name, 3 * most - 2)):
        if lines[-1] and text_width((lines[-1] + word).strip(), size) > width:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def number(value: float, short_from: float = 1e4) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= max(size, short_from):
            return f"{value / size:g}{letter}"
    return decimal(value)


def _size(value: float) -> str:
    power = min(int(math.log2(value)) // 10, 4)
    return f"{value / 1024**power:.4g}{('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False
    named: bool = False  # each tick is a case, and none may be dropped

    def share(self, value: float) -> float:
        if self.log:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def _ticks(
    values: Iterable[float], low: float, high: float, name: Callable[[float], str] = number
) -> dict[float, str]:
    return {value: name(value) for value in values if low <= value <= high}


def linear(high: float, margin: float = 1, low: float = 0, whole: bool = False) -> Scale:
    high = high if high > low else low + 1
    locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
    values = (float(value) + 0 for value in locator.tick_values(low, high))
    name = partial(number, short_from=0 if high * margin >= 1e4 else 1e4)
    return Scale(low, high * margin, _ticks(values, low, high * margin, name))


def logarithmic(values: Iterable[float]) -> Scale:
    """Zero is put at its start."""
    positive = [value for value in values if value > 0] or [1]
    low, high = min(positive) / 1.5, max(positive) * 1.5
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1,) if high / low > 200 else (1, 2, 5) if high / low > 5 else (1, 1.5, 2, 3, 5, 7)
    return Scale(low, high, _ticks((s * 10.0**p for p in powers for s in steps), low, high), True)


def sizes(values: Iterable[float]) -> Scale:
    low, *_, high = sorted([*values] * 2)
    ticks = _ticks((2.0**power for power in range(65)), low, high, _size) or {low: _size(low)}
    return Scale(low / 1.2, high * 1.2, ticks, True)


def named(ticks: Mapping[float, str], margin: float) -> Scale:
    return Scale(min(ticks) - margin, max(ticks) + margin, dict(sorted(ticks.items())), named=True)


@dataclass
class Frame:
    x: Scale
    y: Scale
    title: str
    slots: bool = False  # each x tick has a slot of its own, in which its name may wrap
    left: float = 0
    bottom: float = 0
    width: float = 0
    height: float = 0
    # Found by fit().
    title_lines: list[str] = field(default_factory=list)
    x_names: dict[float, list[str]] = field(default_factory=dict)
    slanted: bool = False

    def at(self, x: float, y: float) -> Place:
        return self.left + self.width * self.x.share(x), self.bottom + self.height * self.y.share(y)

    def _apart(self, ticks: Mapping[float, str], gap: float) -> bool:
        return all(
            self.width * (self.x.share(b) - self.x.share(a))
            >= text_width(ticks[a] + ticks[b], SMALL) / 2 + gap
            for a, b in itertools.pairwise(ticks)
        )

    def fit(self, width: float) -> None:
        """Wrap, slant or thin out the words."""
        self.width, ticks = width, self.x.ticks
        self.title_lines = wrapped(self.title, width, TEXT) if self.title else []
        if self.slots:
            room = max(width / len(ticks) - 2, 24)
            self.x_names = {x: wrapped(name, room, SMALL) for x, name in ticks.items()}
            return
        if not self.x.named:
            each = (dict(list(ticks.items())[::step]) for step in itertools.count(1))
            ticks = next(some for some in each if self._apart(some, 5))
        self.slanted = not self._apart(ticks, 1)
        self.x_names = {x: [short(name, 14)] for x, name in ticks.items()}

    def room_left(self) -> float:
        return (
            TICK + 4 + max((text_width(name, SMALL) for name in self.y.ticks.values()), default=0)
        )

    def room_above(self) -> float:
        return 5 + LINE * TEXT * len(self.title_lines)

    def room_below(self) -> float:
        if self.slanted:
            return TICK + 8 + 0.71 * max(text_width(n[0], SMALL) for n in self.x_names.values())
        return TICK + 2 + LINE * SMALL * max(map(len, self.x_names.values()), default=0)

    def draw_behind(self, sheet: Sheet) -> None:
        x, y = self.x, self.y
        if y.named:
            sheet.add(Lines([[self.at(v, y.low), self.at(v, y.high)] for v in x.ticks], GRID))
        else:
            sheet.add(Lines([[self.at(x.low, v), self.at(x.high, v)] for v in y.ticks], GRID))

    def draw_axes(self, sheet: Sheet) -> None:
        left, bottom, top = self.left, self.bottom, self.bottom + self.height
        lines = [[(left, top), (left, bottom), (left + self.width, bottom)]]
        for value, name in self.y.ticks.items():
            y = self.at(self.x.low, value)[1]
            lines += [] if self.y.named else [[(left - TICK, y), (left, y)]]
            sheet.add(Label((left - TICK - 2, y - 0.36 * SMALL), name, SMALL, 1))
        for value, names in self.x_names.items():
            x, y = self.at(value, self.y.low)[0], bottom - TICK - SMALL - 1
            lines += [] if self.slots else [[(x, bottom - TICK), (x, bottom)]]
            if self.slanted:
                sheet.add(Label((x + 3, y + 2), names[0], SMALL, 1, 45))
            else:
                sheet.add(
                    *(Label((x, y - i * LINE * SMALL), n, SMALL) for i, n in enumerate(names))
                )
        sheet.add(Lines(lines, Pen()))
        for i, line in enumerate(self.title_lines):
            y = top + 4 + (len(self.title_lines) - 1 - i) * LINE * TEXT
            sheet.add(Label((left + self.width / 2, y), line, TEXT))
