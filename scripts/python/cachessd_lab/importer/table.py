# SPDX-License-Identifier: BSD-3-Clause
"""What describes another simulator: its settings, and the rows that turn them into options."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..console import LabError


class Settings:
    """A file's settings, over the simulator's defaults. It remembers which ones were asked for."""

    def __init__(self, pairs: Iterable[tuple[str, str]], defaults: Mapping[str, object]) -> None:
        self.given: dict[str, str] = {}
        self.defaults = defaults
        self.asked: list[str] = []
        self.ignored: list[tuple[str, str]] = []  # what the simulator itself would not use, and why
        for name, value in pairs:
            if self.given.get(name, value) != value:
                self.ignored.append((self.show(name), "the file sets it again further down"))
            self.given[name] = value

    def show(self, name: str) -> str:
        if name in self.given:
            return f"{name}={self.given[name]}"
        return f"{name}={self.defaults[name]} (default)"

    def word(self, name: str) -> str:
        if name not in self.given and name not in self.defaults:
            raise LabError(f"`{name}` is missing, and has no default; add it")
        self.asked += [name] * (name not in self.asked)
        return self.given.get(name, str(self.defaults.get(name))).upper()

    def choice(self, name: str, *choices: str) -> str:
        if (word := self.word(name)) not in choices:
            raise LabError(f"{self.show(name)}: write one of {', '.join(choices)}")
        return word

    def number(self, name: str) -> Fraction:
        if not re.fullmatch(r"(\d{1,20}\.?\d{0,20}|\.\d{1,20})(E[-+]?\d\d?)?", self.word(name)):
            raise LabError(f"{self.show(name)}: write a plain number, such as 0.25")
        return Fraction(self.word(name))

    def whole(self, name: str, least: int = 0) -> int:
        if not re.fullmatch(r"\d{1,20}", word := self.word(name)) or int(word) < least:
            raise LabError(f"{self.show(name)}: write a whole number, {least} or more")
        return int(word)

    def count(self, name: str) -> int:
        return self.whole(name, least=1)

    def aside(self) -> "Settings":
        """The same settings, for a row that depends on one without carrying it over."""
        return Settings(self.given.items(), self.defaults)


class Near(NamedTuple):
    """A value that is only close to the original, and how the two differ."""

    value: int | str
    difference: str


Value = int | str | Near | None


class Left(NamedTuple):
    """Why no row takes the settings that match `names`. One that matches `same` needs none."""

    names: str
    reason: str
    same: str = "(?!)"


@dataclass(frozen=True)
class Simulator:
    """Each row of `options` gives one option's value, or None to leave it out.

    The settings that a row asks for count as carried over. `left` explains all the others.
    """

    name: str
    recognise: str  # a pattern that its files contain
    read: Callable[[str], Settings]
    options: Mapping[str, Callable[[Settings], Value] | str | Near]
    left: Sequence[Left]
