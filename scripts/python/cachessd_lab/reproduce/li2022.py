# SPDX-License-Identifier: BSD-3-Clause
"""Li et al. 2022: prefetching by mined patterns, in an adaptive partition."""

from collections.abc import Iterator, Sequence

from .claims import (
    CIRCULAR,
    Claim,
    below,
    cost,
    cut,
    effect,
    level,
    lowest,
    mean,
    ratio,
    rise,
    trend,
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
    READ_LATENCY,
    WRITE_LATENCY,
    Measure,
    decimal,
    member,
    percent,
    quotient,
    times,
)
from .traces import Trace

PLUS = "pattern-plus"
ROP = "rop-learner"  # without the sequential fetch, which is ours and not Xu's
RIVALS = {"baseline": "Baseline", "c-miner": "C-Miner", ROP: "ROP", "pattern": "Pattern"}
READ_CUTS = (0.338, 0.088, 0.135, 0.043)
HALVES = {
    "preloading alone": Variant(PLUS, {"prefetch.policy": "none"}),
    "mining alone": Variant(PLUS, {"pattern-plus.preload": "off"}),
}
PREFETCHERS = ("readahead", "lynx", "c-miner", ROP, "rop", "rop-all", "pattern", PLUS, "flashy")
AGED = {"ftl.precondition": "aged:88%"}
SAMPLE_DRIVE = {"capacity": "4GiB"} | AGED
FEWEST_PREFETCHES = 100  # a ratio to fewer pages says nothing
IDLE_SHARE = 0.01
GAIN = 0.05  # the least cut that the remarks call one

HITS_PER_PREFETCH = Measure(
    f"Hits a prefetch, where there are {FEWEST_PREFETCHES}",
    lambda result: (
        result["prefetch.hits"] / result["prefetch.issued"]
        if result["prefetch.issued"] >= FEWEST_PREFETCHES
        else None
    ),
    times,
)
EFFICIENCY = member("Time saved by hits, s", "prefetch.cache_efficiency_us", scale=1e-6)
PREFETCHED = quotient(
    "Pages prefetched, of those read", "prefetch.issued", "buffer.read_hits buffer.read_misses"
)
PATTERN_SIZE = member("Addresses in a pattern", "policy.prefetch.mean_pattern_size")
MINING = Measure(
    "Mining time, of summed latency",
    lambda result: ratio(result["policy.compute_ns"] / 1e9, IO_TIME.of(result)),
    percent,
)


def hybrids(traces: Sequence[Trace], options: Options) -> list[Case]:
    """Table 4: three classes by share of reads, each pair of them, and all."""
    classes: dict[str, list[Trace]] = {"read": [], "balance": [], "write": []}
    for trace in traces:
        reads = trace.stat["read_share"]
        classes["read" if reads >= 0.9 else "balance" if reads >= 0.4 else "write"].append(trace)
    mixes = ["read", "balance", "write", "read balance", "read write", "balance write"]
    joined = (
        [t for name in mix.split() for t in classes[name]] for mix in [*mixes, " ".join(classes)]
    )
    named = {"+".join(trace.name for trace in mix): mix for mix in joined if len(mix) > 1}
    return [Case(name, mix, options) for name, mix in named.items()]


def _misreadings(case: Case) -> list[Case]:
    return cases((t.sectors_as_bytes() for t in case.traces if t.is_websearch), case.options)


