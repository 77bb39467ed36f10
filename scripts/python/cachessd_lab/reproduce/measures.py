# SPDX-License-Identifier: BSD-3-Clause
"""The papers' measures, in terms of the results object."""

from collections.abc import Callable
from dataclasses import dataclass

from .. import Result

Number = float | None  # None where a measure has no meaning, such as a ratio to nothing
Format = Callable[[float], str]


def decimal(value: float) -> str:
    """About three significant digits, and no exponent."""
    size = abs(value)
    return f"{value:z,.{0 if size >= 100 else 1 if size >= 10 else 2}f}"


def count(value: float) -> str:
    return f"{value:,.0f}"


def percent(value: float) -> str:
    return f"{decimal(100 * value)}%"


def times(value: float) -> str:
    return f"{decimal(value)}x"


def with_unit(unit: str) -> Format:
    return lambda value: f"{decimal(value)} {unit}"


@dataclass(frozen=True)
class Measure:
    title: str
    of: Callable[[Result], Number]
    show: Format = decimal
    source: str = ""  # the member that it is made from, by which a caveat knows that it applies


def member(title: str, path: str, show: Format = decimal, scale: float = 1) -> Measure:
    return Measure(title, lambda result: scale * result[path], show, path)


def quotient(title: str, part: str, whole: str, show: Format = percent) -> Measure:
    """`part` and `whole` are sums of members, with spaces between."""

    def of(result: Result) -> Number:
        above, under = (sum(result[path] for path in each.split()) for each in (part, whole))
        return above / under if under else None

    return Measure(title, of, show)


def _latency(kind: str) -> Measure:
    def of(result: Result) -> Number:
        return result[f"latency_us.{kind}.mean"] if result[f"host.{kind}s"] else None

    return Measure(f"Mean {kind} latency, us", of, source=f"latency_us.{kind}.mean")


def _io_seconds(result: Result) -> float:
    waits = (result[f"host.{k}s"] * result[f"latency_us.{k}.mean"] for k in ("read", "write"))
    return float(sum(waits)) / 1e6


UNITS_READ = "buffer.read_hits buffer.read_misses"

READ_LATENCY = _latency("read")
WRITE_LATENCY = _latency("write")
IO_TIME = Measure("Summed latency, s", _io_seconds, source="latency_us.all.mean")
RUN_TIME = Measure("Run time, s", lambda result: (result["elapsed_ns"] - result["drain_ns"]) / 1e9)
READ_HITS = quotient("Read hits, of pages", "buffer.read_hits", UNITS_READ)
WRITE_HITS = quotient(
    "Write hits, of pages", "buffer.write_hits", "buffer.write_hits buffer.write_misses"
)
PROGRAMS = member("Pages programmed", "nand.programs", count)
ERASES = member("Erases", "nand.erases", count)
