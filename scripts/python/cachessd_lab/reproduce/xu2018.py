# SPDX-License-Identifier: BSD-3-Clause
"""Xu et al. 2018: a prefetcher that keeps one successor for each page, by majority vote."""

from collections.abc import Iterator, Sequence

from .claims import CIRCULAR, Claim, cut, effect, level, mean, rise, share
from .experiment import PREFIX, Case, Grid, Paper, Table, Variant, cases, fitted, schemes
from .library import Library
from .marks import REPEATED
from .measures import READ_HITS, READ_LATENCY, count, member, quotient, with_unit

PAGE_BYTES = 4096
SAMPLE_DRIVE = {"capacity": "4GiB"}
CHIPS = {"nand.channels": "8", "nand.chips": "4"}
RIVALS = schemes("baseline", "readahead", "lynx", "rop-learner", "rop", "rop-all")

MISPREFETCHES = member("Pages prefetched and never used", "prefetch.unused", count)
LATE = quotient("Prefetched pages still on their way when read", "prefetch.late", "prefetch.used")
MEMORY = member("ROP's records, MB", "policy.prefetch.record_bytes", scale=1e-6)

HIT_RATIO = 0.982
FEWER_MISPREFETCHES = 1 - 8365 / 199993
LESS_TIME = 0.138


def _against_readahead(grid: Grid, scheme: str, form: str) -> Iterator[Claim]:
    """What the paper claims of TPC-H."""
    yield share(f"{form}: ROP's hit ratio", HIT_RATIO, grid.mean(READ_HITS, scheme))
    for text, measure, claimed in (
        ("misprefetches", MISPREFETCHES, FEWER_MISPREFETCHES),
        ("storage time", READ_LATENCY, LESS_TIME),
    ):
        measured = mean(grid.each(cut, measure, scheme, "readahead"))
        yield effect(f"{form}: {text} cut, against read-ahead", claimed, measured)


def _launch(grid: Grid, scheme: str, form: str) -> Iterator[Claim]:
    for rival, name, seconds in (("readahead", "read-ahead", 2.28), ("baseline", "none", 1.73)):
        measured = mean(grid.each(cut, READ_LATENCY, scheme, rival))
        yield effect(f"{form}: time cut, against {name}", 1 - 0.90 / seconds, measured)


def _of(grid: Grid, trace: str) -> Grid:
    return grid.only(lambda case: case.traces[0].name == trace)


class Xu2018(Paper):
    preset = "xu2018"
    proposal = "rop"
    title = "Xu et al. 2018 (ROP)"

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.others = [trace.closed_loop() for trace in library.others("reads")]
        traces = self.others or library.samples("tpch", "launch")
        self.notes += [
            "The buffer is not scaled: 128 KiB. The drive is 4 GiB, unless a trace needs more. The "
            "paper gives no geometry, so the preset's one chip runs beside 32.",
            "The first 20% of each trace trains, and the rest is measured, one request at a time.",
            "Storage time is that of reads. The paper's cache holds no writes, while this one, "
            "without a prefetcher, would buffer them.",
            "ROP is `rop`, with our sequential fetch, unless another form is named.",
        ]
        each = fitted(traces)
        self.recorded = self.grid("As recorded", each, RIVALS, PREFIX)
        wide = [case.on("32 chips", CHIPS) for case in each]
        self.wide = self.grid("On 32 chips", wide, RIVALS, PREFIX)
        if not self.others:
            self._lay_out_studies(each)

    def _lay_out_studies(self, each: Sequence[Case]) -> None:
        self.notes.append(
            "Octave stands in for MATLAB. The paper speaks only of pages, so the traces also run "
            "cut into requests of a page. It does not say what it trained on, so they also run "
            "after a pass over themselves."
        )
        paged = [case.traces[0].in_pages(PAGE_BYTES, self.library.scratch) for case in each]
        self.paged = self.grid("In pages", cases(paged, SAMPLE_DRIVE), RIVALS, PREFIX)
        self.again = self.grid("Trained on the test", each, RIVALS, ("--warmup", "1"))
        frozen = Variant("rop", {"rop.training_reads": str(each[0].traces[0].stat["reads"])})
        self.memory = self.grid("TPC-H", each[:1], {"training": Variant("rop"), "frozen": frozen})

    def remarks(self) -> Iterator[str]:
        if late := self.recorded.mean(LATE, "rop"):
            yield (
                f"On one chip, {late:.0%} of ROP's hits wait for a prefetch that is still on its "
                "way: a prefetch takes the chip for as long as any read."
            )

    def tables(self) -> Iterator[Table]:
        for grid in self.grids if self.others else self.grids[:-1]:
            yield from map(grid.table, (READ_HITS, LATE, MISPREFETCHES, READ_LATENCY))
            yield grid.cuts("Read latency", READ_LATENCY, "baseline")
        if not self.others:
            yield self.memory.table(MEMORY)

    def claims(self) -> Iterator[Claim]:
        forms = [
            (self.recorded, "rop", ""),
            (self.recorded, "rop-learner", ", rop-learner"),
            (self.recorded, "rop-all", ", rop-all"),
            (self.wide, "rop", ", 32 chips"),
            (self.wide, "rop-all", ", 32 chips, rop-all"),
        ]
        if self.others:
            for grid, scheme, form in forms:
                yield from _against_readahead(grid, scheme, f"Mean{form}")
            return
        for grid, scheme, form in [*forms, (self.paged, "rop", ", in pages")]:
            yield from _against_readahead(_of(grid, "tpch"), scheme, f"TPC-H{form}")
            yield from _launch(_of(grid, "launch"), scheme, f"Launch{form}")
        for claim in _against_readahead(_of(self.again, "tpch"), "rop", "TPC-H, second pass"):
            yield claim.marked(REPEATED.sign)
        for grid, form in ((self.recorded, ""), (self.paged, ", in pages")):
            ahead = _of(grid, "tpch").mean(READ_HITS, "readahead")
            yield share(f"TPC-H{form}: read-ahead's hit ratio", 0.741, ahead).unless(CIRCULAR)
            slower = mean(_of(grid, "launch").each(rise, READ_LATENCY, "readahead", "baseline"))
            yield effect(f"Launch{form}: read-ahead's rise in time", 2.28 / 1.73 - 1, slower)
        yield from self._levels()

    def _levels(self) -> Iterator[Claim]:
        (training, frozen), megabytes = self.memory.rows(MEMORY)[0], with_unit("MB")
        shrinks = effect("Memory cut once training ends", 1 - 57 / 92, cut(frozen, training))
        yield shrinks.unless(CIRCULAR)
        yield level("Memory in training, for 100 GB", 92, training, megabytes, False)
        yield level("Memory afterwards", 57, frozen, megabytes, False)
        for scheme, name, claimed in (("rop", "ROP", 8365), ("readahead", "read-ahead", 199993)):
            measured = _of(self.recorded, "tpch").mean(MISPREFETCHES, scheme)
            yield level(f"TPC-H: misprefetches of {name}", claimed, measured, count, False)
