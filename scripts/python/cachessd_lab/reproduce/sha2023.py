# SPDX-License-Identifier: BSD-3-Clause
"""Sha et al. 2023: replacement by a visibility graph, with eviction in batches."""

from collections.abc import Callable, Iterator

from .claims import (
    CIRCULAR,
    Claim,
    cost,
    cut,
    effect,
    level,
    lowest,
    mean,
    ratio,
    rise,
    trend,
    typical,
)
from .experiment import (
    Case,
    Options,
    Paper,
    Table,
    Variant,
    at_sizes,
    cases,
    fitted,
    schemes,
    settings,
)
from .library import Library
from .measures import (
    ERASES,
    IO_TIME,
    WRITE_HITS,
    Measure,
    Number,
    count,
    decimal,
    member,
    percent,
    quotient,
    times,
    with_unit,
)

PLUS = "vs-batch-plus"
RIVALS = {
    "lru": "LRU",
    "vbbms": "VBBMS",
    "bplru": "BPLRU",
    "co-active": "Co-Active",
    "vs-batch": "VS-Batch",
}
NAMES = RIVALS | {PLUS: "VS-Batch+"}
BUFFERS_MIB = (32, 64, 128)
SAMPLE_DIVISOR = 8
AGED = {"ftl.precondition": "aged:89%"}
SAMPLE_DRIVE = {"nand.blocks": "64"} | AGED
RANKING = {"buffer.size": "4MiB", "buffer.memory": "pool", "bplru.flush": "striped"}
READINGS = {
    "enter Eviction": Variant(PLUS, {"vs-batch.enter": "eviction"}),
    "adjacent visible": Variant(PLUS, {"vs-batch.adjacent_visible": "on"}),
    "free rebuilds": Variant(PLUS, {"policy.charge_time": "off"}),
    "bplru, striped": Variant("bplru", {"bplru.flush": "striped"}),
}
POLICIES = (
    "lru",
    "fifo",
    "lfu",
    "arc",
    "sieve",
    "s3fifo",
    "bplru",
    "vbbms",
    "co-active",
    PLUS,
    "opt-bypass",
)

THRASHES = member("Thrashing events", "buffer.thrashes", count)
TAIL = member("99.9th percentile of latency, us", "latency_us.all.p999")
BATCH = member("Pages in a batch", "policy.replace.mean_batch")
REBUILDS = member("Rebuilds", "policy.replace.rebuilds", count)
COMPUTE_NS = quotient("Compute time a request", "policy.compute_ns", "host.reads host.writes")


def _mostly_reads(case: Case) -> bool:
    return bool(case.traces[0].stat["read_share"] > 0.5)


