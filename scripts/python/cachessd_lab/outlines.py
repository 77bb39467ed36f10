# SPDX-License-Identifier: BSD-3-Clause
"""A run's series and histograms, cut down to what a figure can show, for results.json."""

import bisect
import csv
import itertools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .grid import SHARE_POINTS

Row = Mapping[str, float | None]

# A latency is kept for each of these.
PERCENTILES = [*range(100), 99.5, 99.9, 100]


def shares(rows: Sequence[Row]) -> list[list[float | None]] | None:
    """The time, and the share of the buffer that prefetched data holds and may hold."""
    if not rows:
        return None
    step = math.ceil(len(rows) / (2 * SHARE_POINTS))
    names = ("end_ns", "prefetched_share", "prefetch_quota_share")
    return [[row[name] for name in names] for row in rows[::-step][::-1]]


def _rates(rows: Sequence[Row], page_bytes: float) -> dict[str, float | None]:
    def total(name: str, weight: str = "") -> float:
        return sum((row[name] or 0) * (row.get(weight, 1) or 0) for row in rows)

    def over(part: float, whole: float) -> float | None:
        return round(part / whole, 3) if whole else None

    requests = total("host.reads") + total("host.writes")
    waited_us = total("read_mean_us", "host.reads") + total("write_mean_us", "host.writes")
    return {
        "end_ns": rows[-1]["end_ns"],
        "iops": over(requests * 1e9, total("end_ns") - total("start_ns")),
        "latency_us": over(waited_us, requests),
        "waf": over(total("nand.programs") * page_bytes, total("host.write_bytes")),
    }


def series(rows: Sequence[Row], page_bytes: float) -> dict[str, list[float | None]] | None:
    """By column. Windows are merged, and the last, which may be very short, never stands alone."""
    if not rows:
        return None
    starts = range(0, max(len(rows) - 1, 1), math.ceil(len(rows) / SHARE_POINTS))
    points = [_rates(rows[a:b], page_bytes) for a, b in itertools.pairwise([*starts, len(rows)])]
    return {name: [point[name] for point in points] for name in points[0]}


def _percentiles_us(buckets: Sequence[Sequence[int]]) -> list[float]:
    seen = list(itertools.accumulate(count for _, count in buckets))
    # In thousandths, which are exact.
    ranks = (math.ceil(round(10 * percent) * seen[-1] / 1000) for percent in PERCENTILES)
    return [buckets[bisect.bisect_left(seen, rank)][0] / 1000 for rank in ranks]


def distributions(text: str) -> dict[str, Any] | None:
    """From the CSV of --histograms."""
    found: dict[str, list[list[int]]] = {}
    for name, value, count in csv.reader(text.splitlines()[1:]):
        found.setdefault(name, []).append([int(value), int(count)])
    latencies = {
        f"{op}_latency_us": _percentiles_us(buckets)
        for op in ("read", "write")
        if (buckets := found.get(f"{op}_latency_ns"))
    }
    return {**latencies, "block_erases": found["block_erases"]} if found else None


def numbers(record: Mapping[str, Any]) -> Iterator[float]:
    """Those of a stored run's series and distributions, if it has any. Raises if they are amiss."""
    if columns := record.get("series"):
        names = ("end_ns", "iops", "latency_us", "waf")
        for end_ns, *values in zip(*(columns[name] for name in names), strict=True):
            yield from (end_ns, *(value for value in values if value is not None))
    for name, values in (record.get("distributions") or {}).items():
        if name == "block_erases":
            if not all(operator.index(erases) >= 0 < blocks for erases, blocks in values):
                raise ValueError
        else:
            yield from (value for value, _ in zip(values, PERCENTILES, strict=True))
