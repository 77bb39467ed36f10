# SPDX-License-Identifier: BSD-3-Clause
"""A policy's own options. Each is a class attribute, and in an instance holds the parsed value.

class Ahead(cachessd.Prefetcher):
    depth = cachessd.option.count(4, "units to fetch", "1..64")  # --set ahead.depth=8
"""

import typing
from collections.abc import Sequence
from dataclasses import dataclass

from cachessd_lab.runs import Value, option_text


@dataclass(frozen=True)
class Declaration:
    type: str  # what follows CACHESSD_OPTION_
    field: str  # its C type
    default: str
    help: str
    range: str | None


def _declare(type: str, field: str, default: Value, help: str, range: str | None) -> object:
    return Declaration(type, field, option_text(default), help, range)


def switch(default: bool, help: str) -> bool:
    return typing.cast(bool, _declare("SWITCH", "bool", default, help, None))


def count(default: int, help: str, range: str | None = None) -> int:
    """A `range` is written as in "1..64" or "1.."."""
    return typing.cast(int, _declare("COUNT", "uint32_t", default, help, range))


def size(default: str | int, help: str, range: str | None = None) -> int:
    """Written as in "64KiB"; it holds bytes."""
    return typing.cast(int, _declare("SIZE", "uint64_t", default, help, range))


def time(default: str, help: str, range: str | None = None) -> int:
    """Written as in "75us"; it holds nanoseconds."""
    return typing.cast(int, _declare("TIME", "uint64_t", default, help, range))


def share(default: str | float, help: str, range: str | None = None) -> float:
    """Written as 0.2 or "20%"."""
    return typing.cast(float, _declare("SHARE", "double", default, help, range))


def real(default: float, help: str, range: str | None = None) -> float:
    return typing.cast(float, _declare("REAL", "double", default, help, range))


def choice(default: str, help: str, choices: Sequence[str]) -> str:
    return typing.cast(str, _declare("CHOICE", "uint32_t", default, help, "|".join(choices)))


def word(default: str, help: str) -> str:
    return typing.cast(str, _declare("WORD", "char", default, help, None))
