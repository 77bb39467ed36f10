# SPDX-License-Identifier: BSD-3-Clause
"""The numbers of a run, and their spread over seeds."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

# A run as results.json has it.
Record = Mapping[str, Any]


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield prefix + name, value


def _of_streams(streams: list[Mapping[str, Any]]) -> Iterator[tuple[str, float]]:
    """A few figures of each, if there are several. A trace may have dozens."""
    for each in streams if len(streams) > 1 else []:
        latency, rate = each["latency_us"]["all"], each["throughput"]
        figures = {
            "mean_us": latency["mean"],
            "p99_us": latency["p99"],
            "iops": round(rate["read_iops"] + rate["write_iops"], 6),
            "slowdown": each.get("slowdown"),
        }
        if each["host"]["reads"] + each["host"]["writes"]:
            yield from _flatten(figures, f"streams.{each['stream']}.")


def columns(results: Mapping[str, Any]) -> dict[str, float | None]:
    """The hit ratios, then every number by its dotted name. A mean of nothing is None."""
    if not results:
        return {}
    found = dict(_flatten({k: v for k, v in results.items() if k not in ("config", "lifetime")}))
    found.update(_of_streams(results.get("streams", [])))
    ratios = {}
    for name, kinds in (("", ("read", "write")), ("read_", ("read",)), ("write_", ("write",))):
        hits = sum(found[f"buffer.{kind}_hits"] for kind in kinds)
        total = hits + sum(found[f"buffer.{kind}_misses"] for kind in kinds)
        ratios[f"{name}hit_ratio"] = round(hits / total, 6) if total else None
    counts = {
        "latency_us.read.": found["host.reads"],
        "latency_us.write.": found["host.writes"],
        "latency_us.all.": found["host.reads"] + found["host.writes"],
        "spent_us.read.": found["host.reads"],
        "spent_us.write.": found["host.writes"],
        "spent_us.all.": found["host.reads"] + found["host.writes"],
        "prefetch.coverage": found["host.reads"],
        "prefetch.cost": found["host.reads"],
        "ftl.waf": found["host.write_bytes"],
        "prefetch.accuracy": found["prefetch.issued"],
        "prefetch.hits_per_prefetch": found["prefetch.issued"],
    }
    empty = tuple(prefix for prefix, count in counts.items() if count == 0)
    return ratios | {name: None if name.startswith(empty) else v for name, v in found.items()}


def measures(results: Mapping[str, Any]) -> dict[str, float]:
    """Those that have a value."""
    return {name: value for name, value in columns(results).items() if value is not None}


@dataclass(frozen=True)
class Spread:
    count: int
    mean: float
    stdev: float | None  # of the sample
    least: float
    most: float

    @classmethod
    def of(cls, values: list[float]) -> "Spread":
        count, least, most = len(values), min(values), max(values)
        mean = least if least == most else math.fsum(values) / count
        squares = math.fsum((value - mean) ** 2 for value in values)
        return cls(
            count, mean, math.sqrt(squares / (count - 1)) if count > 1 else None, least, most
        )

    def times(self, factor: float) -> "Spread":
        stdev = None if self.stdev is None else self.stdev * factor
        return Spread(
            self.count, self.mean * factor, stdev, self.least * factor, self.most * factor
        )

    def text(self, places: int | None = None) -> str:
        """Three figures or so by default, and the standard deviation if the seeds differ."""
        if places is None:
            size = abs(self.mean)
            places = 0 if size >= 100 or size == 0 else 1 if size >= 10 else 2 if size >= 0.1 else 3
        return f"{self.mean:,.{places}f}" + (f" ±{self.stdev:,.{places}f}" if self.stdev else "")


@dataclass(frozen=True)
class Cell:
    """The runs that differ in their seeds alone, less those that failed."""

    trace: str
    scheme: str
    point: Mapping[str, str]
    records: list[Record]
    spreads: dict[str, Spread]


def cells(records: Iterable[Record]) -> list[Cell]:
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        if record["error"] is None:
            place = (record["trace"], record["scheme"], *record["point"].values())
            groups.setdefault(place, []).append(record)
    found = []
    for group in groups.values():
        values: dict[str, list[float]] = {}
        for record in group:
            for name, value in measures(record["results"]).items():
                values.setdefault(name, []).append(value)
        spreads = {name: Spread.of(each) for name, each in values.items()}
        found.append(Cell(group[0]["trace"], group[0]["scheme"], group[0]["point"], group, spreads))
    return found


# What a table for people shows: a title, the measure, and a factor.
HEADLINES = [
    ("read µs", "latency_us.read.mean", 1),
    ("write µs", "latency_us.write.mean", 1),
    ("p99 µs", "latency_us.all.p99", 1),
    ("read IOPS", "throughput.read_iops", 1),
    ("write IOPS", "throughput.write_iops", 1),
    ("hits %", "hit_ratio", 100),
    ("accuracy %", "prefetch.accuracy", 100),
    ("WAF", "ftl.waf", 1),
]
