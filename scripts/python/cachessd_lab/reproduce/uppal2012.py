# SPDX-License-Identifier: BSD-3-Clause
"""Uppal et al. 2012: prefetching for streams, at a rate that feedback sets."""

from collections.abc import Iterator
from dataclasses import replace

from .claims import Claim, below, cost, effect, mean, rise, share, trend
from .experiment import Case, Grid, Options, Paper, Table, cases, fitted, schemes
from .library import Library
from .measures import IO_TIME, RUN_TIME, UNITS_READ, Measure, Number, quotient, times

CHANNELS, CHIPS, PAGE_BYTES = 8, 2, 4096  # the preset's
BUFFER = {"buffer.size": "32MiB"}
SAMPLE_DRIVE = {"capacity": "4GiB"} | BUFFER
WEBSEARCH_PACE = ("--think", "--speed", "6")  # as the paper's replayer, with its one worker
NORMAL, AGGRESSIVE = "flashy-normal", "flashy-aggressive"
STRIPE = "2xSSD2"

COVERAGE = quotient("Pages read that were prefetched", "prefetch.used", UNITS_READ)
COST = quotient("Pages prefetched, over those read", "prefetch.issued", UNITS_READ, times)
WASTE = quotient("Pages prefetched in vain, of those read", "prefetch.unused", UNITS_READ)
TIME = Measure(
    "Run time, or WebSearch's summed latency, s",
    lambda result: (IO_TIME if "--speed" in result.run.flags else RUN_TIME).of(result),
)


def drive(read_us: int, read_mb_s: int, write_mb_s: int) -> dict[str, str]:
    """The channels give the read bandwidth, and the chips the write bandwidth up to that."""
    bus_ns = CHANNELS * 1000 / read_mb_s
    program_us = CHANNELS * CHIPS * PAGE_BYTES / write_mb_s - PAGE_BYTES * bus_ns / 1000
    return {
        "nand.read": f"{read_us}us",
        "nand.bus": f"{bus_ns:.1f}ns",
        "nand.program": f"{program_us:.0f}us",
    }


# Table I: the rated latency and the measured bandwidths.
DRIVES: dict[str, Options] = {
    "SSD1": drive(100, 170, 180),
    "SSD2": drive(100, 170, 203),
    "SSD3": drive(65, 265, 81),
    "SSD4": drive(65, 215, 212),
    STRIPE: drive(100, 170, 203) | {"nand.channels": str(2 * CHANNELS)},
}


def _striped(case: Case) -> bool:
    return "nand.channels" in case.options


class Uppal2012(Paper):
    preset = "uppal2012"
    proposal = "flashy"
    title = "Uppal et al. 2012 (Flashy)"

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.notes += [
            "The paper prefetches into a host's page cache. For the samples the buffer is 32 MiB, "
            "a quarter of the preset's, so that it cannot serve as a larger cache than the guest "
            "had; the drives are 4 GiB.",
            "SSD1 to SSD4 have the read latency and bandwidths of the paper's Table I, except that "
            "none writes faster than it reads.",
            f"{STRIPE} is one drive with twice SSD2's channels, since one prefetcher sees the "
            "whole stripe.",
        ]
        self.others = [trace.closed_loop() for trace in library.others("reads")]
        self.time, drives = TIME, DRIVES
        if self.others:
            self.notes.append(
                "The traces run one request at a time, on SSD2 and its stripe, with the samples' "
                "buffer. As for the paper's replays, the time is the summed latency."
            )
            each = fitted(self.others, BUFFER)
            self.time, drives = IO_TIME, {name: DRIVES[name] for name in ("SSD2", STRIPE)}
        else:
            each = cases(library.samples("tpch", "lfs", "postmark", "slowthink"), SAMPLE_DRIVE)
        web = [found.trace for found in library.originals(self.preset)]
        if web and not self.others:
            self.notes.append("WebSearch runs at six times its speed, on the preset's own size.")
            each += cases(replace(trace, pace=WEBSEARCH_PACE) for trace in web)
        self.main = self.grid(
            "Static against feedback",
            (case.on(name, options) for case in each for name, options in drives.items()),
            schemes("baseline", NORMAL, AGGRESSIVE, "flashy"),
        )

    def tables(self) -> Iterator[Table]:
        yield from map(self.main.table, (self.time, COVERAGE, COST))
        one = self.main.only(lambda case: case.name.endswith(", SSD2"))
        yield one.cuts("Time", self.time, "baseline")

    def _speedup(self, grid: Grid) -> Number:
        return mean(grid.each(rise, self.time, "baseline", "flashy"))

    def claims(self) -> Iterator[Claim]:
        main = self.main
        single, stripe = main.only(lambda case: not _striped(case)), main.only(_striped)
        yield effect("Mean speedup", 0.20, self._speedup(main))
        yield effect("On a single SSD", 0.22, self._speedup(single))
        yield effect("On a stripe of two", 0.10, self._speedup(stripe)).quoted("10% and 28%")
        coverage = main.mean(COVERAGE, "flashy")
        yield share("Accuracy, that is, coverage", 0.65, coverage).quoted("65 to 70%")
        yield cost("Extra data read", 0.77, main.mean(WASTE, "flashy"))
        quicker = main.each(below, self.time, "flashy", NORMAL)
        yield trend("Feedback is quicker than normal", quicker)
        thriftier = main.each(below, COST, "flashy", AGGRESSIVE)
        yield trend("Feedback prefetches less than aggressive", thriftier)
        if not self.others:
            yield from self._programs(single)

    def _programs(self, single: Grid) -> Iterator[Claim]:
        tpch = single.only(lambda case: case.traces[0].name == "tpch")
        lfs = single.only(lambda case: case.traces[0].name == "lfs")
        yield effect("TPC-H, on a single SSD", 0.09, self._speedup(tpch))
        yield effect("LFS, on a single SSD", 1.9, self._speedup(lfs))
        more = mean(tpch.each(rise, COST, AGGRESSIVE, "flashy"))
        yield effect("TPC-H: aggressive's extra prefetching", 1, more).quoted("nearly 100%")
