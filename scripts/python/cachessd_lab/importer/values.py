# SPDX-License-Identifier: BSD-3-Clause
"""Values as options write them."""

from fractions import Fraction

from .table import Near, Value


def _decimal(number: Fraction | int, places: int) -> str:
    """Rounded down, without trailing zeros."""
    whole, rest = divmod(int(number * 10**places), 10**places)
    return f"{whole}.{rest:0{places}}".rstrip("0").rstrip(".")


def time(ns: Fraction | int) -> str:
    return f"{_decimal(Fraction(ns) / 1000, 3)}us" if ns >= 1000 else f"{_decimal(ns, 3)}ns"


def size(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count and count % (1 << shift) == 0:
            return f"{count >> shift}{unit}"
    return str(count)


def share(part: Fraction) -> str:
    return f"{_decimal(100 * max(part, Fraction(0)), 7)}%"


def switch(on: object) -> str:
    return "on" if on else "off"


def near_if(differs: object, value: int | str, difference: str) -> Value:
    return Near(value, difference) if differs else value


def unit(page_bytes: int) -> Value:
    """ftl.unit, which is the page unless that is too large."""
    return Near("32KiB", "a mapping unit is at most 32 KiB") if page_bytes > 32 << 10 else None


def buffer(capacity: int, page_bytes: int) -> Value:
    """buffer.size, which holds whole pages."""
    return Near(0, "that holds no page") if 0 < capacity < page_bytes else size(capacity)