class Sha2023(Paper):
    preset = "sha2023"
    proposal = PLUS
    title = "Sha et al. 2023 (VS-Batch+)"

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        others = library.others("writes")
        traces = others or [found.trace for found in library.originals(self.preset)]
        drive: Options = {}
        divisor = 1
        if others:
            self.notes += [
                "The traces run open loop, with the paper's smallest buffer, 32 MiB. "
                "The drive is 89% aged and as small as each allows, from 16 GiB, so that "
                "they reach GC.",
                "Times are compared by their geometric means, and not by their sums as in the "
                "paper, so that one slow trace does not decide. The threshold study is left out.",
            ]
        elif traces:
            self.notes += ["The paper's traces, open loop, on its whole drive and buffers."]
            self.notes += library.shortfall(self.preset)
        else:
            traces = library.samples("oltp", "postmark", "build")
            drive, divisor = SAMPLE_DRIVE, SAMPLE_DIVISOR
            self.notes += [
                f"The buffers are 1/{divisor} of the paper's 32, 64 and 128 MiB, which would hold "
                "most of what a sample writes.",
                "The drive has a quarter of the blocks and is 89% aged, not 88%, so that the "
                "samples reach GC.",
            ]
        self.studied = not others
        if self.studied:
            each = at_sizes(cases(traces, drive), [size / divisor for size in BUFFERS_MIB])
        else:
            each = fitted(traces, AGED, gib=16)
        self.main = self.grid("Main comparison", each, schemes(*NAMES))
        self.readings = self.grid("Other readings", each, schemes("lru", PLUS) | READINGS)
        if self.studied:
            values = ("5%", "10%", "15%", "20%", "25%", "29.3%")
            thresholds = settings(PLUS, f"{PLUS}.threshold", *values)
            self.threshold = self.grid("Rebuild threshold", each, thresholds)
        else:
            small = fitted(traces, AGED | RANKING, gib=16)
            self.every = self.grid("Every policy, in a pool of 4 MiB", small, schemes(*POLICIES))

    def tables(self) -> Iterator[Table]:
        yield from map(self.main.table, (WRITE_HITS, IO_TIME, TAIL, THRASHES, ERASES))
        yield self.main.cuts("I/O time", IO_TIME, "lru")
        yield self.readings.table(WRITE_HITS)
        yield self.readings.cuts("I/O time", IO_TIME, "lru")
        batching = self.readings.showing(self.readings.study, PLUS, *list(READINGS)[:2])
        yield batching.table(BATCH)
        if self.studied:
            yield from map(self.threshold.table, (REBUILDS, IO_TIME))
        else:
            yield self.every.table(WRITE_HITS)
            yield self.every.cuts("I/O time", IO_TIME, "lru")

    def _against(
        self, compare: Callable[[Number, Number], Number], measure: Measure, rival: str
    ) -> Number:
        """The paper's percentages compare means over all traces and buffers."""
        average = typical if measure in (IO_TIME, TAIL) and not self.studied else mean
        return compare(*(average(self.main.column(measure, one)) for one in (PLUS, rival)))

    def claims(self) -> Iterator[Claim]:
        yield from self._gains()
        yield from self._rebuilds()
        if self.studied:
            yield from self._threshold()
        yield from self._levels()

    def _gains(self) -> Iterator[Claim]:
        for text, compare, measure, figures in (
            ("Relative gain in hits", rise, WRITE_HITS, (0.198, 0.021, 0.150, 0.047, 0.008)),
            ("I/O time cut", cut, IO_TIME, (0.386, 0.194, 0.339, 0.229, 0.130)),
        ):
            for (rival, name), claimed in zip(RIVALS.items(), figures, strict=True):
                measured = self._against(compare, measure, rival)
                yield effect(f"{text}, against {name}", claimed, measured)
        gain = rise(*(self.readings.mean(WRITE_HITS, one) for one in ("enter Eviction", "lru")))
        yield effect("Relative gain in hits if newcomers enter Eviction, against LRU", 0.198, gain)
        overall = mean(self._against(cut, IO_TIME, rival) for rival in RIVALS)
        yield effect("I/O time cut, mean of the five", 0.256, overall)
        tail = mean(self._against(cut, TAIL, rival) for rival in RIVALS)
        yield effect("Tail latency cut, mean of the five", 0.01, tail).quoted("1.0 to 2.1%")
        thrashing = self._against(cut, THRASHES, "vs-batch")
        yield effect("Thrashing cut, against VS-Batch", 0.132, thrashing)
        least = map(lowest, self.main.column(THRASHES, "bplru"), self.main.rows(THRASHES))
        yield trend("BPLRU thrashes least", least)
        collections = self._against(rise, ERASES, "lru")
        yield cost("Rise in GC, against LRU", 0, collections, missing="no trace reaches GC")

    def _rebuilds(self) -> Iterator[Claim]:
        compute_us = ratio(self.main.mean(COMPUTE_NS, PLUS), 1000)
        yield cost("Compute time a request", 5.7, compute_us, with_unit("us")).unless(CIRCULAR)
        readers = self.main.only(_mostly_reads)
        yield effect(
            "Rebuilds cut on traces of mostly reads, against VS-Batch",
            0.639,
            mean(readers.each(cut, REBUILDS, PLUS, "vs-batch")),
            missing="no such trace",
        )
        writers = self.main.only(lambda case: not _mostly_reads(case))
        more = mean(writers.each(rise, REBUILDS, PLUS, "vs-batch"))
        yield effect("Rise in rebuilds on the others", 0.436, more, missing="no such trace")

    def _threshold(self) -> Iterator[Claim]:
        study = self.threshold
        more = mean(study.each(ratio, REBUILDS, "5%", "20%"))
        text = "Rebuilds at a threshold of 5%, over those at 20%"
        yield effect(text, 3, more, times, neutral=1).quoted("several: 3x")
        best = map(lowest, study.column(IO_TIME, "20%"), study.rows(IO_TIME))
        yield trend("A threshold of 20% gives the least I/O time", best)

    def _levels(self) -> Iterator[Claim]:
        main, same = self.main, self.library.complete(self.preset)
        for text, counter, claimed in (
            ("Moves to Hot for each hit", "hot_moves_per_hit", 1.6),
            ("Moves to Adjacent for each hit", "adjacent_moves_per_hit", 1.1),
            ("Pages in a batch", "mean_batch", 4.1),
        ):
            measured = main.mean(member(text, f"policy.replace.{counter}"), PLUS)
            yield level(text, claimed, measured, decimal, same)
        for text, measure, show, figures in (
            ("hit ratio", WRITE_HITS, percent, (0.495, 0.581, 0.516, 0.566, 0.588, 0.593)),
            ("thrashing events", THRASHES, count, (8701, 11349, 86, 8697, 8357, 7255)),
        ):
            for (scheme, name), claimed in zip(NAMES.items(), figures, strict=True):
                yield level(f"{name}'s {text}", claimed, main.mean(measure, scheme), show, same)
