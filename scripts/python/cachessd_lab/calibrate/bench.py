# SPDX-License-Identifier: BSD-3-Clause
"""Runs the measured workloads on a modelled drive, each for no longer than it needs."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

from ..console import LabError, Progress
from ..places import query
from .parameters import COLLECTS, READS, WRITES, scaled
from .points import STARTS, Point, Workload

Options = dict[str, str]
Run = tuple[str, ...]  # the arguments of a replay
T = TypeVar("T")

PILOT_S = 0.03
DEEP = 32  # requests in flight, beyond which a run gets longer
MOST_REQUESTS = 500_000_000  # of one run
MOST_BESIDE = 10  # requests of all kinds, for each that is wanted of the measured kind
# In capacities written: to reach a steady state from another state, to leave the start of the same
# state behind, and to measure.
SETTLE, RESETTLE, WINDOW = 4, 0.2, 0.25


@dataclass(frozen=True)
class Plan:
    """How a workload is run. It stays the same through a fit, so that runs can be compared."""

    options: Options
    ramp_s: float
    runtime_s: float


def _arguments(workload: Workload, plan: Plan) -> list[str]:
    # A job's own times come later, and so win.
    times = f"ramp_time={plan.ramp_s * 1e6:.0f}us runtime={plan.runtime_s * 1e6:.0f}us"
    return [
        *(f"--set={key}={value}" for key, value in plan.options.items()),
        *(f"--job=time_based {times} {job}" for job in workload.jobs),
    ]


def describe(preset: str, flags: Iterable[str] = ()) -> Any:
    """The results of one read, which hold every option of the drive."""
    return query(
        "replay", *([f"--preset={preset}"] if preset else []), *flags, "--job=number_ios=1"
    )


class Bench:
    def __init__(
        self, preset: str, options: Options, requests: int, shrink: int, pool: Executor
    ) -> None:
        self.flags = (f"--preset={preset}", *(f"--set={k}={v}" for k, v in options.items()))
        drive = describe("", self.flags)
        self.config: Options = drive["config"]
        self.capacity_bytes: int = drive["capacity_bytes"]
        self.requests, self.shrink, self.pool = requests, shrink, pool
        self.plans: dict[Workload, Plan] = {}
        self.results: dict[Run, Any] = {}

    def _start(self, workload: Workload) -> str:
        return STARTS.get(workload.start, self.config["ftl.precondition"])

    def doings(self, workload: Workload) -> set[str]:
        reads, writes = bool(workload.doing("read")), bool(workload.doing("write"))
        facts = {
            READS: reads,
            WRITES: writes,
            COLLECTS: writes and self._start(workload) != "fill",
            "suspends": reads and writes and self.config["nand.suspend"] == "on",
        }
        return {name for name, holds in facts.items() if holds}

    def _each(self, work: Callable[[T], Any], items: Sequence[T]) -> list[Any]:
        progress, results = Progress(len(items), 0, True), []
        try:
            for result in self.pool.map(work, items):
                results.append(result)
                progress.done += 1
                progress.show()
        finally:
            progress.clear()
        return results

    def _shrunk(self) -> Options:
        """The same number of blocks, each shorter and as much quicker to erase."""
        pages, rest = divmod(int(self.config["nand.pages"]), self.shrink)
        if rest:
            raise LabError(f"--shrink must divide nand.pages, which is {self.config['nand.pages']}")
        return {
            "capacity": f"{self.capacity_bytes // self.shrink >> 20}MiB",
            "nand.pages": str(pages),
            "nand.erase": scaled(self.config["nand.erase"], 1 / self.shrink),
        }

    def _plan(self, workload: Workload, points: Sequence[Point]) -> Plan:
        doings, start = self.doings(workload), self._start(workload)
        options = {"ftl.precondition": start}
        if self.shrink > 1 and start != "fill":
            options |= self._shrunk()
        try:
            pilot = query("replay", *self.flags, *_arguments(workload, Plan(options, 0, PILOT_S)))
        except LabError as error:
            raise LabError(f"{workload}: {error}", error.status) from None
        rates = {side: max(pilot["throughput"][f"{side}_iops"], 1) for side in ("read", "write")}
        rates |= {p.direction: p.value for p in points if p.metric.endswith("_iops")}
        runtime_s = self.requests * min(
            1 / min(rates[point.direction] for point in points), MOST_BESIDE / sum(rates.values())
        )
        if WRITES not in doings:
            # Deep queues drift slowly among the dies, and the tail with them.
            depth = rates["read"] * pilot["latency_us"]["read"]["mean"] / 1e6
            runtime_s *= max(depth / DEEP, 1)
            return Plan(options, runtime_s / 5, runtime_s)

        # Writes must fill the buffer, and pass through it many times over.
        write_bytes = pilot["host"]["write_bytes"] / max(pilot["host"]["writes"], 1)
        bytes_per_s = max(rates["write"] * write_bytes, 1e6)
        ramp_s = 2 * pilot["buffer"]["slots"] * _unit_bytes(self.config) / bytes_per_s
        runtime_s = max(runtime_s, ramp_s)
        if COLLECTS in doings:
            pass_s = pilot["capacity_bytes"] / bytes_per_s
            settled = start in ("steady", "drawn") and all(
                map(_is_uniform, workload.doing("write"))
            )
            ramp_s += pass_s * (RESETTLE if settled else SETTLE)
            runtime_s = max(runtime_s, pass_s * WINDOW)
        own_times = all(job.keys() >= {"ramp_time", "runtime"} for job in workload.options)
        if (ramp_s + runtime_s) * sum(rates.values()) > MOST_REQUESTS and not own_times:
            raise LabError(
                f"{workload}: it would take over {MOST_REQUESTS:,} requests to settle; "
                "use a smaller capacity or --shrink, or give its jobs a ramp_time and a runtime"
            )
        return Plan(options, max(ramp_s, runtime_s / 10), runtime_s)

    def prepare(self, points: Sequence[Point]) -> None:
        """Try each workload briefly, to learn how long it must run."""
        figures: dict[Workload, list[Point]] = {}
        for point in points:
            figures.setdefault(point.workload, []).append(point)
        plans = self._each(lambda workload: self._plan(workload, figures[workload]), list(figures))
        self.plans = dict(zip(figures, plans, strict=True))

    def run(self, wanted: Sequence[tuple[Workload, Options]]) -> list[Any]:
        """The results of each workload under its options. No run is made twice."""
        runs = []
        for workload, options in wanted:
            plan = self.plans[workload]
            if "nand.erase" in options and "nand.erase" in plan.options:
                options = options | {"nand.erase": scaled(options["nand.erase"], 1 / self.shrink)}
            plan = Plan(plan.options | options, plan.ramp_s, plan.runtime_s)
            runs.append(tuple(_arguments(workload, plan)))
        new = [run for run in dict.fromkeys(runs) if run not in self.results]
        made = self._each(lambda run: query("replay", *self.flags, *run), new)
        self.results.update(zip(new, made, strict=True))
        return [self.results[run] for run in runs]


def _unit_bytes(config: Options) -> int:
    text = config["ftl.unit"]
    return int(text.rstrip("KiB")) << (10 if text.endswith("KiB") else 0)


def _is_uniform(job: Options) -> bool:
    """Whether it writes as those writes do that make a drive steady."""
    return (
        job.get("rw", job.get("readwrite", "")).startswith("rand")
        and job.get("random_distribution", "random") == "random"
        and job.get("size", "100%") == "100%"
    )
