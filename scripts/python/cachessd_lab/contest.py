# SPDX-License-Identifier: BSD-3-Clause
"""scripts/contest: `auto` against the best of the papers' schemes, on each trace and measure.

It takes the traces and flags of `cachessd sweep`, and of a TOML file the traces alone. The runs are
kept in contest-results, or in --out. docs/auto.md has the rules."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from . import sweep
from .console import LabError
from .grid import Grid, Scheme, Settings
from .outcome import Outcome
from .runs import Result

RIVALS = ("baseline", "pattern-plus", "vs-batch-plus", "rop", "flashy", "procache")
RULES = {
    "--preset": "li2022",
    "capacity": "32GiB",
    "buffer.size": "8MiB",
    "buffer.destage": "eager",
    "--drain": "on",
}
ABLATIONS = (
    "prefetch.policy=none",
    "auto.nearby=off",
    "auto.successors=off",
    "auto.strides=off",
    "buffer.replace=lru",
    "auto.lulls=off",
    "auto.hold=off",
    "auto.waste=0.1",
    "auto.step_time=0",
    "auto.step_time=600ns",
)
LEAST_UNITS_READ = 1000  # for a trace's waste to count


@dataclass(frozen=True)
class Score:
    """Of one run against the best rival. None where the trace has nothing to compare."""

    read: float | None
    everything: float | None
    programmed: float | None
    waste: float | None
    worse: bool
    read_us: float
    all_us: float


def _programmed(result: Result) -> int:
    return int(result["buffer.destaged"] + result["buffer.bypassed"])


def _over(ours: float, theirs: Iterable[float]) -> float | None:
    return ours / best if (best := min(theirs)) > 0 and ours > 0 else None


def score(ours: Result, rivals: list[Result]) -> Score:
    read, everything = "latency_us.read.mean", "latency_us.all.mean"
    units_read = ours["buffer.read_hits"] + ours["buffer.read_misses"]
    wasted = ours["prefetch.issued"] - ours["prefetch.used"]
    best = min(each[everything] for each in rivals)
    return Score(
        _over(ours[read], (each[read] for each in rivals)),
        _over(ours[everything], [best]),
        _over(_programmed(ours), map(_programmed, rivals)),
        100 * wasted / units_read if units_read >= LEAST_UNITS_READ else None,
        ours[everything] > max(1.1 * best, best + 5),
        ours[read],
        ours[everything],
    )


def _scores(results: list[Result]) -> dict[str, dict[str, Score]]:
    """By the entrant, with whatever varies, and then by the trace. A failed run voids its heat."""
    heats: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        labels = result.run.labels
        point = labels["point"] | ({} if labels["seed"] is None else {"seed": labels["seed"]})
        heats[labels["trace"], "".join(f", {k} {v}" for k, v in point.items())].append(result)
    found: dict[str, dict[str, Score]] = defaultdict(dict)
    for (trace, point), runs in heats.items():
        if all(run.ok for run in runs):
            rivals = [run for run in runs if run.run.scheme != "auto"]
            for ours in (run for run in runs if run.run.scheme == "auto"):
                found[ours.run.labels["scheme"] + point][trace] = score(ours, rivals)
    return found


def _row(name: str, *cells: str) -> str:
    return "| " + " | ".join([name.replace("|", "\\|"), *cells]) + " |"


def _figures(ratios: Iterable[float | None], waste: float | None) -> list[str]:
    shown = ["-" if ratio is None else f"{ratio:.3f}" for ratio in ratios]
    return [*shown, "-" if waste is None else f"{waste:.1f}"]


def _lines(entrants: dict[str, dict[str, Score]]) -> Iterator[str]:
    measures = ("Reads", "All I/O", "Programmed", "Waste")
    first = next(iter(entrants))
    yield _row(first, *measures, "Reads, µs", "All I/O, µs")
    yield "|---|" + "--:|" * 6
    for trace, s in entrants[first].items():
        figures = _figures((s.read, s.everything, s.programmed), s.waste)
        times = (f"{us:.1f}" if us else "-" for us in (s.read_us, s.all_us))
        yield _row(trace + " (worse)" * s.worse, *figures, *times)
    yield ""
    yield _row("Over all traces", *measures, "Worse on")
    yield "|---|" + "--:|" * 5
    for name, by_trace in entrants.items():
        scores = by_trace.values()
        columns = zip(*((s.read, s.everything, s.programmed) for s in scores), strict=True)
        known = ([ratio for ratio in column if ratio is not None] for column in columns)
        wastes = [s.waste for s in scores if s.waste is not None]
        means = (geometric_mean(ratios) if ratios else None for ratios in known)
        figures = _figures(means, fmean(wastes) if wastes else None)
        yield _row(name, *figures, str(sum(s.worse for s in scores)))


def _entrant(name: str, *settings: str) -> Scheme:
    pairs = (each.split("=") for each in ("policy.charge_space=on", *settings))
    return Scheme(name, "auto", {key: [value] for key, value in pairs})


def main(argv: list[str]) -> int:
    parser = sweep.parser()
    parser.prog, parser.usage = "contest", "%(prog)s [FILE.toml] [TRACE...] [OPTIONS]"
    parser.description, parser.epilog = __doc__, None
    parser.add_argument("--ablate", action="store_true", help="also enter `auto` less each part")
    args = parser.parse_intermixed_args(argv)
    if args.schemes or args.dry_run or args.csv or args.json:
        raise LabError("--schemes, --dry-run, --csv and --json are for `cachessd sweep`; drop them")

    rules: Settings = {key: [value] for key, value in RULES.items()}
    schemes = [*(Scheme(name, name) for name in RIVALS), _entrant("auto")]
    schemes += [_entrant(each, each) for each in ABLATIONS if args.ablate]
    grid = Grid(traces=sweep.read_grid(args.inputs, args.job)[0].traces, schemes=schemes)
    grid.settings = rules
    for trace in grid.traces:
        if not trace.jobs and getattr(args, "--qd") is None and "--qd" not in trace.settings:
            trace.settings.setdefault("--think", ["on"])

    folder = args.out or Path("contest-results")
    results = sweep.make(sweep.plan(grid, args), args, folder / "runs")
    if entrants := _scores(results):
        sys.stdout.write("".join(f"{line}\n" for line in _lines(entrants)))
    made = Outcome(results)
    made.tell("left out: ")
    return made.status()
