# SPDX-License-Identifier: BSD-3-Clause
"""Every kind of figure, in the page's order, with what is said of it."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..measures import Cell
from . import charts, curves
from .figure import Panel, Section

OLD = "Or the results are from an older cachessd; run the sweep again."
FIRST_SEED = "with the first seed"


def _means(cells: Sequence[Cell], baseline: str) -> Iterator[Section]:
    """With no other scheme to compare, every ratio would be 1."""
    lone = len({cell.scheme for cell in cells}) == 1
    for name, op, what in (
        ("latency", "all", "latency"),
        ("read-latency", "read", "read latency"),
        ("write-latency", "write", "write latency"),
    ):
        label = f"Mean {what} (µs)" if lone else f"Mean {what}\nrelative to baseline"
        row = (label, f"latency_us.{op}.mean", 1)
        ratio = (
            f"Each scheme's mean over that of {baseline} with the same trace, options and seed. "
        )
        yield Section(
            name,
            f"Mean {what}",
            f"{'' if lone else ratio}Lower is better.",
            f"The baseline, {baseline}, has no {what}.",
            partial(charts.bars, cells, [row], None if lone else baseline),
        )


def _throughput(cells: Sequence[Cell]) -> Iterator[Section]:
    for name, what, row in (
        ("throughput", "Reads and writes", ("Throughput (IOPS)", "throughput.iops", 1)),
        (
            "bandwidth",
            "Bytes read and written",
            ("Bandwidth (MiB/s)", "throughput.bytes_per_s", 2**-20),
        ),
    ):
        yield Section(
            name,
            name.capitalize(),
            f"{what} a second. Higher is better. A trace that keeps its own times sets the rate "
            "itself, so use --qd to see what the drive can do.",
            "The results are from an older cachessd; run the sweep again.",
            partial(charts.against_each_option, cells, row),
        )


def _distributions(cells: Sequence[Cell]) -> Iterator[Section]:
    for op in ("read", "write"):
        yield Section(
            f"{op}-cdf",
            f"Distribution of {op} latency",
            f"The share of the {op}s that ended within that time, {FIRST_SEED}. Left is better.",
            f"There are no {op}s. {OLD}",
            partial(curves.cdf, cells, op),
        )
        yield Section(
            f"{op}-tail",
            f"Tail latency of {op}s",
            f"The time within which that share of the {op}s ended, on a log scale.",
            f"There are no {op}s.",
            partial(charts.tail, cells, op),
        )
    for name, of, whose, label in (
        ("breakdown", "mean", "the mean request", "Mean latency (µs)"),
        ("tail-breakdown", "slowest", "the slowest 1%", "Slowest 1%, mean (µs)"),
    ):
        yield Section(
            name,
            f"Latency breakdown of {whose}",
            "Where reads and writes spent their time. Die, gc and prefetch are waits for a die "
            "that was busy with the host's other work, with GC and with prefetches.",
            "Sweep with --explain.",
            partial(charts.breakdown, cells, of, label),
        )


def _buffer(cells: Sequence[Cell]) -> Iterator[Section]:
    yield Section(
        "hit-ratio",
        "Hit ratio",
        "The share of the units read or written that were in the buffer. Higher is better.",
        "The traces neither read nor write.",
        partial(charts.hit_ratio, cells),
    )
    yield Section(
        "miss-ratio",
        "Miss-ratio curves",
        "The share of the units read or written that were not in the buffer. Lower is better.",
        "Vary buffer.size.",
        partial(charts.against_size, cells, ("Miss ratio (%)", "miss_ratio", 100)),
    )
    yield Section(
        "prefetch",
        "Prefetch accuracy and coverage",
        "Accuracy is the share of prefetched units that were then read. Coverage is the share "
        "of units read that had been prefetched. A scheme that prefetched nothing has no bar.",
        "No scheme prefetched anything.",
        partial(
            charts.bars,
            [cell for cell in cells if "prefetch.accuracy" in cell.spreads],
            [
                (f"{name.capitalize()} (%)", f"prefetch.{name}", 100)
                for name in ("accuracy", "coverage")
            ],
        ),
    )


def _flash(cells: Sequence[Cell]) -> Iterator[Section]:
    yield Section(
        "write-amplification",
        "Write amplification",
        "Bytes programmed over bytes that the host wrote. It is below 1 where the buffer "
        "absorbs rewrites. Lower is better.",
        "There are no writes.",
        partial(charts.bars, cells, [("Write amplification", "ftl.waf", 1)]),
    )
    yield Section(
        "wear",
        "Wear",
        f"How often each flash block had been erased by the end, {FIRST_SEED}.",
        f"No block was erased. {OLD}",
        partial(curves.wear, cells),
    )


def _series(cells: Sequence[Cell]) -> Iterator[Section]:
    for name, column, measure, label in (
        ("throughput", "iops", "throughput.iops", "Throughput (IOPS)"),
        ("latency", "latency_us", "latency_us.all.mean", "Mean latency (µs)"),
        ("amplification", "waf", "ftl.waf", "Write amplification"),
    ):
        yield Section(
            f"{name}-over-time",
            f"{name.capitalize()} over time",
            f"Each point stands for the time since the one before, {FIRST_SEED}.",
            "Sweep with --window, such as --window 100ms."
            + " It needs writes." * (column == "waf"),
            partial(curves.over_time, cells, column, Panel("", label, measure)),
        )
    yield Section(
        "partition",
        "Partition share over time",
        "The share of the buffer that holds prefetched data (solid or dotted), and the share "
        f"that the partition policy allows it (dashed), {FIRST_SEED}.",
        "No scheme has a partition, and none that --window sampled has prefetched.",
        partial(curves.partition, cells),
    )


def sections(cells: Sequence[Cell], baseline: str) -> list[Section]:
    kinds = (_throughput, _distributions, _buffer, _flash, _series)
    return [*_means(cells, baseline), *(section for kind in kinds for section in kind(cells))]


NAMES = [section.name for section in sections([], "")]
