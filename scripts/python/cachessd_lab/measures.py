# SPDX-License-Identifier: BSD-3-Clause
"""The numbers of a run, and their spread over seeds."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

# A run as results.json has it.
Record = Mapping[str, Any]

_UNITS = {"": 1, "%": 0.01, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "b": 1}
_UNITS |= {p + end: 1024 ** (i + 1) for i, p in enumerate("kmgt") for end in ("", "b", "ib")}


def quantity(text: str) -> float | None:
    """An option's value, such as 8, 4MiB, 75us or 20%, in bytes, seconds or ones."""
    found = re.fullmatch(r"(\d{1,20}(?:\.\d*)?|\.\d+) ?([a-z%]*)(?:/s)?", text.lower())
    return float(found[1]) * _UNITS[found[2]] if found and found[2] in _UNITS else None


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
    """The hit ratios, every number by its dotted name, and two sums. A mean of nothing is None."""
    if not results:
        return {}
    found = dict(_flatten({k: v for k, v in results.items() if k not in ("config", "lifetime")}))
    found.update(_of_streams(results.get("streams", [])))
    ratios = {}
    for name, kinds in (("", ("read", "write")), ("read_", ("read",)), ("write_", ("write",))):
        hits = sum(found[f"buffer.{kind}_hits"] for kind in kinds)
        total = hits + sum(found[f"buffer.{kind}_misses"] for kind in kinds)
        ratios[f"{name}hit_ratio"] = round(hits / total, 6) if total else None
    ratios["miss_ratio"] = None if (hit := ratios["hit_ratio"]) is None else round(1 - hit, 6)
    if "throughput" in results:  # which 0.1.0 did not report
        for rate in ("iops", "bytes_per_s"):
            both = found[f"throughput.read_{rate}"] + found[f"throughput.write_{rate}"]
            found[f"throughput.{rate}"] = round(both, 6)
    requests = {"read": found["host.reads"], "write": found["host.writes"]}
    requests["all"] = sum(requests.values())
    counts = {
        **{f"{of}.{op}.": n for of in ("latency_us", "spent_us") for op, n in requests.items()},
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
        if count == 1:
            return cls(1, least, None, least, most)
        mean = least if least == most else math.fsum(values) / count
        squares = math.fsum((value - mean) ** 2 for value in values)
        return cls(count, mean, math.sqrt(squares / (count - 1)), least, most)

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
    measured: list[dict[str, float]]  # of each record
    spreads: dict[str, Spread]

    def over(self, base: "Cell | None", measure: str) -> tuple[Spread, list[Record]] | None:
        """Its measure divided by another cell's, seed by seed, and the runs of both."""
        bases = zip(base.records, base.measured, strict=True) if base else ()
        by_seed = {record["seed"]: (record, values.get(measure)) for record, values in bases}
        ratios, runs = [], []
        for record, values in zip(self.records, self.measured, strict=True):
            other, theirs = by_seed.get(record["seed"], (record, None))
            if measure in values and theirs:
                ratios.append(values[measure] / theirs)
                runs += [record] if other is record else [record, other]
        return (Spread.of(ratios), runs) if ratios else None


def cells(records: Iterable[Record]) -> list[Cell]:
    groups: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        if record["error"] is None:
            place = (record["trace"], record["scheme"], *record["point"].values())
            groups.setdefault(place, []).append(record)
    found = []
    for group in groups.values():
        values: dict[str, list[float]] = {}
        first, measured = group[0], [measures(record["results"]) for record in group]
        for each_run in measured:
            for name, value in each_run.items():
                values.setdefault(name, []).append(value)
        spreads = {name: Spread.of(each) for name, each in values.items()}
        found.append(
            Cell(first["trace"], first["scheme"], first["point"], group, measured, spreads)
        )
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