class Li2022(Paper):
    preset = "li2022"
    proposal = PLUS
    title = "Li et al. 2022 (Pattern+)"

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        others = library.others("reads")
        traces = others or [found.trace for found in library.originals(self.preset)]
        drive: Options = {}
        if others:
            self.notes += [
                "The traces run open loop, with the paper's buffer of 32 MiB. The drive is 88% "
                "aged and as small as each allows, from 4 GiB, so that they reach GC.",
                "The hybrid traces and the sensitivity studies are left out.",
            ]
        elif traces:
            self.notes += ["The paper's traces, open loop, on its whole drive and buffer."]
            self.notes += library.shortfall(self.preset)
        else:
            traces = library.samples("launch", "tpch", "oltp", "postmark", "build")
            drive = SAMPLE_DRIVE
            self.notes += [
                "The buffer is not scaled: 32 MiB, since the samples' footprints are within the "
                "range of the paper's.",
                "The drive is 4 GiB and 88% aged, not 128 GiB and 70%, so that the samples reach "
                "GC.",
            ]
        self.notes.append(
            f"ROP is `{ROP}`: its paper describes no sequential fetch, so ours is off."
        )
        each = fitted(traces, AGED) if others else cases(traces, drive)
        if any(trace.is_websearch for trace in traces):
            self.notes.append(
                "The paper's footprint for WebSearch results only if sector offsets are taken for "
                "bytes. That reading runs beside the true one, and counts in no mean."
            )
        everything = schemes("baseline", "baseline-rb", *PREFETCHERS) | HALVES
        rows = [row for case in each for row in (case, *_misreadings(case))]
        self.every = self.grid("Every scheme", rows, everything)
        self.shown = self.every.showing(
            "Main comparison", "baseline", "baseline-rb", *list(RIVALS)[1:], PLUS
        )
        self.main = self.shown.only(lambda case: case in each)
        self.misread = self.shown.only(lambda case: case not in each)
        self.studied = not others
        if self.studied:
            self._lay_out_studies(each, drive)

    def _lay_out_studies(self, each: Sequence[Case], drive: Options) -> None:
        traces = [case.traces[0] for case in each]
        self.hybrid = self.grid("Hybrid traces", hybrids(traces, drive), schemes(*RIVALS, PLUS))
        thresholds = settings(PLUS, "pattern.threshold", "50%", "60%", "70%", "80%", "90%")
        self.threshold = self.grid("Match threshold", each, thresholds)
        windows = settings(PLUS, "pattern.window", "256", "512", "1024", "2048")
        self.window = self.grid("Window, in requests", each, windows)
        self.size = self.grid(
            "Cache size",
            at_sizes(each, (4, 8, 16, 32, 64)),
            schemes("baseline", ROP, "pattern", PLUS),
        )

    def remarks(self) -> Iterator[str]:
        cuts = self.main.each(cut, READ_LATENCY, PLUS, "baseline")
        helped = [c for c, gain in zip(self.main.cases, cuts, strict=True) if (gain or 0) >= GAIN]
        if helped:
            grid = self.main.only(lambda case: case in helped)
            whole, preloading, mining = (
                percent(mean(grid.each(cut, READ_LATENCY, one, "baseline")) or 0)
                for one in (PLUS, *HALVES)
            )
            yield (
                f"Pattern+ cuts read latency by {GAIN:.0%} or more on {len(helped)} of "
                f"{len(cuts)} traces: {', '.join(case.name for case in helped)}. The mean cut "
                f"there is {whole}. Preloading alone gives {preloading}, and mining alone {mining}."
            )
        shares = zip(self.main.cases, self.main.column(PREFETCHED, PLUS), strict=True)
        if idle := [case.name for case, share in shares if (share or 0) < IDLE_SHARE]:
            yield (
                f"Pattern+ prefetches under {IDLE_SHARE:.0%} of the pages read in "
                f"{', '.join(idle)}, so its costs there are as small as its gains."
            )

    def tables(self) -> Iterator[Table]:
        for measure in (READ_LATENCY, WRITE_LATENCY, IO_TIME, PREFETCHED, HITS_PER_PREFETCH):
            yield self.shown.table(measure)
        yield self.shown.table(EFFICIENCY)
        yield self.shown.table(ERASES)
        halves = self.every.showing("Where the gain is", "baseline", PLUS, *HALVES, "baseline-rb")
        yield halves.cuts("Read latency", READ_LATENCY, "baseline")
        rivals = self.every.showing("Every prefetcher", "baseline", *PREFETCHERS)
        yield rivals.cuts("Read latency", READ_LATENCY, "baseline")
        yield rivals.table(WRITE_LATENCY)
        yield rivals.showing(rivals.study, *PREFETCHERS).table(PREFETCHED)
        if not self.studied:
            return
        yield self.hybrid.table(IO_TIME)
        for study in (self.threshold, self.window):
            yield study.table(HITS_PER_PREFETCH)
            yield study.table(READ_LATENCY)
        yield self.size.table(IO_TIME)

    def claims(self) -> Iterator[Claim]:
        """Percentages and ratios are taken trace by trace, and then averaged."""
        yield from self._gains()
        yield from self._costs()
        if self.misread.cases:
            yield from self._websearch()
        if self.studied:
            yield from self._sensitivity()

    def _gains(self) -> Iterator[Claim]:
        main = self.main
        gains = [
            ("Read latency cut", main, READ_LATENCY, READ_CUTS),
            ("Total I/O time cut", main, IO_TIME, (0.185, 0.051, 0.090, 0.033)),
        ]
        if self.studied:
            hybrid = (0.0871, 0.0324, 0.0509, 0.0146)
            gains.append(("The same on hybrid traces", self.hybrid, IO_TIME, hybrid))
        for text, grid, measure, figures in gains:
            for (rival, name), claimed in zip(RIVALS.items(), figures, strict=True):
                measured = mean(grid.each(cut, measure, PLUS, rival))
                yield effect(f"{text}, against {name}", claimed, measured)

        cuts = main.each(cut, READ_LATENCY, PLUS, "c-miner") + main.each(
            cut, READ_LATENCY, PLUS, ROP
        )
        known = [value for value in cuts if value is not None]
        for word, claimed, pick in (("Least", 0.018, min), ("Greatest", 0.365, max)):
            text = f"{word} read latency cut on a trace, against C-Miner or ROP"
            yield effect(text, claimed, pick(known) if known else None)

        for text, measure, rival, claimed in (
            ("Hits a prefetch", HITS_PER_PREFETCH, "c-miner", 1.44),
            ("Hits a prefetch", HITS_PER_PREFETCH, ROP, 3.67),
            ("Cache efficiency", EFFICIENCY, ROP, 1.29),
            ("Cache efficiency", EFFICIENCY, "pattern", 1.04),
        ):
            measured = mean(main.each(ratio, measure, PLUS, rival))
            title = f"{text}, over {RIVALS[rival]}'s"
            yield effect(title, claimed, measured, times, neutral=1, missing="too few prefetches")
        fewer = main.each(below, HITS_PER_PREFETCH, PLUS, "pattern")
        yield trend("Fewer hits a prefetch than Pattern", fewer)

    def _websearch(self) -> Iterator[Claim]:
        """The paper prints no figures for one trace, so these are its means again."""
        true = self.main.only(lambda case: case.traces[0].is_websearch)
        measured = mean(true.each(cut, READ_LATENCY, PLUS, "baseline"))
        yield effect("WebSearch: read latency cut, against Baseline", READ_CUTS[0], measured)
        for (rival, name), claimed in zip(RIVALS.items(), READ_CUTS, strict=True):
            measured = mean(self.misread.each(cut, READ_LATENCY, PLUS, rival))
            yield effect(f"WebSearch as bytes: read latency cut, against {name}", claimed, measured)
        size = self.misread.mean(PATTERN_SIZE, PLUS)
        text = "WebSearch as bytes: addresses in a pattern"
        yield level(text, 5.6, size, decimal, True).unless(CIRCULAR)

    def _costs(self) -> Iterator[Claim]:
        main, no_gc = self.main, "no trace reaches GC"
        slower = mean(main.each(rise, WRITE_LATENCY, PLUS, "baseline"))
        yield cost("Write latency rise, against Baseline", 0.0022, slower)
        erases = mean(main.each(rise, ERASES, PLUS, "baseline"))
        yield cost("Rise in erases, against Baseline", 0.0083, erases, missing=no_gc)
        erases = mean(main.each(rise, ERASES, "baseline-rb", "baseline"))
        yield effect("Baseline-RB's rise in erases", 1.19, erases, missing=no_gc)
        mining = [value for value in main.column(MINING, PLUS) if value is not None]
        most = max(mining, default=None)
        yield cost("Mining's share of I/O time, at most", 0.0139, most).unless(CIRCULAR)

    def _sensitivity(self) -> Iterator[Claim]:
        better = self.threshold.each(below, HITS_PER_PREFETCH, "50%", "90%")
        yield trend("A threshold of 90% has more hits a prefetch than 50%", better)
        for text, grid, chosen in (
            ("A threshold of 50% gives the quickest reads", self.threshold, "50%"),
            ("A window of 1,024 gives the quickest reads", self.window, "1024"),
        ):
            yield trend(
                text, map(lowest, grid.column(READ_LATENCY, chosen), grid.rows(READ_LATENCY))
            )
        for rival in ("baseline", ROP):
            quicker = self.size.each(below, IO_TIME, PLUS, rival)
            yield trend(f"Less I/O time than {RIVALS[rival]}, from 4 to 64 MiB", quicker)
