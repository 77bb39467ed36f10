# SPDX-License-Identifier: BSD-3-Clause
"""Why a run's number may mislead. Every table, CSV and figure marks such a number."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .measures import Record

UNDRAINED_SHARE = 0.05  # as in replay's own summary


@dataclass(frozen=True)
class Caveat:
    name: str
    sign: str
    meaning: str
    advice: str
    measures: tuple[str, ...]  # how the names of those that it spoils start
    holds: Callable[[Record], bool]

    def key(self) -> str:
        return f"{self.sign} {self.name}: {self.meaning}"


def _warned(start: str) -> Callable[[Record], bool]:
    return lambda record: any(line.startswith(f"warning: {start}") for line in record["notices"])


def _undrained(record: Record) -> bool:
    buffer = record["results"]["buffer"]
    left = buffer["dirty_slots"] + buffer.get("programming", 0)  # which 0.1.0 did not report
    due = left + buffer["destaged"] + buffer["bypassed"]
    return bool(record["results"]["host"]["write_bytes"] and left > UNDRAINED_SHARE * due)


CAVEATS = [
    Caveat(
        "backlogged",
        "†",
        "requests came faster than the drive served them, so latency is mostly queueing",
        "lower --speed, or use --qd",
        ("latency_us.", "spent_us.", "throughput."),
        _warned("latency is mostly backlog"),
    ),
    Caveat(
        "undrained",
        "‡",
        "writes were still in the buffer at the end, so too few programs are counted",
        "use --drain",
        ("ftl.waf", "nand.programs"),
        _undrained,
    ),
    Caveat(
        "trained-on-test",
        "§",
        "a policy learned from the measured requests during the warm-up",
        "use --warmup 20%",
        ("",),
        _warned("the warm-up trains on the test"),
    ),
    Caveat(
        "hints-ignored",
        "¶",
        "the drive ignored the dies and channels that the policy chose",
        "set ftl.gc_unit=block, slc.size=0 and buffer.destage=on-demand",
        ("latency_us.", "spent_us.", "throughput."),
        _warned("the policy's choice of dies and channels was ignored"),
    ),
]


def of(records: Sequence[Record], measure: str | None = None) -> list[Caveat]:
    """Those of any of the runs; with a measure, only those that bear on it."""
    return [
        caveat
        for caveat in CAVEATS
        if measure is None or measure.startswith(caveat.measures)
        if any(record["error"] is None and caveat.holds(record) for record in records)
    ]


def signs(caveats: Iterable[Caveat]) -> str:
    return "".join(caveat.sign for caveat in caveats)


def names(caveats: Iterable[Caveat]) -> str:
    return " ".join(caveat.name for caveat in caveats)
