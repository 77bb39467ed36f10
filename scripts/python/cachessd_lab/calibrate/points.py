# SPDX-License-Identifier: BSD-3-Clause
"""What was measured: workloads, and figures of them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

STARTS = {"empty": "none", "filled": "fill", "steady": "steady"}  # and their ftl.precondition
_FIELDS = {
    "iops": "throughput.{}_iops",
    "bytes_per_s": "throughput.{}_bytes_per_s",
    "mean_us": "latency_us.{}.mean",
    "p50_us": "latency_us.{}.p50",
    "p99_us": "latency_us.{}.p99",
    "p999_us": "latency_us.{}.p999",
}
METRICS = {
    f"{direction}_{name}": field.format(direction)
    for direction in ("read", "write")
    for name, field in _FIELDS.items()
} | {"waf": "ftl.waf"}


def options_of(job: str) -> dict[str, str]:
    return {key: value for key, _, value in (word.partition("=") for word in job.split())}


@dataclass(frozen=True)
class Workload:
    """Jobs that run together, as --job takes them."""

    jobs: tuple[str, ...]
    start: str = ""  # one of STARTS; or the drive's own

    def __str__(self) -> str:
        return " | ".join(self.jobs) + f" ({self.start})" * bool(self.start)

    @cached_property
    def options(self) -> list[dict[str, str]]:
        return [options_of(job) for job in self.jobs]

    def doing(self, direction: str) -> list[dict[str, str]]:
        """The options of the jobs that read, or that write."""
        return [
            job
            for job in self.options
            if any(
                word in job.get("rw", job.get("readwrite", "read")) for word in (direction, "rw")
            )
        ]


@dataclass(frozen=True)
class Point:
    workload: Workload
    metric: str
    value: float
    held_out: bool = False

    @property
    def direction(self) -> str:
        return "read" if self.metric.startswith("read") else "write"

    @property
    def is_tail(self) -> bool:
        return "_p99" in self.metric

    def of(self, result: Any) -> float:
        """The same figure in the results of a replay."""
        for key in METRICS[self.metric].split("."):
            result = result[key]
        return float(result or 0)

    def miss(self, result: Any) -> float:
        """The logarithm of modelled over measured."""
        return math.log(max(self.of(result) / self.value, 1e-6))
